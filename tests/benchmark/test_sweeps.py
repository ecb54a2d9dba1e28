import csv
import json
import os
import sys
from pathlib import Path

import pytest
import wandb
import yaml
from helpers import QUIET, write_finished_run
from wandb import wandb_agent
from wandb.proto.wandb_internal_pb2 import Record

from crackbench.benchmark.sweep import require_effective_keys
from crackbench.config import sweep
from crackbench.config.resolve import resolve_request
from crackbench.errors import UserError
from crackbench.storage.run_directory import RunDirectory

SWEEP_DIRECTORY = Path(__file__).parents[2] / "experiments/sweeps"
HEAD = "method: random\nrun_cap: 30\nmetric: {name: val/f1, goal: maximize}\n"


def read_sweep_text(tmp_path, text):
    (path := tmp_path / "sweep.yaml").write_text(text)
    return sweep.read_sweep(path, {})


@pytest.mark.parametrize("name", ["crackdiff", "sampler", "vit", "tuff"])
def test_packaged_sweeps_give_distinct_valid_trials(name):
    found = sweep.read_sweep(SWEEP_DIRECTORY / f"{name}.yaml", {})
    assert found.document["command"] == sweep.AGENT_COMMAND
    require_effective_keys(found)
    assert (
        len({repr(resolve_request(found.fixed | trial, int).configs) for trial in found.list_trials()})
        == len(found.list_trials())
        > 8
    )


def test_random_trials_stay_in_range_and_a_higher_cap_keeps_the_earlier_ones(tmp_path):
    parameters = (
        "parameters:\n  train: {parameters: {lr: {distribution: log_uniform_values, min: 1e-5, max: 1e-1}}}\n"
        "  seed: {min: 1, max: 3}\n  train.clip: {values: [null, 1]}\n  data.zoom: {value: [1, 2]}\n"
    )
    found = read_sweep_text(tmp_path, HEAD + parameters)
    rates = sorted(float(trial["train.lr"]) for trial in found.list_trials())
    assert 1e-5 <= rates[0] < 1e-4 < rates[15] < 1e-2 < rates[-1] <= 0.1
    configs = [
        resolve_request(found.fixed | trial | {"method": "unet"}, int).configs[0] for trial in found.list_trials()
    ]
    assert [{c.seed for c in configs}, {c.train.clip for c in configs}] == [{1, 2, 3}, {None, 1}]
    assert read_sweep_text(tmp_path, HEAD.replace("30", "40") + parameters).list_trials()[:30] == found.list_trials()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD.replace("val/", "test/") + "parameters: {seed: {values: [1]}}", "validation data"),
        (HEAD.replace("random", "bayes") + "parameters: {seed: {values: [1]}}", "grid or random"),
        (HEAD.replace("run_cap: 30\n", "") + "parameters: {seed: {values: [1]}}", "no end"),
        (HEAD.replace("random", "grid") + "parameters: {train.lr: {min: 0.1, max: 0.2}}", "List its values"),
        (
            "method: grid\nmetric: {name: val/f1, goal: maximize}\nparameters: {seed: {min: 0, max: 999999999}}",
            "run_cap",
        ),
        (HEAD + "parameters: {train.lr: [1, 2]}", "list of values"),
        (HEAD + "parameters: {dataset: {values: [cfd, deepcrack]}}", "do not compare"),
    ],
)
def test_invalid_sweep_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_sweep_text(tmp_path, text).list_trials()


def test_local_sweep_ranks_by_validation_and_resumes(labelled, tmp_path, cli):
    trained, out = write_finished_run(tmp_path / "trained", labelled, "crackdiff"), tmp_path / "out"
    fixed = (f"train.start_from={trained}", "sampler.steps=2", "sampler.runs=1", "evaluation.threshold=0.5")
    arguments = ("sweep", SWEEP_DIRECTORY / "sampler.yaml", f"dataset={labelled}", *fixed, *QUIET, f"out={out}")
    status, output, error = cli(*arguments)
    assert status == 0, output + error
    with (out / "ranking.csv").open(encoding="utf-8-sig") as stream:
        best, other = csv.DictReader(stream)
    assert float(best["val/f1"]) > float(other["val/f1"]) and "test/" not in output
    run = RunDirectory(out / best["run"])
    assert run.read_result().validation["f1"] == pytest.approx(float(best["val/f1"]), abs=1e-5)
    assert run.weights.read_bytes() == RunDirectory(trained).weights.read_bytes()
    assert yaml.safe_load((out / "best.yaml").read_text())["sampler.head"] == best["sampler.head"]
    assert cli(*arguments)[1].count("done already") == 2


def read_wandb_history(path):
    """An offline run's last value of each key. Its file is a LevelDB log: 32 kB blocks of records in fragments."""
    content, offset, fragments, logged = path.read_bytes(), 7, b"", {}
    while offset + 7 <= len(content):
        if (remaining := -offset % 32768 or 32768) < 7:
            offset += remaining
            continue
        length, kind = int.from_bytes(content[offset + 4 : offset + 6], "little"), content[offset + 6]
        fragments, offset = fragments + content[offset + 7 : offset + 7 + length], offset + 7 + length
        if kind in (1, 4):
            record, fragments = Record.FromString(fragments), b""
            logged |= {
                item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in record.history.item
            }
            logged |= {"id": record.run.run_id, "sweep": record.run.sweep_id} if record.HasField("run") else {}
    return logged


def test_wandb_agent_runs_a_trial_on_two_ranks(labelled, tmp_path, cli, monkeypatch):
    registered, started = [], []
    monkeypatch.setattr(os, "environ", os.environ | {"WANDB_MODE": "offline", "WANDB_ENTITY": "lab"})
    monkeypatch.setattr(wandb, "sweep", lambda document, entity, project: registered.append(document) or "abc123")
    monkeypatch.setattr(os, "execve", lambda _, line, variables: started.extend([line, variables]) or sys.exit())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        cli(
            "sweep",
            "--wandb",
            SWEEP_DIRECTORY / "crackdiff.yaml",
            f"dataset={labelled}",
            "preset=smoke",
            "devices=2",
            "train.clip=null",
        )
    assert started[0][1:] == ["-m", "wandb", "agent", "--forward-signals", "lab/crackbench/abc123"]

    # The server's part is to choose the values. wandb's own code turns them into a command line and runs it.
    os.environ |= started[1] | {"WANDB_SWEEP_ID": "abc123"}
    chosen = {
        key: {"value": spec.get("value", spec.get("min", 0.3))} for key, spec in registered[0]["parameters"].items()
    }
    chosen["train.patience"] = {"value": None}
    agent = wandb_agent.Agent(None, None, "abc123")
    agent._sweep_command = registered[0]["command"]
    agent._command_run({"run_id": "trial7", "program": "", "args": chosen})
    assert agent._run_processes["trial7"].wait() == 0

    run = RunDirectory(tmp_path / "runs/sweep-abc123/trial7")
    result = run.read_result_file(run.validation_file)
    assert (
        result.status,
        run.read_config().train.lr,
        run.read_config().loss.fp_weight,
    ) == (
        "validated",
        3e-4,
        0.3,
    )
    logged = read_wandb_history(next(run.path.glob("wandb/offline-run-*/*.wandb")))
    assert (logged["id"], logged["sweep"]) == ("trial7", "abc123")
    assert logged["val/f1"] == result.validation["f1"]
    assert "test/f1" not in logged and not run.result_file.exists()
