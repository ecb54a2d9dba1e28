"""Samples as (image, target) tensors."""

import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from crackbench.config.schema import PATCH_SIZE, Config
from crackbench.data.decoding.images import read_photo
from crackbench.data.decoding.masks import Mask
from crackbench.data.labels import read_sample_mask
from crackbench.data.manifest import Manifest, Sample
from crackbench.data.sampler import PADDING_INDEX, SeededIndex
from crackbench.data.sets import build_set_profiles, weights_sets
from crackbench.data.splits.assignment import subsample_splits
from crackbench.data.transforms.augment import Augmenter
from crackbench.data.transforms.label_repair import ignore_short_labels
from crackbench.data.transforms.patches import Patch, extract_balanced_patches
from crackbench.data.transforms.resize import IGNORED, compute_input_shape, pad_to_size, resize_photo, resize_target
from crackbench.errors import UserError

Example = tuple[Tensor, Tensor]  # (3, height, width) in [0, 1], and a (1, height, width) mask or a label.


def convert_to_tensor(photo: np.ndarray) -> Tensor:
    return torch.from_numpy(photo.astype(np.float32)).permute(2, 0, 1).div_(255)


def select_samples(manifest: Manifest, config: Config, split: str) -> list[Sample]:
    samples = manifest.split(split)
    if split != "train" or config.train.share == 1:
        return samples
    return subsample_splits(samples, math.ceil(config.train.share * len(samples)), config.data.split_seed)


def select_evenly_spaced_indices(length: int, max_count: int | None) -> Sequence[int]:
    count = min(length, max_count or length)
    return [step * length // count for step in range(count)]


class SplitDataset(Dataset[Example]):
    """One split. Training examples are augmented; the others are whole, for the `Predictor` to resize."""

    evaluation_batch_size: ClassVar[int]
    names: list[str]
    sources: list[Sample]  # The sample that each example comes from.

    def __init__(self, manifest: Manifest, config: Config, split: str) -> None:
        self.root, self.config, self.split = Path(manifest.root), config, split
        self.samples = select_samples(manifest, config, split)
        self.augmenter = Augmenter(config.data)
        self.profiles = build_set_profiles(self.samples, config.data)
        self.cache: list[Any] = []

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int | SeededIndex) -> Example:
        if isinstance(index, tuple) or self.split == "train":
            index, seed = index if isinstance(index, tuple) else (index, index % len(self))
            return self.augment(index, self.cache[index] if 0 <= index < len(self.cache) else self.load(index), seed)
        image, target = self.load_example(index)
        return image, target.fill_(IGNORED) if index == PADDING_INDEX else target

    def get_set_indices(self) -> np.ndarray | None:
        """Return the index of each example's dataset, or None if the examples of all datasets are pooled."""
        if len(self.profiles) < 2 or not weights_sets(self.config.data):
            return None
        return np.unique([sample.dataset for sample in self.sources], return_inverse=True)[1]

    def get_sampling_weights(self) -> np.ndarray | None:
        if self.get_set_indices() is None:
            return None
        counts = Counter(sample.dataset for sample in self.sources)
        return np.array([self.profiles[sample.dataset].weight / counts[sample.dataset] for sample in self.sources])

    def preload(self, max_bytes: float = math.inf) -> None:
        """Cache as many decoded samples as fit. Workers that are forked afterwards share them."""
        sizes = np.cumsum([self.count_bytes(index) for index in range(len(self))])
        count = int(np.searchsorted(sizes, min(max_bytes, self.config.data.cache_gb * 1e9), side="right"))
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            self.cache += pool.map(self.load, range(len(self.cache), count))

    def read_mask(self, sample: Sample) -> Mask:
        return read_sample_mask(self.root, sample, self.config.data)

    def count_bytes(self, index: int) -> int:
        raise NotImplementedError

    def load(self, index: int) -> Any:
        """Return the arrays that `augment` takes."""
        raise NotImplementedError

    def augment(self, index: int, loaded: Any, seed: int) -> Example:
        raise NotImplementedError

    def load_example(self, index: int) -> Example:
        raise NotImplementedError


