"""Resolve a user's settings into one complete config for each run."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from crackbench import plugins
from crackbench.config import catalog, experiment, typed, user_code
from crackbench.config.schema import FAMILIES, MAX_SEED, Config
from crackbench.config.settings import (
    DATASET_KEYS,
    FOLD_COUNT_KEYS,
    METHOD_KEYS,
    SEED_KEYS,
    VARY_PREFIX,
    Settings,
    format_value,
    get_last_value,
    get_section,
    list_requested_datasets,
    list_requested_methods,
    merge_settings,
    parse_list,
    split_scope,
)
from crackbench.errors import UserError, make_unknown_name_error

LEAVE_ONE_OUT_KEY = "leave_one_dataset_out"
SPLIT_KEYS = ("data.fold", "data.train_on")
DATA_SELECTION_KEYS = (*DATASET_KEYS, *FOLD_COUNT_KEYS, *SPLIT_KEYS, LEAVE_ONE_OUT_KEY)
REQUEST_KEYS = ("preset", "out", "overwrite", *DATA_SELECTION_KEYS, *METHOD_KEYS, *SEED_KEYS, *experiment.KEYS)
FIXED_KEYS = ("family", "variant", "full_model", "source_hash", "network.name")  # Derived, and never set by a user.
DEFAULT_PRESETS = ("quick", "standard", "paper")  # Several datasets take the first that any of them would.
MAX_RUNS = 10_000
MAX_LEVEL_SET_COMBINATIONS = 100_000


@dataclass(frozen=True)
class Request:
    configs: list[Config]
    named_methods: bool  # False when a preset or `all` chose them, so that those of another task may be dropped.
    preset_reason: str
    out: Path | None
    overwrite: bool
    experiment: experiment.Experiment
    given_keys: frozenset[str] = frozenset()  # As the user typed them, with their scope but without `vary.`.

    def is_key_given(self, method: str, key: str) -> bool:
        """Return whether the user set `key` for `method`, rather than leaving it to a default."""
        return not self.given_keys.isdisjoint((key, f"{method}.{key}"))


def resolve_request(settings: Settings, gpu_count: Callable[[], int]) -> Request:
    """`gpu_count` is called only when a choice depends on it, since it loads torch."""
    requested = list_requested_methods(settings)
    user_methods = _load_user_methods(requested)
    _check_key_names(settings, requested, user_methods)
    if not (datasets := list_requested_datasets(settings)):
        raise UserError("dataset is empty. Give a dataset's name or a directory.")
    if "preset" in settings:
        preset, reason = format_value(settings["preset"]).strip().lower(), "as asked"
    else:
        defaults = (choose_default_preset(dataset, gpu_count) for dataset in datasets)
        preset, reason = min(defaults, key=lambda default: DEFAULT_PRESETS.index(default[0]))

    names = requested or parse_list(catalog.get_preset(preset)["methods"])
    if "all" in names:
        names = [*(name for name in names if name != "all"), *catalog.list_method_names()]
    specs = {spec.name: spec for spec in (user_methods.get(name) or catalog.get_method(name) for name in names)}
    overrides = {key: value for key, value in settings.items() if key not in REQUEST_KEYS}
    _check_network_keys(overrides, list(specs.values()))
    seed_texts = parse_list(get_last_value(settings, SEED_KEYS)) or ["0"]
    seeds = dict.fromkeys(typed.parse_scalar(int, "seeds", text, (0, MAX_SEED)) for text in seed_texts)
    splits = _list_split_settings(settings, datasets)
    variants: list[tuple[catalog.MethodSpec, Settings]] = []
    for spec in specs.values():
        keys = typed.list_keys(Config(network=spec.network))
        variants += [(spec, one) for one in experiment.expand_variants(overrides, spec.name, keys, MAX_RUNS + 1)]
        if len(variants) * len(seeds) * len(splits) > MAX_RUNS:
            raise UserError(
                f"datasets, folds, methods, seeds and the vary. lists give over {MAX_RUNS:,} runs. Shorten them."
            )
    configs = [_build_config(spec, preset, one, gpu_count) for spec, one in variants]
    for spec in (specs[name] for name in {config.method for config in configs if config.variant}):
        with suppress(UserError):  # The settings may be valid only with a varied value.
            unvaried = _build_config(spec, preset, overrides, gpu_count)
            configs = [replace(c, full_model=True) if replace(c, variant="") == unvaried else c for c in configs]
    out = format_value(settings.get("out", "")).strip()
    return Request(
        [typed.apply_settings(c, split, {"seed": str(seed)}) for split in splits for c in configs for seed in seeds],
        named_methods=bool(requested) and "all" not in requested,
        preset_reason=reason,
        out=Path(os.path.expanduser(out)) if out else None,  # noqa: PTH111 - Path.expanduser raises for "~draft".
        overwrite=typed.parse_scalar(bool, "overwrite", settings.get("overwrite", "false")),
        experiment=experiment.parse_experiment(settings),
        given_keys=frozenset(key.removeprefix(VARY_PREFIX) for key in settings),
    )


def choose_default_preset(dataset: str, gpu_count: Callable[[], int]) -> tuple[str, str]:
    spec = catalog.get_datasets().get(dataset.lower())
    if spec and spec.generated:
        return "quick", "the default for synthetic data"
    if not gpu_count():
        return "quick", "the default without a GPU"
    if spec and spec.in_papers:
        return "paper", "the default for a paper's dataset on a GPU"
    return "standard", "the default for other data on a GPU"


def build_method_config(name: str, preset: str, overrides: Settings, gpu_count: Callable[[], int] = int) -> Config:
    """`name` is a method's name, or a `PATH.py:NAME` that the user has given."""
    return _build_config(_load_user_methods([name]).get(name) or catalog.get_method(name), preset, overrides, gpu_count)


