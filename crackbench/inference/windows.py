"""Classify overlapping windows across an image of any size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crackbench.data.transforms.resize import pad_to_size
from crackbench.inference.tiling import Corner, compute_offsets

WINDOWS_PER_BATCH = 32


@dataclass(frozen=True)
class Windows:
    shape: tuple[int, int]
    size: int
    corners: list[Corner]
    probabilities: np.ndarray

    def compute_pixel_map(self) -> np.ndarray:
        """Return, for each pixel, the mean probability of the windows that cover it."""
        total, window_count = np.zeros((2, *self.shape), np.float32)
        for (top, left), probability in zip(self.corners, self.probabilities, strict=True):
            total[top : top + self.size, left : left + self.size] += probability
            window_count[top : top + self.size, left : left + self.size] += 1
        return total / window_count


def classify_windows(
    classify: Callable[[np.ndarray], np.ndarray], image: np.ndarray, size: int, stride: int
) -> Windows:
    """Windows are at most `stride` apart, and spaced so that the last ones end at the edges of `image`."""
    height, width = image.shape[:2]
    image = pad_to_size(image, size)
    tops, lefts = (compute_offsets(length, size, stride) for length in (height, width))
    corners = [(top, left) for top in tops for left in lefts]
    batches = (corners[start : start + WINDOWS_PER_BATCH] for start in range(0, len(corners), WINDOWS_PER_BATCH))
    probabilities = [
        classify(np.stack([image[top : top + size, left : left + size] for top, left in batch])) for batch in batches
    ]
    return Windows((height, width), size, corners, np.concatenate(probabilities))
