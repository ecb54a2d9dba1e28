"""One run, in this process."""

import socket
import threading

from helpers import build_tiny_config, check_directory

from crackbench.engine import runner, tracking
from crackbench.engine.checkpoints import read_global_step
from crackbench.storage.run_directory import RunDirectory


def prepare_run(path, dataset, method, **settings):
    run = RunDirectory(path)
    with run.lock():
        run.prepare(
            build_tiny_config(method, **{"wandb__mode": "disabled"} | settings), check_directory(dataset).manifest
        )
    return run


def test_run_stops_and_continues_at_each_stage(labelled, tmp_path):
    run = prepare_run(tmp_path, labelled, "crackdiff-fast", sampler__steps="null")
    runner.train_run(run, "epoch")
    assert (read_global_step(run.checkpoint), run.validation_file.exists()) == (2, False)
    runner.train_run(run, "validation")
    validated = run.read_result_file(run.validation_file)
    assert (validated.train_samples, validated.metrics, run.result_file.exists()) == (16, {}, False)
    runner.train_run(run)
    result = run.read_result()
    assert (result.threshold, result.sampler, result.metrics["images"]) == (validated.threshold, validated.sampler, 5)


def test_early_stopping_holds_after_a_resume(labelled, tmp_path):
    settings = {"train__lr": 1e-12, "train__samples": 40, "train__validations": 10, "train__patience": 2}
    run = prepare_run(tmp_path, labelled, "unet", **settings)
    for _ in range(2):
        run.validation_file.unlink(missing_ok=True)
        runner.train_run(run, "validation")
        assert run.read_curves()["samples"] == [4, 8, 12]


def test_sweep_objective_uses_the_full_sampler(labelled, tmp_path):
    scores = []
    for runs in (1, 4):
        run = prepare_run(tmp_path / str(runs), labelled, "crackdiff", sampler__runs=runs, evaluation__threshold=0.5)
        runner.train_run(run, "validation")
        scores.append(run.read_result_file(run.validation_file).validation["f1"])
    assert scores[0] != scores[1]


def test_unresponsive_wandb_neither_fails_nor_blocks_a_run(labelled, tmp_path, monkeypatch):
    import wandb

    with socket.create_server(("127.0.0.1", 0)) as server:  # It accepts connections and never answers.
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("WANDB_API_KEY", "a" * 40)
        monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
        monkeypatch.setattr(tracking, "TIMEOUT_SECONDS", 5)
        wandb.teardown()
        run = prepare_run(tmp_path, labelled, "unet", wandb__mode="online")
        runner.train_run(run)
        assert run.read_result().status == "done" and any(tmp_path.glob("wandb/offline-run-*"))

        exit_codes, release, finish = [], threading.Event(), wandb.finish
        monkeypatch.setattr(tracking, "TIMEOUT_SECONDS", 0.1)
        monkeypatch.setattr(wandb, "finish", lambda exit_code: (exit_codes.append(exit_code), release.wait()))
        tracking.finish_tracking(1)
        assert exit_codes == [1]
        release.set()
        finish()
        wandb.teardown()
