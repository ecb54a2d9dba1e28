"""The one path from a photo to its probability map, for validation, test, surveys and ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from crackbench.data.decoding.images import MAX_PIXELS, hash_pixels
from crackbench.data.transforms.resize import Shape, resize_photo, scale_shape
from crackbench.errors import UserError
from crackbench.inference.scale_search import search_scales
from crackbench.inference.tiling import Backend, apply_flip_tta, predict_sliding_window


@dataclass(frozen=True)
class Predictor:
    """Resizes a photo, predicts it in blended tiles with `backend`, and resizes the result back.

    A photo is stretched to `input_size` × `input_size` if that is set and both of its sides lie in `stretch_range`.
    Any other photo is resized by `scale`. The result is the mean over `scales`, which multiply that size, or with
    `scale_search` over those that `search_scales` finds.
    """

    backend: Backend
    threshold: float = 0.5
    scale: float = 1.0
    input_size: int | None = None
    stretch_range: tuple[int, int] = (1, MAX_PIXELS)
    tile_size: int = 768
    tile_overlap: float = 0.25
    flips: bool = False
    scales: Sequence[float] = (1.0,)
    scale_search: bool = False
    stochastic: bool = False  # Whether `backend` needs the photo's hash to seed its noise.

    def compute_input_shape(self, shape: Shape) -> Shape:
        if self.input_size and self.stretch_range[0] <= min(shape) <= max(shape) <= self.stretch_range[1]:
            return self.input_size, self.input_size
        return scale_shape(shape, self.scale)

    def resize_input(self, photo: np.ndarray, factor: float = 1) -> np.ndarray:
        """Return `photo` at the back end's resolution. Resizing is done in 8 bits, as for training images."""
        shape = scale_shape(self.compute_input_shape(photo.shape[:2]), factor)
        if shape[0] * shape[1] > MAX_PIXELS:
            raise UserError(f"Scale {self.scale:g} takes it past {MAX_PIXELS // 10**6} megapixels. Lower the zoom.")
        return photo if shape == photo.shape[:2] else resize_photo(quantize_photo(photo), shape)

    def predict_probability(self, photo: np.ndarray, shape: Shape | None = None) -> np.ndarray:
        """Return the float32 map of `photo`, which is RGB as uint8 or as float32 in [0, 1], at `shape` or its own."""
        backend = apply_flip_tta(self.backend) if self.flips else self.backend
        if self.scale_search or tuple(self.scales) != (1,):
            photo = quantize_photo(photo)  # Once, rather than for each scale.
        photo_hash = hash_pixels(quantize_photo(photo)) if self.stochastic else ""

        def predict_resized(factor: float) -> np.ndarray:
            image = self.resize_input(photo, factor)
            return predict_sliding_window(backend, image, self.tile_size, self.tile_overlap, photo_hash)

        shape = shape or photo.shape[:2]
        if self.scale_search:
            return _resize_map(search_scales(predict_resized, self.compute_input_shape(photo.shape[:2])), shape)
        maps = [_resize_map(predict_resized(factor), shape) for factor in self.scales]
        return maps[0] if len(maps) == 1 else sum(maps[1:], maps[0]) / np.float32(len(maps))

    def predict_mask(self, photo: np.ndarray) -> np.ndarray:
        return apply_threshold(self.predict_probability(photo), self.threshold)


def apply_threshold(probability: np.ndarray, threshold: float) -> np.ndarray:
    return probability > np.float32(threshold)


def quantize_photo(photo: np.ndarray) -> np.ndarray:
    return (
        photo if photo.dtype == np.uint8 else (photo * np.float32(255) + np.float32(0.5)).clip(0, 255).astype(np.uint8)
    )


def _resize_map(values: np.ndarray, shape: Shape) -> np.ndarray:
    if values.shape == shape:
        return values
    if shape[0] < values.shape[0] or shape[1] < values.shape[1]:  # OpenCV's bilinear filter has no antialiasing.
        resized = np.array(Image.fromarray(values).resize(shape[::-1], Image.Resampling.BILINEAR))
    else:
        resized = resize_photo(np.ascontiguousarray(values), shape)
    return resized.clip(0, 1, out=resized)
