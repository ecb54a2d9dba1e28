"""Evaluators of centre lines."""

import numpy as np

from crackbench.scoring.counts import CENTRE_LINE_TOLERANCE_PIXELS, dilate_mask
from crackbench.scoring.protocols.pixels import ProtocolScores, replace_nan
from crackbench.scoring.segmentation import divide_or_default

LINE_COUNTS = np.dtype([("tp", np.int64), ("union", np.int64)])
# Counterclockwise from the east, as (row, column).
NEIGHBOUR_OFFSETS = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])


def _list_removable_neighbourhoods() -> np.ndarray:
    """Return Guo and Hall's conditions for the two subiterations, indexed by the bits of a pixel's neighbours."""
    bits = (np.arange(256) >> np.arange(8)[:, None]) & 1 == 1
    sides, corners, next_sides = bits[::2], bits[1::2], np.roll(bits[::2], -1, axis=0)
    is_connected = (~sides & (corners | next_sides)).sum(axis=0) == 1
    pair_count = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    is_kept = [(turned[1] | turned[2] | ~turned[7]) & turned[0] for turned in (bits, np.roll(bits, 4, axis=0))]
    return is_connected & np.isin(pair_count, (2, 3)) & ~np.array(is_kept)


REMOVABLE_NEIGHBOURHOODS = _list_removable_neighbourhoods()


def thin_mask(mask: np.ndarray) -> np.ndarray:
    """Equal to `skimage.morphology.thin`, which filters the whole image in each pass. This reads only set pixels."""
    padded = np.pad(mask, 1)
    flat, indices, offsets = padded.ravel(), np.flatnonzero(padded), NEIGHBOUR_OFFSETS @ (padded.shape[1], 1)
    previous_count = -1
    while len(indices) != previous_count:
        previous_count = len(indices)
        for is_removable in REMOVABLE_NEIGHBOURHOODS:
            removed = is_removable[np.packbits(flat[indices[:, None] + offsets], bitorder="little")]
            flat[indices[removed]], indices = False, indices[~removed]
    return flat.reshape(padded.shape)[1:-1, 1:-1]


def count_centre_lines(probability: np.ndarray, truth: np.ndarray, threshold: float) -> np.ndarray:
    """Return one row of `LINE_COUNTS` for the argmax mask. `threshold` is not used."""
    predicted_line, true_line = thin_mask(probability > 0.5), thin_mask(truth)
    tp = np.count_nonzero(true_line & dilate_mask(predicted_line, CENTRE_LINE_TOLERANCE_PIXELS))
    fp = np.count_nonzero(predicted_line & ~dilate_mask(true_line, CENTRE_LINE_TOLERANCE_PIXELS))
    return np.array([(tp, np.count_nonzero(true_line) + fp)], LINE_COUNTS)


def score_cliou(rows: np.ndarray) -> ProtocolScores:
    return replace_nan({"cliou": divide_or_default(rows["tp"].sum(), rows["union"].sum(), np.nan)})


def score_cldice(rows: np.ndarray) -> ProtocolScores:
    """Return the mean over the images whose clDice is defined: an empty mask or no overlap gives NaN."""
    precision = divide_or_default(rows["predicted_line_in_true"], rows["predicted_line"], np.nan)
    recall = divide_or_default(rows["true_line_in_predicted"], rows["true_line"], np.nan)
    precision, recall = (values[precision + recall > 0] for values in (precision, recall))
    return {"cldice": float(np.mean(2 * precision * recall / (precision + recall))) if len(precision) else None}
