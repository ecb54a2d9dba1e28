import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import write_pavement_set
from PIL import Image

from crackbench.benchmark.figures import store_figure_data
from crackbench.benchmark.plan import make_plan
from crackbench.colors import FALSE_NEGATIVE_COLOR, FALSE_POSITIVE_COLOR, TRUE_POSITIVE_COLOR
from crackbench.config import experiment
from crackbench.config.resolve import resolve_request
from crackbench.config.settings import parse_arguments, read_settings_file
from crackbench.engine.factory import build_module
from crackbench.engine.figure_data.windows import render_windows
from crackbench.engine.weights import save_weights
from crackbench.errors import UserError
from crackbench.files import write_json
from crackbench.inference.windows import Windows
from crackbench.report.figures import FIGURES
from crackbench.report.figures.classifiers import compute_roc_curve
from crackbench.report.outputs import draw_figures
from crackbench.scoring.classification import OUTCOMES
from crackbench.storage.figure_data import read_figure_data, write_figure_data
from crackbench.storage.result import describe_run
from crackbench.storage.run_directory import RunDirectory

EXPERIMENT_FILES = sorted((Path(__file__).parent.parent / "experiments").glob("*.yaml"))
SMOKE_SETTINGS = ("preset=smoke", "wandb.mode=disabled", "data.limit=3")
USER_NETWORK = "import torch\n\ndef build():\n    return torch.nn.Conv2d(3, 1, 1)\n"


