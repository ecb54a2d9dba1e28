"""The published tables. A page requests one by its key in `TABLES`, followed by its arguments."""

import textwrap
from collections.abc import Callable
from dataclasses import replace

from crackbench.config import catalog
from crackbench.errors import make_unknown_name_error
from crackbench.report.columns import (
    add_published_columns,
    format_f1,
    format_significance,
    get_columns,
    make_mean_column,
)
from crackbench.report.formats import escape_markdown, format_markdown_table
from crackbench.report.tables import MISSING, Column, Entry, Table
from crackbench.report.tasks import COST_KEYS, RANKING_KEYS, TASKS
from crackbench.scoring import uncertainty
from experiments.publish import paper_cost
from experiments.publish.records import Record, RecordsByLabel, RecordStore, group_by_label, rank_records

NOT_RUN = "Not run yet."
TOP_METHOD_COUNT = 3
HEADLINE_METHODS = ("crackdiff-fast", "crackdiff", "vit-tuff")  # Our own method, and the two papers'.
# For each diffusion method, the same network without diffusion.
BASELINES = {"crackdiff": "unet", "segdiff": "unet", "crackdiff-fast": "crackdiff-fast, network.heads=mask"}


def format_table(store: RecordStore, name: str, *arguments: str) -> str:
    if name not in TABLES:
        raise make_unknown_name_error("table", name, list(TABLES))
    return TABLES[name](store, *arguments) or NOT_RUN


def _format_segmenters(store: RecordStore, dataset: str) -> str:
    columns = get_columns(*RANKING_KEYS, "miou", "cldice", "val_f1", *COST_KEYS)
    return _format_all_methods(_read_groups(store, dataset), columns, "crackdiff")


def _format_classifiers(store: RecordStore, dataset: str, published: str) -> str:
    columns = get_columns(*RANKING_KEYS, "accuracy", "auc", "val_accuracy", *COST_KEYS)
    return _format_all_methods(_read_groups(store, dataset, "classification"), columns, published)


def _format_seeds(store: RecordStore, dataset: str) -> str:
    groups = _read_groups(store, dataset)
    records = [record for method in _select_top_methods(groups) for record in groups[method]]
    if not any(record.seed for record in records):
        return ""
    each_seed = Column("Each seed", lambda entry: ", ".join(f"{f1:.3f}" for f1 in entry.f1_by_seed))
    columns = [*get_columns("f1", "f1_interval", "p_against_best"), each_seed, *get_columns("val_f1")]
    return format_markdown_table(*Table("", [], columns, rank_records(records)).format_cells())


def _format_transfer(store: RecordStore, dataset: str) -> str:
    records = _select_first_seeds(_read_groups(store, dataset))
    scores_by_dataset = {name: scores for record in records for name, scores in record.transfer.items()}
    if not scores_by_dataset:
        return ""

    def make_column(name: str, heading: str, key: str, **options: float) -> Column:
        return make_mean_column(f"{name} {heading}", lambda record: record.transfer.get(name, {}).get(key), **options)

    columns = [make_mean_column(f"{dataset} F1", lambda record: record.metrics["f1"])]
    for name, scores in sorted(scores_by_dataset.items()):
        if scores["tp"] + scores["fn"]:
            headings = {"f1": "F1", "f1_tolerant": "F1 2 px", "recall": "recall"}
            columns += [make_column(name, heading, key) for key, heading in headings.items()]
        else:
            columns.append(make_column(name, "false pixels (%)", "false_pixel_share", decimals=2, unit=0.01))
    sizes = ", ".join(f"{name} {scores['images']}" for name, scores in sorted(scores_by_dataset.items()))
    return _format_with_notes(Table("", [f"Images: {sizes}."], columns, rank_records(records)))


def _format_diffusion(store: RecordStore, *datasets: str) -> str:
    groups_by_dataset = {dataset: _read_groups(store, dataset) for dataset in datasets}
    rows = [
        [method, dataset, *_compare_with_baseline(groups[method], groups[baseline]), baseline]
        for dataset, groups in groups_by_dataset.items()
        for method, baseline in BASELINES.items()
        if method in groups and baseline in groups
    ]
    scores = ["Seeds", "F1", "F1 without", "Gain", "Paired test", "clDice gain", "Steps"]
    return format_markdown_table(["Method", "Data", *scores, "Without is"], rows) if rows else ""


