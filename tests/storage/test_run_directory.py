"""Resuming and replacing a run, without training."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from crackbench.config.resolve import build_method_config
from crackbench.data.manifest import Manifest, Sample
from crackbench.errors import UserError
from crackbench.storage.run_directory import RunDirectory

MANIFEST = Manifest("roads", "/data", [Sample("a.png", split="train", digest="a")])


def build_config(method="unet", **settings):
    return build_method_config(method, "smoke", {key.replace("__", "."): str(value) for key, value in settings.items()})


def write_outputs(run, content, finished=True):
    for path in (run.weights, run.checkpoint, *([run.result_file] if finished else [])):
        path.write_text(content)


def create_run(path, config, finished=True):
    run = RunDirectory(path)
    run.prepare(config, MANIFEST)
    write_outputs(run, "old", finished)
    return run


def read_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {name: path.read_bytes() for path in files if not (name := str(path.relative_to(directory))).startswith(".")}


@pytest.mark.parametrize("finished", [True, False])
def test_unfinished_replacement_keeps_the_old_run_and_resumes(tmp_path, finished):
    run, config = create_run(tmp_path, build_config(), finished), build_config(train__lr=0.5)
    expected = read_files(tmp_path)
    staging, state = run.select_target(config, MANIFEST, overwrite=True)
    staging.prepare(config, MANIFEST)
    write_outputs(staging, "new", finished=False)
    assert state == "new" and read_files(tmp_path) == expected

    other, state = run.select_target(build_config(train__lr=0.25), MANIFEST, overwrite=True)
    assert state == "new" and other.path != staging.path
    repeated, state = run.select_target(build_config(train__lr=0.5, train__device_batch_size=1), MANIFEST, True)
    assert (repeated.path, state) == (staging.path, "resumable")


@pytest.mark.parametrize("interrupted_call", range(1, 9))
def test_swap_interrupted_at_any_rename_completes_on_open_and_keeps_user_files(tmp_path, monkeypatch, interrupted_call):
    run, config = create_run(tmp_path, build_config()), build_config(train__lr=0.5)
    staging, _ = run.select_target(config, MANIFEST, overwrite=True)
    staging.prepare(config, MANIFEST)
    write_outputs(staging, "new")
    kept = [tmp_path / name for name in ("notes.txt", "transfer/mine.json", "wandb/old/log")]
    for path in (*kept, run.get_transfer_file(MANIFEST), run.curves, staging.path / "wandb/new/log"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("kept")
    expected, calls = read_files(staging.path) | {str(path.relative_to(tmp_path)): b"kept" for path in kept}, []

    def interrupt_after(rename):
        def wrapper(source, target):
            calls.append(rename(source, target))
            if len(calls) == interrupted_call:
                raise KeyboardInterrupt

        return wrapper

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, interrupt_after(getattr(Path, name)))
    with pytest.raises(KeyboardInterrupt), run.lock():
        run.replace_with(staging)
    assert RunDirectory.open(tmp_path).read_config() == config
    assert read_files(tmp_path) == expected and not run.replacements.exists()


def test_conflict_with_the_source_run_does_not_suggest_overwrite(tmp_path):
    run = create_run(tmp_path, build_config())
    with pytest.raises(UserError, match="Choose another out=") as error:
        run.get_state(build_config(train__start_from=tmp_path), MANIFEST, overwrite=False)
    assert "overwrite" not in str(error.value)


def test_changed_source_hash_is_a_changed_run_unless_none_was_stored(tmp_path):
    config = replace(build_config(), source_hash="network:1")
    assert create_run(tmp_path / "old", build_config()).get_state(config, MANIFEST, False) == "done"
    run = create_run(tmp_path / "new", config)
    assert run.get_state(config, MANIFEST, False) == "done"
    with pytest.raises(UserError, match="the source code of unet has changed"):
        run.get_state(replace(config, source_hash="network:2"), MANIFEST, False)


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize(
    "settings",
    [{"train__device_batch_size": 1}, {"devices": 2, "compile": "never"}, {"sampler__steps": 7}, {"window__stride": 8}],
)
def test_settings_that_cannot_change_the_result_may_change(tmp_path, finished, settings):
    run = create_run(tmp_path, build_config(), finished)
    assert run.get_state(build_config(**settings), MANIFEST, False) == ("done" if finished else "resumable")


def test_sampler_steps_change_a_diffusion_run(tmp_path):
    with pytest.raises(UserError, match=r"sampler\.steps was 2 and is now 7"):
        create_run(tmp_path, build_config("crackdiff")).get_state(
            build_config("crackdiff", sampler__steps=7), MANIFEST, False
        )


def test_new_tile_size_on_resume_discards_only_the_calibration(tmp_path):
    run, config = create_run(tmp_path, build_config(), finished=False), build_config(evaluation__tile=64)
    outputs = (run.validation_file, run.checkpoint, run.weights)
    for path in outputs:
        path.touch()
    run.prepare(build_config(), MANIFEST, resume=True)
    assert all(path.exists() for path in outputs) and run.get_state(config, MANIFEST, False) == "resumable"
    run.prepare(config, MANIFEST, resume=True)
    assert [path.exists() for path in outputs] == [False, True, True]


def test_pinned_keys_survive_the_rewrite_of_a_format_1_marker(tmp_path):
    run = create_run(tmp_path, build_config(), finished=False)
    run.marker.write_text(json.dumps({"format_version": 1}))
    expected = run.read_pinned_keys()
    run.prepare(build_config(), MANIFEST, resume=True)
    assert expected and run.read_pinned_keys() == sorted(expected)
    assert run.read_json(run.marker)["format_version"] == 2


def test_foreign_run_json_is_not_overwritten(tmp_path):
    (tmp_path / "run.json").write_text('{"vehicle": "van-2"}')
    with pytest.raises(UserError, match="not a run directory"):
        RunDirectory(tmp_path).get_state(build_config(), MANIFEST, overwrite=True)
