"""Map samples of any data type and range to 8 bits.

The data type does not give the range: cameras store 10 to 14 bits in 16, and floating-point files have no convention.
"""

import math

import numpy as np

from crackbench.data.decoding.raster import slice_strips

SAMPLE_PIXELS = 250_000
OUTLIER_PERCENT = 1
MIN_LEVEL_COUNT = 32
MIN_NOMINAL_LEVEL_SPAN = 8
MIN_SCALED_LEVEL_SPAN = 40
WHITE_LEVELS = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
SIGNED_RANGES = ((-1, 1), (-128, 127), (-(2**15), 2**15 - 1))
STRETCHED_RANGE = (50, 200)  # The 8-bit values of the outlier percentiles in a typical pavement photo.


def convert_to_uint8(values: np.ndarray, no_data: np.ndarray | None = None) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    black, white = _estimate_range(sample_values(values, no_data))
    # Pillow reduces 16-bit colour by truncation, and stored runs hold the hashes of its result.
    truncates = values.ndim == 3 and values.dtype == np.uint16 and white == 65535
    converted = np.empty(values.shape, np.uint8)
    for rows in slice_strips(values):
        if truncates:
            converted[rows] = values[rows] >> 8
        else:
            strip = values[rows].astype(np.result_type(values.dtype, np.float32)).clip(black, white)
            converted[rows] = np.nan_to_num((strip - black) * (255 / (white - black)), copy=False).round()
    return converted


def sample_values(values: np.ndarray, no_data: np.ndarray | None = None) -> np.ndarray:
    """Return the finite values of a regular grid of about SAMPLE_PIXELS pixels, as a flat array."""
    valid_count = values.shape[0] * values.shape[1] - (0 if no_data is None else np.count_nonzero(no_data))
    step = max(1, math.isqrt(valid_count // SAMPLE_PIXELS))
    sample = values[::step, ::step] if no_data is None else values[::step, ::step][~no_data[::step, ::step]]
    return sample[np.isfinite(sample)].astype(np.float64)


def _estimate_range(sample: np.ndarray) -> tuple[float, float]:
    """Return the values that represent black and white."""
    # An undeclared black or saturated border says nothing about the range.
    if not (sample := sample[(sample != 0) & (sample != 65535)]).size:
        return 0, 65535
    white: float
    low, high = np.percentile(sample, (OUTLIER_PERCENT, 100 - OUTLIER_PERCENT), method="nearest").tolist()
    if low < -0.1 * abs(high):
        for black, white in SIGNED_RANGES:
            if black <= low and high <= white and high - low >= (white - black) / 5:
                return black, white
    else:
        if (step := _find_level_step(sample[(sample >= low) & (sample <= high)])) and high <= 255.5 * step:
            limit = next((white for white in (1, 65535) if high <= white), math.inf)
            return 0, min(255 * step, limit)
        tolerance = 1.25 if high < 2 else 1  # Reflectance exceeds 1 in highlights.
        white = next((white for white in WHITE_LEVELS if high <= white * tolerance), math.inf)
        min_level_span = MIN_NOMINAL_LEVEL_SPAN
        if high < white / 5 and (white != 255 or (sample % 1).any()):
            white, min_level_span = high * 255 / STRETCHED_RANGE[1], MIN_SCALED_LEVEL_SPAN
        # Many values within a few 8-bit levels mean that black is far from 0, as in a thermal image.
        if 255 * (high - low) / white >= min_level_span or len(np.unique(sample)) < MIN_LEVEL_COUNT:
            return 0, white
    step = (high - low) / (STRETCHED_RANGE[1] - STRETCHED_RANGE[0]) or abs(low)
    black_level = low - STRETCHED_RANGE[0] * step
    return black_level, black_level + 255 * step


def _find_level_step(sample: np.ndarray) -> float | None:
    """Return the spacing of the levels of a photo that was expanded from 8 bits, which gives its scale exactly."""
    gaps = np.diff(np.unique(sample))
    if not MIN_LEVEL_COUNT <= len(gaps) <= 255:
        return None
    median_gap = np.median(gaps)
    regular_gaps = gaps[np.abs(gaps - median_gap) <= 0.3 * median_gap]
    return float(regular_gaps.mean()) if len(regular_gaps) >= 0.7 * len(gaps) else None
