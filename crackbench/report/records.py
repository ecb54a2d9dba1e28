"""Write the files that scripts read: a record for each run, for each table row, and for each test image."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from crackbench.config.typed import flatten_mapping
from crackbench.files import write_csv, write_json
from crackbench.report.loading import IncompleteRun, ScoredRun
from crackbench.report.summary import compute_mean_ranks, group_tables
from crackbench.report.tables import Entry, Table, format_remarks
from crackbench.scoring.protocols import describe_scores, label_scores
from crackbench.scoring.segmentation import compute_overlap_scores
from crackbench.storage.result import RunResult

CSV_IDENTITY_COLUMNS = ("method", "variant", "seed", "status", "task", "dataset", "preset")
CSV_RUN_COLUMNS = (
    *("threshold", "parameters", "train_samples", "train_seconds", "seconds_per_image", "seconds_per_2240_image"),
    *("size_bytes", "world_size", "run"),
)
IMAGE_COLUMNS = (
    *("run", "method", "variant", "seed", "dataset", "fold", "image", "photo", "tp", "fp", "fn"),
    *("precision", "recall", "f1", "iou", "probability"),
)

Record = dict[str, Any]


def write_records(tables: Sequence[Table], directory: Path) -> None:
    """Write `results.json`, `results.csv`, `results-summary.csv` and `results-per-image.csv`."""
    json_records, csv_records, summary_records = [], [], []
    for group in group_tables(tables):
        ranks = compute_mean_ranks(group)
        summary_records += _make_summary_records(group, ranks)
        for table in group:
            for result, relative_path, entry in _iterate_runs(table):
                json_records.append(record := _make_json_record(result, relative_path, entry, ranks))
                csv_records.append(_make_csv_record(table, result, entry, record))
    write_json(directory / "results.json", {"rows": json_records, "summary": summary_records})
    flat_summary = list(map(_flatten_summary, summary_records))
    for name, records in (("results.csv", csv_records), ("results-summary.csv", flat_summary)):
        write_csv(directory / name, list(dict.fromkeys(key for record in records for key in record)), records)
    runs = (run for table in tables for entry in table.entries for run in entry.runs)
    write_csv(directory / "results-per-image.csv", IMAGE_COLUMNS, (row for run in runs for row in _iterate_images(run)))


def _iterate_runs(table: Table) -> Iterator[tuple[RunResult | IncompleteRun, str, Entry | None]]:
    """Yield each run's result, its relative path and, if it is ranked, its entry."""
    for entry in table.entries:
        yield from ((run.result, run.relative_path, entry) for run in entry.runs)
    yield from ((run.result, run.relative_path, None) for run in table.unranked_runs)


def _make_json_record(
    result: RunResult | IncompleteRun, relative_path: str, entry: Entry | None, ranks: dict[str, float]
) -> Record:
    record = result.model_dump(mode="json", exclude_unset=True, exclude={"narrowed"})
    record |= {"run": relative_path, "dataset": result.data.name, "fold": result.fold}
    if entry:
        record |= {"f1_interval": entry.f1_interval, "p_against_best": entry.p_against_best}
        record |= {"mean_rank": ranks.get(entry.label)}
    return record | describe_scores(record.get("protocols"))


def _make_csv_record(table: Table, result: RunResult | IncompleteRun, entry: Entry | None, record: Record) -> Record:
    metrics, published = record.get("metrics", {}), (column for column in table.columns if column.kind == "published")
    # Columns that are added go last, so that released ones keep their positions.
    return (
        {key: record.get(key) for key in CSV_IDENTITY_COLUMNS}
        | {name: value for name, value in metrics.items() if not isinstance(value, dict)}
        | record.get("confusion", {})
        | {key: record.get(key) for key in CSV_RUN_COLUMNS}
        | {f"val_{score}": value for score, value in record.get("validation", {}).items()}
        | {column.heading: entry and column.format_cell(entry) for column in published}
        | {"notes": format_remarks(result), "table_notes": " ".join(table.notes)}
        | _split_interval(record.get("f1_interval"))
        | {key: record.get(key) for key in ("p_against_best", "flops_per_image", "peak_memory_bytes")}
        | {key: record.get(key) for key in ("fold", "mean_rank")}
        | _flatten_scores(result)
    )


def _make_summary_records(tables: Sequence[Table], ranks: dict[str, float]) -> list[Record]:
    """Return a record for each label, with its means over seeds on each dataset."""
    title = replace(tables[0], dataset=", ".join(table.dataset for table in tables)).title
    by_label: dict[str, Record] = defaultdict(dict)
    for table in tables:
        for entry in table.entries:
            uncertainty = _split_interval(entry.f1_interval) | {"p_against_best": entry.p_against_best}
            by_label[entry.label][table.dataset] = _average_scores(entry) | uncertainty
    return [
        {"table": title, "label": label, "mean_rank": ranks.get(label), "datasets": by_label[label]}
        for label in sorted(by_label, key=lambda label: ranks.get(label, math.inf))
    ]


def _average_scores(entry: Entry) -> Record:
    def get_score(key: str, result: RunResult) -> float | None:
        return _flatten_scores(result).get(key)

    return {key: entry.compute_mean(partial(get_score, key)) for key in _flatten_scores(entry.results[0])}


def _flatten_summary(record: Record) -> Record:
    """A heading starts with the score, since a spreadsheet could read a dataset's name as a formula."""
    scores = {f"{key} on {name}": value for name, each in record["datasets"].items() for key, value in each.items()}
    return {key: value for key, value in record.items() if key != "datasets"} | scores


def _flatten_scores(result: RunResult | IncompleteRun) -> dict[str, Any]:
    if isinstance(result, IncompleteRun):
        return {}
    return flatten_mapping(result.metrics) | label_scores(result.protocols or {})


def _split_interval(interval: Sequence[float] | None) -> Record:
    return dict(zip(("f1_low", "f1_high"), interval or (None, None), strict=True))


def _iterate_images(run: ScoredRun) -> Iterator[Record]:
    result, (tp, predicted, true) = run.result, (counts.astype(int) for counts in run.positives)
    columns = {"tp": tp, "fp": predicted - tp, "fn": true - tp}
    if run.config.predicts_masks:
        columns |= compute_overlap_scores(*columns.values())
    else:
        columns["probability"] = run.rows["probability"]
    identity = result.model_dump(include={"method", "variant", "seed", "fold"})
    identity |= {"run": run.relative_path, "dataset": result.data.name}
    for index, (name, sample) in enumerate(zip(run.names, run.samples, strict=True)):
        yield identity | {"image": name, "photo": sample.photo} | {key: each[index] for key, each in columns.items()}
