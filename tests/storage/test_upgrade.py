"""Runs that earlier releases stored open with the same scores, and resume."""

import json

import format_1
import pytest
import torch
from helpers import QUIET

import crackbench
from crackbench.engine.checkpoints import read_global_step
from crackbench.scoring.counts import WIDTH_CLASSES
from crackbench.scoring.segmentation import compute_test_scores
from crackbench.storage.run_directory import RunDirectory

CRACKDIFF_COMMAND = (
    *("train", "dataset=drawn", "method=crackdiff", "network.widths=8", "data.scale=1", "data.crop=32"),
    *("train.samples=480", "train.device_batch_size=2", "train.checkpoint_seconds=0", "sampler.head=mask", *QUIET),
)


def test_first_release_is_reported_predicts_and_is_skipped(tmp_path, cli):
    run = RunDirectory(format_1.write_run(tmp_path / "run"))
    stored = run.read_result()
    assert stored.narrowed and cli("report", tmp_path)[0] == 0
    assert f"{stored.metrics['f1']:.3f}" in (tmp_path / "report.html").read_text("utf-8")
    assert compute_test_scores(run.read_counts()[1]) == stored.metrics | {
        "recall_by_width": dict.fromkeys(WIDTH_CLASSES)
    }
    assert crackbench.load(run.path).predict(torch.rand(20, 30, 3).numpy()).mask.shape == (20, 30)

    arguments = ("train", "dataset=drawn", "method=unet", "network.widths=8,8", *QUIET, f"out={run.path}")
    modified = run.result_file.stat().st_mtime_ns
    assert (cli(*arguments)[0], run.result_file.stat().st_mtime_ns) == (0, modified)
    run.result_file.unlink()
    assert cli(*arguments)[0] == 0
    assert {name: run.read_result().metrics[name] for name in stored.metrics} == pytest.approx(stored.metrics, abs=0.01)


def test_crackdiff_keeps_its_scores_and_resumes_within_an_epoch(tmp_path, cli):
    run = RunDirectory(format_1.write_run(tmp_path / "run", "0.3.0"))
    scores = json.loads(cli("evaluate", run.path, "--json")[1])["metrics"]
    del scores["recall_by_width"]
    assert scores == pytest.approx(run.read_result().metrics, abs=1e-4)

    first_epoch = {name: values[0] for name, values in run.read_curves().items()}
    run.result_file.unlink()
    assert 60 < read_global_step(run.checkpoint) < 120
    assert cli(*CRACKDIFF_COMMAND, f"out={run.path}")[0] == 0
    assert (read_global_step(run.checkpoint), run.read_curves()["samples"]) == (120, [240, 480])
    assert {name: values[0] for name, values in run.read_curves().items()} == first_epoch
    assert run.read_config().network["negative_slope"] == 0.2
