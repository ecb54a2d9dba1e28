"""Find masks that are each valid alone, but inconsistent as a set."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crackbench.data.decoding.mask_values import Color, format_colors, matches_approximately
from crackbench.data.decoding.masks import REMEDY, Mask
from crackbench.data.manifest import Problem
from crackbench.errors import UserError

FOREGROUND_MARKINGS = ((1,), (254,), (255,), (65535,))  # Each means "true" in some tool.
MIN_INVERTED_FRACTION = 0.85
MAX_LISTED_MARKINGS = 4


@dataclass(frozen=True)
class MaskSummary:
    name: str
    mask: Mask  # Without its pixels.
    crack_fraction: float

    @classmethod
    def from_mask(cls, name: object, mask: Mask) -> "MaskSummary":
        fraction = float(np.count_nonzero(mask.crack) / mask.crack.size)
        return cls(str(name), replace(mask, crack=np.empty(0), ignored=None), fraction)


def require_consistent_masks(summaries: Sequence[MaskSummary]) -> None:
    for problem in find_mask_conflicts(summaries):
        if problem.blocks:
            raise UserError(problem.message)


def find_mask_conflicts(summaries: Sequence[MaskSummary]) -> list[Problem]:
    checks = (_check_markings, _check_void, _check_faint_jpegs, _check_polarity, _check_unmatched)
    return [problem for check in checks if (problem := check(summaries))]


def _make_blocker(summaries: Sequence[MaskSummary], message: str) -> Problem:
    return Problem("ambiguous mask", [summary.name for summary in summaries], message, blocks=True)


def _check_markings(summaries: Sequence[MaskSummary]) -> Problem | None:
    """Grey values and colours are compared separately: red in a palette file may be 255 in a grey one."""
    for channel_count in (1, 3):
        examples: dict[Color, MaskSummary] = {}
        for summary in sorted(summaries, key=lambda summary: summary.mask.lossy):
            if (marking := summary.mask.marking) is None or len(marking) != channel_count:
                continue
            marking = (255,) if marking in FOREGROUND_MARKINGS else marking
            is_known = summary.mask.lossy and any(matches_approximately(marking, known) for known in examples)
            if not is_known and len(examples) < MAX_LISTED_MARKINGS:
                examples.setdefault(marking, summary)
        if len(examples) > 1:
            uses = "; ".join(f"{s.name} uses {format_colors([s.mask.marking or m])}" for m, s in examples.items())
            message = f"The masks hold several classes between them: {uses}. {REMEDY}"
            return _make_blocker(list(examples.values()), message)
    return None


def _check_void(summaries: Sequence[MaskSummary]) -> Problem | None:
    """Among 0/1 masks, 255 is crack from another tool, or void. Void is rare, or not shaped like a crack."""
    ones = [summary for summary in summaries if summary.mask.marking == (1,)]
    whites = [s for s in summaries if s.mask.marking in ((255,), (65535,)) and not s.mask.lossy]
    suspects = [summary for summary in whites if summary.mask.resembles_void or 4 * len(whites) <= len(ones)]
    if not ones or not suspects:
        return None
    value = format_colors([suspects[0].mask.marking or ()])
    return _make_blocker(
        suspects,
        f"{suspects[0].name} marks {value}, but {ones[0].name} marks 1. If {value} is void, set "
        f"data.ignore_value={value}; if it is crack, set data.crack_value=1,{value}.",
    )


def _check_faint_jpegs(summaries: Sequence[MaskSummary]) -> Problem | None:
    """Beside JPEGs with clear cracks, a faint one is a crack-free crop with compression noise."""
    faint = [summary for summary in summaries if summary.mask.faint]
    if not faint or len(faint) <= sum(summary.mask.lossy and summary.crack_fraction > 0 for summary in summaries):
        return None
    message = f"{faint[0].name} looks like a 0/1 mask saved as JPEG or the like, which destroys it. Export it as PNG."
    return _make_blocker(faint, message)


def _check_polarity(summaries: Sequence[MaskSummary]) -> Problem | None:
    filled = [summary for summary in summaries if summary.crack_fraction > MIN_INVERTED_FRACTION]
    if not filled or statistics.median_low(summary.crack_fraction for summary in summaries) >= 0.5:
        return None
    message = f"{filled[0].name} is nearly all crack, unlike other masks here, so it may be inverted. Invert it."
    return _make_blocker(filled, message)


def _check_unmatched(summaries: Sequence[MaskSummary]) -> Problem | None:
    if not (unmatched := [summary for summary in summaries if summary.mask.unmatched]):
        return None
    if any(summary.crack_fraction for summary in summaries) or not any(s.mask.values for s in unmatched):
        message = (
            f"{len(unmatched)} masks, such as {unmatched[0].name}, mark only other classes and count as crack-free."
        )
        return Problem("other classes", [summary.name for summary in unmatched], message)
    values = format_colors(value for summary in summaries for value in summary.mask.values)
    return _make_blocker(
        unmatched,
        f"data.crack_value matches no pixel in any mask. The masks, such as {unmatched[0].name}, hold {values}. "
        "Set data.crack_value to the values that are crack.",
    )
