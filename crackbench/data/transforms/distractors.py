"""Procedural surfaces and marks that resemble cracks and are not. Each `photo` is float RGB, modified in place."""

import cv2
import numpy as np

from crackbench.data.transforms.clutter import (
    Rng,
    generate_noise,
    paint_lane,
    sample_line_distance,
    sample_log_uniform,
)
from crackbench.data.transforms.resize import Shape


def generate_surface(rng: Rng, shape: Shape) -> np.ndarray:
    """Return crack-free exposed aggregate, or a rough surface under raking light."""
    grain = sample_log_uniform(rng, 1.2, 6)
    relief = generate_noise(rng, shape, grain) + rng.uniform(0, 2) * generate_noise(rng, shape, 3 * grain)
    if rng.random() < 0.7:
        grey, stones = _generate_aggregate(rng, shape)
        relief = 0.3 * relief + 6 * cv2.GaussianBlur(stones, (0, 0), 1)
    else:
        pores = (generate_noise(rng, shape, 2 * grain) - rng.uniform(1.2, 2.6)).clip(0, 0.8)
        grey = rng.uniform(0.25, 0.75) * (1 - pores)
    shading = sample_log_uniform(rng, 0.01, 0.2) * (relief - np.roll(relief, 1, axis=0))
    mottling = sum(rng.uniform(0, 0.08) * generate_noise(rng, shape, cell) for cell in (1.2, 9, 50))
    return ((grey * (1 + shading + mottling))[..., None] * (1 + rng.normal(0, 0.04) * np.array([1, 0, -1]))).astype(
        "f4"
    )


def paint_distractor(rng: Rng, photo: np.ndarray) -> None:
    painters = (paint_lane, _paint_joints, _paint_grooves, _paint_curves, _paint_debris, _paint_patch, _paint_objects)
    for index in rng.choice(len(painters), rng.integers(1, 3), p=(0.1, 0.27, 0.1, 0.15, 0.13, 0.1, 0.15)):
        painters[index](rng, photo)


