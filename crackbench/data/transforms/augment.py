"""Crops and augmentation, each determined by one seed."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from crackbench.config.schema import DataConfig
from crackbench.data.sets import SetProfile
from crackbench.data.transforms.camera import simulate_camera
from crackbench.data.transforms.clutter import Rng, cast_shadow, paint_stain, quantize_to_uint8, sample_log_uniform
from crackbench.data.transforms.distractors import generate_surface, paint_distractor
from crackbench.data.transforms.label_repair import widen_labels
from crackbench.data.transforms.painted_cracks import paint_cracks
from crackbench.data.transforms.resize import pad_to_size, resize_photo, resize_soft_target, resize_target, scale_shape

# On import, albumentations asks PyPI for a newer version unless this variable is set.
with patch.dict(os.environ, NO_ALBUMENTATIONS_UPDATE="1"):
    import albumentations as A

CLUTTER_SIZE_RANGE = (0.2, 1.2)
FADED_CONTRAST_RANGE = (0.25, 0.8)
MAX_SHADOW_DEPTH = 0.75
PROCEDURAL_SURFACE_FRACTION = 0.3  # Of the crops that are painted on.
MIN_CLEAN_SIDE = 24
CLEAN_MARGIN = 3  # Labels are inexact, so pavement within this distance of a crack does not count as clean.


class Augmenter:
    def __init__(self, config: DataConfig) -> None:
        self.config = config

    @cached_property
    def transform(self) -> Any:
        return A.Compose(
            [
                A.D4(),
                A.RandomBrightnessContrast(brightness_limit=0.12, contrast_limit=0.2, p=0.8),
                A.RGBShift(r_shift_limit=10, g_shift_limit=10, b_shift_limit=10, p=0.3),
            ],
            strict=True,
        )

    def augment_pair(
        self, photo: np.ndarray, target: np.ndarray, seed: int, profile: SetProfile
    ) -> tuple[np.ndarray, np.ndarray]:
        config, crop_rng = self.config, np.random.default_rng(seed)
        rng = np.random.default_rng([seed, 1])  # A separate stream, so that these settings do not move the crops.

        def draw_event(probability: float) -> bool:
            return config.augment and probability > 0 and rng.random() < probability

        if draw_event(config.crack_free_share):
            photo, target = _extract_clean_pavement(photo, target)
        if config.crop:
            photo, target = self._crop(photo, target, config.crop, profile.zoom, crop_rng)
        target = target.astype(np.float32)
        with_distractor, with_cracks = draw_event(config.distractors), draw_event(config.painted_cracks)
        if with_distractor or with_cracks:
            photo, target = _paint_scene(photo, target, with_distractor, with_cracks, rng)
        if profile.min_label_width:
            target = widen_labels(target, profile.min_label_width)
        if draw_event(config.clutter):
            photo = _add_clutter(photo, rng)
        if draw_event(config.fade):
            mean = photo.mean(axis=(0, 1), dtype=np.float32)
            photo = (mean + rng.uniform(*FADED_CONTRAST_RANGE) * (photo - mean)).round().astype(np.uint8)
        transformed = self._apply_transform(seed, image=photo, mask=target)
        photo = transformed["image"]
        return simulate_camera(rng, photo) if draw_event(config.jitter) else photo, transformed["mask"]

    def augment_patch(self, photo: np.ndarray, seed: int) -> np.ndarray:
        return self._apply_transform(seed, image=photo)["image"]

    def _apply_transform(self, seed: int, **arrays: np.ndarray) -> dict[str, np.ndarray]:
        if not self.config.augment:
            return arrays
        # Compose ignores global seeds, and forked workers would all copy its one generator.
        self.transform.set_random_seed(seed)
        return self.transform(force_apply=False, **arrays)

    def _crop(
        self, photo: np.ndarray, target: np.ndarray, size: int, zooms: Sequence[float], rng: Rng
    ) -> tuple[np.ndarray, np.ndarray]:
        """A window that exceeds the photo is filled with its mirror image."""
        window_size = round(size / sample_log_uniform(rng, min(zooms), max(zooms))) if self.config.augment else size
        max_corner = np.subtract(target.shape, window_size).clip(0)
        top, left = rng.integers(max_corner + 1)
        if rng.random() < self.config.crack_crop_share and len(crack_indices := np.flatnonzero(target > 0)):
            pixel = np.unravel_index(rng.choice(crack_indices), target.shape)
            top, left = np.clip(pixel - rng.integers(window_size, size=2), 0, max_corner)
        region = np.s_[top : top + window_size, left : left + window_size]
        photo, target = photo[region], target[region]
        shape = scale_shape(target.shape, size / window_size)
        target = (resize_soft_target if self.config.soft_labels else resize_target)(target, shape)
        return pad_to_size(resize_photo(photo, shape), size), pad_to_size(target, size)


def _paint_scene(
    photo: np.ndarray, target: np.ndarray, with_distractor: bool, with_cracks: bool, rng: Rng
) -> tuple[np.ndarray, np.ndarray]:
    pixels = photo.astype(np.float32) / 255
    if rng.random() < PROCEDURAL_SURFACE_FRACTION:
        pixels, target = generate_surface(rng, target.shape), np.zeros_like(target)
    if with_distractor:
        paint_distractor(rng, pixels)
    if with_cracks:
        target = np.where(target < 0, target, np.maximum(target, paint_cracks(rng, pixels)))
    return quantize_to_uint8(pixels), target


def _add_clutter(photo: np.ndarray, rng: Rng) -> np.ndarray:
    pixels, size = photo.astype(np.float32) / 255, sample_log_uniform(rng, *CLUTTER_SIZE_RANGE)
    stained = rng.random() < 0.4
    if stained:
        paint_stain(rng, pixels, size)
    if not stained or rng.random() < 0.5:
        cast_shadow(rng, pixels, size, MAX_SHADOW_DEPTH)
    # A camera's automatic exposure compensates for part of the lost light.
    return quantize_to_uint8(pixels * (photo.mean() / 255 / max(pixels.mean(), 1e-3)) ** rng.random())


def _extract_clean_pavement(photo: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mirror the photo's largest clean square out to its full size. Public datasets have a crack in every photo."""
    distances = cv2.distanceTransform(np.pad(target == 0, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(distances.argmax(), distances.shape)
    radius = int(distances[row, column]) - 1 - CLEAN_MARGIN
    if 2 * radius < MIN_CLEAN_SIDE:
        return photo, target
    square = photo[row - radius : row + radius, column - radius : column + radius]
    bottom, right = (length - 2 * radius for length in target.shape)
    return cv2.copyMakeBorder(square, 0, bottom, 0, right, cv2.BORDER_REFLECT), np.zeros_like(target)
