"""Sweep files in W&B's format, and the trials of a grid or random sweep."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any

import pydantic

from crackbench.config import typed
from crackbench.config.resolve import DATA_SELECTION_KEYS, MAX_RUNS
from crackbench.config.settings import (
    METHOD_KEYS,
    Settings,
    Value,
    format_value,
    list_replaced_keys,
    list_requested_methods,
    merge_settings,
    parse_arguments,
    split_scope,
)
from crackbench.config.yaml_files import load_mapping
from crackbench.errors import UserError, make_unknown_name_error

SIGNIFICANT_DIGITS = 3
MAX_BOUND = 10**15
AGENT_COMMAND = ["${env}", "${interpreter}", "-m", "crackbench", "train", "${args_no_hyphens}"]
KEYS = (
    *("name", "description", "program", "command", "project", "entity"),
    *("method", "metric", "parameters", "run_cap", "early_terminate"),
)
DISTRIBUTIONS = ("uniform", "int_uniform", "q_uniform", "log_uniform", "log_uniform_values", "q_log_uniform_values")

Bound = Annotated[int | float, pydantic.Field(ge=-MAX_BOUND, le=MAX_BOUND)]
Scalar = pydantic.StrictBool | pydantic.StrictInt | pydantic.StrictFloat | str | None


class Parameter(pydantic.BaseModel, extra="allow", defer_build=True):
    """One entry of `parameters`."""

    value: Scalar | list[Scalar] = None
    values: list[Scalar | list[Scalar]] = pydantic.Field([], min_length=1)
    probabilities: list[Annotated[float, pydantic.Field(ge=0, le=MAX_BOUND)]] = []
    min: Bound = 0
    max: Bound = 0
    q: Annotated[Bound, pydantic.Field(ge=1e-12)] = 1
    distribution: str = ""


@dataclass(frozen=True)
class Sweep:
    path: Path
    document: dict[str, Any]
    fixed: Settings
    varied: dict[str, dict[str, Any]]
    score: str  # A validation score, without its `val/`.
    maximise: bool

    def list_trials(self) -> list[Settings]:
        """Return the varied settings of each trial. A higher `run_cap` adds trials, and keeps the earlier ones."""
        method, cap = self.document.get("method"), self.document.get("run_cap")
        if method not in ("grid", "random"):
            raise UserError(f"{self.path} has method: {method}. Without --wandb, the method is grid or random.")
        if method == "random" and cap is None:
            raise UserError(f"{self.path} is a random sweep with no end. Add a number of trials, as in run_cap: 12.")
        count = math.inf if cap is None else typed.parse_scalar(int, f"run_cap in {self.path}", str(cap))
        axes = [self._list_grid_values(key) for key in self.varied] if method == "grid" else []
        count = min(count, math.prod(map(len, axes))) if axes else count
        if not 0 < count <= MAX_RUNS:
            raise UserError(f"{self.path} must give from 1 to {MAX_RUNS:,} trials. Set run_cap in that range.")
        # product() copies its arguments, so a long range is truncated first.
        grid = islice(product(*(axis[: int(count)] for axis in axes)), int(count))
        rows = grid if axes else ([self._draw_value(key, i) for key in self.varied] for i in range(int(count)))
        return [dict(zip(self.varied, map(_format_yaml_value, row), strict=True)) for row in rows]

    def to_wandb(self) -> dict[str, Any]:
        """Return the document to register. It holds every setting, since agents that join read nothing else."""
        # W&B passes parameters in any order, so settings whose order matters go in the command, before them.
        all_keys = [*self.fixed, *self.varied]
        ordered = {
            key: value
            for key, value in self.fixed.items()
            if split_scope(key)[0] or sum(_share_setting(key, other) for other in all_keys) > 1
        }
        arguments = [f"{key}={format_value(value)}" for key, value in ordered.items()]
        constants = {key: {"value": format_value(value)} for key, value in self.fixed.items() if key not in ordered}
        command = [*AGENT_COMMAND[:-1], *arguments, AGENT_COMMAND[-1]]
        return self.document | {"command": command, "parameters": constants | self.varied}

    def _list_grid_values(self, key: str) -> Sequence[Any]:
        spec = self.varied[key]
        if "values" in spec:
            return list(spec["values"])
        if _get_distribution(spec) != "int_uniform":
            raise UserError(f"{self.path}: a grid cannot cover the range of {key}. List its values.")
        return range(int(spec["min"]), int(spec["max"]) + 1)

    def _draw_value(self, key: str, trial_index: int) -> Any:
        spec, rng = self.varied[key], random.Random(f"{key} {trial_index}")
        if "values" in spec:
            return rng.choices(spec["values"], spec.get("probabilities"))[0]
        if (name := _get_distribution(spec)) not in DISTRIBUTIONS:
            raise make_unknown_name_error(f"distribution for a local sweep of {key}:", name, DISTRIBUTIONS)
        low, high = spec["min"], spec["max"]
        if name == "int_uniform":
            return rng.randint(int(low), int(high))
        if name.endswith("_values"):
            low, high = math.log(low), math.log(high)
        value = math.exp(rng.uniform(low, high)) if "log" in name else rng.uniform(low, high)
        if name.startswith("q_"):
            return round(round(value / spec.get("q", 1)) * spec.get("q", 1), 12)
        return float(f"{value:.{SIGNIFICANT_DIGITS}g}")


def read_sweep(path: Path, overrides: Settings) -> Sweep:
    """The order of precedence, from lowest: the file's command, its constants, its varied values, `overrides`."""
    document = load_mapping(path)
    for key in document:
        if key not in KEYS:
            raise make_unknown_name_error(f"key in the sweep file {path}:", str(key), KEYS)
    metric = document.get("metric")
    if not isinstance(metric, dict) or not str(metric.get("name")).startswith("val/"):
        raise UserError(
            f"{path} must rank its trials by validation data, so that test data chooses nothing. "
            "Write metric: {name: val/f1, goal: maximize}."
        )
    if metric.get("goal") not in ("maximize", "minimize"):
        raise UserError(f"{path} has no valid metric.goal. Give its metric goal: maximize, or minimize.")
    if not isinstance(command := document.get("command") or [], list):
        raise UserError(f"{path}: command must be a list, with one argument in each item.")

    arguments = [item for item in map(str, command) if "=" in item or item.lower().endswith((".yaml", ".yml"))]
    specs = _parse_parameters(document.get("parameters"), path)
    constants = [f"{key}={_format_yaml_value(spec['value'])}" for key, spec in specs.items() if "value" in spec]
    varied = {key: spec for key, spec in specs.items() if "value" not in spec}
    fixed = parse_arguments([*arguments, *constants])
    for key in varied.keys() & METHOD_KEYS:
        # Listing every candidate makes a user's class a valid scope. Each trial then replaces the list.
        fixed = merge_settings(fixed, {key: list(map(str, varied[key].get("values", [])))})
    fixed = merge_settings(fixed, overrides)
    methods = list_requested_methods(fixed)
    for key, value in overrides.items():
        varied = {name: spec for name, spec in varied.items() if not _is_fixed_by(name, key, value, methods)}
    if not varied:
        raise UserError(f"{path} leaves nothing to vary. Give a parameter values: [...], or min: and max:.")
    for key in varied.keys() & DATA_SELECTION_KEYS:
        raise UserError(f"{path} varies {key}, but scores on different data do not compare. Run one sweep for each.")
    return Sweep(path, document, fixed, varied, metric["name"].removeprefix("val/"), metric["goal"] == "maximize")


