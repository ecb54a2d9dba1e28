"""Score a finished run again, on its own test split or on other data. The run's directory is not modified."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from crackbench.benchmark.launch import launch_worker
from crackbench.benchmark.plan import READING_KEYS, choose_devices, load_checked_manifest
from crackbench.benchmark.warm_start import read_lineage
from crackbench.config import typed
from crackbench.config.resolve import validate_config
from crackbench.config.schema import Config, DataConfig
from crackbench.config.settings import Settings
from crackbench.config.user_code import bind_user_code
from crackbench.data.manifest import Manifest
from crackbench.data.sources.locate import locate_dataset
from crackbench.data.splits import checks
from crackbench.data.splits.lineage import restore_test_split, select_unseen_samples
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.launcher import get_rank_info
from crackbench.scoring import protocols
from crackbench.storage.predictions import SAVE_REMEDY
from crackbench.storage.result import RunResult
from crackbench.storage.run_directory import RunDirectory

ALLOWED_KEYS = (
    *("dataset", "devices", "seed", "precision", "compile", "data.size", "data.scale", "data.workers"),
    *(f"data.{key}" for key in READING_KEYS),
    *(key for key in typed.FIELDS if key.startswith(("sampler.", "evaluation.", "window.stride"))),
)
TRAINING_FIELDS = ("train_seconds", "train_samples", "validation")


def evaluate_run(path: Path, settings: Settings, protocol_names: Sequence[str] = ()) -> RunResult:
    run = RunDirectory.open(path)
    if "evaluation.save_predictions" in settings:
        raise UserError(f"evaluate leaves {path} unchanged, so it saves no predictions. {SAVE_REMEDY}")
    config, manifest = prepare_evaluation(run, settings)
    if protocol_names and not config.predicts_masks:
        raise UserError(f"--protocol scores masks, and {config.method} is a classifier. Leave it out.")
    return rescore_run(run, config, manifest, protocol_names)


def rescore_run(run: RunDirectory, config: Config, manifest: Manifest, protocol_names: Sequence[str] = ()) -> RunResult:
    trained = run.read_result()
    fields = {key: getattr(trained, key) for key in TRAINING_FIELDS}
    with score_in_scratch_run(run, config, manifest, save_predictions=bool(protocol_names)) as scratch_run:
        result = scratch_run.read_result()
        if protocol_names:
            maps = scratch_run.open_predictions().iterate_maps()
            rows = protocols.count_images(protocol_names, maps, result.threshold, is_model_output=True)
            fields["protocols"] = protocols.compute_scores(rows)
        return result.model_copy(update=fields)


@contextmanager
def score_in_scratch_run(
    run: RunDirectory, config: Config, manifest: Manifest, save_predictions: bool
) -> Iterator[RunDirectory]:
    """Test the weights of `run`, and yield the temporary run directory that holds the outputs."""
    evaluation = replace(config.evaluation, save_predictions=save_predictions)
    config = replace(config, devices=choose_devices(config), evaluation=evaluation)
    # Nodes share the working directory, but not their temporary ones.
    with tempfile.TemporaryDirectory(prefix=".crackbench-", dir="." if get_rank_info() else None) as scratch:
        scratch_run = RunDirectory(Path(scratch))
        scratch_run.prepare(config, manifest)
        if error := launch_worker(scratch_run, f"{config.method} on {manifest.name}", run.weights):
            raise UserError(error)
        yield scratch_run


def prepare_evaluation(run: RunDirectory, settings: Settings) -> tuple[Config, Manifest]:
    """Return the run's config under `settings`, and a manifest whose test split holds the images to score."""
    config, settings = bind_user_code(run.read_config(), settings)
    for key in settings:
        if key not in ALLOWED_KEYS:
            raise make_unknown_name_error("key for evaluate", key, ALLOWED_KEYS)
    config = run.apply_calibration(typed.apply_settings(replace(config, devices=None), settings))
    validate_config(config)
    return resolve_test_data(run, config, settings)


def resolve_test_data(
    run: RunDirectory, config: Config, settings: Settings, log_problems: bool = True
) -> tuple[Config, Manifest]:
    """Return `config` adapted to its dataset, and the stored test split or else the images that `run` has not seen."""
    stored_manifest = run.read_manifest()
    is_own_data = "dataset" not in settings or is_same_data(config, stored_manifest, settings)
    if is_own_data and not stored_manifest.samples:
        raise UserError("The pretrained model has no test split of its own. Name your data, as in dataset=cfd.")
    if not is_own_data:
        # The keys that describe one dataset's files do not apply to another.
        defaults = {key: getattr(DataConfig(), key) for key in READING_KEYS if f"data.{key}" not in settings}
        config = replace(config, data=replace(config.data, **defaults))
    found = load_checked_manifest(config.dataset, config.data, log_problems)
    if config.predicts_masks and not found.has_masks:
        raise UserError(f"{config.method} needs masks, and {found.name} has only classes. Choose another dataset=.")
    manifest = (restore_test_split if is_own_data else select_unseen_samples)(found, read_lineage(run, found))
    return config, checks.apply_sample_limit(manifest, config.data)


def is_same_data(config: Config, stored_manifest: Manifest, settings: Settings) -> bool:
    if not checks.is_directory_dataset(config.dataset):
        return config.dataset.lower() == stored_manifest.name
    return locate_dataset(config.dataset, config.data.root if "data.root" in settings else None)[0] == Path(
        stored_manifest.root
    )