def _generate_aggregate(rng: Rng, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Return the brightness and the height of packed stones. The dark gaps between them resemble alligator cracking."""
    size, binder = sample_log_uniform(rng, 3.5, 26), rng.uniform(0.04, 0.35)
    grey = binder * (1 + rng.uniform(0.1, 0.5) * generate_noise(rng, shape, rng.uniform(1.3, 3)))
    height, contrast = np.zeros(shape, np.float32), rng.uniform(0.15, 0.55)
    for stone_size, coverage in ((size / 2.2, rng.uniform(0, 1)), (size, rng.uniform(0.5, 1.3))):
        seeds = (rng.random(shape, np.float32) > 1 / (stone_size**2 + 4)).astype(np.uint8)
        labels = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)[1]  # Each stone is part of a Voronoi cell.
        is_inner = cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) == 0
        depth = cv2.GaussianBlur(
            cv2.distanceTransform(is_inner.view(np.uint8), cv2.DIST_L2, 3), (0, 0), 0.4 + size / 25
        )
        gap = stone_size * (rng.uniform(0.02, 0.12) + rng.uniform(0.02, 0.08) * generate_noise(rng, shape, stone_size))
        presence, brightness = rng.random((2, labels.max() + 1), np.float32).take(labels.astype(int), axis=1)
        stones = (depth - gap).clip(0, 1) * (presence < coverage)
        grey += stones * (binder + contrast * (0.6 + rng.uniform(0.3, 1.3) * (brightness - 0.4)) - grey)
        height = np.maximum(height, stones)
    return grey, height


def _paint_joints(rng: Rng, photo: np.ndarray) -> None:
    """Straight joints of slabs, kerbs, tiles and formwork."""
    shape, half_width = (photo.shape[0], photo.shape[1]), sample_log_uniform(rng, 0.5, 5)
    angle, spacing = rng.uniform(0, np.pi), sample_log_uniform(rng, 30, 600)
    for turn in range(rng.integers(1, 3)):
        distance = (sample_line_distance(rng, shape, angle + turn * np.pi / 2) + spacing / 2) % spacing - spacing / 2
        strength = rng.uniform(-0.4, 0.85) * (1 + rng.uniform(0, 0.3) * generate_noise(rng, shape, 12))
        step = rng.uniform(-0.1, 0.1) * np.sign(distance) * (1 - 2 * np.abs(distance) / spacing)
        distance += rng.uniform(0, 0.35) * generate_noise(rng, shape, 3)  # Its edges are rough, but it is straight.
        joint = (half_width + 0.5 - np.abs(distance)).clip(0, 1) * (
            1 + rng.uniform(-1, 1) * distance / (half_width + 1)
        )
        photo *= (1 + step - strength * joint).clip(0.05)[..., None]


def _paint_grooves(rng: Rng, photo: np.ndarray) -> None:
    """Tining, brush marks, tyre marks, and the stripes of a line-scan camera."""
    height, width = photo.shape[:2]
    noise = rng.standard_normal((int(2 * height / sample_log_uniform(rng, 1.2, 10)) + 2, rng.integers(1, 6)), "f4")
    streaks = cv2.resize(noise, (2 * width, 2 * height), interpolation=cv2.INTER_CUBIC)
    rotation = cv2.getRotationMatrix2D((width, height), rng.uniform(0, 180) * rng.integers(2), 1)
    rotation[:, 2] -= width / 2, height / 2
    photo *= 1 + rng.uniform(0.03, 0.16) * cv2.warpAffine(streaks, rotation, (width, height))[..., None]


def _paint_curves(rng: Rng, photo: np.ndarray) -> None:
    """Smooth lines: scratches, cables and their shadows, and the rims of covers."""
    canvas, side = np.zeros(photo.shape[:2], np.uint8), max(photo.shape)
    for _ in range(rng.integers(1, 4)):
        radius, angle = side * sample_log_uniform(rng, 0.2, 5), rng.uniform(0, 2 * np.pi)
        centre = rng.uniform(0, side, 2) + radius * np.array([np.cos(angle), np.sin(angle)])
        cv2.circle(canvas, centre.astype(int).tolist(), int(radius), 255, int(rng.integers(1, 7)), cv2.LINE_AA)
    lines = cv2.GaussianBlur(canvas, (0, 0), sample_log_uniform(rng, 0.5, 3)).astype(np.float32) / 255
    photo *= 1 - rng.uniform(-0.6, 0.7) * lines[..., None]


def _paint_debris(rng: Rng, photo: np.ndarray) -> None:
    """Leaves, gravel, oil spots or vegetation, each with its shadow."""
    shape, size = (photo.shape[0], photo.shape[1]), sample_log_uniform(rng, 2, 14)
    cover = generate_noise(rng, shape, size) + rng.uniform(0, 1.5) * generate_noise(rng, shape, 80)
    cover = (4 * (cover - rng.uniform(0.8, 2))).clip(0, 1)
    color = rng.uniform(0.05, 0.8) * (1 + rng.uniform(0, 1) * rng.uniform([-0.4, 0, -0.8], [0.4, 0.3, 0]))
    photo *= 1 - rng.uniform(0, 0.7) * np.roll(cover, rng.integers(1, 4), axis=0)[..., None]
    texture = 1 + rng.uniform(0, 0.3) * generate_noise(rng, shape, 2.5)
    photo += cover[..., None] * (texture[..., None] * color.astype(np.float32) - photo)


def _paint_patch(rng: Rng, photo: np.ndarray) -> None:
    """A step in brightness along a ragged edge, such as that of a repair or a wet area."""
    shape = (photo.shape[0], photo.shape[1])
    edge = sample_line_distance(rng, shape) + sum(
        rng.uniform(0, c / 4) * generate_noise(rng, shape, c) for c in (5, 30)
    )
    photo *= 1 - rng.uniform(0.15, 0.7) * edge.clip(0, 1)[..., None]


def _paint_objects(rng: Rng, photo: np.ndarray) -> None:
    """Outlined boxes and lettering: vehicles, covers, signs and captions."""
    height, width = photo.shape[:2]
    canvas = np.zeros((height, width, 4), np.uint8)
    for _ in range(rng.integers(1, 5)):
        color, position = [*(rng.uniform(0, 200) + rng.uniform(0, 55, 3)), 255], rng.uniform(0, 1, 2) * (width, height)
        if rng.random() < 0.3:
            text = "".join(map(chr, rng.integers(48, 123, 6)))
            origin, font = (position - (width / 4, 0)).astype(int).tolist(), cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(canvas, text, origin, font, rng.uniform(0.4, 1.6), color, int(rng.integers(1, 4)))
        else:
            box = (position.tolist(), (rng.uniform(0.05, 0.7, 2) * width).tolist(), rng.uniform(0, 90))
            corners = [cv2.boxPoints(box).astype(np.int32)]
            cv2.fillPoly(canvas, corners, color)
            cv2.polylines(canvas, corners, True, [20, 20, 20, 255], int(rng.integers(1, 5)))
    layer = cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), rng.uniform(0.5, 1.5))
    photo += rng.uniform(0.5, 1) * (layer[..., :3] - layer[..., 3:] * photo)