def _share_setting(key: str, other: str, value: Value = "0") -> bool:
    return split_scope(other)[1] in list_replaced_keys(split_scope(key)[1], value)


def _is_fixed_by(varied_key: str, key: str, value: Value, methods: list[str]) -> bool:
    """Return whether the override `key=value` replaces `varied_key` in every trial of a sweep over `methods`."""
    scope, varied_scope = split_scope(key)[0], split_scope(varied_key)[0]
    if not _share_setting(key, varied_key, value):
        return False
    if scope in ("", varied_scope):
        return True
    names = {method.rpartition(":")[2] for method in methods}
    if varied_scope or scope not in names:
        return False
    if len(names) > 1:
        raise UserError(f"{key} would fix {varied_key} for only some trials. Run a separate sweep for {scope}.")
    return True


def _parse_parameters(tree: Any, path: Path, prefix: str = "") -> dict[str, dict[str, Any]]:
    if not isinstance(tree, dict):
        raise UserError(f"{path} needs parameters, as in parameters: {{train.lr: {{values: [0.001, 0.003]}}}}.")
    found: dict[str, dict[str, Any]] = {}
    for name, spec in tree.items():
        key, keys = f"{prefix}{name}", set(spec) if isinstance(spec, dict) else set()
        if "parameters" in keys:
            found |= _parse_parameters(spec["parameters"], path, f"{key}.")
        elif keys & {"value", "values"} or keys >= {"min", "max"}:
            found[key] = _parse_parameter(spec, f"{path}: {key}")
        else:
            raise UserError(f"{path}: give {key} a value:, a list of values:, or min: and max:.")
    return found


def _parse_parameter(entry: dict[str, Any], label: str) -> dict[str, Any]:
    try:
        parameter = Parameter.model_validate(entry)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{label} has an invalid '{first['loc'][0]}'. {first['msg']}.") from error
    spec, weights = parameter.model_dump(exclude_unset=True), parameter.probabilities
    if "probabilities" in spec and not (len(weights) == len(parameter.values) and any(weights)):
        raise UserError(f"{label} needs one probability for each of its values, and one of them above 0.")
    if "value" in spec or "values" in spec:
        return spec
    if parameter.min > parameter.max or (parameter.min <= 0 and parameter.distribution.endswith("_values")):
        raise UserError(f"{label} needs min below max, and a logarithmic range above 0.")
    if parameter.distribution == "log_uniform" and parameter.max > math.log(MAX_BOUND):
        raise UserError(f"{label}: min and max of log_uniform are exponents. For values, use log_uniform_values.")
    return spec


def _get_distribution(spec: dict[str, Any]) -> str:
    is_integer = isinstance(spec["min"], int) and isinstance(spec["max"], int)
    return str(spec.get("distribution", "int_uniform" if is_integer else "uniform"))


def _format_yaml_value(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
