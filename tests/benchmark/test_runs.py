"""Benchmarks and evaluation, with real processes."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUIET, build_tiny_config, write_finished_run, write_pavement_set

from crackbench.benchmark import evaluation
from crackbench.benchmark.evaluation import prepare_evaluation
from crackbench.benchmark.external import ExternalPredictions, join_predictions
from crackbench.benchmark.plan import make_plan
from crackbench.config.resolve import resolve_request
from crackbench.config.typed import flatten_mapping
from crackbench.engine.runner import score_weights
from crackbench.errors import UserError
from crackbench.files import write_json
from crackbench.scoring.counts import COUNTS
from crackbench.storage.result import describe_run
from crackbench.storage.run_directory import RunDirectory


def test_benchmark_survives_a_failure_skips_finished_runs_and_escapes_names(labelled, tmp_path, cli):
    data, out = shutil.copytree(labelled, tmp_path / "=1+1 <b>a_b & 5% |x"), tmp_path / "out"
    arguments = ("benchmark", f"dataset={data}", "preset=smoke", "methods=fcn,crackdiff", f"out={out}")
    status, output, error = cli(*arguments, "fcn.network.encoder=nonsense")
    assert (status, "1 of 2 runs failed" in error, "FAILED: see fcn-seed0/log.txt" in output) == (1, True, True)
    done, failed = json.loads((out / "results.json").read_text())["rows"]
    assert (done["status"], done["run"], done["world_size"], failed["status"]) == (
        "done",
        "crackdiff-seed0",
        1,
        "failed",
    )
    assert "nonsense" in failed["error"] and "Traceback" in (out / failed["log"]).read_text()

    markdown, latex, page = ((out / name).read_text() for name in ("results.md", "results.tex", "report.html"))
    assert "narrowed; ddim, noise head, steps 2, runs 2" in markdown and f"{done['metrics']['f1']:.3f}" in latex
    assert "<b>" not in markdown + page and r"a\_b \& 5\%" in latex
    with (out / "results.csv").open(encoding="utf-8-sig") as stream:
        row = next(csv.DictReader(stream))
    assert (row["dataset"], float(row["f1"])) == (f"'{data.name}", done["metrics"]["f1"])

    (history,) = out.glob("crackdiff-seed0/wandb/offline-run-*/*.wandb")
    assert all(key in history.read_bytes() for key in (b"train/loss", b"val/f1", b"test/f1", b"test/samples"))

    finished = (out / "crackdiff-seed0/result.json").stat().st_mtime_ns
    assert cli(*arguments, "wandb.mode=disabled")[0] == 0
    assert (out / "crackdiff-seed0/result.json").stat().st_mtime_ns == finished
    assert "train.lr was 0.001 and is now 0.5" in cli(*arguments, "train.lr=0.5")[2]
    (data / "test/images/test0.png").unlink()
    assert "the data has changed" in cli(*arguments)[2]

    tables = (out / "results.md").read_text()
    moved = shutil.move(out, tmp_path / "moved")
    shutil.rmtree(data)
    assert cli("report", moved)[0] == 0
    assert (moved / "results.md").read_text() == tables and "random start" in tables


def test_two_ranks_count_each_image_once_and_match_one_rank(labelled, tmp_path, cli):
    settings = ("method=crackdiff", "devices=2", "evaluation.save_predictions=true", f"out={tmp_path}", *QUIET)
    status, output, _ = cli("train", f"dataset={labelled}", *settings)
    assert status == 0, output
    result = RunDirectory(tmp_path).read_result()
    assert (result.world_size, result.metrics["images"], result.train_samples) == (2, 5, 16)
    counts = np.load(tmp_path / "counts.npz")
    samples = RunDirectory(tmp_path).read_manifest().split("test")
    assert counts["names"].tolist() == [sample.image for sample in samples]
    assert counts["rows"]["true"].tolist() == [sample.crack_pixels for sample in samples]
    saved = [
        (probability > result.threshold, truth)
        for probability, truth in RunDirectory(tmp_path).open_predictions().iterate_maps()
    ]
    assert [truth.sum() for _, truth in saved] == counts["rows"]["true"].tolist()
    assert [predicted.sum() for predicted, _ in saved] == pytest.approx(counts["rows"]["predicted"], rel=0.01, abs=5)

    before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    status, output, _ = cli("evaluate", tmp_path, "--json", "devices=1", "--protocol", "crackformer")
    evaluated = json.loads(output)
    assert (status, evaluated["world_size"], evaluated["peeking_scores"]) == (
        0,
        1,
        ["crackformer.ods", "crackformer.ois"],
    )
    assert flatten_mapping(evaluated["metrics"]) == pytest.approx(flatten_mapping(result.metrics), abs=1e-4)
    assert evaluated["protocols"]["crackformer"]["ods"] == pytest.approx(result.metrics["ods"], abs=0.02)
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}


def test_two_ranks_draw_different_noise_and_keep_the_same_weights(labelled, tmp_path):
    subprocess.run([sys.executable, Path(__file__).parents[1] / "two_ranks.py", labelled, tmp_path], check=True)
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert first["timesteps"].tolist() != second["timesteps"].tolist()
    assert abs(np.corrcoef(first["noisy"].flatten().diff(), second["noisy"].flatten().diff())[0, 1]) < 0.1
    assert torch.equal(first["weights"], second["weights"])


def test_directory_of_other_files_is_refused(labelled, cli):
    status, _, error = cli("train", f"dataset={labelled}", "method=unet", f"out={labelled}", *QUIET)
    assert (status, "not a run directory" in error) == (1, True)


def test_users_results_file_is_not_replaced(labelled, tmp_path, cli):
    (tmp_path / "results.csv").write_text("mine")
    status, _, error = cli("benchmark", f"dataset={labelled}", "methods=unet", f"out={tmp_path}", *QUIET)
    assert (status, "results.csv" in error, (tmp_path / "results.csv").read_text()) == (1, True, "mine")


def test_evaluation_excludes_training_images(tmp_path):
    data = write_pavement_set(tmp_path / "data", {"road": 14})
    extras = [path for number in range(10, 14) for path in data.glob(f"road/*/road{number}.png")]
    for path in extras:
        path.rename(path.with_suffix(".later"))
    settings = {"dataset": str(data), "method": "unet", "preset": "quick", "out": str(tmp_path / "run")}
    plan = make_plan(resolve_request(settings, int), single=True)
    run = plan.runs[0].directory
    with run.lock():
        run.prepare(plan.runs[0].config, plan.manifest)
    write_json(
        run.result_file,
        describe_run(plan.runs[0].config, plan.manifest).to_json() | {"status": "done", "threshold": 0.5},
    )
    for path in extras:
        path.with_suffix(".later").rename(path)

    def list_scored_names(**settings):
        _, manifest = prepare_evaluation(run, settings)
        return {Path(sample.image).stem for sample in manifest.split("test")}

    held_out = {Path(sample.image).stem for sample in plan.manifest.split("test")}
    assert len(held_out) == 2 and list_scored_names() == list_scored_names(dataset=str(data)) == held_out
    assert list_scored_names(dataset=str(shutil.copytree(data, tmp_path / "copy"))) == held_out | {
        path.stem for path in extras
    }


def test_format_1_run_without_a_later_network_option_is_done(labelled, tmp_path):
    run = RunDirectory(write_finished_run(tmp_path / "run", labelled, "deepcrack"))
    run.marker.write_text('{"format_version": 1}')
    run.config_file.write_text(run.config_file.read_text().replace("  filter_cutoff: 0.31\n", ""))
    assert run.get_state(build_tiny_config("deepcrack"), run.read_manifest(), overwrite=False) == "done"
    with pytest.raises(UserError, match=r"filter_cutoff was 0\.31 and is now 0"):
        run.get_state(build_tiny_config("deepcrack", network__filter_cutoff=0), run.read_manifest(), overwrite=False)


def test_predictions_are_added_to_a_finished_run_without_changing_its_scores(labelled, tmp_path, cli, monkeypatch):
    settings = {"dataset": labelled, "data__limit": "null", "precision": "float32"}
    run = RunDirectory(write_finished_run(tmp_path, labelled, "unet", **settings))
    run.save_counts([sample.image for sample in run.read_manifest().split("test")], np.zeros(5, COUNTS))
    write_json(run.result_file, run.read_json(run.result_file) | {"sampler": None, "metrics": {"f1": 0.25}})
    stored = run.result_file.read_bytes()
    monkeypatch.setattr(
        evaluation, "launch_worker", lambda scratch_run, _, weights: score_weights(scratch_run, weights)
    )
    command = ("train", f"dataset={labelled}", "method=unet", "data.limit=null", f"out={tmp_path}", *QUIET)
    assert (cli(*command, "evaluation.save_predictions=true")[0], run.result_file.read_bytes()) == (0, stored)
    assert json.loads(cli("score", run.predictions / "truths", labelled / "test/masks", "--json")[1])["f1"] == 1
    monkeypatch.delattr(evaluation, "launch_worker")
    assert cli(*command, "evaluation.save_predictions=true")[0] == 0


def test_predictions_join_the_named_one_of_several_datasets(labelled, tmp_path):
    for data in (labelled, write_pavement_set(tmp_path / "other", {"road": 3})):
        write_finished_run(tmp_path / "out" / data.name, data, "unet", dataset=data, data__limit="null")
    external = ExternalPredictions("x", labelled / "test/masks", 0.5, False)
    with pytest.raises(UserError, match="dataset="):
        join_predictions(tmp_path / "out", external, {}, False)
    join_predictions(tmp_path / "out", external, {"dataset": str(labelled)}, False)
    assert RunDirectory(tmp_path / "out/my-photos-x-seed0").read_result().metrics["f1"] == 1


def test_failed_join_with_overwrite_keeps_the_earlier_row(labelled, tmp_path):
    write_finished_run(tmp_path / "out/unet-seed0", labelled, "unet", dataset=labelled, data__limit="null")
    predictions, run = (
        shutil.copytree(labelled / "test/masks", tmp_path / "masks"),
        RunDirectory(tmp_path / "out/x-seed0"),
    )

    def join(threshold, overwrite):
        join_predictions(tmp_path / "out", ExternalPredictions("x", predictions, threshold, False), {}, overwrite)

    join(0.5, overwrite=False)
    (run.path / "notes.txt").write_text("mine")
    join(0.25, overwrite=True)
    (predictions / "test4.png").write_text("damaged")
    with pytest.raises(UserError):
        join(0.75, overwrite=True)
    result = run.read_result()
    assert (result.threshold, result.metrics["f1"], (run.path / "notes.txt").read_text()) == (0.25, 1, "mine")
