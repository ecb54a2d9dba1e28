"""Read a georeferenced raster and write its mask by windows, so that memory does not grow with its size."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp, Compression, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.features import geometry_mask
from rasterio.warp import transform as transform_coordinates
from rasterio.windows import Window as RasterWindow

from crackbench.data.decoding.images import DecodedPhoto, convert_photo
from crackbench.data.decoding.pillow_files import UnreadableError
from crackbench.errors import UserError
from crackbench.survey.geometry.transforms import Polyline, Size, create_local_frame, create_translation, list_corners
from crackbench.survey.sources.parts import Window

WINDOW_SIZE = 2048  # A multiple of the mask's block size.
MARGIN = 96  # Context for the network, and for cracks that end just inside a window.
MAX_PIXELS = 100_000_000_000
MAX_MM_PER_PX = 1000
CACHE_BYTES = 32 * 2**20  # GDAL's default, 5% of memory, would fill with blocks that are never read again.

# A region's mask and a raster with --mm-per-px need no georeference, and any other lack of one is reported.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


def plan_windows(path: Path, has_scale: bool) -> list[Window]:
    """Return the windows that hold data. With `has_scale`, the raster needs no coordinate system."""
    with _open_raster(path) as raster:
        file_size = (raster.width, raster.height)
        if raster.width * raster.height > MAX_PIXELS:
            raise UnreadableError(
                path, f"it is over the limit of {MAX_PIXELS // 10**9} gigapixels", "Clip it to the road."
            )
        is_located = bool(raster.crs and (raster.crs.is_projected or raster.crs.is_geographic))
        is_located = is_located and not raster.transform.is_identity
        if not is_located and not has_scale:
            raise UserError(
                f"{path} has no coordinate system, or no transform to it, so its scale and position are unknown. "
                "Assign one (gdal_translate -a_srs EPSG:CODE), or give --mm-per-px to survey it without positions."
            )
        mm_per_px = _compute_scale(path, raster) if is_located else None
        is_masked = MaskFlags.all_valid not in raster.mask_flag_enums[0]
        windows = []
        cores = itertools.product(_split_axis(raster.height), _split_axis(raster.width))
        for index, ((top, bottom), (left, right)) in enumerate(cores):
            if is_masked and not _read_validity(raster, RasterWindow(left, top, right - left, bottom - top)).any():
                continue
            x, y = max(0, left - MARGIN), max(0, top - MARGIN)
            size = (min(raster.width, right + MARGIN) - x, min(raster.height, bottom + MARGIN) - y)
            window = Window(index=index, size=size, offset=(x, y), file_size=file_size, mm_per_px=mm_per_px)
            window.counted = (list_corners((right - left, bottom - top)) + np.array([left - x, top - y])).tolist()
            if is_located:
                position, to_degrees = _linearize(raster, np.array([left + right - 1, top + bottom - 1]) / 2)
                window.position = tuple(position.round(7).tolist())
                window.to_degrees = (to_degrees @ create_translation((x, y))).tolist()
            windows.append(window)
    if not windows:
        raise UnreadableError(path, "every pixel is marked as no data", "Check its no-data value and its alpha band.")
    return windows


def read_window(path: Path, window: Window) -> DecodedPhoto:
    with _open_raster(path) as raster:
        bounds = RasterWindow(*window.offset, *window.size)
        bands = np.moveaxis(raster.read(_select_bands(raster), window=bounds), 0, 2)
        if raster.colorinterp[0] == ColorInterp.palette:
            colors = raster.colormap(1)
            bands = np.array([colors[index][:3] for index in range(len(colors))], np.uint8)[bands[..., 0]]
        validity = _read_validity(raster, bounds)
    return convert_photo(bands if validity.all() else np.dstack([bands, (validity // 2).astype(bands.dtype)]))


def read_scaled_window(
    path: Path, offset: tuple[int, int], size: Size, file_size: Size
) -> tuple[np.ndarray, bool, Size]:
    """Read a window of an image as if it had `file_size`. Also return whether it is lossy, and its own size."""
    with _open_raster(path, driver=None) as raster:
        factors = np.divide((raster.width, raster.height), file_size)
        bounds = RasterWindow(*(offset * factors), *(size * factors))
        bands = raster.read(_select_bands(raster), window=bounds, out_shape=size[::-1])
        is_lossy = raster.driver == "JPEG" or raster.compression == Compression.jpeg
        return np.moveaxis(bands, 0, 2), is_lossy, (raster.width, raster.height)


def write_mask(path: Path, source: Path, masks: Iterable[tuple[Window, np.ndarray]]) -> None:
    """Write a GeoTIFF on the grid of `source`, from the counted part of each window's mask."""
    with _open_raster(source) as raster:
        grid = {key: raster.profile[key] for key in ("width", "height", "crs", "transform")}
    options = {"count": 1, "dtype": "uint8", "tiled": True, "compress": "deflate", "bigtiff": "if_safer"}
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), rasterio.open(path, "w", "GTiff", **grid, **options) as output:
        for window, mask in masks:
            (left, bottom), _, (right, top), _ = np.ceil(window.counted or list_corners(window.size)).astype(int)
            bounds = RasterWindow(window.offset[0] + left, window.offset[1] + top, right - left, bottom - top)
            output.write(mask[top:bottom, left:right] * np.uint8(255), 1, window=bounds)


