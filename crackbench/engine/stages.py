"""Apply a function to every batch of a split: sharded among ranks, saved by batch, resumable on any world size."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch.distributed as dist
from lightning.pytorch import LightningModule, Trainer

from crackbench.data.datasets import SplitDataset
from crackbench.data.module import CrackDataModule
from crackbench.data.sampler import PADDING_INDEX
from crackbench.engine.progress import ProgressFile
from crackbench.files import write_atomically
from crackbench.models import BaseCrackModule

Arrays = dict[str, np.ndarray]


class Stage(LightningModule):
    """The Trainer starts the ranks, and copies rank 0's weights to the others, before `function` is first called."""

    def __init__(
        self,
        name: str,
        module: BaseCrackModule,
        function: Callable[[Any, list[int]], Arrays],
        progress: ProgressFile,
        settings: object,
    ) -> None:
        """`function` takes a batch and its indices. Results that were saved under other `settings` are not reused."""
        super().__init__()
        self.name, self.crack_module, self.function, self.progress = name, module, function, progress
        self.file_prefix = hashlib.sha256(repr((name, settings)).encode()).hexdigest()[:12]
        self.results: dict[int, Arrays] = {}

    def run(
        self,
        trainer: Trainer,
        data: CrackDataModule,
        dataset: SplitDataset,
        indices: Sequence[int],
        batch_size: int,
        **loader_options: Any,
    ) -> list[Arrays]:
        """Return the result of each batch of `indices`, in order, on every rank."""
        self.batches = [list(indices[start : start + batch_size]) for start in range(0, len(indices), batch_size)]
        self.create_loader = lambda batches: data.create_loader(dataset, batch_sampler=batches, **loader_options)
        data.trainer = trainer
        trainer.test(self, verbose=False)
        if trainer.world_size > 1:
            gathered: list[Any] = [None] * trainer.world_size
            dist.all_gather_object(gathered, self.results)
            self.results = {number: arrays for results in gathered for number, arrays in results.items()}
        return [self.results[number] for number in range(len(self.batches))]

    def test_dataloader(self) -> Any:
        numbers = range(len(self.batches))
        if self.trainer.is_global_zero:
            self.progress.run.partial_results.mkdir(exist_ok=True)
            self.results = {number: arrays for number in numbers if (arrays := _read_arrays(self._get_path(number)))}
        # Rank 0 decides, since a network file system may show each node other files.
        self.pending = self.trainer.strategy.broadcast([number for number in numbers if number not in self.results])
        self.assigned = self.pending[self.global_rank :: self.trainer.world_size]
        self.crack_module.expected_image_count = sum(len(self.batches[number]) for number in self.assigned)
        self._report_progress(0)
        return self.create_loader([self.batches[number] for number in self.assigned] or [[PADDING_INDEX]])

    def test_step(self, batch: Any, batch_idx: int) -> None:
        if self.assigned:
            number = self.assigned[batch_idx]
            self.results[number] = arrays = self.function(batch, self.batches[number])
            with write_atomically(self._get_path(number)) as partial, partial.open("wb") as stream:
                np.savez(stream, allow_pickle=False, **arrays)
            self._report_progress((batch_idx + 1) / len(self.assigned))

    def _report_progress(self, fraction: float) -> None:
        completed = len(self.batches) - (1 - fraction) * len(self.pending)
        self.progress.write(self.trainer, self.name, completed, len(self.batches))

    def _get_path(self, number: int) -> Path:
        return self.progress.run.partial_results / f"{self.file_prefix}-{number}.npz"


def _read_arrays(path: Path) -> Arrays | None:
    """Return None for a missing file, or for one that a power failure truncated."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile):
        return None
