"""Evaluators that compare pixels without a tolerance. They differ in pooling, thresholds and empty images."""

from typing import Any, NamedTuple

import numpy as np

from crackbench.scoring.segmentation import compute_overlap_scores, divide_or_default

LEVEL_THRESHOLDS = np.arange(0, 1, 0.01)
HALF_INDEX = -50  # Of the threshold 0.5. It counts from the end, because a run's own counts start at 0.01.
LEVEL_COUNTS = np.dtype(
    [
        ("pixels", np.int64),
        ("true", np.int64),
        ("predicted_by_threshold", np.int64, len(LEVEL_THRESHOLDS)),
        ("hits_by_threshold", np.int64, len(LEVEL_THRESHOLDS)),
    ]
)

ProtocolScores = dict[str, float | None]  # None where the evaluator gives NaN.


class Confusion(NamedTuple):
    """Arrays whose last axis is the threshold. Before pooling, their first is the image."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> "Confusion":
        tp, predicted, true = rows["hits_by_threshold"], rows["predicted_by_threshold"], rows["true"][:, None]
        return cls(tp, predicted - tp, true - tp, rows["pixels"][:, None] - predicted - true + tp)

    def pool_images(self) -> "Confusion":
        return Confusion(*(cell.sum(axis=0) for cell in self))

    def compute_f1(self, default: float) -> np.ndarray:
        return divide_or_default(2 * self.tp, 2 * self.tp + self.fp + self.fn, default)

    def compute_iou(self, default: float) -> np.ndarray:
        return divide_or_default(self.tp, self.tp + self.fp + self.fn, default)

    def compute_miou(self) -> np.ndarray:
        """NaN where truth and prediction are both empty."""
        return (self.compute_iou(np.nan) + divide_or_default(self.tn, self.tn + self.fp + self.fn, 0)) / 2


def count_levels(probability: np.ndarray, truth: np.ndarray, threshold: float) -> np.ndarray:
    """Return one row of `LEVEL_COUNTS`, for the map as an 8-bit file would hold it. `threshold` is not used."""
    levels, is_above = np.rint(probability * 255).astype(np.uint8), np.arange(256) / 255 > LEVEL_THRESHOLDS[:, None]
    predicted, hits = (is_above @ np.bincount(values.ravel(), minlength=256) for values in (levels, levels[truth]))
    return np.array([(truth.size, np.count_nonzero(truth), predicted, hits)], LEVEL_COUNTS)


def score_scsegamba(rows: np.ndarray) -> ProtocolScores:
    images = Confusion.from_rows(rows)
    at_zero = {name: values[0] for name, values in _compute_pooled_curves(images).items()}
    return replace_nan(at_zero | _compute_per_image_optima(images))


def score_rift(rows: np.ndarray) -> ProtocolScores:
    images = Confusion.from_rows(rows)
    maxima = {name: values.max() for name, values in _compute_pooled_curves(images).items()}
    return replace_nan(maxima | _compute_per_image_optima(images))


def score_deepsegmentor(rows: np.ndarray) -> ProtocolScores:
    images = Confusion.from_rows(rows)
    curves, miou = _compute_pooled_curves(images), np.fmax.reduce(images.pool_images().compute_miou())
    return replace_nan({name: values[curves["f1"].argmax()] for name, values in curves.items()} | {"miou": miou})


def score_crackformer(rows: np.ndarray) -> ProtocolScores:
    images, has_cracks = Confusion.from_rows(rows), rows["true"] > 0
    ods, ois = images.pool_images().compute_f1(0).max(), images.compute_f1(0).max(axis=1).mean()
    return replace_nan({"ods": ods if has_cracks.any() else np.nan, "ois": ois if has_cracks.all() else np.nan})


def score_cracksam(rows: np.ndarray) -> ProtocolScores:
    scores = compute_overlap_scores(*Confusion.from_rows(rows)[:3])
    return replace_nan({name: values[:, HALF_INDEX].mean() for name, values in scores.items()})


def score_crackmamba(rows: np.ndarray) -> ProtocolScores:
    pooled = Confusion.from_rows(rows).pool_images()
    scores = {"f1": pooled.compute_f1(np.nan), "iou": pooled.compute_iou(np.nan), "miou": pooled.compute_miou()}
    return replace_nan({name: values[HALF_INDEX] for name, values in scores.items()})


def replace_nan(scores: dict[str, Any]) -> ProtocolScores:
    """JSON has no NaN, so an undefined score is None."""
    return {name: None if np.isnan(value) else float(value) for name, value in scores.items()}


def _compute_pooled_curves(images: Confusion) -> dict[str, np.ndarray]:
    pooled = images.pool_images()
    return {
        "precision": divide_or_default(pooled.tp, pooled.tp + pooled.fp, 1),
        "recall": divide_or_default(pooled.tp, pooled.tp + pooled.fn, 0),
        "f1": pooled.compute_f1(0),
    }


def _compute_per_image_optima(images: Confusion) -> dict[str, Any]:
    """An image without cracks scores 0, even if none is predicted."""
    f1, miou = images.compute_f1(0), np.nan_to_num(images.compute_miou())
    return {"ods": f1.mean(axis=0).max(), "ois": f1.max(axis=1).mean(), "miou": miou.mean(axis=0).max()}
