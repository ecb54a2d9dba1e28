"""Atomic file writes, and directory locks."""

import csv
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock, Timeout

from crackbench.errors import UserError


@contextmanager
def write_atomically(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path in the target's directory, since a rename is atomic only within a file system.

    With `durable`, the file is synced before the rename, so the old or the new content survives a power failure.
    """
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")  # The target's name may already have the maximum length.
    try:
        yield partial
        if durable:
            with partial.open("rb") as written:
                os.fsync(written)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def lock_directory(directory: Path, option: str) -> Iterator[None]:
    """Create and exclusively lock `directory`, and remove the temporary files of a killed writer."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise UserError(f"Another process is writing {directory}. Wait for it, or choose another {option}.") from error
    with lock:
        for partial in directory.glob(f".{'[0-9a-f]' * 32}.partial"):
            partial.unlink()
        yield


def move_contents(source: Path, destination: Path) -> None:
    """Move the children of `source`, except hidden ones, into `destination`. Subdirectories in both are merged."""
    for child in list(source.glob("[!.]*")):
        target = destination / child.name
        if child.is_dir() and not child.is_symlink() and target.is_dir():
            move_contents(child, target)
        else:
            child.replace(target)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def write_csv(path: Path, columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """Write CSV for spreadsheets. Without the byte-order mark, Excel reads UTF-8 in the local code page."""
    with (
        write_atomically(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream,
    ):
        writer = csv.DictWriter(stream, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows({key: _escape_formula(value) for key, value in record.items()} for record in records)


def write_page(path: Path, template: Path, **content: Any) -> None:
    """Render the Jinja `template` with `content`, which is escaped by default."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["quoted"] = lambda name: quote(name, errors="surrogateescape")
    with write_atomically(path) as partial:
        page = environment.from_string(template.read_text("utf-8"))
        page.stream(content).dump(str(partial), "utf-8", "backslashreplace")


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
