"""The scores as torchmetrics metrics. They keep one row for each image, so batch size and world size cannot matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from crackbench.scoring import classification, counts, segmentation


@dataclass(frozen=True)
class EvaluationResult:
    """The scores of one pass over a split."""

    scores: dict[str, float]
    confusion: dict[str, int]
    best_threshold: float
    score_name: str
    monitored_score: float  # `score_name` at the threshold that would be used. Checkpoints are compared by it.


class RowMetric(Metric):
    """Negative targets are ignored, and an image with no other target is not counted."""

    full_state_update = False
    higher_is_better = True
    score_name: str
    row_type: np.dtype[Any]
    packed_rows: list[Tensor]

    def __init__(self, threshold: float = 0.5, **options: Any) -> None:
        super().__init__(**options)
        self.threshold = threshold
        self.add_state("packed_rows", default=[], dist_reduce_fx="cat")

    def update(self, probabilities: Any, targets: Any) -> None:
        rows = self.compute_rows(probabilities, targets)
        rows = rows[[bool((target >= 0).any()) for target in targets]]
        self.packed_rows.append(torch.from_numpy(rows.view(np.int64)).to(self.device))

    def compute(self) -> dict[str, Tensor]:
        """A nested score has a dotted key, so that `log_dict` takes the result. An undefined one is NaN."""
        scores: dict[str, float | None] = {}
        for name, value in self.compute_test_scores(self._unpack_rows()).items():
            scores |= (
                {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
            )
        return {name: torch.tensor(np.array(value, np.float64)) for name, value in scores.items()}

    def compute_rows(self, probabilities: Sequence[Any] | np.ndarray, targets: Any) -> np.ndarray:
        pairs = zip(probabilities, targets, strict=True)
        return np.concatenate([np.empty(0, self.row_type), *(self.compute_row(*map(_convert, pair)) for pair in pairs)])

    def gather_rows(self) -> np.ndarray:
        """Return the rows of every rank. Under DDP, all ranks must call this together."""
        with self.sync_context(dist_sync_fn=self.dist_sync_fn, should_sync=self.sync_on_compute):
            return self._unpack_rows()

    def summarize(self, rows: np.ndarray, tune_threshold: bool = True) -> EvaluationResult:
        scores, by_threshold = self.compute_scores(rows), self.compute_score_by_threshold(rows)
        monitored_score = float(by_threshold.max()) if tune_threshold else scores[self.score_name]
        best_threshold = segmentation.select_best_threshold(by_threshold)
        return EvaluationResult(scores, self.compute_confusion(rows), best_threshold, self.score_name, monitored_score)

    def _unpack_rows(self) -> np.ndarray:
        return dim_zero_cat(self.packed_rows).cpu().numpy().view(self.row_type)

    def compute_row(self, probability: np.ndarray, target: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def compute_scores(self, rows: np.ndarray) -> dict[str, float]:
        raise NotImplementedError

    def compute_test_scores(self, rows: np.ndarray) -> dict[str, Any]:
        return self.compute_scores(rows)

    def compute_confusion(self, rows: np.ndarray) -> dict[str, int]:
        raise NotImplementedError

    def compute_score_by_threshold(self, rows: np.ndarray) -> np.ndarray:
        """Return `score_name` at each of `counts.THRESHOLDS`."""
        raise NotImplementedError


class SegmentationScores(RowMetric):
    """Takes probability maps and masks, each (height, width) or (1, height, width). Sizes may differ by image."""

    score_name = "f1"
    row_type = counts.COUNTS

    def compute_row(self, probability: np.ndarray, target: np.ndarray) -> np.ndarray:
        probability, target = (values.reshape(values.shape[-2:]) for values in (probability, target))
        ignored = target < 0
        return counts.count_pixels(probability, target >= 0.5, self.threshold, ignored if ignored.any() else None)

    def compute_scores(self, rows: np.ndarray) -> dict[str, float]:
        return segmentation.compute_scores(rows)

    def compute_test_scores(self, rows: np.ndarray) -> dict[str, Any]:
        return segmentation.compute_test_scores(rows)

    def compute_confusion(self, rows: np.ndarray) -> dict[str, int]:
        return segmentation.compute_confusion(rows)

    def compute_score_by_threshold(self, rows: np.ndarray) -> np.ndarray:
        return segmentation.compute_f1_by_threshold(rows)


class ClassificationScores(RowMetric):
    """Takes each patch's crack probability, and its label or mask."""

    score_name = "accuracy"
    row_type = classification.OUTCOMES

    def compute_row(self, probability: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.array([(probability.item(), target.max() >= 0.5)], self.row_type)

    def compute_scores(self, rows: np.ndarray) -> dict[str, float]:
        return classification.compute_scores(rows, self.threshold)

    def compute_confusion(self, rows: np.ndarray) -> dict[str, int]:
        return classification.compute_confusion(rows, self.threshold)

    def compute_score_by_threshold(self, rows: np.ndarray) -> np.ndarray:
        return classification.compute_accuracy_by_threshold(rows)


METRIC_CLASSES: dict[str, type[RowMetric]] = {
    "segmentation": SegmentationScores,
    "classification": ClassificationScores,
}


def _convert(values: Any) -> np.ndarray:
    if not isinstance(values, Tensor):
        return np.asarray(values)
    return (values.float() if values.is_floating_point() else values).detach().cpu().numpy()
