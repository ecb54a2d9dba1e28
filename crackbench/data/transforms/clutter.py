"""Synthetic lane markings, stains and shadows. Each `photo` is float RGB in [0, 1], and is modified in place."""

import cv2
import numpy as np

from crackbench.data.transforms.resize import Shape

Rng = np.random.Generator

SKY_TINT = np.array([1.08, 1, 0.88], np.float32)  # Shade is lit by blue sky.


def generate_noise(rng: Rng, shape: Shape, cell_size: float) -> np.ndarray:
    coarse = rng.standard_normal((int(shape[0] / cell_size) + 2, int(shape[1] / cell_size) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def sample_log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def paint_lane(rng: Rng, photo: np.ndarray) -> None:
    shape = (photo.shape[0], photo.shape[1])
    stripe = (rng.uniform(12, 30) - np.abs(sample_line_distance(rng, shape))).clip(0, 1)
    opacity = (1.1 + 0.35 * generate_noise(rng, shape, 3) + 0.3 * generate_noise(rng, shape, 30)).clip(0, 0.9)
    color = np.array((0.9, 0.9, 0.87) if rng.random() < 0.6 else (0.88, 0.72, 0.2), np.float32)
    photo += (stripe * opacity)[..., None] * (color - photo)


def paint_stain(rng: Rng, photo: np.ndarray, size: float = 1) -> None:
    shape = (photo.shape[0], photo.shape[1])
    coverage = np.clip(
        2 * (generate_noise(rng, shape, 70 * size) + 0.2 * generate_noise(rng, shape, 9 * size) - 1), 0, 1
    )
    photo *= 1 - rng.uniform(0.2, 0.5) * coverage[..., None]


def cast_shadow(rng: Rng, photo: np.ndarray, size: float = 1, max_depth: float = 0.55) -> None:
    shape, kind = (photo.shape[0], photo.shape[1]), rng.integers(3)
    if kind == 0:  # A wall.
        shade = sample_line_distance(rng, shape) > 0
    elif kind == 1:  # A pole.
        shade = np.abs(sample_line_distance(rng, shape)) < size * rng.uniform(4, 20)
    else:  # Leaves.
        shade = generate_noise(rng, shape, 45 * size) + 0.5 * generate_noise(rng, shape, 14 * size) > 0.5
    depth = rng.uniform(0.25, max_depth)
    illumination = 1 - depth * cv2.GaussianBlur(shade.astype(np.float32), (0, 0), size * rng.uniform(1.5, 5))
    photo *= illumination[..., None] ** SKY_TINT


def quantize_to_uint8(photo: np.ndarray) -> np.ndarray:
    return (255 * photo).clip(0, 255).astype(np.uint8)


def sample_line_distance(rng: Rng, shape: Shape, angle: float | None = None) -> np.ndarray:
    """Return each pixel's signed distance to a random straight line through the image."""
    rows, columns = np.indices(shape, np.float32)
    angle = rng.uniform(0, 2 * np.pi) if angle is None else angle
    row, column = rng.uniform(0.15, 0.85, 2) * shape
    return ((rows - row) * np.sin(angle) + (columns - column) * np.cos(angle)).astype(np.float32)
