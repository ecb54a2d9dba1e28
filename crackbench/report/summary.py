"""One table for several datasets, with a column group for each and the mean rank."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from crackbench.data.splits.grouping import group_by_key
from crackbench.report.tables import ALL_VIEWS, MISSING, Column, Table

RANK_NOTE = "Mean rank is by F1, among the rows that have a score on every dataset."


def group_tables(tables: Sequence[Table]) -> list[list[Table]]:
    """Group the tables that differ only in their dataset. Two of one name hold different data, and stay apart."""
    groups = []
    for group in group_by_key(tables, ((table.title_format, table.scoring) for table in tables)).values():
        datasets = [table.dataset for table in group]
        groups.append([table for table in group if datasets.count(table.dataset) == 1])
        groups += [[table] for table in group if datasets.count(table.dataset) > 1]
    return list(filter(None, groups))


def compute_mean_ranks(tables: Sequence[Table]) -> dict[str, float]:
    """Return the mean rank of each label that all of several `tables` have. Equal scores share their ranks."""
    scores = [{entry.label: entry.mean_f1 for entry in table.entries} for table in tables]
    labels = [label for label in scores[0] if all(label in by_label for by_label in scores)]
    if len(tables) == 1 or not labels:
        return {}
    ranks = rankdata([[-by_label[label] for label in labels] for by_label in scores], axis=1)
    return dict(zip(labels, np.mean(ranks, axis=0).tolist(), strict=True))


def build_summary(tables: Sequence[Table], sort_by_rank: bool = True) -> Table:
    if len(tables) == 1:
        return tables[0]
    ranks, all_entries = compute_mean_ranks(tables), [entry for table in tables for entry in table.entries]
    entries = [
        replace(group[0], results=[result for entry in group for result in entry.results])
        for group in group_by_key(all_entries, (entry.label for entry in all_entries)).values()
    ]
    if sort_by_rank:
        entries.sort(key=lambda entry: ranks.get(entry.label, np.inf))
    factors = {column.key: column for table in tables for column in table.columns if column.kind == "factor"}
    scores = [
        _restrict_column(column, table)
        for table in tables
        for column in table.select_columns("summary")
        if column.kind != "factor"
    ]
    rank = Column(
        "Mean rank",
        lambda entry: f"{ranks[entry.label]:.2f}" if entry.label in ranks else MISSING,
        ALL_VIEWS,
        lambda entry: -ranks[entry.label] if entry.label in ranks else None,
        note=RANK_NOTE,
    )
    shared_notes = [note for note in tables[0].notes if all(note in table.notes for table in tables)]
    own_notes = [f"{table.dataset}: {note}" for table in tables for note in table.notes if note not in shared_notes]
    return Table(
        tables[0].title_format,
        [*shared_notes, *own_notes],
        [*factors.values(), *scores, rank],
        entries,
        [replace(run, label=f"{run.label} on {table.dataset}") for table in tables for run in table.unranked_runs],
        ", ".join(table.dataset for table in tables),
        provenance=[
            text for table in tables for note in table.provenance for text in (note, f"{table.dataset}: {note}")
        ],
        format_label=max(tables, key=lambda table: len(table.entries)).format_label,
    )


def _restrict_column(column: Column, table: Table) -> Column:
    """Return `column` for a summary's entries, with the values that they have in `table`."""
    cells = {entry.label: column.format_cell(entry) for entry in table.entries}
    scores = {entry.label: column.get_score(entry) for entry in table.entries if column.get_score}
    return replace(
        column,
        format_cell=lambda entry: cells.get(entry.label, MISSING),
        get_score=lambda entry: scores.get(entry.label),
        views=ALL_VIEWS if "paper" in column.views else frozenset(["page"]),
        group=table.dataset,
    )
