"""Predictions made elsewhere, as a marked row of a benchmark."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crackbench.benchmark.evaluation import is_same_data, resolve_test_data
from crackbench.benchmark.plan import locate_run
from crackbench.config import catalog, typed
from crackbench.config.schema import Config
from crackbench.config.settings import Settings
from crackbench.data.datasets import MaskDataset
from crackbench.data.decoding.predictions import match_predictions
from crackbench.data.manifest import Manifest
from crackbench.data.transforms.resize import IGNORED
from crackbench.engine.gallery import draw_gallery, save_prediction
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.files import write_json
from crackbench.scoring import counts, segmentation
from crackbench.storage.predictions import PredictionStore
from crackbench.storage.result import RunResult, describe_run
from crackbench.storage.run_directory import RunDirectory

ALLOWED_KEYS = ("dataset", "data.root")  # For data that has moved.


@dataclass(frozen=True)
class ExternalPredictions:
    name: str
    predictions: Path
    threshold: float
    resize: bool


def join_predictions(benchmark: Path, external: ExternalPredictions, settings: Settings, overwrite: bool) -> None:
    for key in settings:
        if key not in ALLOWED_KEYS:
            raise make_unknown_name_error("key for join", key, ALLOWED_KEYS)
    if not (name := external.name.strip()) or name.lower() in catalog.list_method_names():
        raise UserError(f"--name is '{external.name}', which is empty or a method's name. Choose another.")
    reference, has_several_datasets = _find_reference_run(benchmark, settings)
    protocol = reference.read_config()
    located, manifest = resolve_test_data(reference, typed.apply_settings(protocol, settings), settings)
    if manifest.fingerprint != reference.read_manifest().fingerprint:
        raise UserError(f"{manifest.root} is not the data of {reference.path}. Give that data's current path.")
    config = Config(dataset=located.dataset, preset=protocol.preset, method=name, evaluation=protocol.evaluation)
    config.data = replace(located.data, size=None, scale=None)
    run = RunDirectory(
        locate_run(benchmark, replace(config, method=name.lstrip(".")), manifest.name, has_several_datasets)
    )
    if run.has_saved_work():
        if not (run.has_finished() and run.read_result().outside):
            raise UserError(f"{run.path} holds a trained run. Choose another --name.")
        if not overwrite:
            raise UserError(f"{run.path} exists. Choose another --name to keep both rows; --overwrite replaces it.")

    with run.lock():
        target, _ = run.select_target(config, manifest, overwrite)
        _score_predictions(external, config, manifest, target)
        if target is not run:
            run.replace_with(target)


def _score_predictions(external: ExternalPredictions, config: Config, manifest: Manifest, run: RunDirectory) -> None:
    """Write to `run` only once every prediction has been read."""
    test = MaskDataset(manifest, config, "test")
    files = match_predictions(external.predictions, [manifest.get_path(name) for name in test.names])

    def read_probability(index: int, truth: np.ndarray) -> np.ndarray:
        # A protocol with its own scoring size resizes every method's prediction.
        return files.read_probability(index, truth.shape, external.resize or bool(config.evaluation.size), truth)

    def count_pixels(index: int) -> np.ndarray:
        truth = (target := test.load_target(index)) > 0
        return counts.count_pixels(read_probability(index, truth), truth, external.threshold, target == IGNORED)

    rows = np.concatenate([count_pixels(index) for index in range(len(test))])
    run.prepare(config, manifest)
    run.save_counts(test.names, rows)
    if config.evaluation.save_predictions:
        store = PredictionStore(run.predictions, test.names)
        for index in range(len(test)):
            save_prediction(
                store, index, test.load_example(index), read_probability(index, test.load_target(index) > 0)
            )
    gallery = draw_gallery(
        run.samples, test, rows, lambda index: read_probability(index, test.load_target(index) > 0) > external.threshold
    )
    result = RunResult(
        **describe_run(config, manifest).model_dump(),
        status="done",
        outside=True,
        metrics=segmentation.compute_test_scores(rows),
        confusion=segmentation.compute_confusion(rows),
        threshold=external.threshold,
        gallery=gallery,
        notes=["PREDICTED ELSEWHERE: its training data and the choice of its threshold are not checked"],
    )
    write_json(run.result_file, result.to_json())


def _find_reference_run(benchmark: Path, settings: Settings) -> tuple[RunDirectory, bool]:
    """Return a finished segmenter, whose split and protocol the new row takes, and whether other datasets are here."""
    runs = [RunDirectory.open(path.parent) for path in sorted(benchmark.glob("*/result.json"))]
    runs = [run for run in runs if run.read_config().predicts_masks and not run.read_result().outside]
    if not runs:
        raise UserError(
            f"{benchmark} holds no finished segmenter. Give the directory that `crackbench benchmark` wrote."
        )
    has_several_datasets = len({run.read_result().data.name for run in runs}) > 1
    if has_several_datasets and "dataset" in settings:
        requested = typed.apply_settings(Config(), settings)
        runs = [run for run in runs if is_same_data(requested, run.read_manifest(), settings)]
    tables = {(run.read_manifest().fingerprint, run.read_config().preset, run.read_config().protocol) for run in runs}
    if len(tables) != 1:
        raise UserError(
            f"{benchmark} holds several datasets, folds or protocols, and predictions join one. "
            "Choose one of its datasets with dataset=, or give another directory."
        )
    return runs[0], has_several_datasets
