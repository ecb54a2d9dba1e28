"""Turn a request into runs, with the data checked and the devices chosen."""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crackbench import hardware
from crackbench.benchmark import pinning, warm_start
from crackbench.config import catalog
from crackbench.config.resolve import Request
from crackbench.config.schema import Config, DataConfig
from crackbench.data.manifest import Manifest
from crackbench.data.sets import require_known_sets
from crackbench.data.splits import checks, folds
from crackbench.data.splits.grouping import group_by_key
from crackbench.data.transforms.patches import choose_window_size
from crackbench.data.transforms.resize import resolve_scale
from crackbench.errors import UserError
from crackbench.launcher import get_rank_info
from crackbench.storage.run_directory import RunDirectory, Stage, State

logger = logging.getLogger(__name__)

DEFAULT_GPU_COUNT = 2
MAX_NAME_BYTES, TRUNCATED_NAME_LENGTH = 255, 60
OUTPUT_PATTERNS = ("results.*", "results-*.csv", "report.html", "plots/table1-*", "ranking.csv", "best.yaml")
# The settings that decide which images a dataset gives, and so must be equal for every run of a table.
READING_KEYS = (
    "root",
    "format",
    "crack_value",
    "ignore_value",
    "masks_follow_exif",
    "skip_broken",
    "photo_pattern",
    "split_seed",
    "paper_split",
    "limit",
)


@dataclass(frozen=True)
class Run:
    config: Config
    directory: RunDirectory
    state: State
    manifest: Manifest
    pinned_keys: Sequence[str] = ()  # Recorded in the directory when the run starts.


@dataclass(frozen=True)
class Plan:
    request: Request
    out: Path
    runs: list[Run]
    until: Stage = "test"

    @property
    def manifest(self) -> Manifest:
        """That of the first dataset and fold."""
        return self.runs[0].manifest

    def group_by_split(self) -> dict[str, list[Run]]:
        """Return the runs of each dataset and fold, under a name that is valid for a directory."""
        names = (_format_directory_name(run.manifest.name, _format_fold(run.config)) for run in self.runs)
        return group_by_key(self.runs, names)


def make_plan(request: Request, single: bool = False, until: Stage = "test") -> Plan:
    """With `single`, `out` is the run's own directory. Otherwise it holds one directory for each run."""
    configs = [replace(config, devices=choose_devices(config)) for config in request.configs]
    _validate_configs(configs)
    first = configs[0]
    # A missing or broken dataset should stop the benchmark before training.
    for dataset in request.experiment.test_on:
        load_checked_manifest(dataset, DataConfig())
    datasets = dict.fromkeys(config.dataset for config in configs)
    found = {dataset: load_checked_manifest(dataset, first.data) for dataset in datasets}
    _require_distinct_names(found)

    names = [manifest.name for manifest in found.values()]
    name = _format_directory_name(*names, first.preset, request.experiment.series)
    out = request.out or Path("runs", name, get_run_name(first) if single else "")
    if not single:
        _validate_benchmark_directory(out)
    runs = []
    for (dataset, _), group in group_by_key(configs, ((c.dataset, c.data.fold) for c in configs)).items():
        manifest = folds.select_split(found[dataset], group[0].data)
        group, manifest = warm_start.prepare_warm_start(request, group, manifest)
        group = _select_applicable_configs(group, manifest, request.named_methods)
        paths = [out if single else locate_run(out, config, manifest.name, len(found) > 1) for config in group]
        runs += _plan_runs(request, group, list(map(RunDirectory, paths)), found[dataset], manifest, until)
    for run in runs:
        if run.state != "done":
            require_gpu_for_preset(run.config)
    return Plan(request, out, runs, until)


def load_checked_manifest(dataset: str, config: DataConfig, log_problems: bool = True) -> Manifest:
    report = checks.check_dataset(dataset, config)
    manifest = report.require_manifest()
    messages = [problem.message for problem in report.problems] + checks.format_leak_messages(report)
    for message in checks.truncate_messages(messages if log_problems else []):
        logger.warning("  %s", message)
    return manifest


def choose_devices(config: Config) -> int:
    gpu_count = hardware.count_gpus()
    if rank_info := get_rank_info():
        if config.devices not in (None, rank_info.world_size, rank_info.local_world_size):
            raise UserError(
                f"devices is {config.devices}, but the launcher started {rank_info.world_size} ranks. Leave it out."
            )
        if 0 < gpu_count < rank_info.local_world_size:
            raise UserError(
                f"{rank_info.local_world_size} ranks on this node see {gpu_count} GPU(s). Start one rank for each GPU, "
                "with all of them visible to each rank: with SLURM, use --gpus-per-node."
            )
        return rank_info.world_size
    if config.devices is None:
        divisible = config.train.batch_size % DEFAULT_GPU_COUNT == 0
        return DEFAULT_GPU_COUNT if gpu_count >= DEFAULT_GPU_COUNT and divisible else 1
    if 0 < gpu_count < config.devices:
        raise UserError(
            f"devices is {config.devices}, but this machine has {gpu_count} GPU(s). Lower it. {hardware.CPU_REMEDY}"
        )
    return config.devices


