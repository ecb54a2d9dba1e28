"""The limits by which fragments are linked and dropped."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """The defaults suit a mask that a person drew or corrected. Widths are those of the mask."""

    gap_pixels: float = 6  # A tip links across `gap_pixels + gap_widths * width`, straight ahead.
    gap_widths: float = 1.5
    lateral_cost: float = 3  # A sideways offset counts this many times as much as a gap straight ahead.
    support_gain: float = 0  # A gap whose probability reaches the threshold may be `1 + support_gain` times as long.
    min_length: float = 8
    min_aspect_ratio: float = 3  # Length over mean width.
    min_confidence: float = 0  # Mean probability on the centre line: 0 at the threshold, and 1 at a probability of 1.
    min_evidence: float = 0  # Confidence times length: a short crack must be more certain than a long one.


# `experiments/survey_accuracy.py --select` chooses these on validation data.
PREDICTION_RULES = Rules(
    gap_pixels=12, support_gain=1, min_length=30, min_aspect_ratio=6, min_confidence=0.2, min_evidence=60
)
