import csv
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import build_tiny_config, check_directory, write_scored_run

from crackbench.files import write_json
from crackbench.report.columns import add_published_columns
from crackbench.report.outputs import write_report
from crackbench.report.ranking import build_tables
from crackbench.report.records import write_records
from crackbench.scoring import classification
from crackbench.storage.run_directory import RunDirectory

SPECIAL_CHARACTERS = '[*] <b>道路 Straße é ą 🛣 $a_b^c$ & 5% #1 {x} ~\\ -- "q"\x07'
FORMAT_1_RUN = Path(__file__).parents[1] / "runs-format-1/0.1.0"


@pytest.fixture(scope="module")
def manifest(labelled):
    return replace(check_directory(labelled).manifest, name="roads")


def read_json_rows(directory):
    return json.loads((directory / "results.json").read_bytes())["rows"]


def read_csv_rows(directory):
    with (directory / "results.csv").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def test_only_seeds_share_a_row_and_names_are_escaped(manifest, tmp_path, cli):
    name, other_training = SPECIAL_CHARACTERS, build_tiny_config("vit", train__lr=1).train
    manifest = replace(manifest, name=name)
    scores = [
        write_scored_run(tmp_path / f"seed{seed}", manifest, 2 * seed, seed=seed, variant=name) for seed in range(3)
    ]
    write_scored_run(tmp_path / "other settings", manifest, 9, seed=3, variant=name, train=other_training)
    write_scored_run(tmp_path / "other data", replace(manifest, samples=manifest.samples[1:]), 0, method=name)
    status, output, _ = cli("report", tmp_path)
    page, f1_cell = (
        (tmp_path / "report.html").read_text("utf-8"),
        f"{np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}",
    )
    assert status == 0 and f1_cell in output and f1_cell in page
    assert page.count("<h2>") == 2 and page.count("the stored splits hold different images or labels") == 2
    assert "<b>" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page))
    assert len(read_json_rows(tmp_path)) == 5
    assert {path.suffix for path in tmp_path.glob("plots/table1-precision-recall.*")} == {".pdf", ".svg"}
    assert (tmp_path / "results.tex").read_bytes().isascii()


def test_changed_source_code_and_copied_runs_get_separate_rows(manifest, tmp_path):
    for seed, source_hash in enumerate(("old", "old", "new")):
        write_scored_run(tmp_path / f"seed{seed}", manifest, seed, seed=seed, source_hash=source_hash)
    shutil.copytree(tmp_path / "seed0", tmp_path / "seed0-copy")
    (table,) = build_tables(tmp_path)
    assert {entry.label: len(entry.results) for entry in table.entries} == {"seed0": 2, "seed0-copy": 1, "seed2": 1}


@pytest.mark.parametrize("other_name", ["roads", "renamed"])
def test_different_splits_get_separate_tables_with_the_reason(other_name, manifest, tmp_path):
    moved = manifest.split("train")[:2]
    samples = [replace(sample, split="test") if sample in moved else sample for sample in manifest.samples]
    write_scored_run(tmp_path / "a", manifest, 0)
    write_scored_run(tmp_path / "b", replace(manifest, name=other_name, samples=samples), 0, seed=1)
    reason = "the stored splits differ for 2 of the 14 images that both use."
    assert {table.entries[0].runs[0].relative_path: table.notes[-1] for table in build_tables(tmp_path)} == {
        "a": f"Not ranked with the table of b: {reason}",
        "b": f"Not ranked with the table of a: {reason}",
    }


def test_untested_runs_are_listed_with_their_status(manifest, tmp_path):
    runs = {name: RunDirectory(tmp_path / name) for name in ("failed", "interrupted", "trial")}
    for name, run in runs.items():
        write_scored_run(run.path, manifest, 0, 0.75, method=name)
        validated = run.read_json(run.result_file) | {"status": "validated", "metrics": {}}
        run.result_file.unlink()
        if name != "interrupted":
            write_json(run.validation_file, validated)
    write_json(runs["failed"].failure, {"error": "out of memory"})
    write_report(tmp_path)
    assert [(row["status"], row["notes"], row["val_f1"]) for row in read_csv_rows(tmp_path)] == [
        ("failed", "FAILED: see failed/log.txt", ""),
        ("unfinished", "UNFINISHED: see interrupted/log.txt", ""),
        ("validated", "NOT TESTED, validation f1 0.750", "0.75"),
    ]
    assert [row["error"] for row in read_json_rows(tmp_path)[:2]] == ["out of memory", None]
    assert "NOT TESTED" in (tmp_path / "report.html").read_text("utf-8")


