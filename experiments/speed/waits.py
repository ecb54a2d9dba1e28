"""The overheads around the network: the loader, the scorer and the command's start-up."""

import statistics
import subprocess
from collections.abc import Iterator

import torch

from crackbench.data.module import CrackDataModule
from crackbench.engine.factory import uses_bfloat16
from crackbench.engine.loading import load_module
from crackbench.engine.trainers import create_trainer
from crackbench.models import BaseCrackModule
from crackbench.models.optimization import create_adamw
from crackbench.processes import build_module_command
from experiments.speed.bench import Measurement, SpeedContext, measure_interleaved

STEP_COUNT, IMAGE_COUNT, WARM_UP_COUNT = 40, 60, 3


def measure_overheads(context: SpeedContext) -> Iterator[Measurement]:
    """`crackdiff-fast` has the shortest steps and the most augmentation, so its overheads are the largest."""
    for dataset in context.datasets:
        run = context.train_fast(dataset)
        module, data = load_module(run), CrackDataModule.from_manifest(run.read_manifest(), run.read_config())
        data.trainer = create_trainer(data.config)  # Its device decides the loader's workers, as in a run.
        yield _measure_scoring(module, data, dataset)
        yield _measure_loading(module, data, dataset)
    command = build_module_command("crackbench", "--help")
    (seconds,) = measure_interleaved(lambda: subprocess.check_output(command), repeats=5)
    yield Measurement("crackbench --help", f"{seconds:.2f} s", "", "", "0.5 s")


def _measure_scoring(module: BaseCrackModule, data: CrackDataModule, dataset: str) -> Measurement:
    test, metric = data.get_dataset("test"), module.get_metric()
    image_count = min(IMAGE_COUNT, len(test))
    examples = iter([test.load_example(index % image_count) for index in range(WARM_UP_COUNT + image_count)])
    predictions = []

    def predict_image() -> None:
        image, target = next(examples)
        with _create_autocast(module, data):
            predictions.append((module.predict_batch(image[None], target), target[None]))

    inference, scoring = measure_interleaved(
        predict_image,
        lambda: metric.compute_rows(*predictions.pop()),
        repeats=image_count,
        warm_up=WARM_UP_COUNT,
        statistic=statistics.fmean,
    )
    cells = f"{1000 * scoring:.1f} ms", f"{1000 * inference:.1f} ms", f"{scoring / inference:.0%}"
    return Measurement(f"Scoring against inference, {dataset}", *cells, "under 100%")


def _measure_loading(module: BaseCrackModule, data: CrackDataModule, dataset: str) -> Measurement:
    data.epoch_size = (WARM_UP_COUNT + STEP_COUNT) * data.batch_size
    loader, optimizer, loaded = data.train_dataloader(), create_adamw(module.train()), []
    batches = iter(loader)

    def run_training_step() -> None:
        optimizer.zero_grad()
        with _create_autocast(module, data):
            loss = module.compute_loss(*(tensor.to(module.device) for tensor in loaded.pop()))
        loss.backward()
        optimizer.step()

    # Workers deliver batches in bursts, which a median would hide.
    loading, training = measure_interleaved(
        lambda: loaded.append(next(batches)),
        run_training_step,
        repeats=STEP_COUNT,
        warm_up=WARM_UP_COUNT,
        statistic=statistics.fmean,
    )
    step = loading + training
    cells = f"{1000 * loading:.1f} ms", f"{1000 * step:.0f} ms", f"{loading / step:.0%}"
    return Measurement(f"Loader, with {loader.num_workers} workers, in a training step, {dataset}", *cells, "under 10%")


def _create_autocast(module: BaseCrackModule, data: CrackDataModule) -> torch.autocast:
    return torch.autocast(module.device.type, torch.bfloat16, enabled=uses_bfloat16(data.config))
