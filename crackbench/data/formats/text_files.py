"""Read and parse the text files of a dataset. Every failure is an `UnreadableError` that names the file."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from yaml import YAMLError

from crackbench.data.decoding.pillow_files import UnreadableError

MAX_TEXT_BYTES = 200_000_000
MAX_ANNOTATION_BYTES = 2_000_000_000
HEADER_BYTES = 16_384
# ElementTree's ParseError is a SyntaxError.
PARSE_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError, YAMLError)
Parsed = TypeVar("Parsed")


@contextmanager
def report_parse_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise UnreadableError(path, "its encoding is not UTF-8", "Save it again as UTF-8.") from error
    except RecursionError as error:
        raise UnreadableError(path, "it is nested too deeply", "Export it again.") from error
    except PARSE_ERRORS as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise UnreadableError(path, cause[:300], "Correct it, or export it again.") from error


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    with report_parse_errors(path):
        if path.stat().st_size > max_bytes:
            raise UnreadableError(path, f"it exceeds the limit of {max_bytes // 10**6:,} MB", "Split it.")
        return path.read_text("utf-8-sig")


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the stripped lines with their line numbers, except blank lines and comments."""
    lines = enumerate((line.strip() for line in read_text(path).splitlines()), 1)
    return [(line_number, line) for line_number, line in lines if line.strip(',;"') and not line.startswith("#")]


def read_json(path: Path) -> Any:
    with report_parse_errors(path):
        return json.loads(read_text(path, MAX_ANNOTATION_BYTES))


def search_header(path: Path, pattern: re.Pattern[bytes]) -> bool:
    """Search the start of a file. NUL bytes are dropped, so that a UTF-16 file is detected and then refused by name."""
    try:
        with path.open("rb") as stream:
            return bool(pattern.search(stream.read(HEADER_BYTES).replace(b"\0", b"")))
    except OSError:
        return False


def cache_by_file(parse: Callable[[Path], Parsed]) -> Callable[[Path], Parsed]:
    """Parse a file once for all samples and threads, and again when its size or modification time changes."""
    cache: dict[Path, tuple[tuple[int, int], Parsed]] = {}
    lock = threading.Lock()

    @wraps(parse)
    def parse_cached(path: Path) -> Parsed:
        with report_parse_errors(path):
            status = path.stat()
            version = status.st_size, status.st_mtime_ns
            with lock:
                if path not in cache or cache[path][0] != version:
                    cache[path] = version, parse(path)
                return cache[path][1]

    return parse_cached
