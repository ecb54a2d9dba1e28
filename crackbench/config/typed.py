"""Apply text settings to the schema. pydantic converts and checks each value."""

import math
import types
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import Field, asdict, fields, is_dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import pydantic

from crackbench import plugins
from crackbench.config.schema import MAX_COUNT, Config
from crackbench.config.settings import Settings, Value, format_value, is_null, list_replaced_keys, parse_list
from crackbench.config.text_values import TEXT_PARSERS, parse_choice
from crackbench.errors import UserError, make_unknown_name_error, shorten_text

MAX_LIST_LENGTH = 100
MAX_NETWORK_OPTION = 10_000  # For built-in networks, whose numbers are widths, counts and rates.
TYPE_DESCRIPTIONS = {bool: "true or false", int: "a whole number", float: "a number such as 0.5 or 1e-4"}

Range = tuple[float, float]


def _iterate_fields(schema: Any, prefix: str = "") -> Iterator[tuple[str, Field[Any]]]:
    for field in fields(schema):
        if is_dataclass(field.type):
            yield from _iterate_fields(field.type, f"{prefix}{field.name}.")
        elif field.name != "network":
            yield prefix + field.name, field


FIELDS = dict(_iterate_fields(Config))


def list_keys(config: Config) -> list[str]:
    return [*FIELDS, *(f"network.{option}" for option in config.network)]


def apply_settings(config: Config, *layers: Settings) -> Config:
    """Return a copy of `config` with each layer of settings applied in order."""
    values, known_keys = asdict(config), list_keys(config)
    for key, text in (setting for layer in layers for setting in layer.items()):
        if key not in known_keys:
            raise make_unknown_name_error("key", key, known_keys)
        value = _parse_field(key, text) if key in FIELDS else _parse_network_option(config.network, key, text)
        section, _, name = key.rpartition(".")
        target = values[section] if section else values
        for cleared in list_replaced_keys(key, text).intersection(known_keys):
            target[cleared.rpartition(".")[2]] = None
        target[name] = value
    return parse_stored_config(values)


def parse_stored_config(stored: dict[str, Any]) -> Config:
    """Check keys and types, but not ranges: a run stays readable if a limit is lowered. Raises ValueError."""
    try:
        return _get_adapter(Config).validate_python(stored)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def flatten_mapping(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten_mapping(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def parse_scalar(kind: type, key: str, text: Value, limits: Range | None = None) -> Any:
    text = format_value(text)
    if kind is str:
        return text
    try:
        return _get_adapter(kind, limits).validate_python(text.strip())
    except pydantic.ValidationError as error:
        allowed = f", at least {limits[0]:,} and at most {limits[1]:,}" if limits else ""
        raise UserError(f"{key} is '{shorten_text(text)}', but must be {TYPE_DESCRIPTIONS[kind]}{allowed}.") from error


@cache
def _get_adapter(kind: Any, limits: Range | None = None) -> pydantic.TypeAdapter[Any]:
    constraints = [pydantic.Field(allow_inf_nan=False)] if kind is float else []
    constraints += [pydantic.Field(ge=limits[0], le=limits[1])] if limits else []
    return pydantic.TypeAdapter(Annotated[kind, *constraints] if constraints else kind)


def _parse_items(kind: type, key: str, text: Value, limits: Range | None) -> list[Any]:
    if len(items := parse_list(text)) > MAX_LIST_LENGTH:
        raise UserError(f"{key} has {len(items):,} values, but takes at most {MAX_LIST_LENGTH}.")
    return [parse_scalar(kind, key, item, limits) for item in items]


def _parse_field(key: str, text: Value) -> Any:
    kind: Any = FIELDS[key].type
    limits = FIELDS[key].metadata.get("range")
    if isinstance(kind, types.UnionType):
        if is_null(text):
            return None
        kind = get_args(kind)[0]
    if key in TEXT_PARSERS:
        return TEXT_PARSERS[key](key, format_value(text))
    if get_origin(kind) is Literal:
        return parse_choice(get_args(kind), key, format_value(text))
    if get_origin(kind) is list:
        if not (items := _parse_items(get_args(kind)[0], key, text, limits)):
            raise UserError(f"{key} is empty. Give at least one number.")
        return items
    return parse_scalar(kind, key, text, limits)


def _parse_network_option(network: dict[str, Any], key: str, text: Value) -> Any:
    """The option's default gives its type."""
    default, name = network[key.removeprefix("network.")], str(network.get("name"))
    is_user_code = plugins.is_file_reference(name) or name in plugins.list_entry_points()
    limits = (-MAX_COUNT, MAX_COUNT) if is_user_code else (0, MAX_NETWORK_OPTION)
    if default is None:
        return _infer_value(key, text)
    kinds = {type(item) for item in default} if isinstance(default, list) else {type(default)}
    kind = float if kinds == {int, float} else next(iter(kinds), int)
    if len(kinds - {float}) > 1 or kind not in (str, *TYPE_DESCRIPTIONS):
        raise UserError(f"{key} has a nested or mixed default, which a setting cannot replace. Change it in its file.")
    parse = _parse_items if isinstance(default, list) else parse_scalar
    return parse(kind, key, text, None if kind is bool else limits)


def _infer_value(key: str, text: Value) -> Any:
    if is_null(text):
        return None
    if isinstance(text, list) or "," in text:
        return [_infer_value(key, item) for item in _parse_items(str, key, text, None)]
    with suppress(ValueError):
        if not math.isnan(float(text)):
            kind = int if text.strip().lstrip("+-").isdigit() else float
            return parse_scalar(kind, key, text, (-MAX_COUNT, MAX_COUNT))
    return {"true": True, "false": False}.get(text.strip().lower(), text)
