"""Confidence intervals and paired tests for pooled F1. Crops of one photo are correlated, so photos are resampled.

Seeds are too few to resample, so the error of their mean is drawn from Student's t and added to each resample.

A run's photo counts have shape (photos, 2): F1's numerator, 2 TP, and its denominator, 2 TP + FP + FN.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

RESAMPLE_COUNT = 10_000
BATCH_SIZE = 100  # Resamples in memory at once.
MIN_PHOTOS = 5  # Fewer cannot give a 95% interval.


def accumulate_counts(
    true_positives: np.ndarray, predicted: np.ndarray, true: np.ndarray, photos: Sequence[str]
) -> np.ndarray:
    """Return photo counts, given each image's or patch's counts of positives and its source photo."""
    _, indices = np.unique(photos, return_inverse=True)
    return np.stack([np.bincount(indices, 2 * true_positives), np.bincount(indices, predicted + true)], axis=1)


def compute_confidence_interval(counts_by_seed: Sequence[np.ndarray]) -> tuple[float, float] | None:
    """Return the 95% percentile bootstrap interval of the mean F1 over seeds, or None below `MIN_PHOTOS`."""
    if (photo_count := len(counts_by_seed[0])) < MIN_PHOTOS:
        return None
    # scipy.stats.bootstrap draws other resamples from the same seed, which would move every reported interval.
    rng, counts, uniform = np.random.default_rng(0), np.stack(counts_by_seed), np.full(photo_count, 1 / photo_count)
    batches = (rng.multinomial(photo_count, uniform, BATCH_SIZE) for _ in range(RESAMPLE_COUNT // BATCH_SIZE))
    resamples = np.concatenate([_compute_f1(weights @ counts).mean(axis=0) for weights in batches])
    low, high = np.quantile(resamples + _draw_seed_errors(counts_by_seed), [0.025, 0.975]).clip(0, 1)
    return float(low), float(high)


def compute_p_value(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> float:
    """Return the two-sided p-value for equal F1, given two methods' photo counts for each seed."""
    observed, permuted = _permute_photos(np.mean(first, axis=0), np.mean(second, axis=0))
    extreme_count = np.count_nonzero(abs(permuted + _draw_seed_errors(first, second)) >= abs(observed))
    return float((extreme_count + 1) / (RESAMPLE_COUNT + 1))


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted for multiple comparisons, in the same order."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(p_values), 0, -1))
    return adjusted.clip(max=1).tolist()


def _draw_seed_errors(*methods: Sequence[np.ndarray]) -> np.ndarray | float:
    """Draw the error of one method's mean F1 over seeds, or of the difference of two, as in Welch's test."""
    scores = [_compute_f1(np.sum(counts_by_seed, axis=1)) for counts_by_seed in methods]
    if not any(np.ptp(f1) for f1 in scores):
        return 0.0
    if min(map(len, scores)) == 1:  # A single seed is taken to vary as much as the other method's do.
        repeated = max(scores, key=len)
        variance, freedom = repeated.var(ddof=1) * (1 + 1 / len(repeated)), len(repeated) - 1
    else:
        variances = np.array([f1.var(ddof=1) / len(f1) for f1 in scores])
        variance = variances.sum()
        freedom = variance**2 / np.sum(variances**2 / [len(f1) - 1 for f1 in scores])
    return np.sqrt(variance) * np.random.default_rng(1).standard_t(freedom, RESAMPLE_COUNT)


def _permute_photos(first: np.ndarray, second: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the difference in F1, and its distribution if each photo's two results are exchangeable."""
    rng, differences = np.random.default_rng(0), second - first
    first_total, second_total = first.sum(axis=0), second.sum(axis=0)

    def compute_f1_difference(swapped: np.ndarray, axis: int) -> np.ndarray:
        exchanged = swapped @ differences
        difference = _compute_f1(first_total + exchanged) - _compute_f1(second_total - exchanged)
        return np.round(difference, 12)  # Rounding errors must not break ties.

    # stats.permutation_test loops over paired observations in Python, so the swaps are drawn as one array instead.
    result = stats.monte_carlo_test(
        np.zeros(len(first)),
        lambda size: rng.integers(2, size=size),
        compute_f1_difference,
        n_resamples=RESAMPLE_COUNT,
        batch=BATCH_SIZE,
    )
    return float(result.statistic), result.null_distribution


def _compute_f1(totals: np.ndarray) -> np.ndarray:
    return np.divide(totals[..., 0], totals[..., 1], out=np.ones(totals.shape[:-1]), where=totals[..., 1] > 0)
