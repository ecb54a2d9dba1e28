import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crackbench.scoring.uncertainty import (
    accumulate_counts,
    apply_holm_correction,
    compute_confidence_interval,
    compute_p_value,
)


def generate_photo_counts(rng, photo_count, f1=0.7):
    denominators = rng.integers(200, 2000, photo_count)
    return np.stack([denominators * rng.beta(10 * f1, 10 * (1 - f1), photo_count), denominators], axis=1)


def test_interval_matches_scipy_bootstrap_of_pooled_f1():
    counts = generate_photo_counts(np.random.default_rng(0), 40)
    expected = stats.bootstrap(
        counts.T, lambda a, b, axis: a.sum(axis) / b.sum(axis), paired=True, method="percentile", rng=0
    )
    assert compute_confidence_interval([counts]) == pytest.approx(expected.confidence_interval, abs=0.003)
    assert compute_confidence_interval([counts[:4]]) is None


@pytest.mark.parametrize("photo_count", [2, 3, 10])
def test_p_value_matches_exact_permutation_test(photo_count):
    rng = np.random.default_rng(0)
    counts = np.concatenate([generate_photo_counts(rng, photo_count, f1) for f1 in (0.7, 0.6)])

    def compute_difference(*samples, axis):
        first, second = (counts[indices, 0].sum(axis) / counts[indices, 1].sum(axis) for indices in samples)
        return first - second

    indices = np.arange(2 * photo_count).reshape(2, -1)
    expected = stats.permutation_test(indices, compute_difference, permutation_type="samples").pvalue
    assert compute_p_value(*counts[indices][:, None]) == pytest.approx(expected, abs=0.015)


def test_single_photo_gives_no_significance():
    assert compute_p_value([np.array([[2.0, 9.0]])], [np.array([[8.0, 11.0]])]) == 1


@given(st.integers(2, 6))
def test_repeated_crops_do_not_narrow_interval(copy_count):
    positives, photos = np.array([np.arange(8), [10] * 8, [10] * 8]), list("abcdefgh")
    original, repeated = (accumulate_counts(*np.tile(positives, n), photos * n) for n in (1, copy_count))
    assert compute_confidence_interval([repeated]) == pytest.approx(compute_confidence_interval([original]))


def test_false_positive_rate_is_near_significance_level():
    rng = np.random.default_rng(1)
    p_values = [compute_p_value([generate_photo_counts(rng, 30)], [generate_photo_counts(rng, 30)]) for _ in range(400)]
    assert sum(p_value < 0.05 for p_value in p_values) <= 30


def test_consistent_difference_is_significant_and_seed_variance_is_not():
    counts = generate_photo_counts(np.random.default_rng(1), 30)
    assert compute_p_value([counts], [counts]) == 1
    assert compute_p_value([counts], [counts * (0.99, 1)]) < 0.001
    noisy, stable = ([counts * (factor, 1) for factor in factors] for factors in ((1.1, 0.9, 1.03), (1, 0.99, 1.01)))
    assert compute_p_value(noisy, stable) > 0.05


def test_seed_errors_alone_give_students_interval_and_welchs_test():
    first, second = [0.70, 0.72, 0.75], [0.66, 0.69, 0.70, 0.71]
    counts = [[np.tile([1000 * f1, 1000], (400, 1)) for f1 in seeds] for seeds in (first, second)]
    assert compute_confidence_interval(counts[0]) == pytest.approx(
        stats.ttest_1samp(first, 0).confidence_interval(), abs=0.005
    )
    assert compute_p_value(*counts) == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue, abs=0.015)
    assert compute_p_value(counts[0][:1], counts[1]) == pytest.approx(
        stats.ttest_ind(first[:1], second).pvalue, abs=0.015
    )


def test_holm_correction_preserves_order():
    assert apply_holm_correction([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
