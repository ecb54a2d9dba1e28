"""Reports of several datasets, folds and ablations, from planned runs whose counts are written without training."""

import csv
import json
import shutil

import numpy as np
import pytest
from helpers import QUIET, write_scored_run
from PIL import Image
from split_helpers import write_photos

from crackbench.benchmark.plan import make_plan
from crackbench.config.resolve import resolve_request
from crackbench.config.settings import parse_arguments
from crackbench.errors import UserError
from crackbench.files import write_json
from crackbench.report import plots
from crackbench.report.outputs import write_report
from crackbench.report.selection import Selection
from crackbench.scoring.classification import OUTCOMES
from crackbench.storage.predictions import PredictionStore


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    return [write_photos(root / name, range(start, start + 12)) for name, start in (("a", 0), ("b", 20))]


@pytest.fixture
def write_benchmark(datasets, tmp_path, monkeypatch):
    monkeypatch.setattr(plots, "PLOTS", {})

    def write_runs(count_missed_rows, *settings):
        arguments = [*QUIET, "data.limit=null", f"dataset={datasets[0]}", f"out={tmp_path}", *settings]
        plan = make_plan(resolve_request(parse_arguments(arguments), int))
        for run in (run for run in plan.runs if run.state != "done"):
            fields = {name: value for name, value in vars(run.config).items() if name != "validation"}
            write_scored_run(run.directory.path, run.manifest, count_missed_rows(run), **fields)
        return plan

    return write_runs