class MaskDataset(SplitDataset):
    evaluation_batch_size = 1  # Photos differ in size.

    def __init__(self, manifest: Manifest, config: Config, split: str) -> None:
        if not manifest.has_masks:
            raise UserError(f"{manifest.name} has class labels and no masks. Use a classifier, or another dataset.")
        super().__init__(manifest, config, split)
        self.names, self.sources = [sample.image for sample in self.samples], self.samples

    def count_bytes(self, index: int) -> int:
        return 4 * math.prod(self._compute_input_shape(index))

    def load(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        shape, target = self._compute_input_shape(index), self._read_target(index)
        if min_length := self.config.data.min_label_length:
            target = ignore_short_labels(target, min_length)
        return resize_photo(self.read_photo(index), shape), resize_target(target, shape)

    def augment(self, index: int, loaded: tuple[np.ndarray, np.ndarray], seed: int) -> Example:
        photo, target = self.augmenter.augment_pair(*loaded, seed, self.profiles[self.samples[index].dataset])
        return convert_to_tensor(photo), torch.from_numpy(target.astype(np.float32))[None]

    def load_example(self, index: int) -> Example:
        target = self.load_target(index).astype(np.float32)
        return convert_to_tensor(self.read_photo(index)), torch.from_numpy(target)[None]

    def load_target(self, index: int) -> np.ndarray:
        """Return the mask at the resolution of scoring: 1 for crack, 0 for background, or `IGNORED`."""
        target, size = self._read_target(index), self.config.evaluation.size
        return resize_target(target, (size, size)) if size else target

    def read_photo(self, index: int) -> np.ndarray:
        return read_photo(self.root / self.samples[index].image)

    def _read_target(self, index: int) -> np.ndarray:
        mask = self.read_mask(self.samples[index])
        target = mask.crack.astype(np.int8)
        return target if mask.ignored is None else np.where(mask.ignored, np.int8(IGNORED), target)

    def _compute_input_shape(self, index: int) -> tuple[int, int]:
        return compute_input_shape((self.samples[index].height, self.samples[index].width), self.config.data)


class PatchDataset(SplitDataset):
    evaluation_batch_size = 32

    def __init__(self, manifest: Manifest, config: Config, split: str) -> None:
        super().__init__(manifest, config, split)
        self.window_size, seed = config.window.size or PATCH_SIZE, config.data.split_seed
        self.patches: list[Patch] = extract_balanced_patches(self.samples, self.read_mask, self.window_size, seed)
        if not self.patches:
            raise UserError(
                f"The {split} split of {manifest.root} gives no patches of both classes, cracked and "
                "crack-free. Add such photos, lower window.size, or leave the classifiers out with methods=…"
            )
        self.names, self.sources = [patch.name for patch in self.patches], [patch.sample for patch in self.patches]
        self.last_photo: tuple[str, np.ndarray] = ("", np.empty(0))

    def count_bytes(self, index: int) -> int:
        return 3 * PATCH_SIZE**2

    def load(self, index: int) -> np.ndarray:
        patch, size = self.patches[index], self.window_size
        name, photo = self.last_photo  # A photo's patches are adjacent, so it is decoded once for all of them.
        if name != patch.sample.image:
            photo = read_photo(self.root / patch.sample.image)
            self.last_photo = patch.sample.image, photo
        if patch.corner is not None:
            top, left = patch.corner
            photo = pad_to_size(photo, size)[top : top + size, left : left + size].copy()
        return resize_photo(photo, (PATCH_SIZE, PATCH_SIZE))

    def augment(self, index: int, loaded: np.ndarray, seed: int) -> Example:
        return convert_to_tensor(self.augmenter.augment_patch(loaded, seed)), torch.tensor(self.patches[index].label)

    def load_example(self, index: int) -> Example:
        return convert_to_tensor(self.load(index)), torch.tensor(self.patches[index].label)


DATASET_CLASSES: dict[str, type[SplitDataset]] = {"segmentation": MaskDataset, "classification": PatchDataset}
