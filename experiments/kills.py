"""Signal a run at random times, and verify its resume: `python experiments/kills.py OUT [key=value…]`."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from crackbench.engine.checkpoints import read_global_step
from crackbench.processes import build_module_command
from crackbench.storage.run_directory import RunDirectory

KILL_COUNT = 20
SETTINGS = ("method=crackdiff-fast", "preset=smoke", "train.samples=1600", "train.checkpoint_seconds=0")
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL)


def start_training(run: RunDirectory, settings: tuple[str, ...]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        build_module_command("crackbench", "train", *SETTINGS, *settings, f"out={run.path}"),
        env=os.environ | {"KILLS": str(run.path)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def list_processes(run: RunDirectory) -> list[psutil.Process]:
    return [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("KILLS") == str(run.path)]


def finish_and_compare(run: RunDirectory, reference: RunDirectory, settings: tuple[str, ...]) -> None:
    assert start_training(run, settings).wait() == 0
    assert run.weights.read_bytes() == reference.weights.read_bytes()
    assert np.array_equal(run.read_counts()[1], reference.read_counts()[1])
    print(f"{run.path} has the weights and test counts of the uninterrupted run.")


def main(out: str, *settings: str) -> None:
    reference, rng, start_time = RunDirectory(Path(out, "uninterrupted")), random.Random(0), time.monotonic()
    assert start_training(reference, settings).wait() == 0
    train_seconds = reference.read_result().train_seconds
    max_delay = time.monotonic() - start_time - 0.85 * train_seconds  # Start-up, and 15% of the training.
    new_runs = (RunDirectory(Path(out, f"stopped-{index}")) for index in itertools.count())
    run, saved_steps, kill_count = next(new_runs), 0, 0
    while kill_count < KILL_COUNT:
        process, delay, signal_number = (
            start_training(run, settings),
            rng.uniform(0.2, 1) * max_delay,
            rng.choice(SIGNALS),
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(delay)
        signal_all = rng.random() < 0.5  # As a scheduler does.
        for target in list_processes(run):
            with suppress(psutil.NoSuchProcess):
                if signal_all or target.pid == process.pid:
                    target.send_signal(signal_number)
        status = process.wait()
        if run.result_file.is_file():
            finish_and_compare(run, reference, settings)
            run, saved_steps = next(new_runs), 0
            continue
        psutil.wait_procs(list_processes(run), timeout=20)
        assert status != 0 and not list_processes(run) and read_global_step(run.checkpoint) >= saved_steps
        kill_count, saved_steps = kill_count + 1, read_global_step(run.checkpoint)
        recipient = "every process" if signal_all else "the command"
        print(
            f"{kill_count:2}. {signal_number.name} to {recipient} after {delay:.1f} s: "
            f"status {status}, {saved_steps} steps saved",
            flush=True,
        )
    finish_and_compare(run, reference, settings)


if __name__ == "__main__":
    main(*sys.argv[1:])
