"""Check that a benchmark can run on this machine, and estimate its time. The output is meant for bug reports."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from crackbench import __version__, hardware
from crackbench.benchmark import cluster
from crackbench.benchmark.execution import describe_data
from crackbench.benchmark.launch import format_duration
from crackbench.benchmark.plan import Plan, Run, choose_devices, make_plan, require_gpu_for_preset
from crackbench.benchmark.rehearsal import Rehearsal, read_log_tail, rehearse_run
from crackbench.benchmark.weights import needs_pretrained_weights, prefetch_weights
from crackbench.config.resolve import resolve_request
from crackbench.config.schema import Config
from crackbench.config.settings import Settings
from crackbench.errors import UserError
from crackbench.processes import build_module_command, start_child_process
from crackbench.storage.run_directory import LIBRARIES

COLLECTIVE_TIMEOUT_SECONDS = 180
WANDB_TIMEOUT_SECONDS = 20
SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
MIN_SECRET_LENGTH = 8
URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+(?=@)|(?<=\?)[^\s'\"]+=[^\s'\"]+")  # The user part, or the query.


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str
    log: str = ""  # The end of a failed process's output.
    measurements: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        content = {"name": self.name, "passed": self.passed, "message": self.message}
        return content | ({"log": self.log} if self.log else {}) | self.measurements


def run_checks(settings: Settings) -> Iterator[Check]:
    """Yield each check of the benchmark that `settings` describe. A failed prerequisite ends the sequence."""
    for check in _generate_checks(settings):
        yield replace(check, message=redact_secrets(check.message), log=redact_secrets(check.log))


def redact_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if SECRET_VARIABLE.search(name) and len(value) >= MIN_SECRET_LENGTH:
            text = text.replace(value, "***")
    return URL_CREDENTIALS.sub("***", text)


def _generate_checks(settings: Settings) -> Iterator[Check]:
    libraries = ", ".join(f"{name} {version(name)}" for name in (*LIBRARIES, "wandb"))
    system = f"Python {platform.python_version()} on {platform.platform()}"
    yield Check("versions", True, f"crackbench {__version__}, {system}, {libraries}")
    name = "driver"
    try:
        yield _check_driver()
        name = "settings"
        request = resolve_request(settings, hardware.count_gpus)
        name, first = "devices", request.configs[0]
        device_count = choose_devices(first)
        require_gpu_for_preset(first)
        yield _check_devices(device_count)

        # The nearest existing parent is on the benchmark's file system, which all nodes share.
        name, out = "disk", (request.out or Path("runs")).resolve()
        parent = next(path for path in (out, *out.parents) if path.is_dir())
        with tempfile.TemporaryDirectory(prefix=".crackbench-", dir=parent) as scratch:
            yield (collective := _check_collective(device_count, Path(scratch)))
            yield _check_wandb(first)
            name = "data"
            plan = make_plan(replace(request, out=Path(scratch, "runs")))
            yield Check(name, True, " ".join(describe_data(plan)))
            name = "disk"
            if collective.passed:
                yield from _check_runs(plan, parent)
    except (UserError, OSError) as error:
        yield Check(name, False, str(error))


def _check_driver() -> Check:
    import torch

    if not hardware.count_gpus():
        return Check("driver", True, "CPUs were requested" if hardware.is_cpu_requested() else "no NVIDIA GPU found")
    driver = hardware.read_driver_version() or "of unknown version"
    return Check("driver", True, f"NVIDIA driver {driver}, CUDA {torch.version.cuda}")


def _check_devices(device_count: int) -> Check:
    import torch

    parts = [f"{device_count} rank(s) on {hardware.describe_hardware(device_count)}"]
    for index in range(min(device_count, hardware.count_gpus())):
        parts.append(f"GPU {index} has {_format_bytes(torch.cuda.get_device_properties(index).total_memory)}")
    bfloat16 = "native" if hardware.has_native_bfloat16(hardware.get_device_type()) else "no native"
    parts += [f"{_format_bytes(hardware.get_total_memory_bytes())} of RAM", f"{bfloat16} bfloat16"]
    return Check("devices", True, ", ".join(parts))


def _check_collective(world_size: int, scratch: Path) -> Check:
    if coordinator := cluster.get_coordinator():  # Creating it has already connected every pair of ranks.
        return Check("collective", True, f"{coordinator.rank_info.world_size} launched ranks are connected")
    if world_size == 1:
        return Check("collective", True, "not needed with one rank")
    command = build_module_command("crackbench.benchmark.collective", world_size, scratch / "store")
    log_file = scratch / "collective.txt"
    with log_file.open("wb") as log, start_child_process(command, stdout=log, stderr=log) as process:
        try:
            if not (status := process.wait(COLLECTIVE_TIMEOUT_SECONDS)):
                return Check("collective", True, f"all_reduce is correct on {world_size} ranks")
            cause = f"failed with status {status}"
        except subprocess.TimeoutExpired:
            cause = f"did not finish in {COLLECTIVE_TIMEOUT_SECONDS} s"
    remedy = "Try NCCL_P2P_DISABLE=1, a larger /dev/shm in a container, or devices=1. NCCL_DEBUG=INFO logs details."
    return Check("collective", False, f"all_reduce on {world_size} ranks {cause}. {remedy}", read_log_tail(log_file))


def _check_wandb(config: Config) -> Check:
    if config.wandb.mode != "online":
        return Check("wandb", True, f"wandb.mode={config.wandb.mode}, so no connection is made")
    # In a child process, wandb has no terminal to prompt on, and its retries can be cut short.
    command = [sys.executable, "-P", "-c", "import wandb; wandb.Api().viewer"]
    try:
        subprocess.run(command, input=b"", capture_output=True, timeout=WANDB_TIMEOUT_SECONDS, check=True)
    except subprocess.SubprocessError:
        return Check(
            "wandb", False, "No login could be verified. Run `wandb login --verify`, or set wandb.mode=offline."
        )
    return Check("wandb", True, "the server accepts the API key")


def _check_runs(plan: Plan, parent: Path) -> Iterator[Check]:
    has_several_datasets = len({run.manifest.name for run in plan.runs}) > 1
    seeds: dict[str, list[Run]] = defaultdict(list)  # One rehearsal stands for all seeds and folds.
    for run in plan.runs:
        dataset = f"on {run.manifest.name}" if has_several_datasets else ""
        seeds[" ".join(filter(None, [run.config.method, run.config.variant, dataset]))].append(run)
    configs = [runs[0].config for runs in seeds.values()]
    errors = prefetch_weights(configs)
    pretrained_count = sum(map(needs_pretrained_weights, configs))
    summary = f"cached for {pretrained_count} method(s)" if pretrained_count else "no method needs pretrained weights"
    yield Check("weights", not any(errors), " ".join(dict.fromkeys(filter(None, errors))) or summary)

    rehearsals: list[Rehearsal] = []
    for number, ((name, runs), error) in enumerate(zip(seeds.items(), errors, strict=True), 1):
        config, directory = runs[0].config, runs[0].directory
        try:
            if error:
                raise UserError("Its pretrained weights are missing.")
            rehearsal = rehearse_run(config, runs[0].manifest, directory, f"[{number}/{len(seeds)}] {name}")
            rehearsals += [rehearsal] * len(runs)
            yield _describe_rehearsal(name, rehearsal)
        except UserError as failure:
            yield Check(name, False, str(failure), read_log_tail(directory.log))
        shutil.rmtree(directory.path, ignore_errors=True)

    sizes, free_bytes = [rehearsal.disk_bytes for rehearsal in rehearsals], shutil.disk_usage(parent).free
    required_bytes = sum(sizes) + max(sizes, default=0)  # A checkpoint is written beside the one that it replaces.
    message = f"the runs need {_format_bytes(required_bytes)}, and {_format_bytes(free_bytes)} is free"
    is_enough = free_bytes >= required_bytes
    yield Check("disk", is_enough, message if is_enough else f"{message}. Choose an out= on a larger disk.")
    seconds = sum(rehearsal.estimated_seconds for rehearsal in rehearsals)
    scope = f"{len(rehearsals)} of {len(plan.runs)} runs at preset={configs[0].preset}"
    message = f"about {format_duration(seconds)} for {scope}"
    yield Check("time", len(rehearsals) == len(plan.runs), message, measurements={"estimated_seconds": seconds})


def _describe_rehearsal(name: str, rehearsal: Rehearsal) -> Check:
    result = rehearsal.result
    rates = {"training step": result.seconds_per_step, "image": result.seconds_per_image}
    parts = [f"about {format_duration(rehearsal.estimated_seconds)}"]
    parts += [f"peak memory {_format_bytes(result.peak_memory_bytes or 0)}"]
    parts += [f"{seconds:.3g} s per {unit}" for unit, seconds in rates.items() if seconds]
    parts += [str(result.precision), *(f"{key}: {state}" for key, state in (result.compilation or {}).items())]
    fields = {"peak_memory_bytes", "seconds_per_step", "seconds_per_validation", "seconds_per_image"}
    measurements = result.model_dump(include=fields) | {"estimated_seconds": rehearsal.estimated_seconds}
    return Check(name, True, ", ".join(parts), measurements=measurements)


def _format_bytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
