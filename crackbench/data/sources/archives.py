"""Extract a dataset's zip file, within limits on its paths, size and file count."""

import shutil
import zipfile
from pathlib import Path, PureWindowsPath

from crackbench.data.formats.names import EXTENSIONS, MAX_FILES, normalize_name, walk_files

MAX_BYTES = 30 * 10**9
MAX_NESTING = 2


class ArchiveError(Exception):
    """The archive is unsafe, too large or not a dataset."""


def extract_dataset(archive: Path, directory: Path, name: str) -> Path:
    """Return the directory that holds the dataset `name`. Crack500 is zip files in a zip file, beside other sets."""
    available_bytes = min(MAX_BYTES, shutil.disk_usage(directory.parent).free)
    available_bytes -= _extract_zip(archive, directory, available_bytes)
    for _ in range(MAX_NESTING):
        for inner in [path for path in walk_files(directory) if path.suffix.lower() == ".zip"]:
            available_bytes -= _extract_zip(inner, inner.with_suffix(""), available_bytes)
            inner.unlink()
    named = [path for path in directory.rglob("*") if path.is_dir() and normalize_name(path.name) == name]
    named = [path for path in named if "__MACOSX" not in path.parts]
    content = min(named, key=lambda path: (len(path.parts), path), default=directory)
    if not any(path.suffix.lower() in EXTENSIONS for path in walk_files(content)):
        raise ArchiveError("the archive holds no images")
    return content


def _extract_zip(archive: Path, directory: Path, available_bytes: int) -> int:
    """Return the number of bytes written."""
    with zipfile.ZipFile(archive) as opened:
        members = opened.infolist()
        for member in members:
            path = PureWindowsPath(member.filename)  # Splits on both kinds of separator.
            if path.anchor or ".." in path.parts:
                raise ArchiveError(f"the archive member '{member.filename}' lies outside its directory")
        size = sum(member.file_size for member in members)
        if size > available_bytes or len(members) > MAX_FILES:
            raise ArchiveError(
                f"it unpacks to {len(members):,} files and {size:,} bytes, "
                f"but the limits are {MAX_FILES:,} files and {available_bytes:,} bytes"
            )
        directory.mkdir(exist_ok=True)
        opened.extractall(directory)  # Writes symbolic links as regular files.
    return size
