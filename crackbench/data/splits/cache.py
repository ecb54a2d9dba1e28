"""Store the inspection of each sample in the user's cache directory, so that unchanged files are not decoded again."""

import gzip
import hashlib
import logging
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import PIL
from platformdirs import user_cache_path
from pydantic import TypeAdapter

from crackbench.files import write_atomically

logger = logging.getLogger(__name__)

MAX_CACHE_FILES = 64


def hash_key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


@cache
def get_code_version() -> str:
    """Hash the code that reads and inspects samples, so that any change to it invalidates the cache."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hash_key(PIL.__version__, cv2.__version__, [zlib.crc32(path.read_bytes()) for path in sources])


class CacheFile:
    """A mapping in one gzipped JSON file. A missing, damaged or unwritable file only costs time."""

    def __init__(self, key: tuple[object, ...], value_type: Any) -> None:
        directory = user_cache_path("crackbench", appauthor=False) / "inspections"
        self.path = directory / f"{hash_key(get_code_version(), *key)}.json.gz"
        self.adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(dict[str, value_type])

    def read(self) -> dict[str, Any]:
        try:
            return self.adapter.validate_json(gzip.decompress(self.path.read_bytes()))  # gzip verifies a checksum.
        except (OSError, EOFError, ValueError, zlib.error) as error:
            logger.debug("%s is not used: %s", self.path, error)
            return {}

    def write(self, values: dict[str, Any]) -> None:
        """Replace the file atomically, and delete the oldest files beyond `MAX_CACHE_FILES`."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(self.path) as partial:
                partial.write_bytes(gzip.compress(self.adapter.dump_json(values), compresslevel=0))
            for path in sorted(self.path.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-MAX_CACHE_FILES]:
                path.unlink()
        except (OSError, ValueError) as error:
            logger.debug("%s is not written: %s", self.path, error)
