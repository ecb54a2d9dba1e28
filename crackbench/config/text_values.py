"""Parsers for the text settings that have a syntax of their own."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from re import _parser as regex_parser  # type: ignore[attr-defined]
from typing import Any

from crackbench import plugins
from crackbench.config.schema import LOSS_NAMES, SAMPLER_NAMES
from crackbench.config.settings import parse_list
from crackbench.errors import UserError, make_unknown_name_error, shorten_text

MAX_PATTERN_LENGTH = 200
MAX_PIXEL_VALUE_DIGITS = 20
MAX_SAFE_REPEATS = 4
# For each setting that gives values by dataset: an example, and the range of its numbers.
SET_VALUE_FORMATS = {
    "data.set_weights": ("cfd:2", 0.001, 1000),
    "data.set_zooms": ("crack500:0.2:0.6", 0.02, 10),
    "data.set_label_widths": ("cracktree:3", 0, 100),
}


def parse_choice(choices: Sequence[str], key: str, text: str) -> str:
    if (choice := text.strip().lower()) not in choices:
        raise make_unknown_name_error(key, text, choices)
    return choice


def parse_values_by_set(key: str, text: str | None) -> dict[str, list[float]]:
    """Parse a list such as `a:1,b:2` into each dataset's numbers."""
    example, low, high = SET_VALUE_FORMATS[key]
    values = {}
    for item in parse_list(text or ""):
        name, *numbers = (part.strip() for part in item.rsplit(":", example.count(":")))
        with suppress(ValueError):
            if len(numbers) == example.count(":") and all(low <= float(number) <= high for number in numbers):
                values[name] = list(map(float, numbers))
                continue
        raise UserError(
            f"{key} has '{shorten_text(item)}'. Write items like {example}, with numbers from {low} to {high}."
        )
    return values


def _normalize_values_by_set(key: str, text: str) -> str:
    return ",".join(":".join(map(str, [name, *numbers])) for name, numbers in parse_values_by_set(key, text).items())


def _parse_loss_name(key: str, text: str) -> str:
    return plugins.resolve_reference(text.strip()) if ".py" in text else parse_choice(LOSS_NAMES, key, text)


def _parse_pixel_values(key: str, text: str) -> str:
    if any(len(digits) > MAX_PIXEL_VALUE_DIGITS for digits in re.findall(r"\d+", text)):
        raise UserError(f"{key} is '{shorten_text(text)}', but a value has at most {MAX_PIXEL_VALUE_DIGITS} digits.")
    return text


def _parse_pattern(key: str, text: str) -> str:
    if len(text) > MAX_PATTERN_LENGTH:
        raise UserError(f"{key} has {len(text):,} characters, but takes at most {MAX_PATTERN_LENGTH}.")
    try:
        re.compile(text)
    except (re.error, OverflowError, ValueError) as error:
        raise UserError(f"{key} is not a regular expression: {error}. Correct or remove it.") from error
    if _has_nested_repeat(regex_parser.parse(text), is_repeated=False):
        raise UserError(
            f"{key} is '{text}', which repeats a repetition and can take exponential time to match. "
            "Remove one quantifier, or put a required separator in the group, as in (\\d+_)+."
        )
    return text


def _has_nested_repeat(sequence: Any, is_repeated: bool) -> bool:
    """Detect forms such as `(a+)+` and `(\\w+_?)*`, where one repetition can make up the whole body of another."""
    required = [item for item in sequence if regex_parser.SubPattern(sequence.state, [item]).getwidth()[0]]
    for item in sequence:
        operator, operand = item
        is_whole_body = is_repeated and all(other is item for other in required)
        if operator in (regex_parser.MAX_REPEAT, regex_parser.MIN_REPEAT):
            low, high, body = operand
            if is_whole_body and high > max(low, 1):
                return True
            children, is_whole_body = [body], is_whole_body or high > MAX_SAFE_REPEATS
        elif operator in (regex_parser.SUBPATTERN, regex_parser.ASSERT, regex_parser.ASSERT_NOT):
            children = [operand[-1]]
        else:
            children = operand[1] if operator is regex_parser.BRANCH else []
        if any(_has_nested_repeat(child, is_whole_body) for child in children):
            return True
    return False


TEXT_PARSERS: dict[str, Callable[[str, str], str]] = {
    "loss.name": _parse_loss_name,
    "sampler.name": partial(parse_choice, SAMPLER_NAMES),
    "data.crack_value": _parse_pixel_values,
    "data.ignore_value": _parse_pixel_values,
    "data.photo_pattern": _parse_pattern,
    **dict.fromkeys(SET_VALUE_FORMATS, _normalize_values_by_set),
}
