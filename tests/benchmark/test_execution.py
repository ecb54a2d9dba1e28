"""Plans, replacements and sweeps, with an in-process substitute for the worker."""

import io
import json
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from helpers import QUIET, write_pavement_set

from crackbench import hardware
from crackbench.benchmark import evaluation, execution
from crackbench.cli import runs as run_commands
from crackbench.cli.main import main
from crackbench.files import write_json
from crackbench.storage.result import describe_run
from crackbench.storage.run_directory import RunDirectory

NETWORK = "import torch\n\n\ndef Net():\n    return torch.nn.Conv2d(3, 1, 1)\n"


@pytest.fixture
def worker(monkeypatch):
    """Records its calls. Its weights list the `train.lr` of each ancestor, and its F1 is its own `train.lr`."""
    state = SimpleNamespace(calls=[], failing_rates=())

    def launch_worker(run, title, weights=None, until="test"):
        config = run.read_config()
        state.calls.append(SimpleNamespace(config=config, until=until, resumed=run.checkpoint.exists()))
        if not run.validation_file.exists():
            source = RunDirectory(Path(config.train.start_from)).weights.read_text() if config.train.start_from else ""
            run.weights.write_text(f"{source} {config.train.lr}".strip())
        run.checkpoint.touch()
        if config.train.lr in state.failing_rates:
            return "simulated failure"
        scores = {"f1": config.train.lr}
        result = describe_run(config, run.read_manifest()).to_json() | {"threshold": 0.5, "validation_metrics": scores}
        write_json(run.validation_file, result | {"status": "validated"})
        if until == "test":
            write_json(run.result_file, result | {"status": "done", "metrics": scores})
        return None

    for module in (execution, evaluation):
        monkeypatch.setattr(module, "launch_worker", launch_worker)
    monkeypatch.setattr(run_commands, "report_benchmark", lambda plan: None)
    return state


@pytest.fixture
def run_command(cli, labelled, tmp_path, worker):
    def run(command, *settings):
        return cli(*command.split(), f"dataset={labelled}", "method=unet", *QUIET, f"out={tmp_path / 'out'}", *settings)

    return run


def test_warm_start_into_the_source_run_keeps_the_model_until_it_succeeds(run_command, worker, tmp_path):
    run = RunDirectory(tmp_path / "out")
    assert run_command("train", "train.lr=0.1")[0] == 0
    settings, worker.failing_rates = (f"train.start_from={run.path}", "train.lr=0.2", "overwrite=true"), [0.2]
    status, output, _ = run_command("train", *settings)
    assert (status, run.weights.read_text(), run.read_result().metrics) == (1, "0.1", {"f1": 0.1})
    assert "The earlier run" in output
    worker.failing_rates = ()
    assert run_command("train", *settings)[0] == 0
    assert (worker.calls[-1].resumed, run.weights.read_text()) == (True, "0.1 0.2")


def test_benchmark_replaces_a_source_run_after_the_others_have_read_it(run_command, tmp_path):
    run_command("benchmark", "train.lr=0.1")
    source = f"train.start_from={tmp_path / 'out/unet-seed0'}"
    assert run_command("benchmark", source, "seeds=0,1", "train.lr=0.2", "overwrite=true")[0] == 0
    assert [path.read_text() for path in tmp_path.glob("out/*/weights.safetensors")] == ["0.1 0.2"] * 2


def test_stored_code_reference_is_executed_only_when_named(run_command, worker, cli, tmp_path):
    (source := tmp_path / "mine.py").write_text(NETWORK)
    run, method = RunDirectory(tmp_path / "out"), f"method={source}:Net"
    other = write_pavement_set(tmp_path / "other", {"train": 8, "val": 1, "test": 1})
    assert run_command("train", method, f"test_on={other}")[0] == 0
    assert len(list(run.transfers.glob("*.json"))) == 1

    stored = yaml.safe_load(run.config_file.read_text())
    stored["network"]["name"] = f"{tmp_path / 'unnamed.py'}:Net"
    run.config_file.write_text(yaml.safe_dump(stored))
    assert "only if you name it" in cli("evaluate", run.path)[2]
    assert cli("evaluate", run.path, method)[0] == 0
    assert run_command("train", method, f"train.start_from={run.path}", f"out={tmp_path / 'tuned'}")[0] == 0
    assert {call.config.network["name"] for call in worker.calls} == {f"{source}:Net"}

    run.config_file.write_text(yaml.safe_dump(stored | {"method": "unet"}))
    assert "unnamed.py" in run_command("train", f"train.start_from={run.path}", f"out={tmp_path / 'unet'}")[2]


