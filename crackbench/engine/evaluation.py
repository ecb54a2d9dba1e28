"""Calibrate a module on validation data, and score it on a split."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from lightning.pytorch import Trainer

from crackbench.data.datasets import select_evenly_spaced_indices
from crackbench.data.module import CrackDataModule
from crackbench.engine.gallery import compress_mask, save_prediction
from crackbench.engine.progress import ProgressFile
from crackbench.engine.stages import Arrays, Stage
from crackbench.errors import make_divergence_error
from crackbench.inference.predictor import apply_threshold
from crackbench.models import BaseCrackModule
from crackbench.scoring.metrics import EvaluationResult
from crackbench.storage.predictions import PredictionStore

STAGE_NAMES = {"val": "validating", "test": "testing"}


@dataclass(frozen=True)
class SplitScores:
    result: EvaluationResult
    rows: np.ndarray
    compressed_masks: list[bytes]  # Kept for the gallery, since sampling an image again could take minutes.
    seconds_per_image: float


@dataclass(frozen=True)
class Evaluator:
    trainer: Trainer
    module: BaseCrackModule
    data: CrackDataModule
    progress: ProgressFile

    def calibrate(self) -> None:
        if not (plan := self.module.plan_calibration()):
            return
        dataset = self.data.get_dataset("val", self.module.task)
        stage = self._create_stage(
            "calibrating", lambda examples, _: {"counts": self.module.count_calibration_scores(examples)}
        )
        indices = select_evenly_spaced_indices(len(dataset), plan.image_count)
        batches = stage.run(self.trainer, self.data, dataset, indices, plan.batch_size, collate_fn=list)
        self.module.finish_calibration(np.concatenate([batch["counts"] for batch in batches]))

    def score_split(self, split: str) -> SplitScores:
        module, metric = self.module, self.module.get_metric()
        config, dataset = self.data.config, self.data.get_dataset(split, module.task)
        saves_predictions = split == "test" and config.predicts_masks and config.evaluation.save_predictions
        store = PredictionStore(self.progress.run.predictions, dataset.names)

        def score_batch(batch: Any, indices: list[int]) -> Arrays:
            start = time.perf_counter()
            probabilities = module.predict_batch(*batch)
            seconds = (time.perf_counter() - start) / len(probabilities)
            if np.isnan(probabilities).any():
                raise make_divergence_error("The trained network predicts NaN")
            if saves_predictions:
                for index, image, target, values in zip(indices, batch[0], batch[1], probabilities, strict=True):
                    save_prediction(store, index, (image.cpu(), target.cpu()), values[0])
            masks = [compress_mask(apply_threshold(values, module.threshold)).hex() for values in probabilities]
            return {
                "rows": metric.compute_rows(probabilities, batch[1]),
                "masks": np.array(masks, "S"),
                "seconds": np.array(seconds),
            }

        stage = self._create_stage(STAGE_NAMES[split], score_batch)
        batches = stage.run(self.trainer, self.data, dataset, range(len(dataset)), dataset.evaluation_batch_size)
        rows = np.concatenate([batch["rows"] for batch in batches])
        masks = [bytes.fromhex(mask.decode()) for batch in batches for mask in batch["masks"]]
        seconds = float(np.quantile([batch["seconds"] for batch in batches], 0.5, method="lower"))
        result = metric.summarize(rows, module.hparams.tune_threshold)
        if split == "test":
            result = replace(result, scores=metric.compute_test_scores(rows))
        return SplitScores(result, rows, masks, seconds)

    def _create_stage(self, name: str, function: Any) -> Stage:
        values = [self.module.hparams.get(name) for name in ("threshold", "tile_size", "steps", "runs")]
        outputs = self.module.get_metric().row_type, self.data.config.evaluation.save_predictions
        return Stage(name, self.module, function, self.progress, [*values, *outputs])
