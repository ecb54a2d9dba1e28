"""Make the training labels of different makers agree. Labels that are scored are never changed."""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from crackbench.data.transforms.resize import IGNORED

MIN_CRACK_COVERAGE = 0.12  # A hairline that is shrunk to a quarter still covers this much of a pixel.
DOT_SURROUNDINGS = np.ones((15, 15), np.uint8)


def widen_labels(target: np.ndarray, min_width: float) -> np.ndarray:
    """A label that is thinner than its own error in position would teach the network to predict below the threshold."""
    if not (crack := target > MIN_CRACK_COVERAGE).any():
        return target
    distances = cv2.distanceTransform((~skeletonize(crack)).view(np.uint8), cv2.DIST_L2, 3)
    widened = (min_width / 2 + 0.5 - distances).clip(0, 1)
    return np.where(widened > 0, np.maximum(target, widened), target)


def ignore_short_labels(target: np.ndarray, min_length: int) -> np.ndarray:
    """Some makers mark cracking with dots, which say where cracks are but not how they run."""
    lines = keep_long_components(target > 0, min_length)
    near_dots = cv2.dilate(((target > 0) & ~lines).view(np.uint8), DOT_SURROUNDINGS) > 0
    return np.where(near_dots & ~lines, np.int8(IGNORED), target)


def keep_long_components(mask: np.ndarray, min_length: int) -> np.ndarray:
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & (statistics[:, 2:4].max(axis=1) >= min_length)[labels]
