"""Signals, dead ranks, exhausted resources and untrusted runs, with real processes."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from helpers import QUIET, build_command, find_worker, list_surviving_processes, wait_until, write_finished_run
from safetensors.torch import load_file

import crackbench
from crackbench.engine.checkpoints import read_global_step
from crackbench.errors import UserError
from crackbench.storage.run_directory import RunDirectory

LONG_RUN = ("method=crackdiff-fast", "train.samples=320", "train.device_batch_size=2", "train.checkpoint_seconds=0")


def start_training(run, *arguments, **options):
    environment = os.environ | {"MARK": str(run.path)}
    arguments = build_command("train", *arguments, f"out={run.path}")
    return subprocess.Popen(
        arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def test_resume_after_any_signal_gives_the_same_weights(labelled, tmp_path, cli):
    arguments = (f"dataset={labelled}", *LONG_RUN, *QUIET, "data.workers=1")
    stopped, uninterrupted, steps = RunDirectory(tmp_path / "stopped"), RunDirectory(tmp_path / "uninterrupted"), [0]
    conditions = {
        signal.SIGINT: lambda: read_global_step(stopped.checkpoint),
        signal.SIGTERM: lambda: read_global_step(stopped.checkpoint) > 40,
        # The file being written is over 50 kB only if it is a checkpoint.
        signal.SIGKILL: lambda: any(get_file_size(path) > 50_000 for path in stopped.path.glob(".*.partial")),
    }
    for signal_number, condition in conditions.items():
        with start_training(
            stopped, *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process:
            wait_until(condition, process)
            process.send_signal(signal_number)
            process.communicate()
        assert process.returncode in (128 + signal_number, -signal_number)
        assert not list_surviving_processes(stopped.path) and not stopped.result_file.exists()
        steps.append(read_global_step(stopped.checkpoint))
    assert steps == sorted(steps) and any(count % 40 for count in steps)

    assert cli("train", *arguments, f"out={stopped.path}")[0] == 0
    assert cli("train", *arguments, f"out={uninterrupted.path}")[0] == 0
    torch.testing.assert_close(load_file(stopped.weights), load_file(uninterrupted.weights), atol=0, rtol=0)
    torch.testing.assert_close(
        *(torch.load(run.checkpoint)["state_dict"] for run in (stopped, uninterrupted)), atol=0, rtol=0
    )
    assert stopped.read_result().metrics == uninterrupted.read_result().metrics
    assert stopped.read_curves() | {"seconds": 0} == uninterrupted.read_curves() | {"seconds": 0}
    assert not list(stopped.path.glob(".*.partial"))


def get_file_size(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def test_dead_rank_fails_the_run_which_resumes_on_another_world_size(labelled, tmp_path, cli):
    run, arguments = RunDirectory(tmp_path), (f"dataset={labelled}", *LONG_RUN, *QUIET)
    with start_training(run, *arguments, "devices=2") as process:
        wait_until(run.checkpoint.exists, process)
        rank_1 = find_worker(run.path, LOCAL_RANK="1")
        rank_1.suspend()
        assert "Another process is writing" in cli("train", *arguments, f"out={run.path}")[2]
        rank_1.kill()
        output, _ = process.communicate(timeout=60)
    assert (process.returncode, "Repeat the command" in output, list_surviving_processes(run.path)) == (1, True, [])
    assert read_global_step(run.checkpoint) % 40
    assert cli("train", *arguments, "devices=1", f"out={run.path}")[0] == 0
    assert run.read_curves()["samples"] == [160, 320]


def test_two_rank_run_killed_while_testing_resumes_to_the_same_scores(labelled, tmp_path, cli):
    run, arguments = RunDirectory(tmp_path), (f"dataset={labelled}", "method=crackdiff", *QUIET, "sampler.steps=60")
    arguments += ("sampler.head=mask", "evaluation.threshold=0.5")
    with start_training(run, *arguments, "devices=2") as process:
        wait_until(lambda: any(run.partial_results.glob("*.npz")), process)
        process.kill()
    assert not list_surviving_processes(run.path) and not run.result_file.exists()
    saved = list(run.partial_results.glob("*.npz"))
    assert 0 < len(saved) < 5
    for path in saved:  # A marker shows that the saved results are reused.
        with np.load(path) as stored:
            arrays = dict(stored)
        arrays["rows"]["pixels"] += 1
        np.savez(path, **arrays)

    assert cli("train", *arguments, "devices=1", f"out={run.path}")[0] == 0
    expected = json.loads(cli("evaluate", run.path, "--json")[1])["confusion"]
    assert run.read_result().confusion == expected | {"tn": expected["tn"] + len(saved)}
    assert not run.partial_results.exists()


def test_nan_names_its_step_and_leaves_a_finite_checkpoint(labelled, tmp_path, cli):
    # Each step multiplies the weights by 1 - lr × decay, so they overflow only after a checkpoint.
    overflowing = ("train.weight_decay=1000", "train.schedule=constant", "train.warmup=0", "train.lr=2.5e-3")
    arguments = ("method=cnn", "train.samples=4000", "train.checkpoint_seconds=0", *overflowing, *QUIET)
    status, output, _ = cli("train", f"dataset={labelled}", *arguments, f"out={tmp_path}")
    step = int(output.partition(" step ")[2].partition(".")[0])
    assert status == 1 and "train.lr" in output and 0 < read_global_step(tmp_path / "last.ckpt") < step
    assert all(tensor.isfinite().all() for tensor in torch.load(tmp_path / "last.ckpt")["state_dict"].values())


@pytest.mark.parametrize(
    ("limit", "size", "setting", "message"),
    [
        (resource.RLIMIT_FSIZE, 60_000, "seed=0", "full. Free some space"),
        (resource.RLIMIT_DATA, 4 * 2**30, "network.widths=4096,8192,8192", "Out of memory. Lower train.device_batch"),
    ],
    ids=["disk", "memory"],
)
def test_exhausted_resource_gives_the_cause_and_the_remedy(labelled, tmp_path, limit, size, setting, message):
    arguments = (f"dataset={labelled}", "method=crackdiff", setting, *QUIET)
    with start_training(
        RunDirectory(tmp_path), *arguments, preexec_fn=lambda: resource.setrlimit(limit, (size, size))
    ) as process:
        output, _ = process.communicate()
    assert process.returncode == 1 and message in output and "Traceback" not in output
    assert not list(tmp_path.glob(".*.partial"))


class PickledCall:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_untrusted_run_executes_nothing(labelled, tmp_path):
    run, marker = RunDirectory(write_finished_run(tmp_path / "run", labelled, "unet-resnet18")), tmp_path / "marker"
    for path, open_run in (
        (run.checkpoint, lambda: read_global_step(run.checkpoint)),
        (run.weights, lambda: crackbench.load(run.path)),
    ):
        torch.save({"global_step": PickledCall(marker)}, path)
        with pytest.raises(UserError, match="damaged"):
            open_run()
    stored = yaml.safe_load(run.config_file.read_text())
    networks = [{"name": "os", "command": f"touch {marker}"}, stored["network"] | {"encoder": "hf-hub:someone/code"}]
    for text in (
        f"seed: !!python/object/apply:os.mkdir ['{marker}']",
        *(yaml.dump(stored | {"network": n}) for n in networks),
    ):
        run.config_file.write_text(text)
        with pytest.raises(UserError):
            crackbench.load(run.path)
    assert not marker.exists()


def test_no_key_is_stored_and_no_connection_is_made(labelled, tmp_path):
    secrets = {"WANDB_API_KEY": "a1b2c3d4" * 5, "HF_TOKEN": "hf_" + "z9" * 17, "AWS_SECRET_ACCESS_KEY": "y8" * 20}
    (hooks := tmp_path / "hooks").mkdir()
    (hooks / "sitecustomize.py").write_text(
        "import sys\n"
        "def refuse(event, given):\n"
        "    if event == 'socket.getaddrinfo' or (event == 'socket.connect' and isinstance(given[1], tuple)):\n"
        f"        open({str(tmp_path / 'connections')!r}, 'a').write(repr(given))\n"
        "        raise OSError\n"
        "sys.addaudithook(refuse)\n"
    )
    environment = os.environ | secrets | {"PYTHONPATH": str(hooks), "MARK": str(tmp_path)}
    del environment["HF_HUB_OFFLINE"]
    arguments = build_command(
        "train", f"dataset={labelled}", "method=unet-resnet18", "preset=smoke", f"out={tmp_path / 'run'}"
    )
    subprocess.run(arguments, env=environment, check=True)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert b"val/f1" in stored and not any(secret.encode() in stored for secret in secrets.values())
    assert not (tmp_path / "connections").exists() and not list_surviving_processes(tmp_path)
