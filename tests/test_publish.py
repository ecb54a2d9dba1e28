"""The published tables, and the records that they come from."""

import json
import shutil
from dataclasses import replace

import pytest
from helpers import build_tiny_config, check_directory, write_scored_run

from crackbench.errors import UserError
from crackbench.files import write_json
from crackbench.report.ranking import build_tables
from experiments.publish.__main__ import PAGES, rebuild_page
from experiments.publish.pages import BLOCK, fill_blocks
from experiments.publish.records import RecordStore, rank_records
from experiments.publish.tables import format_table


@pytest.fixture
def manifest(labelled):
    return replace(check_directory(labelled).manifest, name="roads")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_published_tables_match_records(page):
    text = page.read_text("utf-8")
    assert BLOCK.search(text)
    assert text == rebuild_page(page), "Run `make results`."


def test_only_marked_blocks_are_rewritten():
    page = "Before \\1.\n<!-- make results: seeds roads -->\n| typed |\n<!-- end -->\nAfter.\n"
    assert fill_blocks(page, lambda *words: "+".join(words)) == page.replace("| typed |", "\nseeds+roads\n")


def test_records_reproduce_ranking_after_runs_are_deleted(manifest, tmp_path):
    for method, missed_rows in (("unet", 6), ("fcn", 0), ("hrnet", 1)):
        write_scored_run(tmp_path / "runs" / method, manifest, missed_rows, method=method)
    (table,) = build_tables(tmp_path / "runs")
    (store := RecordStore(tmp_path / "records")).add_benchmark(tmp_path / "runs")
    shutil.rmtree(tmp_path / "runs")
    for stored, reported in zip(rank_records(store.read_records("smoke", "roads")), table.entries, strict=True):
        assert stored.results[0].metrics == reported.results[0].metrics
        for name in ("label", "f1_interval", "p_against_best"):
            assert getattr(stored, name) == getattr(reported, name)


def test_seed_table_selects_methods_by_validation_score(manifest, tmp_path):
    for missed_rows, method in enumerate(("unet", "fcn", "hrnet", "pspnet")):
        write_scored_run(
            tmp_path / "runs" / method, manifest, missed_rows, missed_rows / 10, method=method, preset="standard"
        )
    write_scored_run(tmp_path / "runs" / "again", manifest, 1, method="fcn", preset="standard", seed=1)
    (store := RecordStore(tmp_path / "records")).add_benchmark(tmp_path / "runs")
    lines = format_table(store, "seeds", "roads").splitlines()[2:]
    assert [line.split("|")[1].strip() for line in lines] == ["fcn", "hrnet", "pspnet"]


def test_diffusion_is_compared_with_baseline_over_equal_seed_counts(manifest, tmp_path):
    runs = {("crackdiff", 0): 2, ("unet", 0): 0, ("unet", 1): 9}
    f1 = {
        (method, seed): write_scored_run(
            tmp_path / f"runs/{missed_rows}", manifest, missed_rows, method=method, preset="standard", seed=seed
        )
        for (method, seed), missed_rows in runs.items()
    }
    result = tmp_path / "runs/2/result.json"
    write_json(result, json.loads(result.read_bytes()) | {"sampler": {"steps": 4}})
    (store := RecordStore(tmp_path / "records")).add_benchmark(tmp_path / "runs")
    headings, _, line = (line.split("|") for line in format_table(store, "diffusion", "roads").splitlines())
    cells = {heading.strip(): cell.strip() for heading, cell in zip(headings, line, strict=True)}
    assert (cells["Seeds"], cells["Steps"]) == ("1", "4")
    assert float(cells["Gain"]) == pytest.approx(f1["crackdiff", 0] - f1["unet", 0], abs=0.001)


@pytest.mark.parametrize(
    ("change", "message"), [("data", "different data"), ("learning_rate", "differ in their settings")]
)
def test_incomparable_runs_are_rejected_before_any_write(change, message, manifest, tmp_path):
    write_scored_run(tmp_path / "first" / "run", manifest, 0)
    before = (store := RecordStore(tmp_path / "records")).add_benchmark(tmp_path / "first")
    if change == "data":
        write_scored_run(tmp_path / "second" / "run", replace(manifest, samples=manifest.samples[1:]), 0, seed=1)
    else:
        write_scored_run(
            tmp_path / "second" / "run", manifest, 0, seed=1, train=build_tiny_config("unet", train__lr=1).train
        )
    with pytest.raises(UserError, match=message):
        store.add_benchmark(tmp_path / "second")
    assert list(store.directory.glob("*/*")) == before
