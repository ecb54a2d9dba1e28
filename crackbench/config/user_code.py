"""Methods and losses that are defined in a user's file, and the hash of the code that a run executes."""

import inspect
import math
import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from crackbench import plugins
from crackbench.config import catalog
from crackbench.config.hyperparameters import SETTING_KEYS
from crackbench.config.schema import FAMILIES, Config, LossConfig
from crackbench.config.settings import (
    METHOD_KEYS,
    ROOT_KEYS,
    Settings,
    convert_to_settings,
    format_value,
    list_requested_methods,
)
from crackbench.errors import UserError

SCALAR_TYPES = (bool, int, float, str)


def assign_method_names(references: Iterable[str]) -> dict[str, str]:
    """Map each absolute reference to a unique method name: NAME, with as much of the path before it as is needed."""
    reserved = {*catalog.list_method_names(), *ROOT_KEYS, "all"}
    names: dict[str, str] = {}
    pending, part_count = list(dict.fromkeys(references)), 0
    while pending:
        candidates = [_format_method_name(reference, part_count) for reference in pending]
        # Run directories may be on a case-insensitive file system.
        folded = [candidate.casefold() for candidate in candidates]
        for reference, name in zip(pending, candidates, strict=True):
            if part_count > reference.count("/") + 1:  # The references differ only in case or punctuation.
                names[reference] = f"{_format_method_name(reference, 1)}-{len(names) + 1}"
            elif folded.count(name.casefold()) == 1 and name.casefold() not in reserved:
                names[reference] = name
        reserved.update(name.casefold() for name in names.values())
        pending, part_count = [reference for reference in pending if reference not in names], part_count + 1
    return names


def load_method_spec(reference: str, name: str) -> catalog.MethodSpec:
    """Import a file that the user has named, and describe its network or module as a method."""
    target = plugins.load_object(reference)
    if not callable(target) or (hasattr(target, "state_dict") and not inspect.isclass(target)):
        raise UserError(f"{reference} is an instance of {type(target).__name__}. Name a class or a factory function.")
    is_subclass = any(base.__module__.startswith("crackbench.models.") for base in getattr(target, "__mro__", ()))
    if is_subclass and getattr(target, "family", None) in FAMILIES:
        settings = _read_module_settings(instantiate_module(target, "tiny"))
        return catalog.MethodSpec(name, reference, target.family, {"name": reference}, settings, None)
    if hasattr(target, "training_step"):  # As a plain network, another LightningModule would lose this method.
        raise UserError(
            f"{reference} is a LightningModule of no known family. "
            "Subclass crackbench.Segmenter, CrackDiff or PatchClassifier, or name its nn.Module."
        )
    return catalog.MethodSpec(
        name, reference, "segmenter", {"name": reference, **_read_options(target, reference)}, {}, None
    )


def instantiate_module(module_class: Any, model_size: str) -> Any:
    """Construct a user's subclass of one of our modules, passing only the arguments that it has not fixed itself."""
    parameters = inspect.signature(module_class).parameters
    arguments = {"model_size": model_size} if "model_size" in parameters else {}
    if module_class.__init__.__module__.startswith("crackbench.models.") and "network" in parameters:
        arguments = {"network": module_class.default_method, "model_size": model_size}
    try:
        inspect.signature(module_class).bind(**arguments)
    except TypeError as error:
        raise UserError(
            f"{module_class.__name__} cannot be constructed: {error}. Give each argument a default."
        ) from error
    return module_class(**arguments)


def compute_source_hash(config: Config) -> str | None:
    """Return `network:HASH,loss:HASH`, without the parts that are built in."""
    return ",".join(f"{role}:{digest}" for role, digest in _compute_hashes(config).items()) or None


def verify_source_hash(config: Config) -> None:
    """Refuse code that differs from `config.source_hash`. A run that stored no hash is accepted."""
    stored = dict(part.partition(":")[::2] for part in (config.source_hash or "").split(","))
    for role, digest in _compute_hashes(config).items():
        if stored.get(role, digest) != digest:
            raise UserError(
                f"The code of {_get_code_names(config)[role]} has changed since this run was started (source hash "
                f"{stored[role]}, now {digest}). Restore that version, or train again with another out=."
            )


