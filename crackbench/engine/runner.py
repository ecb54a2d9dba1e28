"""Fit, calibrate, test once, and write the result. Every DDP rank runs this."""

import shutil
import time
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.utilities import rank_zero_only

from crackbench import hardware
from crackbench.data.module import CrackDataModule
from crackbench.data.transforms.resize import compute_median_scale
from crackbench.engine import tracking
from crackbench.engine.evaluation import Evaluator
from crackbench.engine.factory import build_module, uses_bfloat16
from crackbench.engine.fitting import fit_module
from crackbench.engine.gallery import decompress_mask, draw_gallery
from crackbench.engine.notes import describe_network
from crackbench.engine.progress import ProgressFile
from crackbench.engine.selection import MIN_GAIN_OVER_PARENT_THRESHOLD, Selection, compare_with_parent, select_threshold
from crackbench.engine.trainers import create_trainer
from crackbench.engine.weights import load_weights, save_weights
from crackbench.files import write_json
from crackbench.models import BaseCrackModule
from crackbench.networks import count_parameters
from crackbench.storage.result import RunResult, describe_run
from crackbench.storage.run_directory import RunDirectory
from crackbench.storage.run_settings import is_fitted


def train_run(run: RunDirectory, until: str = "test") -> None:
    """Continue from whatever `run` holds, up to the end of the first `epoch`, of `validation` or of the `test`."""
    config, manifest = run.read_config(), run.read_manifest()
    result = run.read_result_file(run.validation_file) if run.validation_file.is_file() else None
    resumes = run.checkpoint.is_file() or result is not None
    parent = RunDirectory(Path(config.train.start_from)) if config.train.start_from else None
    torch.manual_seed(config.seed)
    module, data = build_module(config, not (resumes or parent)), CrackDataModule.from_manifest(manifest, config)
    if parent and not resumes:
        load_weights(module, parent.weights)
    if parent and not result and module.hparams.tune_threshold:
        module.threshold = parent.read_result().threshold
    for split in ("val", "test"):
        data.get_dataset(split, module.task)  # A split that gives no patches should fail before training.
    tracker = tracking.create_logger(config, run, manifest.name)

    if result:
        module.threshold = result.threshold
        module.hparams.update(
            {name: value for name, value in (result.sampler or {}).items() if name in ("steps", "runs")}
        )
        rank_zero_only(load_weights)(module, run.weights)
    elif not (result := _fit_and_calibrate(module, data, run, parent, tracker, until)):
        return
    if until == "test":
        result = _test_module(module, data, run, result)
    if tracker and result:
        tracking.log_result(tracker, run, result)


def score_weights(run: RunDirectory, weights: Path) -> None:
    """Score `weights` on the test split that `run` describes, and write the result there."""
    config, manifest = run.read_config(), run.read_manifest()
    module = build_module(config, fetch_weights=False)
    load_weights(module, weights)
    identity = describe_run(config, manifest).to_json()
    result = RunResult(**identity, status="validated", threshold=module.threshold)
    _test_module(module, CrackDataModule.from_manifest(manifest, config), run, result)


