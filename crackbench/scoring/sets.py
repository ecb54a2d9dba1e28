"""Scores over several datasets, each of which counts equally whatever its size and label width."""

from dataclasses import replace

import numpy as np

from crackbench.scoring.metrics import EvaluationResult, RowMetric
from crackbench.scoring.segmentation import select_best_threshold


def summarize_by_set(
    metric: RowMetric, rows: np.ndarray, set_indices: np.ndarray | None, tune_threshold: bool
) -> EvaluationResult:
    """The monitored score and the threshold follow the mean over datasets. The other scores stay pooled."""
    pooled = metric.summarize(rows, tune_threshold)
    if set_indices is None:
        return pooled
    parts = [rows[set_indices == index] for index in np.unique(set_indices)]
    # The F1 of a set with no crack is 0 or 1, and one pixel decides which.
    parts = [part for part in parts if "true" not in (part.dtype.names or ()) or part["true"].any()] or parts
    by_threshold = np.mean([metric.compute_score_by_threshold(part) for part in parts], axis=0)
    at_threshold = np.mean([metric.compute_scores(part)[metric.score_name] for part in parts])
    score = float(by_threshold.max() if tune_threshold else at_threshold)
    return replace(pooled, best_threshold=select_best_threshold(by_threshold), monitored_score=score)
