"""Describe why a run failed, and the remedy."""

import errno
import os
import signal
import sys
from collections.abc import Iterator

from crackbench.errors import UserError

DISK_FULL = "The disk or your quota is full. Free some space and repeat the command; it resumes from what was saved."
DISK_FULL_STATUS = errno.ENOSPC  # The exit status must carry this cause, since no file can be written.
DISK_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MEMORY_REMEDY = "Lower train.device_batch_size, evaluation.tile or data.cache_gb."
# torch raises these as a plain RuntimeError or ValueError. Its text selects only the wording of our message.
UNTYPED_ERRORS = {
    os.strerror(errno.ENOMEM): f"Out of memory. {MEMORY_REMEDY}",
    "more than 1 value per channel": "Batch norm needs two images on each device. Raise train.batch_size or "
    "train.device_batch_size.",
    "by peer": f"Another rank has died. Repeat the command. If it ran out of memory: {MEMORY_REMEDY}",
}


def is_disk_full(error: BaseException) -> bool:
    return any(getattr(cause, "errno", None) in DISK_ERRNOS for cause in _iterate_causes(error))


def describe_exception(error: BaseException) -> str:
    memory_errors = (MemoryError, getattr(sys.modules.get("torch"), "OutOfMemoryError", MemoryError))
    if is_disk_full(error):
        return DISK_FULL
    if any(isinstance(cause, memory_errors) for cause in _iterate_causes(error)):
        return f"Out of memory. {MEMORY_REMEDY}"
    if isinstance(error, UserError):
        return str(error)
    first_line = str(error).partition("\n")[0]
    known = (message for text, message in UNTYPED_ERRORS.items() if text in str(error))
    return next(known, f"{type(error).__name__}: {first_line}")


def describe_exit_status(status: int) -> str:
    """Describe a process that wrote no `failure.json`."""
    if status == DISK_FULL_STATUS:
        return DISK_FULL
    if status == -signal.SIGKILL:
        return f"A process was killed. Repeat the command. If it ran out of memory: {MEMORY_REMEDY}"
    return f"The process was stopped, with status {status}. Repeat the command to resume from what was saved."


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
