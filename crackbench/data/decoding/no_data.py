"""Find the pixels of a photo that hold no data, and fill them."""

import cv2
import numpy as np

from crackbench.data.decoding.intensity import sample_values
from crackbench.data.decoding.raster import Raster

FRINGE_KERNEL = np.ones((5, 5), np.uint8)
MAX_SENTINEL = -999  # Such as -9999, -32768 and the lowest float32.


def find_no_data(raster: Raster) -> np.ndarray | None:
    """Return the transparent, non-finite and declared no-data pixels, or None if there are none."""
    maps = [] if raster.no_data is None else [raster.no_data]
    if raster.alpha is not None and (transparent := raster.alpha <= 0).any():
        # Resampling blends the no-data colour into the partly transparent pixels beside it.
        fringe = cv2.dilate(transparent.view(np.uint8), FRINGE_KERNEL).view(bool)
        maps.append(transparent | (fringe & (raster.alpha < 0.9 * raster.alpha.max())))
    bands = np.atleast_3d(raster.values)
    if bands.dtype.kind == "f":
        maps.append(~np.isfinite(bands).all(axis=2))
    if bands.dtype.kind in "if":
        sample = sample_values(bands)
        lowest = sample.min(initial=0)
        # An undeclared fill value lies far below all the data.
        if lowest <= MAX_SENTINEL and sample[sample > lowest].min(initial=0) > lowest / 100:
            maps.append((bands == bands.dtype.type(lowest)).all(axis=2))
    maps = [no_data for no_data in maps if no_data.any()]
    return np.logical_or.reduce(maps) if maps else None


def fill_no_data(pixels: np.ndarray, no_data: np.ndarray) -> None:
    """Fill `no_data` in place by push-pull interpolation.

    Copying the nearest valid pixel would extend each dark pixel on the boundary into a line that resembles a crack.
    """
    if no_data.all() or not no_data.any():
        return
    height, width = no_data.shape
    half_size = ((width + 1) // 2, (height + 1) // 2)
    mask, valid = no_data.view(np.uint8), ~no_data * np.uint8(255)
    mean = cv2.mean(pixels, valid)
    cv2.subtract(pixels, pixels, pixels, mask)
    weights = cv2.resize(valid, half_size, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(pixels, half_size, interpolation=cv2.INTER_AREA)
    cv2.divide(coarse, cv2.merge([weights] * 3), coarse, scale=255)
    if (holes := weights < 32).all():
        coarse[:] = mean[:3]
    fill_no_data(coarse, holes)
    cv2.copyTo(cv2.resize(coarse, (width, height)), mask, pixels)
