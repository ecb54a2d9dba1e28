"""The file through which a worker reports its progress to its launcher."""

import time
from typing import Any

from lightning.pytorch import Callback, Trainer

from crackbench.files import write_json
from crackbench.storage.run_directory import RunDirectory

WRITE_INTERVAL_SECONDS = 0.5


class ProgressFile(Callback):
    def __init__(self, run: RunDirectory) -> None:
        self.run, self.stage, self.write_time = run, "", 0.0

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int) -> None:
        result = getattr(module, "evaluation_result", None)
        remark = f"val {result.score_name} {result.monitored_score:.3f}" if result else ""
        self.write(trainer, "training", trainer.global_step, trainer.estimated_stepping_batches, remark)

    def write(self, trainer: Trainer, stage: str, completed: float, total: float, remark: str = "") -> None:
        is_due = stage != self.stage or time.monotonic() - self.write_time > WRITE_INTERVAL_SECONDS
        if trainer.is_global_zero and is_due:
            self.stage, self.write_time = stage, time.monotonic()
            write_json(self.run.progress, {"stage": stage, "done": completed, "total": total, "remark": remark})
