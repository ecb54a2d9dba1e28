"""The Okabe-Ito palette, whose colours colour-blind readers can tell apart."""

from collections.abc import Iterator
from itertools import cycle

TRUE_POSITIVE_COLOR, FALSE_POSITIVE_COLOR, FALSE_NEGATIVE_COLOR = (0, 158, 115), (230, 159, 0), (86, 180, 233)
ERROR_LEGEND = {"hit": TRUE_POSITIVE_COLOR, "false alarm": FALSE_POSITIVE_COLOR, "miss": FALSE_NEGATIVE_COLOR}
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def cycle_line_styles() -> Iterator[dict[str, str]]:
    return cycle({"color": color, "linestyle": linestyle} for linestyle in ("-", "--", ":") for color in PALETTE)
