"""`crackdiff-fast` at `quick`, against the baseline trained four times as long, and against its mask head alone."""

import json
import subprocess
import sys
from collections.abc import Iterator

from crackbench.benchmark.evaluation import evaluate_run
from experiments.speed.bench import Measurement, SpeedContext

BASELINE_TIME_FACTOR = 4


def compare_training(context: SpeedContext) -> Iterator[Measurement]:
    for dataset in context.datasets:
        run = context.train_fast(dataset, "overwrite=true")
        result = run.read_result()
        f1, baseline_seconds = result.metrics["f1"], BASELINE_TIME_FACTOR * result.train_seconds
        command = [sys.executable, context.baseline, run.read_manifest().root, "--seconds", str(baseline_seconds)]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        baseline_f1 = json.loads(output.splitlines()[-1])["f1"]
        cells = f"{f1:.3f} in {result.train_seconds:.0f} s", f"{baseline_f1:.3f} in {baseline_seconds:.0f} s"
        yield Measurement(f"F1 on {dataset}", *cells, f"{f1 - baseline_f1:+.3f}", "0 or more")


def compare_without_diffusion(context: SpeedContext) -> Iterator[Measurement]:
    """Compare the calibrated sampler, and four steps with three runs, against a network with no denoiser."""
    for dataset in context.datasets:
        run = context.train_fast(dataset)
        plain = context.train_fast(dataset, "network.heads=mask", variant="-plain").read_result()
        for result in (run.read_result(), evaluate_run(run.path, {"sampler.steps": "4", "sampler.runs": "3"})):
            for score in ("f1", "cldice"):
                ours, reference = result.metrics[score], plain.metrics[score]
                description = "{} on {}, {steps} × {runs}".format(score, dataset, **result.sampler)
                yield Measurement(description, f"{ours:.3f}", f"{reference:.3f}", f"{ours - reference:+.3f}")
