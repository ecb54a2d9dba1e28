"""Decode a photo of any supported encoding into upright 8-bit RGB."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crackbench.data.decoding.image_files import read_header, read_raster
from crackbench.data.decoding.intensity import convert_to_uint8
from crackbench.data.decoding.no_data import fill_no_data, find_no_data
from crackbench.data.decoding.pillow_files import (
    MAX_PIXELS,
    UnreadableError,
    get_orientation,
    load_upright_image,
    open_image,
)
from crackbench.data.decoding.raster import Raster
from crackbench.errors import UserError

__all__ = [
    "MAX_PIXELS",
    "DecodedPhoto",
    "convert_photo",
    "decode_photo",
    "hash_pixels",
    "load_upright_image",
    "open_image",
    "read_header",
    "read_no_data",
    "read_photo",
]


@dataclass(frozen=True)
class DecodedPhoto:
    pixels: np.ndarray  # Upright uint8 RGB, (height, width, 3). No-data pixels are interpolated from their neighbours.
    no_data: np.ndarray | None = None  # Boolean, (height, width); None when every pixel holds data.
    frame_count: int = 1  # The number of separate photos in its file.


def decode_photo(path: Path, frame_index: int = 0) -> DecodedPhoto:
    """Decode one of the `read_header(path).frame_count` photos in a file."""
    if frame_index and not 0 <= frame_index < (frame_count := read_header(path).frame_count):
        raise UnreadableError(path, f"frame_index={frame_index} is outside its {frame_count} frames", "Check the file.")
    return _convert_raster(read_raster(path, frame_index))


def read_photo(path: Path) -> np.ndarray:
    return decode_photo(path).pixels


def read_no_data(path: Path) -> np.ndarray | None:
    """Return `decode_photo(path).no_data`, from the header alone where the encoding cannot express no-data."""
    return find_no_data(read_raster(path)) if read_header(path).may_hold_no_data else None


def convert_photo(photo: np.ndarray | Image.Image) -> DecodedPhoto:
    """Convert an in-memory photo as `decode_photo` converts a file. `photo` is not modified."""
    if isinstance(photo, Image.Image) and photo.width and photo.height:
        photo.load()
        return _convert_raster(Raster.from_image(photo).orient(get_orientation(photo)))
    bands = np.asarray(photo)
    if bands.ndim not in (2, 3) or not bands.size or np.atleast_3d(bands).shape[2] > 4:
        raise UserError(f"A photo has the shape (height, width) or (height, width, 3), not {bands.shape}.")
    if bands.dtype.kind not in "buif":
        raise UserError(f"A photo holds integers or floating-point numbers, not {bands.dtype}.")
    return _convert_raster(Raster.from_bands(bands), owns_values=False)


def hash_pixels(pixels: np.ndarray) -> str:
    hashed = hashlib.sha256(str(pixels.shape).encode())
    hashed.update(np.ascontiguousarray(pixels).data)
    return hashed.hexdigest()[:24]


def _convert_raster(raster: Raster, owns_values: bool = True) -> DecodedPhoto:
    no_data = find_no_data(raster)
    pixels = np.require(convert_to_uint8(raster.values, no_data), requirements=("C", "W"))
    if pixels.ndim == 2:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    if no_data is not None:
        no_data = np.ascontiguousarray(no_data)
        if not owns_values and np.may_share_memory(pixels, raster.values):
            pixels = pixels.copy()
        fill_no_data(pixels, no_data)
    return DecodedPhoto(pixels, no_data, raster.frame_count)
