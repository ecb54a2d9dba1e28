"""The one LightningDataModule, for every dataset, method and world size."""

import math
import os
from dataclasses import replace
from functools import cached_property
from typing import Any

import cv2
import torch
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader

from crackbench import hardware
from crackbench.config import typed
from crackbench.config.schema import Config, Task
from crackbench.config.settings import convert_to_settings
from crackbench.data.datasets import DATASET_CLASSES, SplitDataset, select_evenly_spaced_indices
from crackbench.data.manifest import Manifest
from crackbench.data.sampler import ResumableDistributedSampler, ShardSampler
from crackbench.data.sets import require_known_sets, select_indices_by_set
from crackbench.data.splits import checks, folds
from crackbench.data.splits.lineage import exclude_learned
from crackbench.data.transforms.patches import choose_window_size
from crackbench.data.transforms.resize import resolve_scale
from crackbench.errors import UserError
from crackbench.seeds import get_global_seed

MAX_WORKERS = 8
MAX_CACHE_FRACTION = 0.25  # Of the machine's memory, for all of its ranks together.


class CrackDataModule(LightningDataModule):
    """Checks, splits and loads `dataset`, which is a name or a directory. Batches are (images, targets).

    `batch_size` is for each device. `data_options` are the `data.*` settings, such as `scale` or `crack_value`.
    `task` defaults to that of the Trainer's module, or else of the labels.
    """

    def __init__(
        self,
        dataset: str | os.PathLike[str] = "synthetic",
        *,
        crop_size: int | None = 256,
        batch_size: int = 8,
        num_workers: int | None = None,
        task: Task | None = None,
        seed: int | None = None,
        **data_options: Any,
    ) -> None:
        super().__init__()
        arguments = {"crop_size": crop_size, "batch_size": batch_size, "num_workers": num_workers, "task": task}
        plain = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in data_options.items()
        }
        self.save_hyperparameters({"dataset": os.fspath(dataset), "seed": seed, **arguments, **plain}, logger=False)
        options = {"crop": crop_size, "workers": num_workers} | data_options
        settings = {f"data.{name}": value for name, value in options.items()}
        settings |= {"train.batch_size": batch_size, "seed": get_global_seed() if seed is None else seed}
        self.config = typed.apply_settings(Config(dataset=os.fspath(dataset)), convert_to_settings(settings))
        self.batch_size, self.task = batch_size, task
        self.epoch_size: int | None = None  # Samples in an epoch, over all ranks. None means one pass over the data.
        self.resume_position: int | None = None  # Samples that were consumed before a resume within an epoch.
        self.datasets: dict[tuple[str, str], SplitDataset] = {}

    @classmethod
    def from_manifest(cls, manifest: Manifest, config: Config) -> "CrackDataModule":
        """Load a stored split with a run's settings."""
        data = cls(config.dataset, batch_size=config.train.batch_size)
        data.manifest, data.config = manifest, config
        return data

    @cached_property
    def manifest(self) -> Manifest:
        config = self.config
        manifest = folds.select_split(checks.check_dataset(config.dataset, config.data).require_manifest(), config.data)
        require_known_sets(manifest.samples, config.data)
        config.data = resolve_scale(config.data, manifest.split("train"))
        config.window = replace(config.window, size=choose_window_size(manifest))
        return manifest

    def prepare_data(self) -> None:
        """Download the data, and fill the cache from which the other ranks read its manifest."""
        self.manifest  # noqa: B018

    def get_dataset(self, split: str, task: str | None = None) -> SplitDataset:
        module: Any = self.trainer and self.trainer.lightning_module
        task = task or self.task or getattr(module, "current_task", None)
        task = task or ("segmentation" if self.manifest.has_masks else "classification")
        if (split, task) not in self.datasets:
            self.datasets[split, task] = DATASET_CLASSES[task](self.manifest, self.config, split)
        return self.datasets[split, task]

    def train_dataloader(self) -> DataLoader[Any]:
        (rank, world_size), dataset = self._get_rank(), self.get_dataset("train")
        checks.require_trainable(self.manifest)
        dataset.preload(MAX_CACHE_FRACTION * hardware.get_total_memory_bytes() / self._count_local_ranks())
        global_batch_size = self.batch_size * world_size
        epoch_size = self.epoch_size or global_batch_size * math.ceil(len(dataset) / global_batch_size)
        start = self.resume_position or epoch_size * (self.trainer.current_epoch if self.trainer else 0)
        sampler = ResumableDistributedSampler(
            len(dataset), epoch_size, self.config.seed, rank, world_size, start, dataset.get_sampling_weights()
        )
        return self.create_loader(dataset, persistent=True, batch_size=self.batch_size, sampler=sampler)

    def val_dataloader(self) -> DataLoader[Any]:
        return self._create_evaluation_loader(self._get_unseen_dataset("val"), self.config.validation.images)

    def test_dataloader(self) -> DataLoader[Any]:
        return self._create_evaluation_loader(self._get_unseen_dataset("test"))

    def predict_dataloader(self) -> DataLoader[Any]:
        return self._create_evaluation_loader(self.get_dataset("test"))

    def create_loader(self, dataset: SplitDataset, persistent: bool = False, **options: Any) -> DataLoader[Any]:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        if (worker_count := self.config.data.workers) is None:
            # On a CPU, workers would only take cores from the network.
            worker_count = min(MAX_WORKERS, hardware.count_cores() // self._count_local_ranks()) if on_gpu else 0
        return DataLoader(
            dataset,
            num_workers=worker_count,
            persistent_workers=persistent and worker_count > 0,
            worker_init_fn=_disable_opencv_threads,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # Otherwise each iteration would consume a global random number.
            **options,
        )

    def _get_unseen_dataset(self, split: str) -> SplitDataset:
        """Return the split without the photos that the Trainer's module has learned from in an earlier fit."""
        dataset, own = self.get_dataset(split), set(self.manifest.list_learned_signatures())
        module = self.trainer and self.trainer.lightning_module
        if not (earlier := [text for text in getattr(module, "learned_signatures", ()) if text not in own]):
            return dataset
        if not (unseen := exclude_learned(self.manifest, earlier)).split(split):
            raise UserError(
                f"The model has learned from every photo in the {split} split of {unseen.root}. Add new ones."
            )
        return type(dataset)(unseen, self.config, split)

    def _create_evaluation_loader(self, dataset: SplitDataset, max_count: int | None = None) -> DataLoader[Any]:
        indices, set_indices = select_evenly_spaced_indices(len(dataset), max_count), dataset.get_set_indices()
        if max_count and set_indices is not None:
            indices = select_indices_by_set(set_indices, max_count)
        sampler = ShardSampler(indices, *self._get_rank(), set_indices)
        persistent = self.trainer is not None and self.trainer.state.fn == "fit"
        return self.create_loader(dataset, persistent, batch_size=dataset.evaluation_batch_size, sampler=sampler)

    def _get_rank(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _count_local_ranks(self) -> int:
        return self.trainer.num_devices if self.trainer else 1


def _disable_opencv_threads(worker_id: int) -> None:
    cv2.setNumThreads(0)  # Its thread pool does not survive a fork.
