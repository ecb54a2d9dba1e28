"""Choose what carries a mask's labels: its grey values, colours, palette indices or alpha channel."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from crackbench.data.decoding.image_files import read_raster
from crackbench.data.decoding.intensity import convert_to_uint8
from crackbench.data.decoding.mask_classes import MIN_CONTRAST, get_median_color
from crackbench.data.decoding.mask_values import Color
from crackbench.data.decoding.pillow_files import UnreadableError
from crackbench.data.decoding.raster import Raster

MAX_GREY_ERROR = 8  # The channels of a grey image saved in a lossy colour format differ by no more than this.
MAX_PAINT_FRACTION = 0.4
MIN_AREA_WIDTH_FRACTION = 0.2  # Of the image's shorter side.


@dataclass(frozen=True)
class MaskLayer:
    values: np.ndarray  # Integers: (height, width), or uint8 (height, width, 3).
    no_data: np.ndarray | None = None
    aliases: dict[Color, Color] = field(default_factory=dict)  # Other names by which a user may select a value.
    paint: Color | None = None  # The one colour, where `values` is the alpha channel.
    lossy: bool = False
    bilevel: bool = False


def read_mask_layer(path: Path, orientation: int | None, prefer_indices: bool) -> MaskLayer:
    raster = _read_matlab(path) if path.suffix.lower() == ".mat" else read_raster(path, orientation=orientation)
    layer = _extract_layer(raster, prefer_indices)
    if layer.no_data is None:
        return layer
    if not layer.no_data.any():
        return replace(layer, no_data=None)
    # What lies under no-data must not count as a class.
    values = layer.values.copy()
    values[layer.no_data] = 0 if layer.no_data.all() else get_median_color(values[~layer.no_data])
    return replace(layer, values=values)


def is_area(region: np.ndarray) -> bool:
    """Whether `region` runs along the image's edge, or is wider than a crack."""
    width = max(3, round(min(region.shape) * MIN_AREA_WIDTH_FRACTION))
    if (pixel_count := np.count_nonzero(region)) and _covers_edge(region):
        return True
    kernel = np.ones((width, width), np.uint8)
    return bool(pixel_count >= kernel.size and cv2.erode(region.view(np.uint8), kernel, borderValue=(0,)).any())


def _covers_edge(region: np.ndarray) -> bool:
    return bool(
        sum(map(np.count_nonzero, (region[0], region[-1], region[:, 0], region[:, -1]))) >= min(region.shape) / 2
    )


def _extract_layer(raster: Raster, prefer_indices: bool) -> MaskLayer:
    values, no_data = raster.values, raster.no_data
    aliases: dict[Color, Color] = {(255,): (1,)} if raster.bilevel else {(65535,): (255,)}
    if no_data is not None:  # GIS tools declare the background, 0, as no-data.
        no_data = no_data & np.atleast_3d(values).any(axis=2)
    if values.dtype.kind == "f":
        is_missing = ~np.isfinite(np.atleast_3d(values)).all(axis=2)
        no_data = is_missing if no_data is None else no_data | is_missing
        values = values.astype(np.float64).clip(-(2**31), 2**31 - 1)
        values[no_data] = 0
        if 0 <= values.min() <= values.max() <= 1:
            values, aliases = (values * 255).round().astype(np.uint8), {(255,): (1,)}
        else:
            values = values.round().astype(np.int32)
    values = reduce_to_grey(values, MAX_GREY_ERROR if raster.lossy else 0)
    if values.ndim == 3 and values.dtype != np.uint8:
        values = convert_to_uint8(values)

    if raster.alpha is not None:
        alpha = raster.alpha if raster.alpha.dtype == np.uint8 else convert_to_uint8(raster.alpha)
        if (transparent := alpha <= alpha.max() // 2).any():
            painted = values[~transparent]
            # Transparency beside an opaque background is no-data. Otherwise it is the background.
            if _has_opaque_background(painted, transparent):
                no_data = transparent if no_data is None else no_data | transparent
            elif _is_one_color(painted):
                paint = tuple(np.resize(get_median_color(painted), 3).tolist()) if len(painted) else None
                index = None if raster.indices is None or not paint else get_median_color(raster.indices[~transparent])
                name = index if prefer_indices and index else paint
                return MaskLayer(alpha, None, {(int(alpha.max()),): name} if name else {}, paint, raster.lossy)
            else:
                values = values.copy()
                values[transparent] = 0

    if raster.indices is not None and _is_indexed(values, raster.indices, prefer_indices):
        used, positions = np.unique(raster.indices, return_index=True)
        palette = raster.values.reshape(-1, 3)[positions].tolist()
        values, aliases = raster.indices, {(int(i),): tuple(color) for i, color in zip(used, palette, strict=True)}
    return MaskLayer(values, no_data, aliases, None, raster.lossy, raster.bilevel)


def reduce_to_grey(values: np.ndarray, tolerance: int) -> np.ndarray:
    if values.ndim == 3:
        red = values[..., 0]
        if any((np.maximum(red, values[..., i]) - np.minimum(red, values[..., i])).max() > tolerance for i in (1, 2)):
            return values
        values = red
    return np.ascontiguousarray(values)


def _has_opaque_background(painted: np.ndarray, transparent: np.ndarray) -> bool:
    if not len(painted):
        return False
    is_extensive = len(painted) > MAX_PAINT_FRACTION * transparent.size
    is_black = not any(get_median_color(painted))
    if not _is_one_color(painted):
        return is_extensive or is_black
    # Thin transparent strokes are cracks erased from a sheet, which is refused later as inverted.
    return is_black and (is_extensive or _covers_edge(~transparent)) and is_area(transparent)


def _is_one_color(painted: np.ndarray) -> bool:
    """A brush's colour varies slightly by rounding, but small values that differ are class ids."""
    return not len(painted) or bool(np.ptp(painted, axis=0).max() <= (3 if painted.max() >= MIN_CONTRAST else 0))


def _is_indexed(colors: np.ndarray, indices: np.ndarray, prefer_indices: bool) -> bool:
    """Whether a palette image's indices are its labels, rather than its `colors`."""
    if colors.ndim == 2:
        return bool(colors.min() == colors.max() and indices.min() < indices.max())
    return prefer_indices or bool(colors.any(axis=2).all() and np.median(indices) == 0)


def _read_matlab(path: Path) -> Raster:
    from scipy.io import loadmat  # Slow to import, and only CFD needs it.

    try:
        labels = loadmat(path, simplify_cells=True)["groundTruth"]["Segmentation"]
        return Raster(np.asarray(labels, np.uint16).reshape(labels.shape[0], labels.shape[1]))
    except Exception as error:  # scipy raises a dozen types for a damaged file.
        raise UnreadableError(path, "it is not a MATLAB file with groundTruth.Segmentation, as in CFD") from error
