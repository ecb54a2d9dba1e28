"""Read YAML files and `key=value` arguments into flat settings, ordered by when each key was last given.

Values stay text until the schema types them, so `007` and `off` are not reinterpreted on the way.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path

import yaml

from crackbench import plugins
from crackbench.config.schema import Config
from crackbench.config.yaml_files import compose_mapping
from crackbench.errors import UserError, shorten_text

Value = str | list[str]
Settings = dict[str, Value]

MAX_VALUE_LENGTH = 10_000
MERGE_TAG = "tag:yaml.org,2002:merge"
NULLS = {"", "null", "none", "~"}
VARY_PREFIX = "vary."
METHOD_KEYS = ("method", "methods")
SEED_KEYS = ("seed", "seeds")
DATASET_KEYS = ("dataset", "datasets")
FOLD_COUNT_KEYS = ("num_folds", "data.num_folds")
PATH_KEYS = (
    *("out", "test_on", "data.root", "data.train_on", "train.start_from", "loss.name"),
    *DATASET_KEYS,
    *METHOD_KEYS,
)
ROOT_KEYS = {"vary", *(field.name for field in fields(Config))}
# Mutually exclusive keys. Setting one clears the others in its group.
ALTERNATIVES = ({"train.samples", "train.epochs"}, {"data.size", "data.scale", "data.crack_width"})


def read_settings_file(path: Path) -> Settings:
    leaves = _flatten_node(compose_mapping(path), path, "")
    settings = {key: _check_value(f"{location}: {key}", value) for key, (value, location) in leaves.items()}
    return {key: _convert_path(value) if split_scope(key)[1] in PATH_KEYS else value for key, value in settings.items()}


def parse_arguments(arguments: Sequence[str]) -> Settings:
    """Later arguments win. A YAML file among them stands for its settings."""
    settings: Settings = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if argument.lower().endswith((".yaml", ".yml")) and (not equals or os.path.isfile(argument)):  # noqa: PTH113
            _update_settings(settings, read_settings_file(Path(os.path.expanduser(argument))))  # noqa: PTH111
        elif key.strip() and equals:
            _update_settings(settings, {key.strip(): _check_value(key, value)})
        else:
            raise UserError(f"'{shorten_text(argument)}' is not a setting. Write key=value, with no spaces around '='.")
    return settings


def merge_settings(earlier: Settings, later: Settings) -> Settings:
    merged = dict(earlier)
    _update_settings(merged, later)
    return merged


def get_section(settings: Settings, name: str) -> Settings:
    prefix = f"{name}."
    return {key.removeprefix(prefix): value for key, value in settings.items() if key.startswith(prefix)}


def split_scope(key: str) -> tuple[str, str]:
    """Split `[vary.][METHOD.]KEY` into the method, which is empty for all methods, and the key."""
    key = key.removeprefix(VARY_PREFIX)
    scope, dot, rest = key.partition(".")
    return (scope, rest) if dot and scope not in ROOT_KEYS else ("", key)


def list_replaced_keys(key: str, value: Value) -> set[str]:
    """Return the unscoped keys whose earlier values are lost when the unscoped `key` is set to `value`."""
    groups = [METHOD_KEYS, SEED_KEYS, DATASET_KEYS, *(() if is_null(value) else ALTERNATIVES)]
    replaced = next((set(group) for group in groups if key in group), {key})
    # A budget that the user gives is not lowered by the method's limit.
    return replaced | {"train.max_epochs"} if replaced >= ALTERNATIVES[0] else replaced


def convert_to_settings(values: Mapping[str, object]) -> Settings:
    """Write Python values as the text that a user would give."""
    return {key: list(map(str, v)) if isinstance(v, list | tuple) else str(v) for key, v in values.items()}


def get_last_value(settings: Settings, synonyms: Sequence[str], default: str = "") -> Value:
    return next((value for key, value in reversed(settings.items()) if key in synonyms), default)


def list_requested_datasets(settings: Settings) -> list[str]:
    """A directory whose path holds commas or brackets is one dataset."""
    value = get_last_value(settings, DATASET_KEYS, "synthetic")
    if isinstance(value, str):
        is_directory = os.path.isdir(os.path.expanduser(value))  # noqa: PTH111, PTH112
        value = [value] if is_directory else re.sub(r"^\[(.*)\]$", r"\1", value.strip()).split(",")
    return list(dict.fromkeys(filter(None, (name.strip() for name in value))))


def list_requested_methods(settings: Settings) -> list[str]:
    """Return method names in lower case, and file references as they were typed."""
    value = get_last_value(settings, METHOD_KEYS)
    if isinstance(value, str) and plugins.is_file_reference(value) and os.path.isfile(value.rpartition(":")[0]):  # noqa: PTH113
        return [value]  # Its path may hold commas or brackets.
    return [name if ".py" in name else name.lower() for name in parse_list(value)]


def parse_list(value: Value) -> list[str]:
    items = value.strip("[]() ").split(",") if isinstance(value, str) else value
    return [item.strip(" '\"") for item in items if item.strip()]


def format_value(value: Value) -> str:
    return value if isinstance(value, str) else ",".join(value)


def is_null(value: Value) -> bool:
    return format_value(value).strip().lower() in NULLS


def _update_settings(settings: Settings, later: Settings) -> None:
    if any(key in later for key in METHOD_KEYS):
        # A user's class is a valid scope only while it is among the methods, so its settings leave with it.
        removed = {name.rpartition(":")[2] for name in list_requested_methods(settings) if ":" in name}
        removed -= {name.rpartition(":")[2] for name in list_requested_methods(later)}
        for key in [key for key in settings if split_scope(key)[0] in removed]:
            del settings[key]
    for key, value in later.items():
        settings.pop(key, None)
        settings[key] = value


def _check_value(label: str, value: Value) -> Value:
    if len(text := format_value(value)) > MAX_VALUE_LENGTH or "\0" in text:
        raise UserError(f"{label} exceeds {MAX_VALUE_LENGTH:,} characters, or holds a NUL character. Correct it.")
    return value


def _convert_path(value: Value) -> Value:
    """Return the path as an argument with the same UTF-8 bytes would give it, which differs in an ASCII locale."""
    if isinstance(value, list):
        return [format_value(_convert_path(item)) for item in value]
    return value if re.search("[\ud800-\udfff]", value) else os.fsdecode(value.encode())


def _flatten_node(mapping: yaml.MappingNode, path: Path, prefix: str) -> dict[str, tuple[Value, str]]:
    """Return the value of each dotted key, and its location in the file."""
    inherited: dict[str, tuple[Value, str]] = {}
    own: dict[str, tuple[Value, str]] = {}
    for target, entries in zip((inherited, own), _list_entries(mapping, path), strict=True):
        for name, node in entries:
            key, location = f"{prefix}{name.value.strip()}", f"{path}, line {name.start_mark.line + 1}"
            if isinstance(node, yaml.MappingNode):
                leaves = _flatten_node(node, path, f"{key}.")
            elif isinstance(node, yaml.ScalarNode):
                leaves = {key: (node.value, location)}
            elif all(isinstance(item, yaml.ScalarNode) for item in node.value):
                leaves = {key: ([item.value for item in node.value], location)}
            else:
                raise UserError(f"{location}: '{key}' is a nested list. Give a value or a plain list.")
            if duplicate := next((key for key in leaves if key in own), None):
                raise UserError(f"{leaves[duplicate][1]}: '{duplicate}' is set twice. Keep one.")
            target |= leaves
    return {key: leaf for key, leaf in inherited.items() if key not in own} | own


def _list_entries(mapping: yaml.MappingNode, path: Path) -> tuple[list[tuple[yaml.Node, yaml.Node]], ...]:
    """Return the entries that `<<` merges in, and the mapping's own. As in YAML, the first source of a key wins."""
    own = [(name, node) for name, node in mapping.value if name.tag != MERGE_TAG]
    if complex_key := next((name for name, _ in own if not isinstance(name, yaml.ScalarNode)), None):
        raise UserError(f"{path}, line {complex_key.start_mark.line + 1}: a key must be plain text. Correct it.")
    merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    own_names = {name.value for name, _ in own}
    for name, node in (entry for entry in mapping.value if entry[0].tag == MERGE_TAG):
        for source in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(source, yaml.MappingNode):
                raise UserError(f"{path}, line {name.start_mark.line + 1}: '<<' takes a mapping, as in <<: *base.")
            for entry in (entry for entries in _list_entries(source, path) for entry in entries):
                merged.setdefault(entry[0].value, entry)
    return [entry for name, entry in merged.items() if name not in own_names], own
