"""The pixel values that `data.crack_value` and `data.ignore_value` name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import ImageColor

from crackbench.config.settings import parse_list
from crackbench.errors import UserError

Color = tuple[int, ...]  # One number for grey, three for RGB.

NUMBER_OR_RANGE = re.compile(r"(-?[0-9]{1,10})(?: *- *([0-9]{1,10}))?")
MAX_LISTED_VALUES = 16
MAX_LOSSY_BLACK = 15  # In a lossy file, lower values cannot be distinguished from 0.
MAX_LOSSY_ERROR = 48
MIN_CHROMA = 24
MIN_HUE_COSINE = 0.85
RGB_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32).T


@dataclass(frozen=True)
class ValueSet:
    colors: tuple[Color, ...] = ()
    ranges: tuple[range, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.colors or self.ranges)

    @property
    def has_numbers(self) -> bool:
        return bool(self.ranges) or any(len(color) == 1 for color in self.colors)

    def select(self, classes: Sequence[Color], aliases: Mapping[Color, Color], is_exact: bool) -> list[Color]:
        """Return the `classes` that this set names, directly or else by their `aliases`."""
        is_selected: set[Color] = set()
        for named in self.colors:
            if is_exact:
                matches = [color for color in classes if not get_distance(color, named)]
            else:
                candidates = (color for color in classes if matches_approximately(color, named))
                matches = sorted(candidates, key=lambda color: get_distance(color, named))[:1]
            is_selected.update(matches or (c for c in classes if c in aliases and not get_distance(aliases[c], named)))
        for color in classes:
            level = max(color) if is_exact or max(color) > MAX_LOSSY_BLACK else 0
            if any(level in named_range for named_range in self.ranges):
                is_selected.add(color)
        return [color for color in classes if color in is_selected]


def parse_values(key: str, text: str | None) -> ValueSet:
    colors: list[Color] = []
    ranges = []
    for item in parse_list(text or ""):
        match = NUMBER_OR_RANGE.fullmatch(item)
        if match and not match[2]:
            colors.append((int(match[1]),))
        elif match and int(match[1]) <= int(match[2]):
            ranges.append(range(int(match[1]), int(match[2]) + 1))
        else:
            try:
                colors.append(ImageColor.getrgb(item)[:3])
            except ValueError as error:
                raise UserError(
                    f"{key} holds '{item}', which is not a pixel value or a colour. "
                    "Give numbers such as 255, 1,2 or 1-99, or colours such as red or '#ff0000'."
                ) from error
    return ValueSet(tuple(colors), tuple(ranges))


def format_colors(colors: Iterable[Color]) -> str:
    names = [str(c[0]) if len(c) == 1 else "#{:02x}{:02x}{:02x}".format(*c) for c in sorted(set(colors))]
    if len(names) > MAX_LISTED_VALUES:
        names[MAX_LISTED_VALUES - 1 : -1] = ["…"]
    return ", ".join(names)


def get_distance(first: Color, second: Color) -> int:
    return max(abs(first[channel % len(first)] - second[channel % len(second)]) for channel in range(3))


def matches_approximately(color: Color, reference: Color) -> bool:
    """Whether lossy compression could have turned `reference` into `color`. It desaturates thin strokes."""
    if max(reference) <= MAX_LOSSY_BLACK:
        return not any(reference) and max(color) <= MAX_LOSSY_ERROR // 2
    actual, expected = (np.resize(item, 3) @ RGB_TO_YCC for item in (color, reference))
    if abs(actual[0] - expected[0]) > min(MAX_LOSSY_ERROR, 0.4 * expected[0]):
        return False
    actual_chroma, expected_chroma = np.hypot(*actual[1:]), np.hypot(*expected[1:])
    if expected_chroma < MIN_CHROMA:
        return bool(actual_chroma < 2 * MIN_CHROMA)
    return bool(actual[1:] @ expected[1:] > MIN_HUE_COSINE * actual_chroma * expected_chroma + 1)