def test_format_1_run_keeps_its_slope_and_split_for_the_same_command(run_command, worker, tmp_path):
    data, run = write_pavement_set(tmp_path / "data", {"road": 10}), RunDirectory(tmp_path / "out/unet-seed0")
    settings = (f"dataset={data}", "data.limit=null")
    run_command("benchmark", *settings, "network.negative_slope=0.2")
    current = run.read_manifest()
    swapped = [replace(s, split={"val": "test", "test": "val"}.get(s.split, s.split)) for s in current.samples]
    stored = replace(current, samples=swapped, input_fingerprint="")
    write_json(run.split_file, stored.to_json())
    assert "the data has changed" in run_command("benchmark", *settings, "network.negative_slope=0.2")[2]

    write_json(run.marker, {"format_version": 1})
    assert "done already" in run_command("benchmark", *settings, "seeds=0,1")[1]
    assert RunDirectory(tmp_path / "out/unet-seed1").read_manifest().fingerprint == stored.fingerprint
    assert "done already" in run_command("benchmark", *settings, "seeds=1")[1]
    assert "was 0.2 and is now 0.01" in run_command("benchmark", *settings, "network.negative_slope=0.01")[2]
    for _ in range(2):
        run.result_file.unlink()
        assert run_command("benchmark", *settings)[0] == 0
        assert worker.calls[-1].resumed and run.read_config().network["negative_slope"] == 0.2

    larger = write_pavement_set(tmp_path / "larger", {"road": 11})
    assert "the data has changed" in run_command("benchmark", *settings, f"dataset={larger}")[2]
    assert run_command("benchmark", *settings, "overwrite=true")[0] == 0
    assert (run.read_config().network["negative_slope"], run.read_manifest().fingerprint) == (0.01, current.fingerprint)


def test_failed_weights_download_fails_its_row_before_any_training(run_command, worker, monkeypatch, tmp_path):
    monkeypatch.setattr(execution, "prefetch_weights", lambda configs: [None, "no weights"])
    status, output, _ = run_command("benchmark", "methods=unet,fcn")
    assert (status, [call.config.method for call in worker.calls]) == (1, ["unet"])
    assert "[1/2] fcn-seed0 failed: no weights" in output
    assert json.loads((tmp_path / "out/fcn-seed0/failure.json").read_text()) == {"error": "no weights"}


def test_paper_preset_on_cpus_must_be_requested(run_command, worker, monkeypatch):
    monkeypatch.setattr(hardware, "count_gpus", lambda: 0)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert "CUDA_VISIBLE_DEVICES=" in run_command("train", "preset=paper")[2] and not worker.calls
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert run_command("train", "preset=paper")[0] == 0


def write_sweep(directory, parameters):
    document = {"method": "grid", "metric": {"name": "val/f1", "goal": "maximize"}}
    document["parameters"] = {key: {"values": values} for key, values in parameters.items()}
    (path := directory / "sweep.yaml").write_text(yaml.safe_dump(document))
    return path


def test_sweep_tests_only_its_winner_and_only_once_every_trial_is_validated(run_command, worker, tmp_path):
    command, worker.failing_rates = f"sweep {write_sweep(tmp_path, {'train.lr': [0.1, 0.3, 0.2]})}", [0.3]
    assert run_command(command)[0] == 1 and not list(tmp_path.glob("out/*/result.json"))
    worker.failing_rates = ()
    for settings, expected_call_count in (((), 5), ((), 5), (("overwrite=true",), 9)):
        assert (run_command(command, *settings)[0], len(worker.calls)) == (0, expected_call_count)
        assert [path.parent.name for path in tmp_path.glob("out/*/result.json")] == ["unet-train.lr-0.3-seed0"]


@pytest.mark.parametrize(
    ("parameters", "settings", "refused"),
    [
        ({"sampler.steps": [1, 2]}, (), True),
        ({"data.workers": [0, 2]}, (), True),
        ({"level_set.attraction": [0, 1]}, (), True),
        ({"train.lr": [0.1, 0.2]}, ("method=tuff",), True),
        ({"sampler.variance": ["beta", "posterior"]}, ("method=crackdiff",), True),
        ({"sampler.variance": ["beta", "posterior"], "sampler.name": ["ddim", "ddpm"]}, ("method=crackdiff",), False),
        ({"network.blocks": [1, 2]}, ("train.start_from=earlier",), True),
        ({"sampler.runs": [1, 3]}, ("method=crackdiff",), False),
    ],
)
def test_sweep_refuses_a_key_that_cannot_change_the_objective(run_command, tmp_path, parameters, settings, refused):
    status, _, error = run_command(f"sweep {write_sweep(tmp_path, parameters)}", *settings)
    assert (status, "cannot change val/f1" in error) == (refused, refused)


def test_wandb_trial_stops_after_validation_and_prints_the_test_command(
    run_command, worker, cli, monkeypatch, tmp_path
):
    with monkeypatch.context() as agent:
        agent.setenv("WANDB_SWEEP_ID", "abc")
        agent.setenv("WANDB_RUN_ID", "failed")
        worker.failing_rates = [0.3]
        assert run_command("train", "train.lr=0.3")[0] == 1
        agent.setenv("WANDB_RUN_ID", "best")
        status, output, _ = run_command("train")
    run = RunDirectory(tmp_path / "out/best")
    assert (status, run.has_finished("validation"), run.has_finished()) == (0, True, False)
    assert cli(*shlex.split(output.rpartition(": crackbench ")[2]))[0] == 0
    assert run.has_finished() and worker.calls[-1].resumed


def test_text_output_is_escaped_in_an_ascii_locale(worker, labelled, tmp_path, monkeypatch):
    data = shutil.copytree(labelled, tmp_path / "straße")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(buffer := io.BytesIO(), "ascii", write_through=True))
    assert main(["train", f"dataset={data}", "method=unet", *QUIET, f"out={tmp_path / 'run'}"]) == 0
    assert rb"stra\xdfe" in buffer.getvalue()
