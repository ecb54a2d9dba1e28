"""Read the header or one frame of an image file, with the decoder that preserves its samples."""

import os
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import cv2
import imagecodecs
import numpy as np

from crackbench.data.decoding.pillow_files import (
    apply_orientation,
    check_size,
    get_orientation,
    identify_image,
    is_tiff,
    open_stream,
)
from crackbench.data.decoding.raster import TRANSPOSING_ORIENTATIONS, PhotoHeader, Raster

METADATA_BYTES = 2**17
LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF")
MPO_PREVIEW_TYPES = ("Large Thumbnail (VGA Equivalent)", "Large Thumbnail (Full HD Equivalent)")


def read_header(path: Path) -> PhotoHeader:
    with open_stream(path) as stream:
        if is_tiff(stream):
            from crackbench.data.decoding.tiff import read_tiff_header  # Slow to import.

            return read_tiff_header(path, stream)
        image = identify_image(path, stream)
        width, height = image.size
        if _read_orientation(image, stream) in TRANSPOSING_ORIENTATIONS:
            width, height = height, width
        may_hold_no_data = image.has_transparency_data or image.mode == "F"
        return PhotoHeader(width, height, len(_list_photo_frames(image)), may_hold_no_data)


def read_raster(path: Path, frame_index: int = 0, orientation: int | None = None) -> Raster:
    """Decode one frame upright. `orientation` overrides the file's EXIF orientation."""
    with open_stream(path) as stream:
        if is_tiff(stream):
            from crackbench.data.decoding.tiff import read_tiff_raster

            return read_tiff_raster(path, stream, frame_index, orientation)
        image = identify_image(path, stream)
        frame_indices = _list_photo_frames(image)
        image.seek(frame_indices[frame_index])
        check_size(path, *image.size)
        if not frame_index and (bands := _decode_deep_bands(image, stream)) is not None:
            raster = Raster.from_bands(bands).orient(orientation or _read_orientation(image, stream))
        else:
            image.load()
            apply_orientation(image, orientation)
            raster = Raster.from_image(image)
        return replace(raster, lossy=_is_lossy(image, stream), frame_count=len(frame_indices))


def _is_lossy(image: Any, stream: IO[bytes]) -> bool:
    if image.format != "WEBP":
        return image.format in LOSSY_FORMATS
    stream.seek(0)
    return b"VP8L" not in stream.read(METADATA_BYTES)  # The chunk of a lossless bitstream.


def _read_orientation(image: Any, stream: IO[bytes]) -> int:
    """Pillow decodes a whole PNG to look for EXIF data after the pixels, so first check that there is any."""
    if image.format == "PNG" and not {"exif", "xmp", "Raw profile type exif"} & image.info.keys():
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - METADATA_BYTES))
        if b"eXIf" not in stream.read():
            return 1
    return get_orientation(image)


def _list_photo_frames(image: Any) -> list[int]:
    """Return the indices of the frames that are separate photos, the primary frame first."""
    primary_index = image.tell()
    indices = [index for index in range(getattr(image, "n_frames", 1)) if index != primary_index]
    if image.format != "MPO":
        return [primary_index, *indices]
    # Gain maps and depth maps have no type of their own, but differ from the photo in size or mode.
    layout, entries, photo_indices = (image.size, image.mode), image.mpinfo[0xB002], [primary_index]
    for index in indices:
        if entries[index]["Attribute"]["MPType"] not in MPO_PREVIEW_TYPES:
            try:
                image.seek(index)
            except (ValueError, SyntaxError, OSError):  # Editors keep the index but strip the frames.
                break
            if (image.size, image.mode) == layout:
                photo_indices.append(index)
    return photo_indices


def _decode_deep_bands(image: Any, stream: IO[bytes]) -> np.ndarray | None:
    """Decode the formats that Pillow would reduce to their highest 8 bits; return None for the others."""
    if image.format == "PNG" and image.mode in ("RGB", "RGBA") and image.tile and image.tile[0].args.endswith(";16B"):
        decode: Any = imagecodecs.png_decode
    elif image.format == "JPEG2000" and image.mode not in ("P", "PA", "CMYK"):
        decode = imagecodecs.jpeg2k_decode
    elif image.format == "PPM" and image.mode == "RGB" and image.tile[0].args[-1] == 65535:
        decode = _decode_ppm
    else:
        return None
    stream.seek(0)
    return np.asarray(decode(stream.read()))


def _decode_ppm(content: bytes) -> np.ndarray:
    if (bands := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError("its pixel data is truncated")
    return bands[..., ::-1]
