"""Separate the classes that a mask holds from the intermediate values that JPEG and anti-aliasing add."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from crackbench.data.decoding.mask_values import MIN_CHROMA, MIN_HUE_COSINE, RGB_TO_YCC, Color, get_distance

MIN_CONTRAST = 32  # Compression noise stays below this.
MIN_FLAT_CONTRAST = 20  # Flat areas that differ by this much are different classes.
MIN_THIN_CONTRAST = 64  # The same for strokes, whose values are noisier.
MIN_CLASS_PIXELS = 32
MAX_EXACT_COLORS = 4096
MAX_DARK_VALUE = 99
SAMPLE_PIXELS = 10_007


@dataclass(frozen=True)
class MaskClasses:
    colors: list[Color]
    values: np.ndarray
    is_exact: bool  # Every pixel equals one of `colors`.
    is_sharp: bool = True  # `colors` are the values that were painted, not the peaks of blurred strokes.

    def select_pixels(self, selected: Sequence[Color]) -> np.ndarray:
        """Return True where a pixel is nearer to one of the `selected` classes than to the others."""
        values = self.values
        if not selected:
            return np.zeros(values.shape[:2], bool)
        if self.is_exact:
            codes, selected_codes = _pack(values), _pack(np.array([selected]).squeeze(2 if values.ndim == 2 else ()))
            return codes == selected_codes.item() if len(selected) == 1 else np.isin(codes, selected_codes)
        is_selected, centers = np.array([color in selected for color in self.colors]), np.array(self.colors)
        if values.ndim == 3 and len(centers) == 2:
            # JPEG keeps luma at full resolution, but not chroma.
            luma = _get_luma(centers[None].astype(np.uint8)).T.astype(int)
            if np.ptp(luma) >= MIN_CONTRAST:
                values, centers = _get_luma(values), luma
        if values.ndim == 2:
            return is_selected[np.abs(np.arange(int(values.max()) + 1) - centers).argmin(axis=0)][values]
        nearest, distance = np.zeros(values.shape[:2], np.uint8), np.full(values.shape[:2], np.inf, np.float32)
        weights = RGB_TO_YCC * np.array([3, 1, 1], np.float32)
        features = values @ weights
        for index, center in enumerate(centers.astype(np.float32) @ weights):
            candidate = np.linalg.norm(features - center, axis=2)
            nearest[candidate < distance] = index
            np.minimum(distance, candidate, out=distance)
        return is_selected[nearest]


def find_classes(values: np.ndarray, lossy: bool) -> MaskClasses:
    """`values` holds integers: (height, width), or uint8 (height, width, 3)."""
    if not lossy and (colors := _list_colors(values)) and not _is_blurred(values, colors):
        return MaskClasses(colors, values, is_exact=True)
    peak = int(values.max())
    if values.dtype == np.uint8 and (lossy or peak > MAX_DARK_VALUE):
        colors, is_sharp = _estimate_classes(values)
    else:
        colors, is_sharp = _estimate_classes((values * np.float32(255 / peak)).round().astype(np.uint8))
        colors = [tuple(round(channel * peak / 255) for channel in color) for color in colors]
    return MaskClasses(colors, values, is_exact=False, is_sharp=is_sharp)


def get_median_color(pixels: np.ndarray) -> Color:
    """`pixels` is (count,) or (count, 3)."""
    sample = pixels[:: max(1, len(pixels) // SAMPLE_PIXELS)]
    sample = sample.reshape(len(sample), -1)
    return tuple(sample[np.argsort(sample.sum(axis=1))[len(sample) // 2]].tolist())


def _list_colors(values: np.ndarray) -> list[Color]:
    """Return the distinct values, darkest first, or none if there are over MAX_EXACT_COLORS colours."""
    if values.dtype != np.uint8:
        return [(value,) for value in np.unique(values).tolist()]
    counts = Image.fromarray(values).getcolors(MAX_EXACT_COLORS) or []
    return sorted((color if isinstance(color, tuple) else (int(color),) for _, color in counts), key=sum)


def _is_blurred(values: np.ndarray, colors: Sequence[Color]) -> bool:
    """A class is locally constant. A blended value lies on a gradient, and noise differs from all its neighbours."""
    peak = max(colors[-1])
    if len(colors) <= 3 or min(colors[0]) < 0 or not MIN_CONTRAST <= peak <= 65535:
        return False
    if max(colors[-2]) < MIN_CONTRAST and peak > MAX_DARK_VALUE:  # Class ids beside a void value.
        return False
    level = np.atleast_3d(values).sum(axis=2, dtype=np.uint16)
    kernel = np.ones((3, 3), np.uint8)
    is_irregular = (cv2.erode(level, kernel) < level) & (level < cv2.dilate(level, kernel))
    padded, (height, width) = np.pad(level, 1), level.shape
    offsets = [(row, column) for row in range(3) for column in range(3) if (row, column) != (1, 1)]
    is_irregular |= ~np.any([padded[r : r + height, c : c + width] == level for r, c in offsets], axis=0)
    counts = np.bincount(level.ravel())
    intermediate = np.flatnonzero(counts)[1:-1]
    irregular_counts = np.bincount(level[is_irregular], minlength=len(counts))
    return 2 * int(np.count_nonzero(irregular_counts[intermediate] > counts[intermediate] / 3)) >= len(intermediate) > 0


def _estimate_classes(values: np.ndarray) -> tuple[list[Color], bool]:
    """Return the background, the value farthest from it and any other classes, and whether strokes are sharp."""
    background = get_median_color(values.reshape(-1, *values.shape[2:]))
    distance = _compute_distances(values, background)
    if (peak := int(distance.max())) < MIN_CONTRAST:
        return [background], True
    # JPEG tints the edges of a coloured stroke, so no single pixel represents its colour.
    primary = get_median_color(values[distance >= peak * (0.9 if values.ndim == 3 else 1)])
    contrast = distance if values.ndim == 2 else _compute_distances(_get_luma(values), _get_color_luma(background))
    strokes = contrast > contrast.max() // 3
    is_sharp = _is_uniform(contrast[strokes])
    if is_sharp and values.ndim == 2 and primary not in ((0,), (255,)):  # Ringing overshoots, unless it is clipped.
        primary = get_median_color(values[strokes])

    flat_classes = _find_flat_classes(values, distance)
    nearest = min(flat_classes, key=lambda color: get_distance(color, primary), default=primary)
    classes = [nearest if len(flat_classes) > 1 and get_distance(nearest, primary) < MIN_THIN_CONTRAST else primary]
    classes += [c for c in flat_classes if c != nearest or get_distance(c, primary) >= MIN_THIN_CONTRAST]
    if values.ndim == 3:
        classes += _find_other_hues(values, contrast, background, classes)
    classes += _find_thin_classes(values, contrast, classes)
    return [background, *classes], is_sharp


def _find_flat_classes(values: np.ndarray, distance: np.ndarray) -> list[Color]:
    gradient = _get_channel_maximum(cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)))
    pixels = values[(gradient < MIN_CONTRAST // 2) & (distance >= MIN_FLAT_CONTRAST)][None]
    classes = []
    while pixels.shape[1] >= MIN_CLASS_PIXELS:
        classes.append(get_median_color(pixels[0]))
        tolerance = MIN_FLAT_CONTRAST if values.ndim == 2 else MIN_THIN_CONTRAST
        pixels = pixels[_compute_distances(pixels, classes[-1]) >= tolerance][None]
    return classes


def _find_thin_classes(values: np.ndarray, contrast: np.ndarray, known: Sequence[Color]) -> list[Color]:
    """Find uniform strokes of another brightness. A blurred hairline is also faint, but is not uniform."""
    peak = int(contrast.max())
    local_peak = cv2.dilate(contrast, np.ones((7, 7), np.uint8))
    candidates = (local_peak <= peak - MIN_THIN_CONTRAST // 2) & (contrast >= MIN_CONTRAST * 3 // 4)
    candidates &= contrast > local_peak // 5
    if np.count_nonzero(candidates) < MIN_CLASS_PIXELS:
        return []
    labels = cv2.connectedComponents(candidates.view(np.uint8))[1][candidates]
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    pixels, levels, ends = values[candidates][order], contrast[candidates][order], sizes.cumsum()
    classes = list(known)
    for label in np.flatnonzero(sizes >= MIN_CLASS_PIXELS):
        stroke = slice(ends[label] - sizes[label], ends[label])
        color = get_median_color(pixels[stroke])
        gap = min(get_distance(_get_color_luma(color), _get_color_luma(other)) for other in classes)
        if gap >= MIN_THIN_CONTRAST * 3 // 4 and _is_uniform(levels[stroke]):
            classes.append(color)
    return classes[len(known) :]


def _find_other_hues(
    values: np.ndarray, contrast: np.ndarray, background: Color, known: Sequence[Color]
) -> list[Color]:
    local_peak = cv2.dilate(contrast, np.ones((7, 7), np.uint8))
    pixels = values[(contrast > local_peak // 2) & (contrast >= MIN_CONTRAST // 2)]

    def compute_chroma(colors: np.ndarray | Color) -> np.ndarray:
        return np.subtract(colors, background, dtype=np.float32) @ RGB_TO_YCC[:, 1:]

    pixels = pixels[np.linalg.norm(compute_chroma(pixels), axis=1) >= MIN_CHROMA]
    classes = list(known)
    for index, color in enumerate(classes):  # The list grows as classes are found.
        chroma, reference = compute_chroma(pixels), compute_chroma(color)
        if (magnitude := np.linalg.norm(reference)) >= MIN_CHROMA / 2:
            pixels = pixels[chroma @ reference < MIN_HUE_COSINE * np.linalg.norm(chroma, axis=1) * magnitude]
        if index == len(classes) - 1 and len(pixels) >= MIN_CLASS_PIXELS:
            classes.append(get_median_color(pixels))
    return classes[len(known) :]


def _is_uniform(levels: np.ndarray) -> bool:
    median = np.median(levels) if len(levels) else 0
    return bool(np.count_nonzero(np.abs(levels - median) <= max(10, 0.15 * median)) >= 0.75 * len(levels))


def _compute_distances(values: np.ndarray, color: Color) -> np.ndarray:
    center = np.array(color, np.uint8)
    return _get_channel_maximum(np.maximum(values, center) - np.minimum(values, center))


def _get_channel_maximum(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 2 else np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2])


def _get_luma(values: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(values, cv2.COLOR_RGB2GRAY)


def _get_color_luma(color: Color) -> Color:
    return (round(float(np.resize(color, 3) @ RGB_TO_YCC[:, 0])),)


def _pack(values: np.ndarray) -> np.ndarray:
    """Return one integer for each pixel."""
    if values.ndim == 2:
        return values
    return values[..., 0].astype(np.int32) << 16 | values[..., 1].astype(np.int32) << 8 | values[..., 2]
