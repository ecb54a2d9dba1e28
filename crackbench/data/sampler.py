"""The order of samples, and how they are sharded among ranks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.utils.data import DistributedSampler

from crackbench.config.schema import TrainConfig
from crackbench.seeds import derive_seed

SeededIndex = tuple[int, int]  # A sample's index, and the seed of its augmentation.
PADDING_INDEX = -1  # Loads a sample whose target is entirely ignored.


@dataclass(frozen=True)
class TrainingSchedule:
    """A run's budget in equal Lightning epochs, each of which ends with a validation and a checkpoint."""

    epoch_count: int
    steps_per_epoch: int
    batch_size: int  # Over all ranks.
    device_batch_size: int
    accumulation: int

    @property
    def step_count(self) -> int:
        return self.epoch_count * self.steps_per_epoch

    @property
    def sample_count(self) -> int:
        return self.step_count * self.batch_size


def plan_schedule(config: TrainConfig, image_count: int, world_size: int) -> TrainingSchedule:
    """The global batch is the same for any `world_size` that divides it."""
    per_rank = config.batch_size // world_size
    device_batch = max(
        size for size in range(1, min(config.device_batch_size or per_rank, per_rank) + 1) if per_rank % size == 0
    )
    sample_count = min(
        config.samples or image_count * (config.epochs or 1), image_count * (config.max_epochs or math.inf)
    )
    step_count = math.ceil(sample_count / config.batch_size)
    epoch_count = min(config.validations, step_count)
    steps_per_epoch = math.ceil(step_count / epoch_count)
    return TrainingSchedule(epoch_count, steps_per_epoch, config.batch_size, device_batch, per_rank // device_batch)


# Lightning leaves a subclass of DistributedSampler in place, so both samplers work with a default Trainer.
class ResumableDistributedSampler(DistributedSampler[Any]):
    """Concatenates shuffled passes over the data, so that every batch is full. With `weights`, a pass is drawn by them.

    Each position has its own augmentation seed, so samples differ by worker, rank and epoch, yet depend only on `seed`.
    """

    def __init__(
        self,
        image_count: int,
        epoch_size: int,
        seed: int,
        rank: int,
        world_size: int,
        start: int = 0,
        weights: np.ndarray | None = None,
    ):
        super().__init__(range(epoch_size), world_size, rank, seed=seed)  # type: ignore[arg-type]
        self.image_count, self.epoch_size = image_count, epoch_size
        self.probabilities = None if weights is None else weights / weights.sum()
        # A resumed loader starts its workers before Lightning has called `set_epoch`.
        self.resume_position = self.position = start

    def set_epoch(self, epoch: int) -> None:
        self.position = max(self.resume_position, epoch * self.epoch_size)

    def __iter__(self) -> Iterator[SeededIndex]:
        current_pass, order = -1, np.empty(0, int)
        end = (self.position // self.epoch_size + 1) * self.epoch_size
        for position in range(self.position + self.rank, end, self.num_replicas):
            pass_index, offset = divmod(position, self.image_count)
            if pass_index != current_pass:
                current_pass = pass_index
                order = self._draw_pass(np.random.default_rng([self.seed, pass_index]))
            yield int(order[offset]), derive_seed(self.seed, "augment", position)
        self.position = end  # A plain training loop does not call `set_epoch`.

    def _draw_pass(self, rng: np.random.Generator) -> np.ndarray:
        count = self.image_count
        return rng.permutation(count) if self.probabilities is None else rng.choice(count, count, p=self.probabilities)


class ShardSampler(DistributedSampler[int]):
    """Gives each index to exactly one rank, so that each image is counted once."""

    def __init__(
        self, indices: Sequence[int], rank: int, world_size: int, set_indices: np.ndarray | None = None
    ) -> None:
        super().__init__(indices, world_size, rank, shuffle=False)  # type: ignore[arg-type]
        # A rank with no batch would skip the loop, and the others would wait for it forever.
        self.indices = list(indices[rank::world_size]) or [PADDING_INDEX]
        self.set_indices = None if set_indices is None else set_indices[self.indices]  # The dataset of each index.

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices)
