"""What differs between the reports of segmentation and classification."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crackbench.config.schema import Task
from crackbench.scoring import classification, segmentation
from crackbench.scoring.counts import THRESHOLDS, WIDTH_CLASSES

# The true positives, predicted positives and actual positives of each row of `counts.npz`.
Positives = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class TaskSpec:
    column_keys: tuple[str, ...]
    validation_score: str  # The name of the score that selects the weights.
    sample_noun: str
    compute_scores: Callable[[np.ndarray, np.ndarray], dict[str, Any]]  # Takes a threshold for each row.
    count_positives: Callable[[np.ndarray, float], Positives]  # At the run's threshold.
    count_positives_by_threshold: Callable[[np.ndarray], Positives]  # With a last axis for `THRESHOLDS`.


def _get_pixel_counts(rows: np.ndarray, threshold: float) -> Positives:
    return rows["hits"], rows["predicted"], rows["true"]


def _get_pixel_counts_by_threshold(rows: np.ndarray) -> Positives:
    return rows["hits_by_threshold"], rows["predicted_by_threshold"], rows["true"][:, None]


def _count_patches(rows: np.ndarray, threshold: float | np.ndarray) -> Positives:
    predicted = rows["probability"] > np.float32(threshold)
    return predicted * rows["label"], predicted, rows["label"]


def _count_patches_by_threshold(rows: np.ndarray) -> Positives:
    return _count_patches(rows[:, None], THRESHOLDS)


RANKING_KEYS = ("f1", "f1_interval", "p_against_best", "precision", "recall")
COST_KEYS = ("parameters", "flops_per_image", "seconds_per_image", "train_seconds")
RUN_KEYS = (*COST_KEYS, "peak_memory_bytes", "seed_count", "threshold", "size_bytes", "train_samples")
SEGMENTATION_KEYS = ("iou", "miou", "f1_per_image", "f1_tolerant", "cldice", "cliou", "ods", "ois", "false_pixel_share")
WIDTH_KEYS = tuple(f"recall_by_width.{name}" for name in WIDTH_CLASSES)
CLASSIFICATION_KEYS = ("accuracy", "auc", "val_accuracy", "tp", "fp", "fn", "tn")

# Tables appear in this order.
TASKS: dict[Task, TaskSpec] = {
    "segmentation": TaskSpec(
        column_keys=(*RANKING_KEYS, *SEGMENTATION_KEYS, *WIDTH_KEYS, *RUN_KEYS),
        validation_score="F1",
        sample_noun="images",
        compute_scores=lambda rows, _: segmentation.compute_test_scores(rows),
        count_positives=_get_pixel_counts,
        count_positives_by_threshold=_get_pixel_counts_by_threshold,
    ),
    "classification": TaskSpec(
        column_keys=(*RANKING_KEYS, *CLASSIFICATION_KEYS, *RUN_KEYS, "seconds_per_2240_image"),
        validation_score="accuracy",
        sample_noun="patches",
        compute_scores=classification.compute_scores,
        count_positives=_count_patches,
        count_positives_by_threshold=_count_patches_by_threshold,
    ),
}
