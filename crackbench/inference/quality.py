"""Recognise a photo on which finding no crack would say nothing about the road. The limits suit any model."""

from itertools import pairwise

import cv2
import numpy as np

from crackbench.data.transforms.resize import resize_photo, scale_shape

THUMBNAIL_PIXELS = 256 * 256
MIN_SIDE = 32  # Of a thumbnail that is judged.
GRID_SHAPE = (12, 12)
# In grey levels of the thumbnail.
MIN_CONTRAST, ROUNDING_NOISE = 0.7, 0.4
MIN_SHARPNESS = 0.22  # The strongest fine detail, relative to the strongest detail an octave coarser.
# A scene has many colours and more shape than texture. Pavement under coloured shade or paint has only the first.
MAX_CHROMA_SPREAD, MAX_SHAPE_TO_TEXTURE = 0.085, 1.0
MAX_GREY_CHROMA = 0.3


def find_quality_flag(photo: np.ndarray, no_data: np.ndarray | None = None) -> str | None:
    """Return "blank", "blurred", "no pavement" or None for an RGB uint8 `photo`."""
    scale = min(1, (THUMBNAIL_PIXELS / photo[..., 0].size) ** 0.5)
    if min(shape := scale_shape(photo.shape[:2], scale)) < MIN_SIDE:
        return None
    step = max(1, int(0.25 / scale))  # Averaging every pixel of a large photo would cost more than the rest.
    thumbnail = resize_photo(photo[::step, ::step], shape).astype(np.float32)
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
    blurred = [grey, *(cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 3, 8))]
    if blurred[1].std() < MIN_CONTRAST or blurred[2].std() < MIN_CONTRAST / 2:
        return "blank"
    if no_data is not None and no_data.any():  # Its border is an edge and a colour that the road does not have.
        return None
    fine, medium, coarse = (np.abs(sharp - smooth) for sharp, smooth in pairwise(blurred))
    if np.quantile(fine[::2], 0.995) - ROUNDING_NOISE < MIN_SHARPNESS * np.quantile(medium[::2], 0.995):
        return "blurred"
    colors = resize_photo(thumbnail, GRID_SHAPE).reshape(-1, 3)
    chroma = np.diff(colors) / (colors.mean(axis=1, keepdims=True) + 10)
    spread = np.median(np.linalg.norm(chroma - np.median(chroma, axis=0), axis=1))
    shape_to_texture = np.median(resize_photo(coarse, GRID_SHAPE) / (resize_photo(fine, GRID_SHAPE) + 0.2))
    is_scene = spread > MAX_CHROMA_SPREAD and shape_to_texture > MAX_SHAPE_TO_TEXTURE
    is_foliage_or_sky = ((np.linalg.norm(chroma, axis=1) > MAX_GREY_CHROMA) & (chroma[:, 0] > 0)).all()
    return "no pavement" if is_scene or is_foliage_or_sky else None
