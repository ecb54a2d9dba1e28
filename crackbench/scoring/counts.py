"""Count one image's pixels. Every segmentation score is computed from these counts."""

import cv2
import numpy as np
from skimage.morphology import disk, skeletonize

THRESHOLDS = (np.arange(1, 100) / 100).astype(np.float32)
TOLERANCE_PIXELS = 2
CENTRE_LINE_TOLERANCE_PIXELS = 4
WIDTH_CLASSES = ("thin", "medium", "wide")
# For medium and wide: the least distance from background at the centre of a crack that is 3 px, or over 10 px, wide.
MIN_CENTRE_DEPTHS = (2, 5.5)

COUNTS = np.dtype(
    [
        ("pixels", np.int64),
        ("true", np.int64),
        ("predicted", np.int64),
        ("hits", np.int64),
        ("predicted_near_true", np.int64),
        ("true_near_predicted", np.int64),
        ("true_line", np.int64),
        ("predicted_line", np.int64),
        ("true_line_in_predicted", np.int64),
        ("predicted_line_in_true", np.int64),
        ("true_line_near_line", np.int64),
        ("predicted_line_near_line", np.int64),
        ("predicted_by_threshold", np.int64, len(THRESHOLDS)),
        ("hits_by_threshold", np.int64, len(THRESHOLDS)),
        ("true_by_width", np.int64, len(WIDTH_CLASSES)),
        ("hits_by_width", np.int64, len(WIDTH_CLASSES)),
    ]
)


def count_pixels(
    probability: np.ndarray, truth: np.ndarray, threshold: float, ignored: np.ndarray | None = None
) -> np.ndarray:
    """Return one row of `COUNTS`. A pixel above `threshold` is predicted as crack; `ignored` pixels are excluded."""
    probability, truth = clear_ignored(probability, truth, ignored)
    row = count_by_threshold(probability, truth)
    row["pixels"] -= 0 if ignored is None else np.count_nonzero(ignored)
    probability, truth = probability.astype(np.float32, copy=False), truth.astype(bool, copy=False)
    predicted = probability > np.float32(threshold)
    # Nothing outside the bounding box of both masks is counted below, and skeletonize is linear in area.
    left, top, width, height = cv2.boundingRect((predicted | truth).view(np.uint8))
    predicted, truth = (mask[top : top + height + 1, left : left + width + 1] for mask in (predicted, truth))
    true_line, predicted_line = skeletonize(truth), skeletonize(predicted)
    masks = {
        "predicted": predicted,
        "hits": predicted & truth,
        "predicted_near_true": predicted & dilate_mask(truth, TOLERANCE_PIXELS),
        "true_near_predicted": truth & dilate_mask(predicted, TOLERANCE_PIXELS),
        "true_line": true_line,
        "predicted_line": predicted_line,
        "true_line_in_predicted": true_line & predicted,
        "predicted_line_in_true": predicted_line & truth,
        "true_line_near_line": true_line & dilate_mask(predicted_line, CENTRE_LINE_TOLERANCE_PIXELS),
        "predicted_line_near_line": predicted_line & dilate_mask(true_line, CENTRE_LINE_TOLERANCE_PIXELS),
    }
    for name, mask in masks.items():
        row[name] = np.count_nonzero(mask)
    width_classes = classify_widths(truth)
    row["true_by_width"] = np.bincount(width_classes, minlength=len(WIDTH_CLASSES))
    row["hits_by_width"] = np.bincount(width_classes[predicted[truth]], minlength=len(WIDTH_CLASSES))
    return row


def clear_ignored(
    probability: np.ndarray, truth: np.ndarray, ignored: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return both arrays with background at the `ignored` pixels."""
    if ignored is None:
        return probability, truth
    return np.where(ignored, 0, probability), np.logical_and(truth, ~ignored)


def classify_widths(truth: np.ndarray) -> np.ndarray:
    """Return the index in `WIDTH_CLASSES` of each crack pixel, in row-major order."""
    depth = cv2.distanceTransform(np.pad(truth, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
    classes = np.zeros(np.count_nonzero(truth), np.intp)
    for index, min_depth in enumerate(MIN_CENTRE_DEPTHS, 1):
        # A square reaches the corners and ragged edges of a crack, which a disc would leave to a thinner class.
        square = np.ones((2 * int(min_depth) + 1,) * 2, np.uint8)
        classes[cv2.dilate((depth >= min_depth).view(np.uint8), square)[truth] > 0] = index
    return classes


def count_by_threshold(probability: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return a row that holds only the counts that threshold selection needs."""
    if probability.shape != truth.shape:
        raise ValueError(f"The prediction has shape {probability.shape}, but the truth has {truth.shape}.")
    probability, truth = probability.astype(np.float32, copy=False), truth.astype(bool, copy=False)
    if probability.size and not 0 <= probability.min() <= probability.max() <= 1:
        raise ValueError("The prediction holds values that are not probabilities.")
    row = np.zeros(1, COUNTS)
    row["pixels"], row["true"] = truth.size, np.count_nonzero(truth)
    row["predicted_by_threshold"] = _count_above_thresholds(probability)
    row["hits_by_threshold"] = _count_above_thresholds(probability[truth])
    return row


def dilate_mask(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), disk(radius)) > 0


def _count_above_thresholds(probability: np.ndarray) -> np.ndarray:
    candidates = np.sort(probability[probability > THRESHOLDS[0]])
    return len(candidates) - np.searchsorted(candidates, THRESHOLDS, side="right")
