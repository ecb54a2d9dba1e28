"""Every column that a table can have, by key."""

import statistics
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from crackbench.config import catalog
from crackbench.config.typed import flatten_mapping
from crackbench.report.tables import ALL_VIEWS, MISSING, Column, Entry, Table, ValueGetter, View
from crackbench.report.tasks import WIDTH_KEYS
from crackbench.scoring.protocols import PROTOCOLS
from crackbench.storage.result import RunResult

SIGNIFICANCE_LEVEL = 0.05
PAGE: frozenset[View] = frozenset(["page"])
TERMINAL: frozenset[View] = frozenset(["terminal"])
PAPER: frozenset[View] = frozenset(["paper"])
SUMMARY: frozenset[View] = frozenset(["summary"])


def make_mean_column(
    heading: str, get_value: ValueGetter, decimals: int = 3, unit: float = 1, ranks: bool = False, **options: Any
) -> Column:
    """Return a column of the mean over seeds, in multiples of `unit`. With `ranks`, the highest is the best."""

    def compute_rounded_mean(entry: Entry) -> float | None:
        return None if (mean := entry.compute_mean(get_value)) is None else round(mean / unit, decimals)

    def format_mean(entry: Entry) -> str:
        return MISSING if (mean := compute_rounded_mean(entry)) is None else f"{mean:.{decimals}f}"

    return Column(heading, format_mean, get_score=compute_rounded_mean if ranks else None, **options)


def make_score_column(heading: str, key: str, field: str = "metrics", **options: Any) -> Column:
    """Return a column of the dotted `key` in the result's mapping `field`."""
    return make_mean_column(heading, lambda result: flatten_mapping(getattr(result, field) or {}).get(key), **options)


def format_f1(entry: Entry) -> str:
    deviation = f" ± {statistics.stdev(entry.f1_by_seed):.3f}" if len(entry.results) > 1 else ""
    return f"{entry.mean_f1:.3f}{deviation}"


def format_significance(p_value: float, label_if_significant: str) -> str:
    label = label_if_significant if p_value < SIGNIFICANCE_LEVEL else "tie"
    return f"{label}, p {'< 0.01' if p_value < 0.01 else f'= {p_value:.2f}'}"


def _format_interval(entry: Entry) -> str:
    return "{:.3f} to {:.3f}".format(*entry.f1_interval) if entry.f1_interval else MISSING


def _format_comparison(entry: Entry) -> str:
    return "best" if entry.p_against_best is None else format_significance(entry.p_against_best, "worse")


def _format_flops(entry: Entry) -> str:
    # Only a network's operations are counted, so a method without parameters has no figure.
    flops = entry.compute_mean(lambda result: result.flops_per_image if result.parameters else None)
    return f"{flops / 1e9:.{1 if flops >= 1e9 else 3}f}" if flops else MISSING


COLUMNS = {
    "f1": Column("F1", format_f1, ALL_VIEWS, lambda entry: round(entry.mean_f1, 3)),
    "f1_interval": Column("95% interval", _format_interval, PAGE | SUMMARY),
    "p_against_best": Column("Against best", _format_comparison, PAGE | TERMINAL | SUMMARY),
    "flops_per_image": Column("GFLOPs", _format_flops, PAGE),
    "seed_count": Column("Seeds", lambda entry: str(len(entry.results))),
    "val_f1": make_score_column("Val F1", "f1", "validation"),
    "val_accuracy": make_score_column("Val accuracy", "accuracy", "validation"),
    "false_pixel_share": make_score_column("False pixels", "false_pixel_share", decimals=4),
    **{key: make_score_column(key.upper(), key, "confusion", decimals=0) for key in ("tp", "fp", "fn", "tn")},
    **{key: make_score_column(key.upper(), key, peeks=True) for key in ("ods", "ois")},
    **{
        key: make_score_column(heading, key, ranks=True, views=frozenset(views))
        for key, heading, views in (
            ("precision", "Precision", ALL_VIEWS - SUMMARY),
            ("recall", "Recall", ALL_VIEWS - SUMMARY),
            ("iou", "IoU", ALL_VIEWS),
            ("miou", "mIoU", TERMINAL | PAPER),
            ("f1_per_image", "F1/image", ()),
            ("f1_tolerant", "F1 2 px", ()),
            ("cldice", "clDice", ()),
            ("cliou", "clIoU", ()),
            *((key, f"Recall, {key.partition('.')[2]}", ()) for key in WIDTH_KEYS),
            ("accuracy", "Accuracy", ALL_VIEWS),
            ("auc", "AUC", TERMINAL),
        )
    },
    **{
        key: make_mean_column(heading, attrgetter(key), decimals, unit, views=frozenset(views))
        for key, heading, decimals, unit, views in (
            ("parameters", "Params (M)", 2, 1e6, PAGE | TERMINAL),
            ("seconds_per_image", "ms/image", 1, 1e-3, PAGE),
            ("train_seconds", "Train (s)", 0, 1, PAGE | TERMINAL),
            ("peak_memory_bytes", "Peak (GB)", 2, 1e9, PAGE),
            ("threshold", "Threshold", 2, 1, ()),
            ("size_bytes", "Size (MB)", 1, 1e6, ()),
            ("train_samples", "Samples", 0, 1, ()),
            ("seconds_per_2240_image", "2240×2240 (s)", 2, 1, ()),
        )
    },
}


def get_columns(*keys: str) -> list[Column]:
    return [replace(COLUMNS[key], key=key) for key in keys]


def list_protocol_columns(result: RunResult) -> list[Column]:
    """Return a column for each score that `result` has under another paper's protocol."""
    columns = []
    for key in flatten_mapping(result.protocols or {}):
        name, score = key.split(".")
        protocol = PROTOCOLS[name]
        heading = f"{protocol.title} {COLUMNS[score].heading if score in COLUMNS else score.upper()}"
        peeks, views = score in protocol.peeking_scores, ALL_VIEWS - PAGE
        columns.append(
            replace(make_score_column(heading, key, "protocols", ranks=not peeks), key=key, views=views, peeks=peeks)
        )
    return columns


def add_published_columns(table: Table, name: str, scores: tuple[str, ...] = ()) -> Table:
    """Return `table` with the figures of the published table `name`, if it has any for this dataset and methods.

    `scores` selects among that table's columns. The default is all of them.
    """
    sources = catalog.get_published_tables()[name]
    source = sources.get(table.results[0].data.name, sources.get("any"))
    if source is None or not any(result.method in source["rows"] for result in table.results):
        return table

    def format_figure(index: int, entry: Entry) -> str:
        figures = source["rows"].get(entry.results[0].method)
        return f"{figures[index]:.{source['decimals']}f}" if figures else MISSING

    columns = [
        Column(
            f"Published {score}",
            partial(format_figure, index),
            ALL_VIEWS - PAGE if score == "F1" else frozenset(),
            kind="published",
        )
        for index, score in enumerate(source["columns"])
        if not scores or score in scores
    ]
    note = f"Published columns are copied from {source['source']}. They were not measured here, and do not compare."
    return replace(table, columns=table.columns + columns, notes=[*table.notes, note])