def validate_config(config: Config) -> None:
    """Check the constraints that involve more than one value."""
    data = config.data
    if config.train.samples is None and config.train.epochs is None:
        raise UserError("Training has no budget. Set train.samples or train.epochs.")
    if config.train.samples == 0 and config.network and not config.train.start_from:
        raise UserError("train.samples is 0, which leaves no weights to score. Raise it, or set train.start_from.")
    if not config.trains_on_patches and data.size is None and data.crop is None:
        raise UserError("Training images need one size to share a batch. Set data.crop or data.size.")
    combination_count = math.prod(len(item) for item in asdict(config.level_set).values() if isinstance(item, list))
    if combination_count > MAX_LEVEL_SET_COMBINATIONS:
        raise UserError(f"The level_set lists give over {MAX_LEVEL_SET_COMBINATIONS:,} combinations. Shorten them.")
    if not config.samples_masks:
        return
    if (config.sampler.steps or 1) > config.diffusion.timesteps:
        raise UserError(
            f"sampler.steps is {config.sampler.steps}, but diffusion.timesteps is {config.diffusion.timesteps}. "
            "Take at most that many steps."
        )
    if config.sampler.head not in config.network.get("heads", [config.sampler.head]):
        raise UserError(
            f"sampler.head is '{config.sampler.head}', but {config.method} has no such head. "
            f"Set {config.method}.sampler.head={config.network['heads'][0]}."
        )


def _list_split_settings(settings: Settings, datasets: list[str]) -> list[Settings]:
    """Return the settings that select each dataset and fold."""
    given = {key: settings[key] for key in SPLIT_KEYS if key in settings}
    given["data.num_folds"] = get_last_value(settings, FOLD_COUNT_KEYS)
    data = typed.apply_settings(Config(), given).data
    leaves_one_out = typed.parse_scalar(bool, LEAVE_ONE_OUT_KEY, settings.get(LEAVE_ONE_OUT_KEY, "false"))
    if leaves_one_out and len(datasets) < 2:
        raise UserError(f"{LEAVE_ONE_OUT_KEY} needs at least two datasets. Name them, as in datasets=deepcrack,cfd.")
    if leaves_one_out + bool(data.train_on) + bool(data.num_folds) > 1:
        raise UserError(f"num_folds, {LEAVE_ONE_OUT_KEY} and data.train_on each choose the training split. Set one.")
    if leaves_one_out:
        others = ([other for other in datasets if other != name] for name in datasets)
        return [given | {"dataset": name, "data.train_on": names} for name, names in zip(datasets, others, strict=True)]
    folds = range(data.num_folds) if data.num_folds and data.fold is None else [data.fold]
    return [given | {"dataset": name, "data.fold": str(fold)} for name in datasets for fold in folds]


