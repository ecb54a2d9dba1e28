"""The built-in datasets, generated from a fixed seed into the user's cache directory."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock
from PIL import Image
from platformdirs import user_cache_path

from crackbench.data.transforms.clutter import (
    Rng,
    cast_shadow,
    generate_noise,
    paint_lane,
    paint_stain,
    quantize_to_uint8,
)
from crackbench.data.transforms.resize import Shape

VERSION = 1  # Increment it when the generators change, so that cached copies are not reused.
PAVEMENT_SHAPE = (320, 448)
CRACK_FREE_FRACTION = 0.2


def generate_pavement(rng: Rng, shape: Shape = PAVEMENT_SHAPE) -> tuple[np.ndarray, np.ndarray]:
    """Return an RGB photo and its mask."""
    photo = _generate_surface(rng, shape)
    if rng.random() < 0.3:
        paint_lane(rng, photo)
    if rng.random() < 0.4:
        paint_stain(rng, photo)
    mask = np.zeros(shape, np.uint8)
    if rng.random() >= CRACK_FREE_FRACTION:
        for _ in range(rng.integers(1, 3)):
            _draw_crack(rng, mask, width=rng.uniform(1.5, 9))
    depth = np.clip(rng.uniform(0.4, 0.7) + 0.12 * generate_noise(rng, shape, 14), 0.15, 0.9)
    photo *= (1 - depth * cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8))[..., None]
    if rng.random() < 0.45:
        cast_shadow(rng, photo)
    return quantize_to_uint8(photo), mask > 0


def generate_plain_crack(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Return a dark crack on uniform grey, and its mask."""
    mask = np.zeros((64, 64), np.uint8)
    _draw_crack(rng, mask, width=rng.uniform(3, 6), branching=0)
    grey = rng.uniform(0.6, 0.8) - 0.45 * mask + 0.03 * rng.standard_normal(mask.shape)
    return quantize_to_uint8(np.dstack([grey] * 3)), mask > 0


GENERATORS: dict[str, tuple[Callable[[Rng], tuple[np.ndarray, np.ndarray]], dict[str, int]]] = {
    "synthetic": (generate_pavement, {"train": 240, "val": 48, "test": 72}),
    "drawn": (generate_plain_crack, {"train": 512, "val": 16, "test": 8}),
}


def ensure_generated(name: str) -> Path:
    directory = user_cache_path("crackbench", appauthor=False, ensure_exists=True) / f"{name}-{VERSION}"
    with FileLock(f"{directory}.lock"):
        if not directory.is_dir():
            with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
                _write_dataset(name, Path(scratch) / name)
                (Path(scratch) / name).replace(directory)
    return directory


def _write_dataset(name: str, directory: Path) -> None:
    generate, counts = GENERATORS[name]

    def save_sample(index: int, split: str) -> None:
        photo, mask = generate(np.random.default_rng([VERSION, index]))
        for kind, pixels in (("images", photo), ("masks", mask)):
            (directory / split / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(directory / split / kind / f"{index:04}.png", compress_level=1)

    splits = [split for split, count in counts.items() for _ in range(count)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save_sample, range(len(splits)), splits))


def _generate_surface(rng: Rng, shape: Shape) -> np.ndarray:
    if rng.random() < 0.6:  # Asphalt: dark binder, with light and dark stones.
        stones = generate_noise(rng, shape, rng.uniform(2, 5))
        texture = 0.07 * generate_noise(rng, shape, 1.3) + 0.35 * (stones - stones.clip(-0.9, 0.9))
        grey = rng.uniform(0.3, 0.5)
    else:  # Concrete: pale and smooth, with pores.
        texture = 0.035 * generate_noise(rng, shape, 1.3) - 0.9 * (generate_noise(rng, shape, 3) - 2.2).clip(0)
        grey = rng.uniform(0.55, 0.78)
    surface = grey * (1 + texture + 0.05 * generate_noise(rng, shape, 90) + 0.025 * generate_noise(rng, shape, 16))
    warmth = rng.uniform(-0.03, 0.06)
    return surface[..., None] * np.array([1 + warmth, 1, 1 - warmth], np.float32)


def _draw_crack(rng: Rng, mask: np.ndarray, width: float, branching: float = 0.015) -> None:
    """Draw a random walk in both directions from a random point, with thinner branches."""
    start, heading = rng.uniform(0.2, 0.8, 2) * mask.shape[::-1], rng.uniform(0, 2 * np.pi)
    walks = [(start, heading + turn, width, rng.uniform(0.3, 1) * max(mask.shape)) for turn in (0, np.pi)]
    while walks:
        point, heading, width, length = walks.pop()
        heading_offset = log_width_offset = 0.0
        for remaining in np.arange(length, 0, -4):
            heading_offset = 0.8 * heading_offset + rng.normal(0, 0.3)
            log_width_offset = 0.9 * log_width_offset + rng.normal(0, 0.1)
            heading += rng.normal(0, 0.04)
            next_point = point + 4 * np.array([np.cos(heading + heading_offset), np.sin(heading + heading_offset)])
            thickness = max(1, round(width * np.exp(log_width_offset) * min(1, remaining / 24)))
            cv2.line(mask, point.round().astype(int).tolist(), next_point.round().astype(int).tolist(), 1, thickness)
            point = next_point
            if width > 1.5 and rng.random() < branching:
                turn = rng.choice([-1, 1]) * rng.uniform(0.5, 1.3)
                walks.append((point, heading + turn, 0.55 * width, rng.uniform(0.2, 0.5) * length))
