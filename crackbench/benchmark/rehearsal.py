"""Run one method through real workers on a reduced budget, and extrapolate to the full run."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

from crackbench import hardware
from crackbench.benchmark.launch import launch_worker
from crackbench.config.schema import Config
from crackbench.data.manifest import SPLITS, Manifest, Sample
from crackbench.data.splits.assignment import subsample_splits
from crackbench.errors import UserError
from crackbench.storage.result import RunResult
from crackbench.storage.run_directory import RunDirectory, Stage
from crackbench.storage.run_settings import is_fitted

INTERVAL_COUNT = 2  # The first ends with a checkpoint, from which a new worker resumes.
STEPS_PER_INTERVAL = {"cuda": 12, "cpu": 2}
SAMPLING_STEPS = {"cuda": 10, "cpu": 2}
TRAINING_IMAGE_COUNT = 16
SCORED_IMAGES_PER_RANK = 2
PATCHES_PER_IMAGE = 32  # Where each file is one patch, this many stand for an image.


@dataclass(frozen=True)
class Rehearsal:
    result: RunResult
    estimated_seconds: float
    disk_bytes: int


def rehearse_run(config: Config, manifest: Manifest, run: RunDirectory, title: str) -> Rehearsal:
    """Raise `UserError` if a worker fails."""
    reduced_config, reduced_manifest = reduce_config(config), reduce_manifest(manifest, config)
    stages: list[Stage] = ["epoch", "test"] if is_fitted(config) else ["test"]
    with run.lock():
        for index, until in enumerate(stages):
            run.prepare(reduced_config, reduced_manifest, resume=index > 0)
            start_time = time.monotonic()
            if error := launch_worker(run, title, until=until):
                raise UserError(error)
    result, worker_seconds = run.read_result(), time.monotonic() - start_time
    # The last worker's time stands for the fixed costs: imports, warm-up and reading the data.
    seconds = worker_seconds + estimate_seconds(config, manifest, reduced_config, reduced_manifest, result)
    return Rehearsal(result, seconds, sum(path.stat().st_size for path in run.path.rglob("*") if path.is_file()))


def reduce_config(config: Config) -> Config:
    """Keep the network, the image and batch sizes and `sampler.runs`, which determine a step's time and memory."""
    device_type, train, sampler = hardware.get_device_type(), config.train, config.sampler
    if is_fitted(config):
        samples = INTERVAL_COUNT * STEPS_PER_INTERVAL[device_type] * train.batch_size
        train = replace(train, samples=samples, epochs=None, share=1.0, validations=INTERVAL_COUNT, patience=None)
    return replace(
        config,
        train=train,
        sampler=replace(sampler, steps=sampler.steps and min(sampler.steps, SAMPLING_STEPS[device_type])),
        wandb=replace(config.wandb, mode="disabled" if config.wandb.mode == "disabled" else "offline"),
    )


def reduce_manifest(manifest: Manifest, config: Config) -> Manifest:
    """Keep a few images of each split. Validation images stand in for the test split, which is never scored."""
    scored_count = SCORED_IMAGES_PER_RANK * (config.devices or 1) * (1 if manifest.has_masks else PATCHES_PER_IMAGE)
    samples: list[Sample] = []
    for split in SPLITS:
        candidates = manifest.split("train" if split == "train" else "val")
        chosen = subsample_splits(candidates, TRAINING_IMAGE_COUNT if split == "train" else scored_count, config.seed)
        if config.trains_on_patches:  # Patches of both classes are needed.
            chosen += [max(candidates, key=lambda s: s.clean_window), max(candidates, key=lambda s: s.crack_pixels)]
        samples += [replace(sample, split=split) for sample in {sample.image: sample for sample in chosen}.values()]
    return replace(manifest, samples=samples)


def estimate_seconds(
    config: Config, manifest: Manifest, reduced_config: Config, reduced_manifest: Manifest, result: RunResult
) -> float:
    """Return the time of the full run's training, validation, calibration and test, at the rates in `result`."""
    counts, reduced_counts, train = manifest.count_by_split(), reduced_manifest.count_by_split(), config.train
    items_per_image = result.metrics["images"] / reduced_counts["test"]  # Above 1 where photos are cut into patches.
    steps, reduced_steps = (each.sampler.steps or 1 if config.samples_masks else 1 for each in (config, reduced_config))
    scores_validation = config.evaluation.threshold is None or not is_fitted(config)
    scored_count = items_per_image * (counts["test"] + scores_validation * counts["val"])
    seconds = (result.seconds_per_image or 0) * steps / reduced_steps * scored_count / (config.devices or 1)
    if not is_fitted(config):
        return seconds
    sample_count = train.samples or (train.epochs or 1) * train.share * items_per_image * counts["train"]
    step_count = math.ceil(sample_count / train.batch_size)
    validated_count, reduced_validated_count = (
        min(items_per_image * each["val"], config.validation.images or math.inf) for each in (counts, reduced_counts)
    )
    validation_seconds = (result.seconds_per_validation or 0) * validated_count / reduced_validated_count
    validation_seconds *= min(steps, config.validation.steps) / min(reduced_steps, config.validation.steps)
    return (
        seconds + step_count * (result.seconds_per_step or 0) + min(train.validations, step_count) * validation_seconds
    )


def read_log_tail(path: Path, line_count: int = 20) -> str:
    lines = path.read_text("utf-8", "replace").splitlines(keepends=True) if path.is_file() else []
    return "".join(lines[-line_count:])
