"""Record the training curves, keep the best weights, and stop early."""

import csv
import io
import math
import statistics
import time
from collections import defaultdict
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from torch import Tensor

from crackbench.data.sampler import TrainingSchedule
from crackbench.engine.weights import save_weights
from crackbench.errors import make_divergence_error
from crackbench.files import write_text
from crackbench.storage.run_directory import RunDirectory

MONITORED_KEY = "val/merit"
# Reading a loss makes the host wait for a GPU, so losses are read in groups. The first steps are each timed.
SYNC_INTERVAL_STEPS = {"cpu": 5, "cuda": 25}
INDIVIDUALLY_TIMED_STEPS = 10


class CurveRecorder(Callback):
    """Writes `curves.csv`. Unlike `CSVLogger`, it gives one row for each epoch, the same with or without a resume."""

    def __init__(self, run: RunDirectory, schedule: TrainingSchedule) -> None:
        self.run, self.schedule = run, schedule
        self.curves: list[dict[str, float]] = []
        self.sums: dict[str, float] = defaultdict(float)
        self.batch_count = 0
        self.pending_values: list[tuple[int, dict[str, Tensor]]] = []  # Each batch's step, and its values.
        self.step_durations: list[float] = []
        self.validation_durations: list[float] = []
        self.start_time = self.interval_start_time = time.monotonic()

    @property
    def elapsed_seconds(self) -> float:
        """The total fit time, including time before a resume."""
        return time.monotonic() - self.start_time

    def get_best_point(self) -> dict[str, float]:
        return max(reversed(self.curves), key=lambda point: point[MONITORED_KEY])

    def get_timings(self) -> dict[str, Any]:
        """Return medians over the later half, which excludes warm-up and compilation."""
        durations = {"seconds_per_step": self.step_durations, "seconds_per_validation": self.validation_durations}
        return {name: statistics.median_low(values[len(values) // 2 :]) for name, values in durations.items() if values}

    def require_finite_weights(self, module: LightningModule) -> None:
        """A gradient can overflow while the loss is still finite."""
        if not torch.stack([parameter.isfinite().all() for parameter in module.parameters()]).all():
            raise make_divergence_error(f"The weights are NaN after step {module.global_step}")

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, batch_idx: int) -> None:
        if not self.pending_values:
            self.interval_start_time = time.monotonic()
        self.pending_values.append((trainer.global_step + 1, {}))

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        logged = {name: value for name, value in trainer.callback_metrics.items() if name.startswith("train/")}
        self.pending_values[-1][1].update({"train/loss": outputs["loss"] * self.schedule.accumulation} | logged)
        interval = (
            SYNC_INTERVAL_STEPS[module.device.type] if len(self.step_durations) >= INDIVIDUALLY_TIMED_STEPS else 1
        )
        if (index + 1) % (self.schedule.accumulation * interval) == 0 or trainer.is_last_batch:
            self._read_pending_values()

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.interval_start_time = time.monotonic()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.validation_durations.append(time.monotonic() - self.interval_start_time)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self.require_finite_weights(module)
        result = module.evaluation_result
        self.curves.append(
            {"samples": trainer.global_step * self.schedule.batch_size, "seconds": self.elapsed_seconds}
            | {name: total / self.batch_count for name, total in self.sums.items()}
            | {MONITORED_KEY: result.monitored_score}
            | {f"val/{name}": value for name, value in result.scores.items()}
        )
        self.sums.clear()
        self.batch_count = 0
        if trainer.is_global_zero:
            if self.get_best_point() is self.curves[-1]:
                save_weights(module, self.run.weights)
            columns = list(dict.fromkeys(name for point in self.curves for name in point))
            writer = csv.DictWriter(table := io.StringIO(), columns, restval=math.nan)
            writer.writeheader()
            writer.writerows(self.curves)
            write_text(self.run.curves, table.getvalue())

    def state_dict(self) -> dict[str, Any]:
        seconds = self.elapsed_seconds
        return {"curves": self.curves, "sums": dict(self.sums), "batch_count": self.batch_count, "seconds": seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.curves, self.batch_count = state_dict["curves"], state_dict["batch_count"]
        self.sums.update(state_dict["sums"])
        self.start_time -= state_dict["seconds"]

    def _read_pending_values(self) -> None:
        for step, tensors in self.pending_values:
            for name, tensor in tensors.items():
                self.sums[name] += (value := tensor.item())
                if name == "train/loss" and not math.isfinite(value):
                    raise make_divergence_error(f"The loss is {value} at step {step}")
        step_count = len(self.pending_values) / self.schedule.accumulation
        self.step_durations.append((time.monotonic() - self.interval_start_time) / step_count)
        self.batch_count += len(self.pending_values)
        self.pending_values.clear()


class ResumableEarlyStopping(EarlyStopping):
    """Takes its state from the curves. Lightning's own forgets on resume that it had stopped."""

    def __init__(self, recorder: CurveRecorder, patience: int) -> None:
        super().__init__(MONITORED_KEY, patience=patience, mode="max", check_on_train_epoch_end=False)
        self.recorder = recorder

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        if scores := [point[MONITORED_KEY] for point in self.recorder.curves]:
            self.best_score, self.wait_count = torch.tensor(max(scores)), len(scores) - 1 - scores.index(max(scores))
            trainer.should_stop = self.wait_count >= self.patience
