"""Encode masks, probability maps and overlays as image files."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crackbench.data.transforms.resize import resize_photo
from crackbench.files import write_atomically

CRACK_COLOR = (255, 0, 200)  # No pavement or road paint is magenta.
OPACITY = 0.55
MIN_OVERLAY_TINT = 12  # Excess of red and blue over green above which a pixel of an overlay counts as painted.
THUMBNAIL_SIDE = 640
MAX_JPEG_SIDE = 65_500


def encode_image(suffix: str, pixels: np.ndarray, quality: int = 88) -> bytes:
    """Encode grey, RGB or RGBA. OpenCV is several times faster than Pillow, and releases the GIL."""
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else [])[1].tobytes()


def encode_map(values: np.ndarray) -> bytes:
    """Encode booleans or values in [0, 1] as a PNG in [0, 255]."""
    return encode_image(
        ".png", cv2.convertScaleAbs(values.view(np.uint8) if values.dtype == bool else values, alpha=255)
    )


def write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path) as partial:
        partial.write_bytes(content)


def write_thumbnail(
    path: Path, marks_path: Path, photo: np.ndarray, mask: np.ndarray, shade: np.ndarray | None
) -> None:
    """Write the reduced photo, and its marks as a transparent layer. `shade` is what is not surveyed."""
    thumbnail = _limit_size(photo, THUMBNAIL_SIDE)
    write_bytes(path, encode_image(".jpg", thumbnail, quality=70))
    height, width = thumbnail.shape[:2]
    marks = np.zeros((height, width), np.uint8) if shade is None else resize_photo(shade * np.uint8(1), (height, width))
    # Every thumbnail pixel that a crack touches is painted, or thin cracks would disappear.
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    marks[rows * height // mask.shape[0], columns * width // mask.shape[1]] = 2
    layer = Image.fromarray(marks)
    layer.putpalette([0, 0, 0, 0, 0, 0, 0, 128, *CRACK_COLOR, round(255 * OPACITY)], "RGBA")
    with write_atomically(marks_path) as partial:
        layer.save(partial, "PNG", compress_level=1)


def write_overlay(path: Path, photo: np.ndarray, mask: np.ndarray, shade: np.ndarray | None) -> None:
    """`photo` is modified in place."""
    if shade is not None:
        cv2.copyTo(photo >> 1, shade.view(np.uint8), photo)
    _paint_pixels(photo, *np.divmod(np.flatnonzero(mask), mask.shape[1]))
    write_bytes(path, encode_image(".jpg", _limit_size(photo, MAX_JPEG_SIDE)))


def remove_overlay_tint(overlay: np.ndarray) -> np.ndarray:
    """Approximate the photo from its overlay, by converting the painted pixels to grey."""
    photo = overlay.copy()
    painted = np.minimum(photo[..., 0], photo[..., 2]).astype(np.int16) - photo[..., 1] > MIN_OVERLAY_TINT
    photo[painted] = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)[painted, None]
    return photo


def _paint_pixels(photo: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    lookup_tables = ((1 - OPACITY) * np.arange(256) + OPACITY * np.array(CRACK_COLOR)[:, None]).astype(np.uint8)
    for channel, lookup_table in enumerate(lookup_tables):
        photo[rows, columns, channel] = lookup_table[photo[rows, columns, channel]]


def _limit_size(photo: np.ndarray, max_side: int) -> np.ndarray:
    factor = min(1, max_side / max(photo.shape[:2]))
    return resize_photo(photo, (max(1, round(factor * photo.shape[0])), max(1, round(factor * photo.shape[1]))))
