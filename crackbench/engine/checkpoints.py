"""The checkpoint from which a run resumes as if it had never stopped."""

import pickle
import time
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from crackbench.data.sampler import TrainingSchedule
from crackbench.engine.curves import CurveRecorder
from crackbench.errors import UserError
from crackbench.files import write_atomically
from crackbench.storage.upgrade import FORMAT_VERSION, upgrade_run

MAX_SAVE_TIME_FRACTION = 0.05  # Of the training time. A large network on a slow disk is saved less often.


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own stages the file on another file system, and suppresses permission errors."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with write_atomically(Path(path), durable=True) as partial, partial.open("wb") as stream:
            torch.save(checkpoint | {"format_version": FORMAT_VERSION}, stream)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(Path(path), mmap=False)


def read_checkpoint(path: Path, mmap: bool = True) -> dict[str, Any]:
    try:
        checkpoint = torch.load(path, "cpu", weights_only=True, mmap=mmap)
        return upgrade_run("last.ckpt", checkpoint, checkpoint.get("format_version", 1))
    except (pickle.UnpicklingError, RuntimeError, OSError, KeyError) as error:
        raise UserError(
            f"{path} is damaged, or holds more than data. Copy it again, or choose another out=."
        ) from error


def read_global_step(path: Path) -> int:
    return int(read_checkpoint(path)["global_step"]) if path.is_file() else 0


class ResumeCheckpoint(Checkpoint):
    """Saves after each epoch, and at a time interval in between.

    Lightning's `ModelCheckpoint` can save between accumulated batches, whose gradients are then lost, and would
    replace a good checkpoint with NaN weights.
    """

    def __init__(
        self, path: Path, interval_seconds: float, schedule: TrainingSchedule, recorder: CurveRecorder
    ) -> None:
        self.path, self.interval_seconds, self.schedule, self.recorder = path, interval_seconds, schedule, recorder
        self.next_save_time = time.monotonic() + interval_seconds

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        # Ranks must agree on when to save. Asking synchronises them, so it is done only when the recorder has, too.
        synchronized = not self.recorder.pending_values and not trainer.is_last_batch
        if synchronized and trainer.strategy.broadcast(time.monotonic() >= self.next_save_time):
            self.recorder.require_finite_weights(module)
            self._save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._save(trainer)

    def on_load_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Lightning counts an epoch in one device's batches, and the job may resume on another number of devices."""
        if count := checkpoint["global_step"] % self.schedule.steps_per_epoch * self.schedule.accumulation:
            progress = checkpoint["loops"]["fit_loop"]["epoch_loop.batch_progress"]
            progress["current"].update(ready=count, started=count, processed=count, completed=count - 1)

    def _save(self, trainer: Trainer) -> None:
        start = time.monotonic()
        trainer.save_checkpoint(self.path, weights_only=False)
        self.next_save_time = start + max(self.interval_seconds, (time.monotonic() - start) / MAX_SAVE_TIME_FRACTION)
