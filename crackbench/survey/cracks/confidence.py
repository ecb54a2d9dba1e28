"""Read a probability map relative to the threshold that gave its mask."""

import cv2
import numpy as np


class ProbabilityMap:
    def __init__(self, probability: np.ndarray, mask: np.ndarray) -> None:
        self.probability = probability.astype(np.float32, copy=False)
        # The threshold is the level that as many pixels around the mask exceed as the mask has. Unlike the mask's
        # lowest probability, this also holds for a map of few levels, and after both were resampled.
        nearby = self.probability[cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)]
        levels, count = np.sort(np.append(nearby, 0))[::-1], np.count_nonzero(mask)
        self.threshold = float(np.clip(levels[count - 1 : count + 1].mean(), 1e-6, 1 - 1e-6))

    def compute_support(self, points: np.ndarray) -> float:
        """Return the mean probability at (x, y) `points` as a fraction of the threshold, from 0 to 1."""
        return min(1.0, float(self._sample(points).mean()) / self.threshold)

    def compute_confidence(self, points: np.ndarray) -> float:
        """Return the mean probability at (x, y) `points`, scaled to be 0 up to the threshold and 1 at 1."""
        return float((self._sample(points) - self.threshold).clip(0).mean()) / (1 - self.threshold)

    def _sample(self, points: np.ndarray) -> np.ndarray:
        columns, rows = np.rint(points).astype(int).T
        return self.probability.take(np.ravel_multi_index((rows, columns), self.probability.shape, mode="clip"))
