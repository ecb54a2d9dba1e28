"""Child processes that never outlive their parent."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

# glibc would unmap each large tensor and page-fault it in again, which slows a CPU step by a tenth.
ALLOCATOR_VARIABLES = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
# The safe path prevents imports from the working directory, which may be someone else's run.
PYTHON_VARIABLES = {"PYTHONSAFEPATH": "1", "PYTHONUNBUFFERED": "1"}


def build_module_command(name: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", name, *map(str, arguments)]


@contextmanager
def start_child_process(
    command: list[str], variables: Mapping[str, str] | None = None, **streams: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """The child must call `exit_with_parent`. Its process group is killed when the block ends."""
    environment = ALLOCATOR_VARIABLES | dict(os.environ) | PYTHON_VARIABLES | dict(variables or {})
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=environment, start_new_session=True, **streams
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def exit_with_parent() -> None:
    """Kill this process group when standard input closes, which happens even if the parent gets SIGKILL."""

    def wait_for_eof() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=wait_for_eof, daemon=True).start()