def test_format_1_run_keeps_its_json_fields_csv_columns_and_gallery(tmp_path):
    shutil.copytree(FORMAT_1_RUN, tmp_path / "run")
    stored = json.loads((FORMAT_1_RUN / "result.json").read_bytes())
    write_report(tmp_path)
    (row,) = read_json_rows(tmp_path)
    assert {key: row[key] for key in stored} == stored
    added = {"gallery", "run", "dataset", "fold", "f1_interval", "p_against_best", "mean_rank"}
    assert row.keys() - stored.keys() == added
    assert ",".join(read_csv_rows(tmp_path)[0]) == (
        "method,variant,seed,status,task,dataset,preset,images,precision,recall,f1,iou,miou,f1_per_image,ods,ois,"
        "f1_tolerant,cldice,cliou,false_pixel_share,tp,fp,fn,tn,threshold,parameters,train_samples,train_seconds,"
        "seconds_per_image,seconds_per_2240_image,size_bytes,world_size,run,val_f1,notes,table_notes,f1_low,f1_high,"
        "p_against_best,flops_per_image,peak_memory_bytes,fold,mean_rank"
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == page.count("Evenly spaced") == 1


def test_classifier_patches_are_pooled_by_source_photo(manifest, tmp_path):
    write_scored_run((run := RunDirectory(tmp_path / "vit")).path, manifest, 0, method="vit", family="classifier")
    names = [f"{sample.image}@0,{left}" for sample in manifest.split("test") for left in (0, 112, 224)]
    outcomes = np.array([(0.9, 1), (0.2, 1), (0.1, 0)] * 5, classification.OUTCOMES)
    run.save_counts(names, outcomes)
    write_json(
        run.result_file, run.read_json(run.result_file) | {"metrics": classification.compute_scores(outcomes, 0.5)}
    )
    (table,) = write_report(tmp_path)
    assert table.entries[0].f1_interval == pytest.approx((2 / 3, 2 / 3))
    assert "15 test images from 5 source photos" in table.notes[-1]
    assert "AUC" in table.format_cells()[0] and (tmp_path / "plots/table1-precision-recall.pdf").is_file()


def test_transfer_matrix_shows_f1_or_false_positive_rate(manifest, tmp_path):
    write_scored_run((run := RunDirectory(tmp_path / "unet")).path, manifest, 0)
    result = run.read_json(run.result_file) | {"confusion": {"tp": 1, "fp": 0, "fn": 0, "tn": 1}}
    write_json(run.result_file, result)
    run.transfers.mkdir()
    for name, true_positives in (("cracked", 5), ("crack-free", 0)):
        scores = {"metrics": {"f1": 0.123}, "confusion": {"tp": true_positives, "fp": 1, "fn": 0, "tn": 39}}
        data = result["data"] | {"name": name, "fingerprint": name}
        write_json(run.transfers / f"{name}.json", result | scores | {"data": data})
    write_report(tmp_path)
    plot = (tmp_path / "plots/table1-transfer.svg").read_text("utf-8")
    assert ">0.123<" in plot and ">2.50%<" in plot


def test_report_in_ascii_locale_imports_no_torch_plugin_or_user_file(manifest, tmp_path):
    (source := tmp_path / "mine.py").write_text("raise SystemExit(3)")
    for seed in range(2):
        write_scored_run(
            tmp_path / f"é{seed}", manifest, seed, seed=seed, method="Net", network={"name": f"{source}:Net"}
        )
    write_scored_run(
        tmp_path / "plugin", manifest, 3, method="uninstalled", variant="é", network={"name": "uninstalled"}
    )
    script = "import sys; from crackbench.cli.main import main; sys.exit(main() or 'torch' in sys.modules)"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = subprocess.run([sys.executable, "-c", script, "report", tmp_path], env=environment, capture_output=True)
    assert process.returncode == 0, process.stderr
    assert b"+/-" in process.stdout and b"uninstalled" in process.stdout
    written = {path: path.read_bytes() for path in tmp_path.glob("results.*")}
    write_report(tmp_path)
    assert len(written) == 4 and all(path.read_bytes() == content for path, content in written.items())


def test_published_figures_get_their_own_marked_columns(manifest, tmp_path):
    for method in ("unet", "mine"):
        write_scored_run(tmp_path / method, replace(manifest, name="deepcrack"), 0, method=method)
    write_records([add_published_columns(table, "crackdiff") for table in build_tables(tmp_path)], tmp_path)
    rows = read_csv_rows(tmp_path)
    assert {row["method"]: row["Published F1"] for row in rows} == {"unet": "0.8182", "mine": "'-"}
    assert all("not measured here" in row["table_notes"] for row in rows)