def bind_user_code(config: Config, settings: Settings) -> tuple[Config, Settings]:
    """Point a stored config at the files that `settings` name, and return it with the remaining settings.

    A run directory may come from someone else, so a path that it stores is never read or imported.
    """
    consumed: list[str] = []
    if plugins.is_file_reference(stored := _get_code_names(config)["network"]):
        named = [name for name in list_requested_methods(settings) if plugins.is_file_reference(name)]
        config = replace(config, network=config.network | {"name": _select_reference(config, "method", stored, named)})
        consumed += METHOD_KEYS
    if plugins.is_file_reference(stored := config.loss.name):
        loss_name = LossConfig.name
        if plugins.is_file_reference(given := format_value(settings.get("loss.name", "")).strip()):
            loss_name = _select_reference(config, "loss.name", stored, [given])
            consumed.append("loss.name")
        config = replace(config, loss=replace(config.loss, name=loss_name))
    verify_source_hash(config)
    return config, {key: value for key, value in settings.items() if key not in consumed}


def _select_reference(config: Config, key: str, stored: str, named: list[str]) -> str:
    object_name = stored.rpartition(":")[2]
    matches = [plugins.resolve_reference(name) for name in named if name.endswith(f":{object_name}")]
    if not matches:
        raise UserError(
            f"This run uses the code in {stored}, which is executed only if you name it. If you trust that file, add "
            f"{shlex.quote(f'{key}={stored}')}, or give the path of your copy."
        )
    # A benchmark's `methods=` may name several files with this class name.
    matches.sort(key=lambda match: match != stored)
    return next((m for m in matches if str(plugins.compute_source_hash(m)) in (config.source_hash or "")), matches[0])


def _get_code_names(config: Config) -> dict[str, str]:
    return {"network": str(config.network.get("name")), "loss": config.loss.name}


def _compute_hashes(config: Config) -> dict[str, str]:
    hashes = {role: plugins.compute_source_hash(name) for role, name in _get_code_names(config).items()}
    return {role: digest for role, digest in hashes.items() if digest}


def _format_method_name(reference: str, part_count: int) -> str:
    path, name = plugins.split_reference(reference)
    parts = path.with_suffix("").parts[1:][-part_count:] if part_count else ()
    return re.sub(r"\W+", "-", "-".join([*parts, name])).strip("-")


def _read_module_settings(module: Any) -> Settings:
    """Return the settings of the method that a subclass builds on, under the arguments that it passes itself."""
    inherited = catalog.get_method(module.method_name).settings
    values = {SETTING_KEYS[name]: module.hparams[name] for name in module.given_arguments if name in SETTING_KEYS}
    own = convert_to_settings(values)
    return {key: value for key, value in inherited.items() if "network" not in key.split(".")} | {
        f"presets.{preset}.{key}": value for preset in catalog.list_preset_names() for key, value in own.items()
    }


def _read_options(factory: Any, reference: str) -> dict[str, Any]:
    """Return the keyword defaults that a config can store. Other parameters keep their defaults."""
    options = {}
    for name, parameter in inspect.signature(factory).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if (default := parameter.default) is parameter.empty:
            raise UserError(f"The parameter '{name}' of {reference} has no default. Give it one in the file.")
        if type(default) is int and parameter.annotation in (float, "float"):
            default = float(default)
        is_sequence = type(default) in (list, tuple)
        is_storable = default is None or all(map(_is_scalar, default if is_sequence else [default]))
        if is_storable and name != "name" and parameter.kind is not parameter.POSITIONAL_ONLY:
            options[name] = list(default) if is_sequence else default
    return options


def _is_scalar(value: Any) -> bool:
    return type(value) in SCALAR_TYPES and (type(value) is not float or math.isfinite(value))
