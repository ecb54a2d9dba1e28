"""Segmentation scores from per-image counts. `docs/scores.md` defines each."""

from typing import Any

import numpy as np

from crackbench.scoring.counts import THRESHOLDS, WIDTH_CLASSES

SCORE_NAMES = (
    *("precision", "recall", "f1", "iou", "miou", "f1_per_image", "ods", "ois"),
    *("f1_tolerant", "cldice", "cliou", "false_pixel_share"),
)


def divide_or_default(numerator: Any, denominator: Any, default: Any) -> Any:
    return np.where(denominator > 0, numerator / np.maximum(denominator, 1), default)


def compute_harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def select_best_threshold(values: np.ndarray) -> float:
    """Return the threshold at which `values` is highest. Ties go to the threshold nearest 0.5."""
    best = THRESHOLDS[values == values.max()]
    return round(float(best[np.abs(best - 0.5).argmin()]), 2)


def compute_f1_by_threshold(counts: np.ndarray) -> np.ndarray:
    denominator = counts["predicted_by_threshold"].sum(axis=0) + counts["true"].sum()
    return divide_or_default(2 * counts["hits_by_threshold"].sum(axis=0), denominator, 1)


def compute_confusion(counts: np.ndarray) -> dict[str, int]:
    pixels, true, predicted, tp = (int(counts[name].sum()) for name in ("pixels", "true", "predicted", "hits"))
    return {"tp": tp, "fp": predicted - tp, "fn": true - tp, "tn": pixels - true - predicted + tp}


def compute_overlap_scores(tp: Any, fp: Any, fn: Any) -> dict[str, np.ndarray]:
    """Take pooled counts, or arrays of each image's. A score is 1 if prediction and truth are both empty."""
    are_both_empty = tp + fp + fn == 0
    return {
        "precision": divide_or_default(tp, tp + fp, are_both_empty),
        "recall": divide_or_default(tp, tp + fn, are_both_empty),
        "f1": divide_or_default(2 * tp, 2 * tp + fp + fn, 1),
        "iou": divide_or_default(tp, tp + fp + fn, 1),
    }


def compute_scores(counts: np.ndarray) -> dict[str, float]:
    tp, fp, fn, tn = compute_confusion(counts).values()
    # A zero denominator scores 1 if both the prediction and the truth are empty, and otherwise 0.
    empty_score = float(tp + fp + fn == 0)

    def compute_pooled_ratio(numerator: str, denominator: str) -> float:
        return divide_or_default(counts[numerator].sum(), counts[denominator].sum(), empty_score)

    overlap = compute_overlap_scores(tp, fp, fn)
    false_line_pixels = counts["predicted_line"].sum() - counts["predicted_line_near_line"].sum()
    f1_by_image_and_threshold = divide_or_default(
        2 * counts["hits_by_threshold"], counts["predicted_by_threshold"] + counts["true"][:, None], 1
    )
    fractions = overlap | {
        "miou": (overlap["iou"] + divide_or_default(tn, tn + fp + fn, 1)) / 2,
        "f1_per_image": divide_or_default(2 * counts["hits"], counts["predicted"] + counts["true"], 1).mean(),
        "ods": compute_f1_by_threshold(counts).max(),
        "ois": f1_by_image_and_threshold.max(axis=1).mean(),
        "f1_tolerant": compute_harmonic_mean(
            compute_pooled_ratio("predicted_near_true", "predicted"),
            compute_pooled_ratio("true_near_predicted", "true"),
        ),
        "cldice": compute_harmonic_mean(
            compute_pooled_ratio("predicted_line_in_true", "predicted_line"),
            compute_pooled_ratio("true_line_in_predicted", "true_line"),
        ),
        "cliou": divide_or_default(
            counts["true_line_near_line"].sum(), counts["true_line"].sum() + false_line_pixels, empty_score
        ),
        "false_pixel_share": divide_or_default(fp, fp + tn, 0),
    }
    return {"images": len(counts)} | {name: float(fractions[name]) for name in SCORE_NAMES}


def compute_recall_by_width(counts: np.ndarray) -> dict[str, float | None]:
    """A class with no true pixel has None."""
    totals = zip(WIDTH_CLASSES, counts["hits_by_width"].sum(axis=0), counts["true_by_width"].sum(axis=0), strict=True)
    return {name: float(tp / true) if true else None for name, tp, true in totals}


def compute_test_scores(counts: np.ndarray) -> dict[str, Any]:
    """Return the scores that a result stores. Validation logs only the scalar ones of `compute_scores`."""
    return compute_scores(counts) | {"recall_by_width": compute_recall_by_width(counts)}
