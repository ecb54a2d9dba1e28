"""Balanced patches for classifiers, from class directories or cut from masks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackbench.config.schema import PATCH_SIZE
from crackbench.data.decoding.masks import Mask
from crackbench.data.manifest import Manifest, Sample
from crackbench.data.transforms.resize import pad_to_size
from crackbench.seeds import derive_seed

Corner = tuple[int, int]

WINDOW_SIZES = (224, 112, 56, 28)
MIN_CLEAN_FRACTION = 0.2  # Of the training images, which must have a crack-free window.


@dataclass(frozen=True)
class Patch:
    sample: Sample
    label: int
    corner: Corner | None = None  # None when the whole image is the patch.

    @property
    def name(self) -> str:
        return self.sample.image + ("" if self.corner is None else "@{},{}".format(*self.corner))


def choose_window_size(manifest: Manifest) -> int:
    """Return the largest size that leaves crack-free windows in training and validation. Test labels are not read."""

    def has_clean_windows(size: int) -> bool:
        train, val = ([sample.clean_window >= size for sample in manifest.split(split)] for split in ("train", "val"))
        return any(val) and any(train) and float(np.mean(train)) >= MIN_CLEAN_FRACTION

    return next(filter(has_clean_windows, WINDOW_SIZES), PATCH_SIZE)


def find_largest_clean_window(mask: Mask) -> int:
    shape = mask.crack.shape
    sizes = (size for size in WINDOW_SIZES if size <= min(shape))
    return next((s for s in sizes if 0 in label_windows(mask.crack, _list_corners(shape, s), s, mask.ignored)), 0)


def label_windows(
    crack: np.ndarray, corners: Sequence[Corner], size: int, ignored: np.ndarray | None = None
) -> Iterator[int | None]:
    """Yield 1 for a cracked window, 0 for one with no crack or ignored pixel, and None for any other."""
    crack_sums = cv2.integral(pad_to_size(crack, size).astype(np.uint8))
    marked_sums = crack_sums if ignored is None else cv2.integral(pad_to_size(crack | ignored, size).astype(np.uint8))

    def count_pixels(sums: np.ndarray, top: int, left: int, inset: int) -> int:
        top, left, bottom, right = top + inset, left + inset, top + size - inset, left + size - inset
        return int(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])

    for corner in corners:
        if count_pixels(crack_sums, *corner, size // 8) >= size // 4:
            yield 1
        else:
            yield None if count_pixels(marked_sums, *corner, 0) else 0


def extract_balanced_patches(
    samples: Sequence[Sample], read_mask: Callable[[Sample], Mask], size: int, seed: int
) -> list[Patch]:
    """Return equally many patches of each class, in the order of `samples`, or none if a class is missing."""
    patches = []
    for sample in samples:
        if sample.label is None:
            patches += _extract_patches(sample, read_mask(sample), size, seed)
        else:
            patches.append(Patch(sample, sample.label))
    cracked_count = sum(patch.label for patch in patches)
    return _subsample_patches(patches, min(cracked_count, len(patches) - cracked_count), seed)


def _list_corners(shape: tuple[int, ...], size: int) -> list[Corner]:
    tops, lefts = ([*range(0, length - size, size // 4), max(0, length - size)] for length in shape)
    return [(top, left) for top in tops for left in lefts]


def _extract_patches(sample: Sample, mask: Mask, size: int, seed: int) -> list[Patch]:
    corners = _list_corners(mask.crack.shape, size)
    labelled = zip(label_windows(mask.crack, corners, size, mask.ignored), corners, strict=True)
    patches = [Patch(sample, label, corner) for label, corner in labelled if label is not None]
    # Windows overlap, so an image gives no more patches of a class than would tile it.
    return _subsample_patches(patches, max(1, mask.crack.size // size**2), seed)


def _subsample_patches(patches: list[Patch], count_per_class: int, seed: int) -> list[Patch]:
    order = sorted(patches, key=lambda patch: derive_seed(seed, patch.sample.digest, patch.corner))
    kept = {patch for label in (0, 1) for patch in [p for p in order if p.label == label][:count_per_class]}
    return [patch for patch in patches if patch in kept]
