import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
from helpers import QUIET

from crackbench.benchmark import doctor, rehearsal
from crackbench.config.resolve import build_method_config
from crackbench.data.manifest import Manifest, Sample
from crackbench.errors import UserError


def test_doctor_rehearses_a_method_and_leaves_no_files(labelled, tmp_path, cli):
    status, output, _ = cli("doctor", f"dataset={labelled}", "methods=crackdiff", *QUIET, f"out={tmp_path}", "--json")
    report = json.loads(output)
    checks = {check["name"]: check for check in report["checks"]}
    assert (status, report["passed"], list(tmp_path.iterdir())) == (0, True, []), output
    assert checks.keys() >= {"versions", "driver", "devices", "collective", "data", "weights", "disk", "wandb"}
    assert checks["crackdiff"]["peak_memory_bytes"] > 0 and checks["crackdiff"]["seconds_per_step"] > 0
    assert checks["time"]["estimated_seconds"] == checks["crackdiff"]["estimated_seconds"] > 0


def test_failed_method_and_full_disk_are_reported_without_secrets(labelled, tmp_path, cli, monkeypatch):
    secret = "hf_" + "z9" * 17

    def rehearse_run(config, manifest, run, title):
        if config.method == "cnn":
            return rehearsal.Rehearsal(None, 60, 4 * 10**9)
        run.path.mkdir(parents=True)
        run.log.write_text("GET https://me:hunter2@proxy.invalid/weights?Signature=abcd\n")
        raise UserError(f"bad token {secret}")

    monkeypatch.setenv("HF_TOKEN", secret)
    monkeypatch.setattr(doctor, "rehearse_run", rehearse_run)
    monkeypatch.setattr(doctor, "_describe_rehearsal", lambda name, _: doctor.Check(name, True, ""))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**10))
    status, output, _ = cli("doctor", f"dataset={labelled}", "methods=unet,cnn", "seeds=0,1", *QUIET, f"out={tmp_path}")
    failed = [line.split()[1] for line in output.splitlines() if line.startswith("FAILED")]
    assert (status, failed) == (1, ["unet", "disk", "time"])
    assert "need 12.0 GB" in output and "2.0 min for 2 of 4 runs" in output and "proxy.invalid/weights" in output
    assert not any(text in output for text in (secret, "hunter2", "abcd"))


def test_missing_data_is_a_failed_check_in_the_json(tmp_path, cli):
    status, output, _ = cli("doctor", f"dataset={tmp_path / 'absent'}", *QUIET, f"out={tmp_path}", "--json")
    last = json.loads(output)["checks"][-1]
    assert (status, last["name"], last["passed"]) == (1, "data", False)


def test_estimate_scales_steps_validations_and_sampling_to_the_paper_preset():
    counts = {"train": 80, "val": 40, "test": 100}
    samples = [Sample(f"{split}{n}", "mask", split=split) for split, count in counts.items() for n in range(count)]
    config, manifest = replace(build_method_config("crackdiff", "paper", {}), devices=2), Manifest("", "", samples)
    reduced_config = replace(config, sampler=replace(config.sampler, steps=2))
    reduced_manifest = rehearsal.reduce_manifest(manifest, config)
    assert not any(sample.image.startswith("test") for sample in reduced_manifest.samples)
    rates = SimpleNamespace(metrics={"images": 4}, seconds_per_step=0.1, seconds_per_validation=1, seconds_per_image=3)
    config.validation.images, config.validation.steps = None, 10
    training, validation, scoring = 500 * 80 / 8 * 0.1, 50 * (40 / 4) * (10 / 2), 100 / 2 * 3 * (500 / 2)
    estimate = rehearsal.estimate_seconds(config, manifest, reduced_config, reduced_manifest, rates)
    assert estimate == pytest.approx(training + validation + scoring)
