"""Resizing that preserves hairline cracks, and the resolution at which a network works."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from crackbench.config.schema import DataConfig
from crackbench.data.manifest import Sample

Shape = tuple[int, int]
IGNORED = -1  # The target value of a pixel that is void or holds no data.
MIN_AUTOMATIC_SCALE = 0.1


def resolve_scale(config: DataConfig, training_samples: Sequence[Sample]) -> DataConfig:
    """Replace `crack_width` with the scale, at most 1, that gives the median training crack that width."""
    widths = [sample.crack_width for sample in training_samples if sample.crack_pixels]
    if config.crack_width is None or not widths:
        return config
    scale = min(1.0, max(MIN_AUTOMATIC_SCALE, config.crack_width / statistics.median(widths)))
    return replace(config, scale=round(scale, 2), crack_width=None)


def compute_input_shape(shape: Shape, config: DataConfig) -> Shape:
    return (config.size, config.size) if config.size else scale_shape(shape, config.scale or 1)


def scale_shape(shape: Shape, scale: float) -> Shape:
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def compute_median_scale(training_samples: Sequence[Sample], config: DataConfig) -> float:
    """Return the factor by which the median training image was resized."""
    if not config.size:
        return config.scale or 1.0
    return round(statistics.median(config.size / math.sqrt(s.height * s.width) for s in training_samples), 4)


def resize_photo(photo: np.ndarray, shape: Shape) -> np.ndarray:
    if photo.shape[:2] == shape:
        return photo
    is_downscaling = shape[0] < photo.shape[0] or shape[1] < photo.shape[1]
    return cv2.resize(photo, shape[::-1], interpolation=cv2.INTER_AREA if is_downscaling else cv2.INTER_LINEAR)


def resize_mask(mask: np.ndarray, shape: Shape) -> np.ndarray:
    """A pixel is crack if cracks cover half of it, or if a centre line crosses it.

    The first rule alone erases hairlines. Accepting any nonzero coverage would widen every crack.
    """
    if mask.shape == shape:
        return mask
    resized = resize_photo(mask.astype(np.uint8) * 255, shape) > 127
    if shape[0] < mask.shape[0] or shape[1] < mask.shape[1]:
        from skimage.morphology import skeletonize  # Slow to import, and `data check` and `predict` do not need it.

        rows, columns = np.nonzero(skeletonize(mask))
        resized[
            (2 * rows + 1) * shape[0] // (2 * mask.shape[0]), (2 * columns + 1) * shape[1] // (2 * mask.shape[1])
        ] = 1
    return resized


def resize_target(target: np.ndarray, shape: Shape) -> np.ndarray:
    """Resize a mask of 1, 0 and `IGNORED`. A pixel is ignored if at least half of it is, unless it is crack."""
    if target.shape == shape:
        return target
    return _mark_ignored(resize_mask(target > 0, shape).astype(np.int8), target)


def resize_soft_target(target: np.ndarray, shape: Shape) -> np.ndarray:
    """Return the fraction of each pixel that is crack, or `IGNORED` as `resize_target` does."""
    return _mark_ignored(resize_photo((target > 0).astype(np.float32), shape), target)


def _mark_ignored(resized: np.ndarray, target: np.ndarray) -> np.ndarray:
    if (ignored := target < 0).any():
        resized[(resize_photo(ignored * np.uint8(255), resized.shape) > 127) & (resized == 0)] = IGNORED
    return resized


def pad_to_size(pixels: np.ndarray, side: int) -> np.ndarray:
    """Mirror the bottom and right edges out to `side`. A constant border would look like a crack's edge."""
    padding = [(0, max(0, side - length)) for length in pixels.shape[:2]]
    if not any(after for _, after in padding):
        return pixels
    return np.pad(pixels, padding + [(0, 0)] * (pixels.ndim - 2), mode="symmetric")