def require_gpu_for_preset(config: Config) -> None:
    if config.preset == "paper" and not hardware.count_gpus() and not hardware.is_cpu_requested():
        raise UserError(
            "preset=paper takes days on two GPUs and far longer on CPUs, and this machine has no GPU. "
            f"Use preset=standard or preset=quick. {hardware.CPU_REMEDY}"
        )


def get_run_name(config: Config, dataset: str = "") -> str:
    held_out = "unseen" if config.data.train_on else ""
    parts = dataset, held_out, config.method, config.variant, f"seed{config.seed}", _format_fold(config)
    return _format_directory_name(*parts)


def locate_run(out: Path, config: Config, dataset: str, has_several_datasets: bool) -> Path:
    """A run's name starts with its dataset if there are several. A stored run is found when that number changes."""
    paths = {True: out / get_run_name(config, dataset), False: out / get_run_name(config)}
    path, other = paths[has_several_datasets], RunDirectory(paths[not has_several_datasets])
    is_stored = not path.exists() and other.marker.is_file() and other.has_saved_work()
    return other.path if is_stored and other.read_manifest().name == dataset else path


def _plan_runs(
    request: Request,
    configs: list[Config],
    directories: list[RunDirectory],
    found: Manifest,
    manifest: Manifest,
    until: Stage,
) -> list[Run]:
    """Return the runs on `manifest`, which is one split of the dataset `found`."""
    pinned = None if request.overwrite else pinning.restore_pinned_split(directories, configs, found, manifest)
    manifest, runs = pinned or manifest, []
    checks.require_trainable(manifest)
    for config, directory in zip(configs, directories, strict=True):
        require_known_sets(manifest.samples, config.data)
        config = _resolve_data_settings(config, manifest, found.root)
        config = pinning.apply_pinned_settings(directory, config, manifest, request)
        _, state = directory.select_target(config, manifest, request.overwrite, until)
        runs.append(Run(config, directory, state, manifest, [pinning.SPLIT_KEY] if pinned else []))
    return runs


def _format_fold(config: Config) -> str:
    return f"fold{config.data.fold}of{config.data.num_folds}" if config.data.num_folds else ""


def _require_distinct_names(found: dict[str, Manifest]) -> None:
    names = (_format_directory_name(manifest.name).casefold() for manifest in found.values())
    for name, datasets in group_by_key(found, names).items():
        if len(datasets) > 1:
            raise UserError(f"datasets has {' and '.join(datasets)}, which are both named '{name}'. Rename one.")


def _validate_configs(configs: list[Config]) -> None:
    for config in configs:
        if config.train.batch_size % (config.devices or 1):
            raise UserError(
                f"train.batch_size is {config.train.batch_size} for {config.method}, which is not a multiple of "
                f"devices={config.devices}. Change one of the two."
            )
    for key in READING_KEYS:
        if any(getattr(config.data, key) != getattr(configs[0].data, key) for config in configs):
            raise UserError(f"data.{key} differs between methods, so their scores would not compare. Set it for all.")


def _validate_benchmark_directory(out: Path) -> None:
    if RunDirectory(out).marker.exists():
        raise UserError(f"{out} is the directory of a single run. Choose another out=.")
    existing = [path for pattern in OUTPUT_PATTERNS for path in out.glob(pattern)]
    if existing and not any(out.glob("*/run.json")):
        raise UserError(f"{existing[0]} belongs to no run here, and the tables could replace it. Choose another out=.")


def _format_directory_name(*parts: str) -> str:
    name = re.sub(r"[^\w.+-]+", "-", "-".join(filter(None, parts)))
    if len(os.fsencode(name)) <= MAX_NAME_BYTES:
        return name
    return f"{name[:TRUNCATED_NAME_LENGTH]}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"


def _select_applicable_configs(configs: list[Config], manifest: Manifest, named_methods: bool) -> list[Config]:
    inapplicable = [config for config in configs if config.predicts_masks and not manifest.has_masks]
    if inapplicable and (named_methods or inapplicable == configs):
        classifiers = [
            name for name in catalog.list_method_names() if catalog.get_method(name).task == "classification"
        ]
        raise UserError(
            f"{inapplicable[0].method} needs masks, and {manifest.name} has only classes. "
            f"Choose a dataset with masks, or a classifier: {', '.join(classifiers)}."
        )
    return [config for config in configs if config not in inapplicable]


def _resolve_data_settings(config: Config, manifest: Manifest, root: str) -> Config:
    """Resolve the settings that depend on the data, and make paths absolute."""
    data = resolve_scale(config.data, manifest.split("train"))
    if config.trains_on_patches and config.window.size is None:
        config = replace(config, window=replace(config.window, size=choose_window_size(manifest)))
    if not checks.is_directory_dataset(config.dataset):
        return replace(config, data=replace(data, root=data.root and str(Path(data.root).expanduser().resolve())))
    return replace(config, dataset=root, data=replace(data, root=None))