def _format_headline(store: RecordStore, *datasets: str) -> str:
    all_groups, rows = [_read_groups(store, dataset) for dataset in datasets], []
    top_methods = [method for groups in all_groups for method in _select_top_methods(groups)]
    for method in dict.fromkeys([*top_methods, *HEADLINE_METHODS]):
        if records := [groups[method][0] for groups in all_groups if method in groups]:
            cells = [format_f1(Entry(method, groups[method])) if method in groups else MISSING for groups in all_groups]
            rows.append([method, *cells, "; ".join(records[0].notes)])
    headings = ["Method", *(f"{dataset} F1" for dataset in datasets), "Notes"]
    return format_markdown_table(headings, rows) if rows else ""


def _read_groups(store: RecordStore, dataset: str, task: str = "segmentation") -> RecordsByLabel:
    return group_by_label(store.read_records("standard", dataset, task))


def _select_first_seeds(groups: RecordsByLabel) -> list[Record]:
    return [seeds[0] for seeds in groups.values() if not seeds[0].variant]


def _select_top_methods(groups: RecordsByLabel) -> list[str]:
    """Return the methods whose first seed has the highest validation F1."""
    records = sorted(_select_first_seeds(groups), key=lambda record: -record.validation["f1"])
    return [record.method for record in records[:TOP_METHOD_COUNT]]


def _compare_with_baseline(records: list[Record], baseline_records: list[Record]) -> list[str]:
    """Return the cells of a comparison over as many seeds as both have."""
    seed_count = min(len(records), len(baseline_records))
    diffusion, baseline = entries = [Entry("", seeds[:seed_count]) for seeds in (records, baseline_records)]
    f1_gain = diffusion.mean_f1 - baseline.mean_f1
    cldice, baseline_cldice = (entry.compute_mean(lambda record: record.metrics["cldice"]) for entry in entries)
    p_value = uncertainty.compute_p_value(*([record.photo_counts for record in entry.results] for entry in entries))
    return [
        str(seed_count),
        *map(format_f1, entries),
        f"{f1_gain:+.3f}",
        format_significance(p_value, "better" if f1_gain > 0 else "worse"),
        f"{cldice - baseline_cldice:+.3f}",
        ", ".join(str(record.sampler["steps"]) for record in diffusion.results),
    ]


def _format_all_methods(groups: RecordsByLabel, columns: list[Column], published: str) -> str:
    """Return a table of the first seed of each method of one task. A note names the methods without a record."""
    if not (records := _select_first_seeds(groups)):
        return ""
    table = Table("", _describe_protocol(records), columns, rank_records(records))
    table = add_published_columns(table, published, ("F1", "accuracy"))
    expected = {name for name in catalog.list_method_names() if catalog.get_method(name).task == records[0].task}
    if missing := sorted(expected - {record.method for record in records}):
        table = replace(table, notes=[*table.notes, f"Not run yet: {', '.join(missing)}."])
    return _format_with_notes(table)


def _format_with_notes(table: Table) -> str:
    notes = textwrap.fill(escape_markdown(" ".join(table.notes)), 120, break_on_hyphens=False)
    return f"{format_markdown_table(*table.format_cells())}\n\n{notes}"


def _describe_protocol(records: list[Record]) -> list[str]:
    first, data = records[0], records[0].data
    samples = " or ".join(f"{count:,}" for count in sorted({record.train_samples for record in records} - {0}))
    scored = f"{first.metrics['images']:,} {TASKS[first.task].sample_noun}"
    hardware = ", ".join(sorted({record.hardware for record in records}))
    return [
        "{train:,} training, {val:,} validation and {test:,} test images.".format(**data.splits),
        *data.notes,
        first.protocol,
        f"{scored} scored, from {len(first.photo_counts):,} source photos.",
        f"Each network trains on {samples} samples. {hardware}; data fingerprint {data.fingerprint[:12]}.",
    ]


TABLES: dict[str, Callable[..., str]] = {
    "headline": _format_headline,
    "segmenters": _format_segmenters,
    "seeds": _format_seeds,
    "transfer": _format_transfer,
    "diffusion": _format_diffusion,
    "classifiers": _format_classifiers,
    "cost": lambda store: paper_cost.format_cost_table(store.directory / "paper-flops.json"),
}
