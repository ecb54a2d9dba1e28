"""Procedural cracks, painted on real or procedural pavement. Each `photo` is float RGB, and is modified in place."""

import cv2
import numpy as np

from crackbench.data.transforms.clutter import Rng, generate_noise, sample_log_uniform
from crackbench.data.transforms.resize import Shape, resize_photo

SUPERSAMPLING = 3
MIN_WIDTH, MAX_WIDTH = 0.5, 9.0  # Pixels.
STEP_LENGTH = 1.5
POINTS_PER_SEGMENT = 4  # A segment is drawn with one width.


def paint_cracks(rng: Rng, photo: np.ndarray) -> np.ndarray:
    """Return the fraction of each pixel that the painted cracks cover."""
    shape, grey = (photo.shape[0], photo.shape[1]), cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    local_mean = cv2.blur(grey, (21, 21)) + 0.01
    texture = cv2.GaussianBlur(grey, (0, 0), 0.8) / local_mean - 1
    # A thinner or fainter crack would be a label on something that cannot be seen against this texture.
    contrast = min(0.5, float(texture.std()))
    min_width = max(MIN_WIDTH, 14 * (contrast - 0.08))
    width = sample_log_uniform(rng, min_width, MAX_WIDTH + min_width)
    min_depth = min(0.85, max(0.15, 3 * contrast) / min(width, 1.5) ** 0.5)
    coverage = _draw_cracks(rng, shape, width)
    depth = sample_log_uniform(rng, min_depth, 0.92)

    # Debris and bright stones interrupt a real crack, and its label continues across them.
    variation = rng.uniform(0.05, 0.4) * generate_noise(rng, shape, rng.uniform(5, 30))
    variation += rng.uniform(0, 0.35) * generate_noise(rng, shape, rng.uniform(1.5, 4)) - rng.uniform(0, 1) * texture
    opacity = cv2.GaussianBlur(coverage, (0, 0), rng.uniform(0.3, 0.7 + 0.1 * width)) * (1 + variation).clip(0.1, 1.3)
    gain = np.ones(shape, np.float32)
    if rng.random() < 0.3:  # Moisture darkens the edges of a crack, and pumped fines lighten them.
        halo = cv2.GaussianBlur(coverage, (0, 0), rng.uniform(2, 5) + 0.5 * width)
        gain += rng.uniform(-0.4, 0.5) * depth * halo / (halo.max() + 1e-6) * (1 - 2 * opacity).clip(0)
    if rng.random() < 0.4:  # The wall that faces the light.
        shift = np.column_stack([np.eye(2), rng.normal(0, 0.7 + 0.2 * width, 2)])
        gain += rng.uniform(0.2, 0.9) * depth * (cv2.warpAffine(opacity, shift, shape[::-1]) - opacity).clip(0)
    photo *= gain[..., None]
    is_filled = rng.random() < 0.06 and local_mean.mean() < 0.5  # With sand or salt.
    color = local_mean[..., None] * (2.4 if is_filled else rng.uniform(0, 0.12) * np.array([1.3, 1, 0.8], np.float32))
    photo += (depth * opacity).clip(0, 1)[..., None] * (color - photo)
    return coverage


def _draw_cracks(rng: Rng, shape: Shape, width: float) -> np.ndarray:
    canvas, side = np.zeros(np.multiply(shape, SUPERSAMPLING), np.uint8), max(shape)
    roughness, heading = rng.uniform(0.25, 1), rng.uniform(0, 2 * np.pi)
    is_network = width < 4 and rng.random() < 0.2
    for _ in range(rng.integers(3, 7) if is_network else 1 + (rng.random() < 0.2)):
        length = side * (rng.uniform(0.4, 1) if rng.random() < 0.25 else 2)
        points = _trace_path(rng, heading + rng.normal(0, 0.3) + rng.integers(2) * np.pi / 2, length, roughness, width)
        points += rng.uniform(0.1, 0.9, 2) * shape[::-1] - points[len(points) // 2]
        _draw_path(rng, canvas, points, width * rng.uniform(0.75, 1.2))
        for start in rng.integers(len(points) - 1, size=rng.poisson(1.0)):
            direction = np.arctan2(*(points[-1] - points[0])[::-1]) + rng.choice([-1, 1]) * rng.uniform(0.4, 2.7)
            branch = _trace_path(rng, direction, side * rng.uniform(0.15, 0.8), roughness, width)
            _draw_path(rng, canvas, points[start] + branch, max(0.6, width * rng.uniform(0.35, 0.9)))
    coverage = resize_photo(canvas, shape).astype(np.float32) / 255
    if width > 2.5:  # Spalled edges.
        spalling = rng.uniform(0.03, 0.15) * generate_noise(rng, shape, rng.uniform(0.5, 1.2) * width)
        blurred = cv2.GaussianBlur(coverage, (0, 0), 0.25 * width)
        coverage = np.maximum((4 * (blurred * (1 + 3 * spalling) - 0.35)).clip(0, 1), coverage * (blurred < 0.5))
    return coverage


def _trace_path(rng: Rng, heading: float, length: float, roughness: float, width: float) -> np.ndarray:
    """Return x, y points from the origin. The heading varies at three scales, as it does around aggregate."""
    count = max(2 * POINTS_PER_SEGMENT, int(length / STEP_LENGTH))
    grain = rng.uniform(1, 2) + 0.4 * width
    octaves = ((0.7 * roughness, grain), (0.5 * roughness, 4 * grain), (rng.uniform(0.05, 0.4), 40))
    headings = heading + sum(amplitude * generate_noise(rng, (1, count), cell)[0] for amplitude, cell in octaves)
    return STEP_LENGTH * np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)


def _draw_path(rng: Rng, canvas: np.ndarray, points: np.ndarray, width: float) -> None:
    starts = range(0, len(points) - 1, POINTS_PER_SEGMENT)
    taper = np.linspace(4, 0.5, len(starts)).clip(max=1)
    widths = width * taper * np.exp(rng.uniform(0.1, 0.45) * generate_noise(rng, (1, len(starts)), 2.5)[0])
    vertices = (SUPERSAMPLING * points).round().astype(np.int32)
    for start, thickness in zip(starts, (SUPERSAMPLING * widths).tolist(), strict=True):
        cv2.polylines(canvas, [vertices[start : start + POINTS_PER_SEGMENT + 1]], False, 255, max(1, int(thickness)))
