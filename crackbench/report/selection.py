"""Apply a user's choice of rows, columns and display names to the ranked tables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from crackbench.errors import UserError, make_unknown_name_error
from crackbench.report.ablation import add_ablation_columns, get_settings
from crackbench.report.ranking import rank_entries
from crackbench.report.tables import ALL_VIEWS, Entry, Table
from crackbench.storage.result import RunIdentity


@dataclass(frozen=True)
class Selection:
    """The options of `crackbench report`. An empty sequence selects the default."""

    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)  # By row, method, dataset or column key.
    protocols: Sequence[str] = ()
    reference: str = ""
    factors: Sequence[str] = ()
    images: Sequence[str] = ()
    show_errors: bool = False


def apply_selection(tables: Sequence[Table], selection: Selection) -> list[Table]:
    """Return the tables to display. Those that have none of the selected rows are left out."""
    entries = [entry for table in tables for entry in table.entries]
    if selection.protocols and not any(entry.results[0].protocols for entry in entries):
        raise UserError("--protocol scores masks, and no segmenter here has finished. Leave it out.")
    row_names = {name for entry in entries for name in _list_row_names(entry.label, entry.results[0])}
    _require_known("row in --rows:", selection.rows, row_names)
    _require_known("key in --factors:", selection.factors, {key for entry in entries for key in get_settings(entry)})
    selected = [_select_rows(table, selection) for table in tables]
    selected = [table for table in selected if table.entries or not selection.rows]
    references = [find_reference(table, selection.reference) for table in selected]
    if selection.reference and not any(references):
        labels = {entry.label for table in selected for entry in table.entries}
        raise make_unknown_name_error("row in --reference:", selection.reference, labels)
    selected = [
        add_ablation_columns(table, reference, selection.factors, selection.names)
        for table, reference in zip(selected, references, strict=True)
    ]
    keys = {column.key for table in selected for column in table.columns if column.key}
    _require_known("column in --columns:", selection.columns, keys)
    _require_known("name in --name:", selection.names, {*row_names, *keys, *(table.dataset for table in tables)})
    return [_select_columns(table, selection) for table in selected]


def find_reference(table: Table, name: str) -> Entry | None:
    matches = [entry for entry in table.entries if name == entry.label] or [
        entry for entry in table.entries if name in _list_row_names(entry.label, entry.results[0])
    ]
    if len(matches) > 1:
        raise UserError(f"--reference {name} matches several rows. Give one in full, such as '{matches[0].label}'.")
    return matches[0] if matches else None


def _list_row_names(label: str, result: RunIdentity) -> list[str]:
    return list(filter(None, [label, result.variant, result.method]))


def _select_rows(table: Table, selection: Selection) -> Table:
    """The best row and the paired tests are those among the selected rows."""

    def rename_entry(entry: Entry) -> Entry:
        method, names = entry.results[0].method, selection.names
        renamed = entry.label.replace(method, names.get(method, method), 1)
        return replace(entry, display_name=names.get(entry.label) or names.get(entry.results[0].variant, renamed))

    def get_position(label: str, result: RunIdentity) -> int | None:
        names = _list_row_names(label, result)
        return next((selection.rows.index(name) for name in names if name in selection.rows), None)

    entries, unranked_runs = list(map(rename_entry, table.entries)), table.unranked_runs
    if selection.rows:
        entries = rank_entries([entry for entry in entries if get_position(entry.label, entry.results[0]) is not None])
        entries.sort(key=lambda entry: get_position(entry.label, entry.results[0]) or 0)
        unranked_runs = [run for run in unranked_runs if get_position(run.label, run.result) is not None]
    return replace(table, entries=entries, unranked_runs=unranked_runs)


def _select_columns(table: Table, selection: Selection) -> Table:
    columns = table.columns
    if selection.columns:  # The factors stay, since they tell the rows apart.
        chosen = [column for key in dict.fromkeys(selection.columns) for column in columns if column.key == key]
        factors = [column for column in columns if column.kind == "factor" and column not in chosen]
        columns = [replace(column, views=ALL_VIEWS) for column in (*factors, *chosen)]
    columns = [replace(column, heading=selection.names.get(column.key, column.heading)) for column in columns]
    return replace(table, columns=columns, dataset=selection.names.get(table.dataset, table.dataset))


def _require_known(kind: str, names: Iterable[str], choices: Collection[str]) -> None:
    for name in names:
        if name not in choices:
            raise make_unknown_name_error(kind, name, choices)
