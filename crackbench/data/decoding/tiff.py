"""Read TIFF pages: any sample type, band count and compression, with GDAL's no-data conventions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from crackbench.data.decoding.pillow_files import UnreadableError, check_size, get_orientation, identify_image
from crackbench.data.decoding.raster import TRANSPOSING_ORIENTATIONS, PhotoHeader, Raster

MAX_PAGES = 10_000
MAX_BANDS = 16
MAX_THUMBNAIL_SIDE = 256
JPEG_COMPRESSIONS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
BASIC_COMPRESSIONS = (
    *(COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.DEFLATE, COMPRESSION.ADOBE_DEFLATE),
    *JPEG_COMPRESSIONS,
)
COLOR_BAND_COUNTS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3, PHOTOMETRIC.SEPARATED: 4}

Page = Any  # tifffile.TiffPage, whose attribute types are too loose to check.


def read_tiff_header(path: Path, stream: IO[bytes]) -> PhotoHeader:
    with _open_tiff(path, stream) as (tiff, pages):
        if shape := _get_band_last_shape(tiff):
            check_size(path, shape[1], shape[0])
            return PhotoHeader(shape[1], shape[0], may_hold_no_data=True)
        photos = _select_photo_pages(pages)
        first = photos[0]
        width, height = first.imagewidth, first.imagelength
        check_size(path, width, height)
        if first.tags.valueof("Orientation") in TRANSPOSING_ORIENTATIONS:
            width, height = height, width
        may_hold_no_data = any(
            page.is_mask or page.samplesperpixel not in (1, 3) or page.extrasamples or page.sampleformat != 1
            for page in pages
        )
        return PhotoHeader(width, height, len(photos), may_hold_no_data or "GDAL_NODATA" in first.tags)


def read_tiff_raster(path: Path, stream: IO[bytes], frame_index: int, orientation: int | None) -> Raster:
    with _open_tiff(path, stream) as (tiff, pages):
        if shape := _get_band_last_shape(tiff):
            check_size(path, shape[1], shape[0])
            bands = tiff.asarray()
            return Raster(bands[..., :3] if shape[2] >= 3 else bands[..., 0]).orient(orientation or 1)
        photos = _select_photo_pages(pages)
        page = photos[frame_index]
        check_size(path, page.imagewidth, page.imagelength)
        stored_orientation = int(page.tags.valueof("Orientation", 1))
        if _is_decoded_by_pillow(page) and _is_decoded_by_pillow(pages[0]):  # Pillow opens the first page first.
            image = identify_image(path, stream)
            image.seek(page.index)
            stored_orientation = get_orientation(image)
            image.load()  # This applies the stored orientation, which is undone to align the mask page.
            raster = Raster.from_image(image).orient({6: 8, 8: 6}.get(stored_orientation, stored_orientation))
        else:
            raster = _decode_page(path, page)
        for other in pages[page.index + 1 : page.index + 2]:
            if other.is_mask and other.shape == raster.values.shape[:2]:
                raster = replace(raster, alpha=(other.asarray() > 0) * np.uint8(255))
        with suppress(ValueError):  # The tag is absent, or is not a number.
            no_data_value = float(page.tags.valueof("GDAL_NODATA", ""))
            with np.errstate(over="ignore"):
                matches = (raster.values if raster.indices is None else raster.indices) == no_data_value
            raster = replace(raster, no_data=matches.all(axis=2) if matches.ndim == 3 else matches)
        raster = replace(raster, lossy=page.compression in JPEG_COMPRESSIONS, frame_count=len(photos))
        return raster.orient(orientation or stored_orientation)


@contextmanager
def _open_tiff(path: Path, stream: IO[bytes]) -> Iterator[tuple[tifffile.TiffFile, list[Page]]]:
    try:
        with tifffile.TiffFile(stream) as tiff:
            if len(tiff.pages) > MAX_PAGES and not _get_band_last_shape(tiff):
                raise UnreadableError(path, f"it is over the limit of {MAX_PAGES:,} pages", "Split it.")
            yield tiff, [page.aspage() for page in tiff.pages]
    except (LookupError, TypeError, ArithmeticError) as error:
        raise UnreadableError(path, f"its TIFF structure is invalid ({error})") from error


def _get_band_last_shape(tiff: tifffile.TiffFile) -> tuple[int, ...] | None:
    """By default, tifffile stores a (height, width, bands) array as one page for each row."""
    if len(tiff.pages) <= MAX_BANDS or not tiff.is_shaped:
        return None
    shape = tiff.series[0].shape
    return shape if len(shape) == 3 and shape[2] == tiff.pages.first.imagewidth <= MAX_BANDS else None


def _select_photo_pages(pages: list[Page]) -> list[Page]:
    """Exclude overviews, transparency masks and thumbnails, which some writers do not flag."""
    photos = [page for page in pages if not page.is_reduced and not page.is_mask] or [pages[0]]
    largest = max(photos, key=lambda page: page.imagewidth * page.imagelength)

    def is_thumbnail(page: Page) -> bool:
        scale = page.imagewidth / largest.imagewidth
        is_small = scale <= 0.25 and max(page.imagewidth, page.imagelength) <= MAX_THUMBNAIL_SIDE
        return bool(is_small and abs(largest.imagelength * scale - page.imagelength) <= 1)

    return [page for page in photos if not is_thumbnail(page)]


def _is_decoded_by_pillow(page: Page) -> bool:
    """Pillow converts colour spaces, but reads only unsigned samples of up to 8 bits correctly."""
    if page.dtype not in (np.uint8, np.bool_):
        return False
    if page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or page.bitspersample != 8:
        return True
    return page.samplesperpixel == COLOR_BAND_COUNTS[page.photometric] and page.compression in BASIC_COMPRESSIONS


def _decode_page(path: Path, page: Page) -> Raster:
    is_supported = page.photometric in COLOR_BAND_COUNTS or page.compression == COMPRESSION.JPEG  # YCbCr gives RGB.
    if not is_supported or page.dtype is None or page.dtype.kind not in "uif":
        raise UnreadableError(path, "its colour space or sample type is not supported", "Export it as RGB or grey.")
    if page.samplesperpixel * page.imagedepth > MAX_BANDS:
        raise UnreadableError(path, f"it is over the limit of {MAX_BANDS} bands", "Export its RGB bands.")
    # The unsqueezed axes are planar bands, depth, height, width and interleaved bands.
    bands = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, 2).reshape(page.imagelength, page.imagewidth, -1)
    band_count = bands.shape[2]
    extra_samples = dict(enumerate(page.extrasamples, band_count - len(page.extrasamples)))
    alpha_index = next((index for index, kind in extra_samples.items() if kind != EXTRASAMPLE.UNSPECIFIED), None)
    alpha = None if alpha_index is None else bands[..., alpha_index]
    values = bands[..., :3] if (alpha_index or band_count) >= 3 else bands[..., :1]
    full_scale = 1 if bands.dtype.kind == "f" else 2**page.bitspersample - 1
    if page.photometric == PHOTOMETRIC.SEPARATED:
        values = ((full_scale - values) * (1 - bands[..., 3:4] / np.float32(full_scale))).astype(bands.dtype)
    elif page.photometric == PHOTOMETRIC.MINISWHITE:
        values = full_scale - values
    if alpha is not None and EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        partial = (alpha > 0) & (alpha < full_scale)
        values[partial] = np.minimum(values[partial] * (full_scale / alpha[partial, None]), full_scale)
    return Raster(values if values.shape[2] == 3 else values[..., 0], alpha)