def find_pixels_outside(polygon: Polyline, size: Size) -> np.ndarray:
    """Each pixel is tested at its centre. OpenCV would add the outline, which adjacent parts then share."""
    geometry = {"type": "Polygon", "coordinates": [[*polygon, polygon[0]]]}
    return np.asarray(geometry_mask([geometry], size[::-1], rasterio.Affine.translation(-0.5, -0.5)))


@contextmanager
def _open_raster(path: Path, driver: str | None = "GTiff") -> Iterator[Any]:
    try:
        with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), rasterio.open(path.resolve(), driver=driver) as raster:
            yield raster
    except (RasterioError, CPLE_BaseError, UnicodeError) as error:
        raise UnreadableError(path, "it is damaged or truncated, or its coordinates are invalid") from error


def _split_axis(length: int) -> list[tuple[int, int]]:
    """A remainder under a quarter of a window joins the last one."""
    return list(itertools.pairwise([*range(0, max(1, length - WINDOW_SIZE // 4), WINDOW_SIZE), length]))


def _select_bands(raster: Any) -> list[int]:
    colors = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
    if set(colors) <= set(raster.colorinterp):
        return [raster.colorinterp.index(color) + 1 for color in colors]
    return [1, 2, 3] if raster.count >= 3 else [1]


def _read_validity(raster: Any, bounds: RasterWindow) -> np.ndarray:
    """Return 0 to 255. GDAL's own mask ignores an alpha band where there is a no-data value, or over four bands."""
    validity = raster.read_masks(_select_bands(raster), window=bounds).max(axis=0)
    if ColorInterp.alpha in raster.colorinterp:
        validity[raster.read(raster.colorinterp.index(ColorInterp.alpha) + 1, window=bounds) == 0] = 0
    return np.asarray(validity)


def _linearize(raster: Any, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the position of `pixel`, and the affine map from the pixels around it to positions."""
    step = 100
    columns, rows = (pixel + 0.5 + np.array([[0, 0], [step, 0], [0, step]])).T
    positions = np.array(transform_coordinates(raster.crs, "EPSG:4326", *(raster.transform * (columns, rows))))
    to_degrees = create_translation(positions[:, 0])
    to_degrees[:2, :2] = (positions[:, 1:] - positions[:, :1]) / step
    return positions[:, 0], to_degrees @ create_translation(-pixel)


def _compute_scale(path: Path, raster: Any) -> float:
    """Return the shorter side of the central pixel on the ground, in mm, whatever the unit and the projection."""
    position, to_degrees = _linearize(raster, np.array([raster.width, raster.height]) / 2)
    if (np.abs(position) <= (360, 90)).all() and np.isfinite(to_degrees).all():
        sides = 1000 * np.linalg.svd((create_local_frame(position) @ to_degrees)[:2, :2], compute_uv=False)
        if 0 < sides[0] <= min(MAX_MM_PER_PX, 10 * sides[1]):
            return float(f"{sides.mean() if sides[0] < 1.01 * sides[1] else sides[1]:.4g}")
    raise UserError(
        f"{path} has pixels over {MAX_MM_PER_PX:,} mm, or coordinates that do not fit its coordinate system "
        f"({raster.crs.to_string()[:40]}). Assign the right one (gdal_translate -a_srs EPSG:CODE)."
    )
