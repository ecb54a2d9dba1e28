"""Classification scores from each patch's probability and label."""

import numpy as np
from scipy.stats import mannwhitneyu

from crackbench.scoring.counts import THRESHOLDS
from crackbench.scoring.segmentation import compute_overlap_scores

SCORE_NAMES = ("accuracy", "precision", "recall", "f1", "auc", "loss")
OUTCOMES = np.dtype([("probability", np.float64), ("label", np.int64)])


def compute_confusion(outcomes: np.ndarray, threshold: float | np.ndarray) -> dict[str, int]:
    predicted, true = outcomes["probability"] > np.float32(threshold), outcomes["label"] == 1
    cells = {"tp": predicted & true, "fp": predicted & ~true, "fn": ~predicted & true, "tn": ~predicted & ~true}
    return {name: int(cell.sum()) for name, cell in cells.items()}


def compute_accuracy_by_threshold(outcomes: np.ndarray) -> np.ndarray:
    return ((outcomes["probability"][:, None] > THRESHOLDS) == outcomes["label"][:, None]).mean(axis=0)


def compute_auroc(outcomes: np.ndarray) -> float:
    """Return the area under the ROC curve, or 0.5 if a class is absent."""
    positives, negatives = (outcomes["probability"][outcomes["label"] == label] for label in (1, 0))
    if not (pair_count := len(positives) * len(negatives)):
        return 0.5
    return float(mannwhitneyu(positives, negatives, method="asymptotic").statistic / pair_count)


def compute_scores(outcomes: np.ndarray, threshold: float | np.ndarray) -> dict[str, float]:
    """An array gives each outcome its own `threshold`."""
    tp, fp, fn, tn = compute_confusion(outcomes, threshold).values()
    likelihoods = np.where(outcomes["label"] == 1, outcomes["probability"], 1 - outcomes["probability"])
    values = compute_overlap_scores(tp, fp, fn) | {
        "accuracy": (tp + tn) / len(outcomes),
        "auc": compute_auroc(outcomes),
        "loss": -np.log(np.maximum(likelihoods, 1e-7)).mean(),
    }
    return {"images": len(outcomes)} | {name: float(values[name]) for name in SCORE_NAMES}
