"""Fine-tuning keeps what the parent had, unless validation data supports a change."""

import pytest
import torch
from helpers import QUIET, write_finished_run
from safetensors.torch import load_file

from crackbench.benchmark.plan import make_plan
from crackbench.benchmark.warm_start import add_parent_method
from crackbench.config.resolve import resolve_request
from crackbench.config.settings import parse_arguments
from crackbench.engine import runner
from crackbench.storage.pretrained import PRETRAINED_DIRECTORY
from crackbench.storage.run_directory import RunDirectory


def plan_run(*arguments):
    settings = add_parent_method(parse_arguments([*QUIET, *map(str, arguments)]))
    return make_plan(resolve_request(settings, int), single=True).runs[0]


def train_in_process(run):
    with run.directory.lock():
        run.directory.prepare(run.config, run.manifest)
    runner.train_run(run.directory, "validation")
    return run.directory.read_result_file(run.directory.validation_file)


def test_harmful_training_keeps_the_weights_and_threshold_of_the_parent(labelled, tmp_path):
    settings = ("train.lr=0.5", "evaluation.threshold=null", f"dataset={labelled}", f"out={tmp_path}")
    run = plan_run("train.start_from=pretrained", *settings)
    assert (run.config.method, run.config.data.scale) == ("multi-dataset", 1)
    result = train_in_process(run)
    tuning, parent = result.fine_tuning, RunDirectory(PRETRAINED_DIRECTORY)
    assert tuning.kept_parent and tuning.parent == result.validation["f1"] > tuning.trained
    assert result.threshold == parent.read_result().threshold
    kept = load_file(run.directory.weights)
    assert all(torch.equal(kept[name], values.to(kept[name])) for name, values in load_file(parent.weights).items())


def test_useful_training_replaces_the_parent(labelled, tmp_path):
    parent = RunDirectory(write_finished_run(tmp_path / "parent", labelled, "unet"))
    parent.result_file.write_text(parent.read_result().model_copy(update={"threshold": 0.45}).model_dump_json())
    settings = ("train.samples=240", "train.lr=0.01", f"dataset={labelled}", f"out={tmp_path / 'tuned'}")
    result = train_in_process(plan_run(f"train.start_from={parent.path}", *settings))
    assert not result.fine_tuning.kept_parent and result.validation["f1"] > result.fine_tuning.parent
    assert result.threshold == 0.45  # One validation image is too few to choose another.


@pytest.mark.parametrize(("given", "expected"), [((), 0.4), (("data.scale=0.7",), 0.7)])
def test_scale_is_the_parents_unless_given(labelled, tmp_path, given, expected):
    parent = write_finished_run(tmp_path / "parent", labelled, "unet", data__scale=0.4)
    run = plan_run(f"train.start_from={parent}", f"dataset={labelled}", f"out={tmp_path / 'tuned'}", *given)
    assert run.config.data.scale == expected
