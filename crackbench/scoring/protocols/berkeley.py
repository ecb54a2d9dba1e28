"""The Berkeley boundary benchmark as Yang et al. apply it to cracks, and their average IoU (AIU)."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree

from crackbench.scoring.counts import count_by_threshold
from crackbench.scoring.protocols.pixels import Confusion, ProtocolScores, replace_nan
from crackbench.scoring.protocols.skeletons import thin_mask
from crackbench.scoring.segmentation import divide_or_default

THRESHOLDS = np.linspace(0.0001, 0.9999, 99)
TOLERANCE_FRACTION = 0.0075  # Of the image's diagonal.
SMOOTHING_KERNEL = np.array([1, 2, 3, 4, 5, 4, 3, 2, 1]) / 25
SUPPRESSION_DISTANCES = (-2, -1, 1, 2)
SUPPRESSION_MARGIN = 1.01  # A neighbour suppresses a pixel only if it is higher by this factor.
FADE_WIDTH = 5  # Values fall to 0 over this many pixels at each border.
INTERPOLATION_WEIGHTS = np.linspace(0, 1, 100)[:, None]
MATCH_COUNTS = np.dtype(
    [
        ("matched", np.int64, len(THRESHOLDS)),
        ("predicted", np.int64, len(THRESHOLDS)),
        ("true", np.int64, len(THRESHOLDS)),
        ("aiu", np.float64),
    ]
)


def suppress_non_maxima(probability: np.ndarray) -> np.ndarray:
    """Keep the pixels that are highest across the ridge, whose direction comes from the second derivatives."""
    if min(probability.shape) < 2:
        return probability
    smooth = ndimage.convolve1d(ndimage.convolve1d(probability, SMOOTHING_KERNEL, 0), SMOOTHING_KERNEL, 1)
    along_y, along_x = np.gradient(smooth)
    (yy, xy), xx = np.gradient(along_y), np.gradient(along_x, axis=1)
    angle = np.arctan2(yy * np.sign(-xy), xx + 1e-5)
    positions, normal = np.indices(probability.shape), np.stack([np.sin(angle), np.cos(angle)])
    neighbours = [
        ndimage.map_coordinates(probability, positions + distance * normal, order=1, mode="nearest")
        for distance in SUPPRESSION_DISTANCES
    ]
    width = min(FADE_WIDTH, min(probability.shape) // 2)
    ramps = (np.minimum(np.arange(length), np.arange(length)[::-1]) / width for length in probability.shape)
    fade = np.outer(*(ramp.clip(max=1) for ramp in ramps))
    return probability * (SUPPRESSION_MARGIN * probability >= np.max(neighbours, axis=0)) * fade


def count_matches(probability: np.ndarray, truth: np.ndarray, threshold: float) -> np.ndarray:
    """Return one row of `MATCH_COUNTS`. Thinned pixels are matched one to one. `threshold` is not used."""
    ridges, true_line = suppress_non_maxima(probability), KDTree(np.argwhere(thin_mask(truth)))
    tolerance, row = TOLERANCE_FRACTION * np.hypot(*truth.shape), np.zeros(1, MATCH_COUNTS)
    for index, level in enumerate(THRESHOLDS):
        line = KDTree(np.argwhere(thin_mask(ridges >= level)))
        row["matched"][0, index], row["predicted"][0, index] = count_pairs(line, true_line, tolerance), line.n
    row["true"], row["aiu"] = (
        true_line.n,
        Confusion.from_rows(count_by_threshold(probability, truth)).compute_iou(0).mean(),
    )
    return row


def compute_scores(rows: np.ndarray) -> ProtocolScores:
    counts = np.stack([rows[name] for name in ("matched", "predicted", "true")])  # (3, images, thresholds)
    pooled = _compute_rates(counts.sum(axis=1))[:, None]
    interpolated = INTERPOLATION_WEIGHTS * pooled[..., 1:] + (1 - INTERPOLATION_WEIGHTS) * pooled[..., :-1]
    at_own_best = counts[:, np.arange(len(rows)), _compute_f1(_compute_rates(counts)).argmax(axis=1)]
    ois = _compute_f1(_compute_rates(at_own_best.sum(axis=1)))
    return replace_nan({"ods": _compute_f1(interpolated).max(), "ois": ois, "aiu": rows["aiu"].mean()})


def count_pairs(first: KDTree, second: KDTree, tolerance: float) -> int:
    """Return the size of a maximum matching. SciPy's `maximum_bipartite_matching` takes minutes on some long cracks."""
    edges = first.sparse_distance_matrix(second, tolerance, output_type="ndarray")
    source, sink = first.n + second.n, first.n + second.n + 1
    tails = np.concatenate([np.full(first.n, source), edges["i"], first.n + np.arange(second.n)])
    heads = np.concatenate([np.arange(first.n), first.n + edges["j"], np.full(second.n, sink)])
    capacities = sparse.csr_matrix((np.ones(len(tails), np.int32), (tails, heads)), (sink + 1, sink + 1))
    return int(maximum_flow(capacities, source, sink).flow_value)


def _compute_rates(counts: np.ndarray) -> np.ndarray:
    """Return precision and recall along the first axis."""
    return divide_or_default(counts[0], counts[1:], 0)


def _compute_f1(rates: np.ndarray) -> np.ndarray:
    return 2 * rates.prod(axis=0) / np.maximum(rates.sum(axis=0), np.finfo(float).eps)
