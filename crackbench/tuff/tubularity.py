"""Each pixel's response to a dark-line filter, and the orientation of that line."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from skimage.filters import threshold_otsu

BLOB_TOLERANCE = 0.5
MIN_CURVATURE = 1e-4  # Curvature below this is rounding error, and normalisation must not amplify it.
EPSILON = np.float32(1e-12)


@dataclass(frozen=True)
class TubularityField:
    strength: np.ndarray  # In [0, 1].
    # Twice the angle of the direction across the line, as a unit vector. Doubling makes opposite directions equal.
    across_cos: np.ndarray
    across_sin: np.ndarray


def compute_tubularity(grey: np.ndarray, sigmas: Sequence[float]) -> TubularityField:
    """Return Frangi's vesselness of a float32 image in [0, 1], as its maximum over `sigmas`."""
    hessians = [_compute_hessian(grey, sigma) for sigma in sigmas]
    # With mean m and radius r, the eigenvalues are m ± r, and their squares sum to 2(m² + r²).
    radii = [cv2.magnitude(half_difference, mixed) for _, half_difference, mixed in hessians]
    max_squared_norm = max(
        2 * float((mean**2 + radius**2).max()) for (mean, _, _), radius in zip(hessians, radii, strict=True)
    )
    strength, cos, sin = (np.zeros_like(grey) for _ in range(3))
    if max_squared_norm < MIN_CURVATURE**2:
        return TubularityField(strength, cos, sin)
    for (mean, half_difference, mixed), radius in zip(hessians, radii, strict=True):
        blobness = ((mean - radius) / (np.abs(mean) + radius + EPSILON)) ** 2
        contrast = 1 - cv2.exp((mean**2 + radius**2) * (-4 / max_squared_norm))
        response = cv2.exp(blobness * (-0.5 / BLOB_TOLERANCE**2)) * contrast
        is_maximum = ((response > strength) & (mean > 0)).view(np.uint8)  # A positive mean is a dark line.
        for best, new in ((strength, response), (cos, half_difference), (sin, mixed)):
            cv2.copyTo(new, is_maximum, best)
    length = cv2.magnitude(cos, sin) + EPSILON
    return TubularityField(strength / (strength.max() + EPSILON), cos / length, sin / length)


def compute_initial_mask(field: TubularityField, otsu_factor: float, min_area: int) -> np.ndarray:
    """Apply Otsu's threshold, then an area opening."""
    foreground = field.strength > otsu_factor * threshold_otsu(field.strength)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(foreground.view(np.uint8))
    kept = statistics[:, cv2.CC_STAT_AREA] >= min_area
    kept[0] = False
    return kept[labels]


def _compute_hessian(grey: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean and half the difference of the Hessian's diagonal, and its mixed term, scaled by sigma²."""
    x = np.arange(-int(4 * sigma + 0.5), int(4 * sigma + 0.5) + 1) / sigma
    smooth = np.exp(-(x**2) / 2)
    smooth /= smooth.sum()
    first, second = x * smooth, (x**2 - (x**2 * smooth).sum()) * smooth  # Sums to zero, so it ignores brightness.
    xx, yy, xy = (
        cv2.sepFilter2D(grey, -1, along_x, along_y, borderType=cv2.BORDER_REFLECT)
        for along_x, along_y in ((second / 2, smooth), (smooth, second / 2), (first, first))
    )
    return xx + yy, xx - yy, xy