def read_records(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def user_plan(labelled, tmp_path):
    """Return a function that plans a benchmark of a user's file, whose run is stored as finished without training."""
    (tmp_path / "mine.py").write_text(USER_NETWORK)

    def create_plan(figures, path=tmp_path / "mine.py", **settings):
        settings |= dict(setting.split("=") for setting in SMOKE_SETTINGS)
        settings |= {"methods": f"{path}:build", "dataset": str(labelled), "figures": figures}
        plan = make_plan(resolve_request(settings | {"out": str(tmp_path / "out")}, int))
        config, run = plan.runs[0].config, plan.runs[0].directory
        if not run.has_finished():
            run.prepare(config, plan.manifest)
            save_weights(build_module(config), run.weights)
            identity = describe_run(config, plan.manifest).to_json()
            write_json(run.result_file, identity | {"status": "done", "threshold": 0.5})
            (plan.out / "figures").mkdir()
        return plan

    return create_plan


@pytest.mark.parametrize("path", EXPERIMENT_FILES, ids=lambda path: path.stem)
def test_every_experiment_resolves_at_a_small_and_a_full_preset(path):
    for preset in ("smoke", "paper"):
        request = resolve_request(read_settings_file(path) | {"preset": preset}, int)
        assert {config.preset for config in request.configs} == {preset}


def test_every_figure_has_a_draw_function_and_an_experiment():
    used = {
        figure for path in EXPERIMENT_FILES for figure in experiment.parse_experiment(read_settings_file(path)).figures
    }
    assert used == set(FIGURES) == set(experiment.FIGURES)


def test_segmentation_figures_are_drawn_and_their_data_is_reused(labelled, tmp_path, cli, monkeypatch):
    other = write_pavement_set(tmp_path / "other", {"unseen": 17})
    figures = "figures=predictions,confusion,timing,transfer,runs,steps,stages"
    settings = (f"dataset={labelled}", f"test_on={other}", "diffusion.timesteps=20", f"out={tmp_path / 'out'}")
    status, output, error = cli("benchmark", "methods=crackdiff,vit-tuff", figures, *settings, *SMOKE_SETTINGS[:2])
    assert status == 0, output + error
    out = tmp_path / "out/figures"
    for name in ("predictions", "confusion", "timing", "transfer-1", "runs-averaged", "runs-single", "steps", "stages"):
        assert np.asarray(Image.open(out / f"{name}.png")).std() > 10, name
    assert [row["Runs"] for row in read_records(out / "runs-averaged.csv")] == [str(count) for count in range(1, 11)]
    # The other dataset was drawn from the same seed, so it holds the 5 training photos and the validation one.
    assert [row["Images"] for row in read_records(out / "transfer.csv")] == ["11", "11"]
    (stage,) = read_records(out / "stages.csv")
    assert int(stage["In crack windows"]) <= int(stage["TuFF's false pixels"])
    averaged, single = read_figure_data(RunDirectory(out.parent / "crackdiff-seed0"), "runs")["ods"]
    assert averaged[0] == single[0] and len(set(single)) > 1

    monkeypatch.delattr("crackbench.engine.figure_data.load_module")
    arguments = parse_arguments(["methods=crackdiff,vit-tuff", figures, *settings, *SMOKE_SETTINGS[:2]])
    assert store_figure_data(make_plan(resolve_request(arguments, int))) == {}


def test_classifier_figures_are_drawn_with_variants_and_published_columns(labelled, tmp_path, cli):
    settings = ("figures=curves,roc,variants,localisation", "vary.train.share=0.5,1", "published=vit-concrete")
    status, output, error = cli(
        "benchmark", "methods=cnn", f"dataset={labelled}", f"out={tmp_path}", *settings, *SMOKE_SETTINGS
    )
    assert status == 0, output + error
    assert {path.stem for path in tmp_path.glob("figures/*.pdf")} == {"curves", "roc", "variants", "localisation"}
    rows = read_records(tmp_path / "results.csv")
    assert sorted(row["variant"] for row in rows) == ["train.share=0.5", "train.share=1"]
    assert all(row["Published accuracy"] == "0.958" != row["accuracy"] for row in rows)


def test_figure_that_applies_to_no_run_fails_without_stopping_the_others(user_plan):
    plan = user_plan("steps,predictions")
    with pytest.raises(UserError, match=r"^The figure 'steps' could not be drawn: .* a diffusion method"):
        draw_figures(plan, store_figure_data(plan))
    assert [path.name for path in plan.out.glob("figures/*.png")] == ["predictions.png"]


def test_figure_data_executes_the_plans_file_and_not_the_stored_path(user_plan, tmp_path):
    user_plan("predictions")
    moved = tmp_path / "moved.py"
    moved.write_text(USER_NETWORK)
    (tmp_path / "mine.py").write_text("raise SystemExit")
    plan = user_plan("predictions", moved)
    assert store_figure_data(plan) == {}
    assert len(read_figure_data(plan.runs[0].directory, "predictions")["errors"]) == 3


def test_figure_data_is_not_computed_with_the_weights_of_another_run(user_plan):
    user_plan("predictions")
    plan = user_plan("predictions", overwrite="true", **{"data.scale": "0.5"})
    assert "data.scale was 0.25" in store_figure_data(plan)["predictions"]


def test_figure_data_is_discarded_when_truncated_or_when_the_result_changes(tmp_path):
    run, arrays = RunDirectory(tmp_path), [np.full(2, index) for index in range(12)]
    run.result_file.write_text("first")
    for name in ("truncated", "complete"):
        write_figure_data(run, name, {"a.b": arrays})
    (path := tmp_path / "figures/truncated.npz").write_bytes(path.read_bytes()[:100])
    assert read_figure_data(run, "truncated") is None
    assert np.array_equal(read_figure_data(run, "complete")["a.b"], arrays)
    run.result_file.write_text("second")
    assert read_figure_data(run, "complete") is None


def test_drawing_imports_no_torch_and_no_engine():
    code = "import sys, crackbench.report.figures; assert not {'torch', 'crackbench.engine'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_roc_curve_has_one_point_for_tied_probabilities():
    outcomes = np.array([(0.9, 1), (0.5, 1), (0.5, 0), (0.1, 0)], OUTCOMES)
    assert np.array_equal(compute_roc_curve(outcomes), [[0, 0, 0.5, 1], [0, 0.5, 1, 1]])


def test_windows_are_coloured_as_true_positive_false_negative_or_false_positive():
    target = np.zeros((224, 896), np.int8)
    target[100:103, :448] = 1
    windows = Windows(target.shape, 224, [(0, left) for left in range(0, 896, 224)], np.array([0.9, 0.1, 0.9, 0.1]))
    picture = render_windows(np.zeros((224, 896, 3), np.uint8), windows, 0.5, target)
    colors = [set(map(tuple, picture[:, left + 112].tolist())) - {(0, 0, 0)} for _, left in windows.corners]
    assert colors == [{TRUE_POSITIVE_COLOR}, {FALSE_NEGATIVE_COLOR}, {FALSE_POSITIVE_COLOR}, set()]
