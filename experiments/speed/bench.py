"""What the parts share: runs that are trained through the real command, and timing functions."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from crackbench.errors import UserError
from crackbench.processes import build_module_command
from crackbench.storage.run_directory import RunDirectory


class Measurement(NamedTuple):
    description: str
    ours: str
    reference: str
    result: str
    goal: str = ""


@dataclass(frozen=True)
class SpeedContext:
    out: Path
    datasets: list[str]
    baseline: Path  # A script with the interface of `baseline.py`.
    images: int
    settings: list[str]
    reference: Path | None = None  # Another checkout of the package.
    reference_run: Path | None = None

    def train(self, name: str, *settings: object) -> RunDirectory:
        """A finished run is reused, unless the settings include `overwrite=true`."""
        path = self.out / name
        command = build_module_command("crackbench", "train", *settings, "devices=1", *self.settings, f"out={path}")
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise UserError(f"{path} could not be trained.")
        return RunDirectory.open(path)

    def train_fast(self, dataset: str, *settings: str, variant: str = "") -> RunDirectory:
        name = f"fast-{Path(dataset).name}{variant}"
        return self.train(name, f"dataset={dataset}", "preset=quick", "method=crackdiff-fast", *settings)


def measure_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def measure_interleaved(
    *functions: Callable[[], object],
    repeats: int,
    warm_up: int = 1,
    statistic: Callable[[Sequence[float]], float] = statistics.median,
) -> list[float]:
    """Return `statistic` of each function's seconds. Interleaving exposes all of them to the same background load."""
    timings = [[measure_seconds(function) for function in functions] for _ in range(warm_up + repeats)]
    return [statistic(seconds) for seconds in zip(*timings[warm_up:], strict=True)]


def format_speedup(description: str, seconds: float, reference_seconds: float, goal: str = "") -> Measurement:
    speedup = reference_seconds / seconds
    return Measurement(description, f"{seconds:.3g} s", f"{reference_seconds:.4g} s", f"{speedup:,.1f}×", goal)


def measure_command(*arguments: object, **variables: str) -> tuple[float, float]:
    """Return the seconds and the peak memory in GB of `crackbench ARGUMENTS`, with these environment `variables`."""
    # A forked child's peak memory starts at its parent's, so a small intermediate process starts the command.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command, start = build_module_command("crackbench", *arguments), time.perf_counter()
    kilobytes = subprocess.check_output([sys.executable, "-c", launcher, *command], env=os.environ | variables)
    return time.perf_counter() - start, int(kilobytes) * 1024 / 1e9