def _build_config(spec: catalog.MethodSpec, preset: str, overrides: Settings, gpu_count: Callable[[], int]) -> Config:
    """Layers, each over the last: defaults, preset, method, each one's entry for the size, the method's for the
    preset, and the user's settings in their order."""
    shared, training_task = catalog.get_preset(preset), FAMILIES[spec.family].training_task
    config = Config(preset=preset, method=spec.name, family=spec.family, network=spec.network)
    training = get_section(shared, training_task)
    scoring = {key: value for key, value in get_section(shared, spec.task).items() if key.startswith("evaluation.")}
    # A sweep's agent can rank only the trials that log to W&B.
    mode = os.environ.get("WANDB_MODE", "online" if "WANDB_SWEEP_ID" in os.environ else "")
    environment: Settings = {"wandb.mode": mode} if mode else {}
    defaults = [get_section(shared, "all"), training, scoring, get_section(spec.settings, "settings"), environment]
    known_keys = set(typed.list_keys(config))
    user: Settings = {}
    for key, value in overrides.items():
        scope, unscoped = split_scope(key)
        if not key.startswith(VARY_PREFIX) and (scope == spec.name or key in known_keys):
            user = merge_settings(user, {unscoped: value})

    size_text = next(layer["model_size"] for layer in (user, *reversed(defaults)) if "model_size" in layer)
    if (size := format_value(size_text).strip().lower()) == "auto":
        size = "full" if gpu_count() else "small"
    budget = [get_section(shared, f"sizes.{size}.{part}") for part in (training_task, spec.name)]
    specific = [get_section(spec.settings, f"sizes.{size}"), get_section(spec.settings, f"presets.{preset}")]
    config = typed.apply_settings(config, *defaults, *budget, *specific, merge_settings(user, {"model_size": size}))
    validate_config(config)
    if plugins.is_file_reference(config.loss.name) and not callable(plugins.load_object(config.loss.name)):
        raise UserError(f"loss.name is {config.loss.name}, which is not callable. Name a function or a class.")
    return replace(config, source_hash=user_code.compute_source_hash(config))


def _load_user_methods(names: list[str]) -> dict[str, catalog.MethodSpec]:
    """Return the method of each file reference among `names`."""
    references = {name: plugins.resolve_reference(name) for name in names if ".py" in name}
    method_names = user_code.assign_method_names(references.values())
    return {name: user_code.load_method_spec(path, method_names[path]) for name, path in references.items()}


def _list_network_keys(specs: list[catalog.MethodSpec]) -> set[str]:
    return {f"network.{option}" for spec in specs for option in spec.network} - set(FIXED_KEYS)


def _check_key_names(settings: Settings, requested: list[str], user_methods: dict[str, catalog.MethodSpec]) -> None:
    specs = [*map(catalog.get_method, catalog.list_method_names()), *user_methods.values()]
    methods = {spec.name for spec in specs}
    renamed = {name.rpartition(":")[2]: spec.name for name, spec in user_methods.items()}
    shared = {*typed.FIELDS, *_list_network_keys(specs)} - {*FIXED_KEYS, *REQUEST_KEYS}
    for key in settings:
        scope, unscoped = split_scope(key)
        if renamed.get(scope, scope) != scope and scope not in requested:
            raise UserError(f"{key} is ambiguous, since '{scope}' is not unique. Write {renamed[scope]}.{unscoped}.")
        if key != unscoped and unscoped in REQUEST_KEYS and (not scope or scope in methods):
            raise UserError(f"{key} is not a key: {unscoped} applies to the whole command. Write {unscoped}= alone.")
        if key not in REQUEST_KEYS and not (unscoped in shared and (not scope or scope in methods)):
            is_scoped = scope in methods or (scope and "." in unscoped)
            choices = {f"{name}.{key}" for name in methods for key in shared} if is_scoped else {*shared, *REQUEST_KEYS}
            if key.startswith(VARY_PREFIX):
                choices -= set(REQUEST_KEYS)
            raise make_unknown_name_error("key", key.removeprefix(VARY_PREFIX), choices)


def _check_network_keys(overrides: Settings, specs: list[catalog.MethodSpec]) -> None:
    """An unscoped network key applies to the methods that have it, and must apply to at least one."""
    known_keys = _list_network_keys(specs)
    for key in (key.removeprefix(VARY_PREFIX) for key in overrides):
        if key.startswith("network.") and key not in known_keys:
            raise make_unknown_name_error("key for these methods", key, known_keys)