def read_csv(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def read_cells(table, view):
    headings, rows = table.format_cells(table.select_columns(view))
    return {heading: [row[index] for row in rows] for index, heading in enumerate(headings)}


def test_several_datasets_give_one_table_with_mean_ranks_in_every_format(write_benchmark, datasets, tmp_path):
    missed = {"unet": {"a": 0, "b": 4}, "fcn": {"a": 2, "b": 0}, "hrnet": {"a": 2, "b": 8}, "pspnet": {"a": 1, "b": 0}}
    methods, both = f"methods={','.join(missed)}", f"datasets={datasets[0]},{datasets[1]}"
    write_benchmark(lambda run: 0, "methods=unet")
    plan = write_benchmark(lambda run: missed[run.config.method][run.manifest.name], methods, both)
    assert [run.directory.path.name for run in plan.runs if run.state == "done"] == ["unet-seed0"]
    (tmp_path / "b-pspnet-seed0/result.json").unlink()
    (table,) = write_report(tmp_path)
    cells, ranks = read_cells(table, "paper"), {"unet": 1.5, "fcn": 1.75, "hrnet": 2.75, "pspnet": None}
    assert list(cells) == ["Method", "a F1", "a IoU", "b F1", "b IoU", "Mean rank", "Notes"]
    assert (cells["Method"], cells["Mean rank"]) == ([*ranks, "pspnet on b"], ["1.50", "1.75", "2.75", "-", "-"])

    results = json.loads((tmp_path / "results.json").read_bytes())
    assert len(results["rows"]) == 8 and {row["label"]: row["mean_rank"] for row in results["summary"]} == ranks
    assert {row["method"]: row["mean_rank"] for row in results["rows"] if row["dataset"] == "a"} == ranks
    assert f"{float(read_csv(tmp_path / 'results-summary.csv')[0]['f1 on b']):.3f}" == cells["b F1"][0]
    assert {row["mean_rank"] for row in read_csv(tmp_path / "results.csv")} == {"1.5", "1.75", "2.75", ""}
    markdown, page, latex = (
        (tmp_path / name).read_text("utf-8") for name in ("results.md", "report.html", "results.tex")
    )
    assert "Mean rank" in markdown and "Mean rank" in page and latex.count(r"\begin{tabular}") == 1
    assert r"\textbf{1.50}" in latex and "UNFINISHED" in markdown and "UNFINISHED" not in latex


def test_folds_are_pooled_and_an_incomplete_seed_is_not_ranked(write_benchmark, tmp_path):
    plan = write_benchmark(lambda run: 3 * run.config.data.fold, "methods=unet", "num_folds=3", "seeds=0,1")
    plan.runs[-1].directory.result_file.unlink()
    (table,) = write_report(tmp_path)
    (entry,), images = table.entries, read_csv(tmp_path / "results-per-image.csv")
    tp, fn = (sum(int(row[key]) for row in images) for key in ("tp", "fn"))
    assert len({row["image"] for row in images}) == len(images) == len(entry.photo_counts[0]) == 12
    assert entry.f1_by_seed == pytest.approx([2 * tp / (2 * tp + fn)])
    assert [run.format_remarks().split()[0] for run in table.unranked_runs] == ["NOT", "NOT", "UNFINISHED:"]
    rows = json.loads((tmp_path / "results.json").read_bytes())["rows"]
    assert [(row["seed"], row["fold"]) for row in rows] == [(seed, fold) for seed in (0, 1) for fold in range(3)]


def test_classifier_folds_share_a_row_despite_their_own_thresholds_and_windows(write_benchmark, tmp_path):
    for fold, (window_size, threshold) in enumerate(((32, 0.3), (64, 0.7))):
        settings = ("methods=cnn", "num_folds=2", f"data.fold={fold}", f"window.size={window_size}")
        run = write_benchmark(lambda run: 0, *settings).runs[0].directory
        names = [f"{name}@0,{left}" for name in run.read_counts()[0] for left in (0, 16)]
        run.save_counts(names, np.array([(threshold + 0.1, 1), (threshold - 0.1, 0)] * 6, OUTCOMES))
        write_json(run.result_file, run.read_json(run.result_file) | {"threshold": threshold})
    (table,) = write_report(tmp_path)
    assert [table.entries[0].results[0].metrics[name] for name in ("images", "accuracy")] == [24, 1]


def test_held_out_datasets_are_not_ranked_with_their_own_models(write_benchmark, datasets, tmp_path):
    settings = ("methods=unet", f"dataset={datasets[0]},{datasets[1]}")
    write_benchmark(lambda run: 0, *settings)
    for run in write_benchmark(lambda run: 5, *settings, "leave_one_dataset_out=true").runs:
        is_held_out = {(s.split == "test", s.image.startswith(f"{run.manifest.name}/")) for s in run.manifest.samples}
        assert run.state == "new" and is_held_out == {(True, True), (False, False)}
    title = "Segmentation on a, b, preset smoke"
    assert {table.title for table in write_report(tmp_path)} == {title, f"{title}, trained on other datasets"}


def test_datasets_of_one_name_are_refused(write_benchmark, datasets, tmp_path):
    copy = shutil.copytree(datasets[1], tmp_path / "other/a")
    with pytest.raises(UserError, match="both named 'a'"):
        write_benchmark(lambda run: 0, "methods=unet", f"datasets={datasets[0]},{copy}")


def test_ablation_has_a_column_for_each_factor_and_the_difference_from_the_full_model(write_benchmark, tmp_path):
    factors = ("vary.data.augment=false,true", "vary.network.blocks=1,2")
    write_benchmark(lambda run: 6 * run.config.data.augment + run.config.network["blocks"], "methods=unet", *factors)
    (table,) = write_report(tmp_path)
    cells, f1 = read_cells(table, "paper"), [entry.mean_f1 for entry in table.entries]
    assert (cells["Method"], cells["Augment"], cells["Blocks"]) == (["unet"] * 4, ["no", "no", "yes", "yes"], [*"1212"])
    assert cells["ΔF1"] == [f"{f1[0] - f1[2]:+.3f}", f"{f1[1] - f1[2]:+.3f}", "full", f"{f1[3] - f1[2]:+.3f}"]
    (table,) = write_report(tmp_path, Selection(reference=table.entries[0].label))
    assert read_cells(table, "paper")["ΔF1"][:2] == ["reference", f"{f1[1] - f1[0]:+.3f}"]


def test_report_selects_and_renames_rows_and_columns_but_keeps_all_records(write_benchmark, tmp_path, cli):
    write_benchmark(lambda run: len(run.config.method), "methods=fcn,unet,hrnet")
    options = ("--rows", "hrnet,unet", "--columns", "crackformer.ods,f1,p_against_best", "--name", "unet", "<U_Net>")
    assert cli("report", tmp_path, *options, "--name", "crackformer.ods", "Best")[0] == 0
    latex = (tmp_path / "results.tex").read_text().splitlines()
    headings, first, second = (line.removesuffix(r" \\").split(" & ") for line in latex if " & " in line)
    assert (headings, first[0]) == (["Method", "Best (peeks)", "F1", "Against best"], "hrnet")
    assert second == [r"\ensuremath{<}U\_Net\ensuremath{>}", second[1], rf"\textbf{{{second[1]}}}", "best"]
    assert "<U_Net>" not in (tmp_path / "report.html").read_text("utf-8")
    assert [bool(row["crackformer.ods (peeks)"]) for row in read_csv(tmp_path / "results.csv")] == [True] * 3
    for arguments in (("--rows", "une"), ("--columns", "f2"), ("--name", "une", "x"), ("--reference", "une")):
        status, _, error = cli("report", tmp_path, *arguments)
        assert status == 1 and arguments[0] in error and "Did you mean" in error


def test_saved_predictions_give_protocols_losses_and_the_qualitative_figure(write_benchmark, tmp_path, cli):
    plan = write_benchmark(lambda run: 10 * (run.config.method == "fcn"), "methods=unet,fcn")
    names = plan.runs[0].directory.read_counts()[0]
    for option in (("--protocol", "omnicrack30k"), ("--image", names[0])):
        assert "evaluation.save_predictions=true" in cli("report", tmp_path, *option)[2]
    target = np.eye(20, 40, dtype=np.int8)
    for run, probability in zip(plan.runs, (target, 0 * target), strict=True):
        for index in range(len(names)):
            store = PredictionStore(run.directory.predictions, names)
            store.write_image(index, np.full((20, 40, 3), (200, 0, 0), np.uint8), probability.astype(float), target)
    assert cli("report", tmp_path, "--protocol", "omnicrack30k", "--image", f"{names[0]}@0,0,20,20")[0] == 0
    assert [row["omnicrack30k.cliou"] for row in read_csv(tmp_path / "results.csv")] == ["1.0", "0.0"]
    losses = (tmp_path / "report.html").read_text("utf-8").partition("fcn loses to unet")[2]
    assert losses.index(names[-1]) < losses.index(names[0]) and losses.count("data:image/jpeg") == len(names)
    assert "unet loses to fcn on no image" in losses

    figure = np.asarray(Image.open(tmp_path / "qualitative.png").convert("RGB"))
    photo, truth, unet, fcn = (row[20:-20, -320:-20].mean(axis=(0, 1)) for row in np.array_split(figure, 4))
    assert photo == pytest.approx([200, 0, 0], abs=3) and unet == pytest.approx(truth, abs=2) and truth[0] > 5 > fcn[0]
    assert "exceeds" in cli("report", tmp_path, "--image", f"{names[0]}@30,0,20,20")[2]