def _fit_and_calibrate(
    module: BaseCrackModule,
    data: CrackDataModule,
    run: RunDirectory,
    parent: RunDirectory | None,
    tracker: Any,
    until: str,
) -> RunResult | None:
    config, start_time, recorder = data.config, time.monotonic(), None
    if is_fitted(config):
        recorder = fit_module(module, data, run, tracker, single_epoch=until == "epoch")
        # A network file system may still show another node an earlier epoch's file.
        rank_zero_only(load_weights)(module, run.weights)
        start_time = recorder.start_time
    if until == "epoch":
        return None
    evaluator, calibrates = _create_evaluator(module, data, run), module.plan_calibration() is not None
    evaluator.calibrate()
    if calibrates or not recorder:
        rank_zero_only(save_weights)(module, run.weights)

    score_name, tunes, comparison = module.get_metric().score_name, module.hparams.tune_threshold, None
    if recorder and not (calibrates or tunes or parent or until == "validation"):
        # Nothing is left to choose, and the full sampler would take hours on the validation split.
        best = recorder.get_best_point()
        scores = {key.removeprefix("val/"): value for key, value in best.items() if key.startswith("val/")}
        selection = Selection(module.threshold, scores.pop("merit"), scores)
    else:
        selection = select_threshold(evaluator, tunes, MIN_GAIN_OVER_PARENT_THRESHOLD if parent else 0)
    if recorder and parent:
        selection, comparison = compare_with_parent(evaluator, run, parent, selection)
    module.threshold = selection.threshold
    result = RunResult(
        **describe_run(config, data.manifest).to_json(),
        **(recorder.get_timings() if recorder else {}),
        fine_tuning=comparison,
        status="validated",
        threshold=module.threshold,
        sampler=module.get_details().get("sampler") if module.stochastic else None,
        train_seconds=round(time.monotonic() - start_time, 1),
        train_samples=int(recorder.curves[-1]["samples"]) if recorder else 0,
        scale=compute_median_scale(data.manifest.split("train"), config.data),
        validation={score_name: selection.score},
        validation_metrics={**selection.scores, score_name: selection.score},
        peak_memory_bytes=hardware.get_peak_memory_bytes(),
        compilation=dict(module.dispatcher.outcomes),
    )
    rank_zero_only(write_json)(run.validation_file, result.to_json())
    return result


def _test_module(
    module: BaseCrackModule, data: CrackDataModule, run: RunDirectory, validated: RunResult
) -> RunResult | None:
    evaluator, config = _create_evaluator(module, data, run), data.config
    scores, trainer, dataset = evaluator.score_split("test"), evaluator.trainer, data.get_dataset("test", module.task)
    if not trainer.is_global_zero:
        return None
    run.save_counts(dataset.names, scores.rows)
    gallery = draw_gallery(
        run.samples, dataset, scores.rows, lambda index: decompress_mask(scores.compressed_masks[index])
    )
    peak_memory = max(hardware.get_peak_memory_bytes(), validated.peak_memory_bytes or 0)
    median_index = sorted(range(len(dataset)), key=dataset.count_bytes)[len(dataset) // 2]
    module.to(trainer.strategy.root_device).eval()  # The Trainer has moved it back to the CPU.
    with trainer.precision_plugin.forward_context():
        flops, details = module.count_flops(dataset.load_example(median_index)[0]), module.get_details()
    parameter_count = count_parameters(module)
    narrowed, notes = describe_network(config, parameter_count)
    if validated.fine_tuning and validated.fine_tuning.kept_parent:
        notes.append("kept the parent's weights")
    fields = {
        "status": "done",
        "metrics": scores.result.scores,
        "confusion": scores.result.confusion,
        "gallery": gallery,
        "notes": notes,
        "narrowed": narrowed,
        "parameters": parameter_count,
        "size_bytes": sum(tensor.nbytes for tensor in module.state_dict().values()),
        "flops_per_image": flops,
        "seconds_per_image": scores.seconds_per_image,
        "peak_memory_bytes": peak_memory,
        "world_size": trainer.world_size,
        "hardware": hardware.describe_hardware(trainer.world_size),
        "precision": "bfloat16" if uses_bfloat16(config) else "float32",
        "compilation": (validated.compilation or {}) | module.dispatcher.outcomes,
    }
    result = RunResult.model_validate(validated.to_json() | fields | details)
    write_json(run.result_file, result.to_json())
    shutil.rmtree(run.partial_results, ignore_errors=True)
    return result


def _create_evaluator(module: BaseCrackModule, data: CrackDataModule, run: RunDirectory) -> Evaluator:
    return Evaluator(create_trainer(data.config), module, data, ProgressFile(run))
