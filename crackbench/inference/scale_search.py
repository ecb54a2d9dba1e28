"""Find the scales at which a network sees a photo's cracks.

A crack is found at neighbouring scales alike. Gaps between stones, or a shadow, resemble one at a single scale.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from crackbench.data.transforms.resize import Shape, resize_photo

MIN_LEVEL_SIDE = 40
MIN_FINEST_PIXELS, MAX_ENLARGEMENT = 200_000, 2  # A small photo is enlarged, or its hairlines would show at one level.
AVERAGED_LEVEL_COUNT = 3
TOLERANCE = np.ones((7, 7), np.uint8)
UNCONFIRMED_PENALTY = 0.6  # Below 1, since a finer level also finds real hairlines that the coarser one cannot.
# The search stops once a level confirms under this fraction of the best one's cracks, if those span the photo.
STOP_FRACTION, TYPICAL_MASK_WIDTH = 0.5, 4


def search_scales(predict_resized: Callable[[float], np.ndarray], shape: Shape) -> np.ndarray:
    """Return the mean map of the best level and the two coarser ones. Each level halves the one before."""
    finest = min(MAX_ENLARGEMENT, max(1, math.sqrt(MIN_FINEST_PIXELS / math.prod(shape))))
    level_count = max(1, int(finest * min(shape) / MIN_LEVEL_SIDE).bit_length())
    factors = [finest / 2**level for level in reversed(range(level_count))]
    maps, best_index, best_length = [predict_resized(factors[0])], 0, -np.inf
    for index, factor in enumerate(factors[1:], 1):
        maps.append(predict_resized(factor))
        length = _count_confirmed_pixels(maps[index], maps[index - 1]) / TYPICAL_MASK_WIDTH / factor
        if length >= best_length:
            best_index, best_length = index, length
        elif best_length > min(shape) and length < STOP_FRACTION * best_length:
            break
    total, *finer = averaged = maps[max(0, best_index + 1 - AVERAGED_LEVEL_COUNT) : best_index + 1]
    for values in finer:
        total = resize_photo(total, values.shape) + values
    return (total / np.float32(len(averaged))).clip(0, 1)


def _count_confirmed_pixels(fine: np.ndarray, coarse: np.ndarray) -> float:
    """Return the crack pixels of `fine` that lie near those of `coarse`, less a penalty for the others."""
    support = cv2.dilate(resize_photo(coarse, fine.shape), TOLERANCE)
    confirmed = float(np.vdot(fine, support))
    return confirmed - UNCONFIRMED_PENALTY * (float(fine.sum()) - confirmed)
