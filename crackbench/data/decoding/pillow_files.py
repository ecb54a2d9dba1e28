"""Open image files with Pillow, under this package's size limit."""

import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from crackbench.errors import UserError

MAX_PIXELS = 300_000_000
FORMAT_NAMES = "JPEG, PNG, TIFF, BMP, GIF, WebP, AVIF, JPEG 2000, PPM or HEIC"


class UnreadableError(UserError):
    def __init__(self, path: Path, cause: object, remedy: str = "Replace it with a valid file.") -> None:
        super().__init__(f"{path} cannot be read: {cause}. {remedy}")


class _PillowLimitSuspension:
    """Suspend Pillow's process-wide size limit while any thread has a file open; it has no per-call limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reader_count = 0
        self._saved_limit: int | None = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._reader_count:
                self._saved_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            self._reader_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._reader_count -= 1
            if not self._reader_count:
                Image.MAX_IMAGE_PIXELS = self._saved_limit


class _TiffMetadata(TiffImagePlugin.TiffImageFile):
    """The tags of a TIFF whose pixel layout Pillow does not support. Loading its pixels raises OSError."""

    def _setup(self) -> None:
        self._size = self.tag_v2[TiffImagePlugin.IMAGEWIDTH], self.tag_v2[TiffImagePlugin.IMAGELENGTH]
        self._mode = "F"


_suspended_pillow_limit = _PillowLimitSuspension()


@contextmanager
def open_stream(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for decoding. A decoder's failure inside the block becomes an UnreadableError."""
    try:
        with path.open("rb") as stream, _suspended_pillow_limit:
            yield stream
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, IndexError, struct.error) as error:
        raise UnreadableError(path, getattr(error, "strerror", None) or error) from error


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Yield the image with only its header read. A decoding failure inside the block names the file."""
    with open_stream(path) as stream:
        yield identify_image(path, stream)


def identify_image(path: Path, stream: IO[bytes]) -> Image.Image:
    signature = _read_signature(stream)
    image: Image.Image
    if is_tiff(stream):
        try:
            image = TiffImagePlugin.TiffImageFile(stream)
        except SyntaxError:
            stream.seek(0)
            image = _TiffMetadata(stream)
    else:
        try:
            image = Image.open(stream)
        except UnidentifiedImageError as error:
            if signature[4:8] != b"ftyp" and path.suffix.lower() not in (".heic", ".heif"):
                raise UnreadableError(path, f"it is not a {FORMAT_NAMES} image") from error
            image = _open_heif(path, stream)
    check_size(path, *image.size)
    return image


def is_tiff(stream: IO[bytes]) -> bool:
    return _read_signature(stream)[:4] in TiffImagePlugin.PREFIXES


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        cause = f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        raise UnreadableError(path, cause, "Split it into tiles.")


def load_upright_image(path: Path, orientation: int | None = None) -> Image.Image:
    """Decode a whole image, and apply `orientation` or else its EXIF orientation."""
    with open_image(path) as image:
        image.load()
        apply_orientation(image, orientation)
    return image


def apply_orientation(image: Image.Image, orientation: int | None = None) -> None:
    if orientation is not None:
        image.getexif()[ExifTags.Base.Orientation] = orientation
    if get_orientation(image) != 1:
        ImageOps.exif_transpose(image, in_place=True)


def get_orientation(image: Image.Image) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def read_exif_orientation(path: Path) -> int:
    with open_image(path) as image:
        return get_orientation(image)


def _read_signature(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    signature = stream.read(8)
    stream.seek(0)
    return signature


def _open_heif(path: Path, stream: IO[bytes]) -> Image.Image:
    if find_spec("pillow_heif") is None:
        raise UnreadableError(path, "HEIC needs an extra", "Run: pip install 'crackbench[heic]'")
    import pillow_heif

    pillow_heif.register_heif_opener()
    try:
        return Image.open(stream)
    except UnidentifiedImageError as error:
        raise UnreadableError(path, f"it is not a {FORMAT_NAMES} image") from error
