"""The columns of an ablation: the value of each factor, and the difference from the full model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

from crackbench.config.experiment import parse_variant
from crackbench.config.typed import flatten_mapping
from crackbench.report.columns import format_significance
from crackbench.report.tables import ALL_VIEWS, MISSING, Column, Entry, Table, format_run_label
from crackbench.scoring import uncertainty
from crackbench.storage.run_settings import get_significant_settings

FACTOR_HEADINGS = {"train.lr": "Learning rate", "train.share": "Training fraction"}
IMPLIED_SECTIONS = ("network", "data", "train")  # A heading is clear without these.
NO_REFERENCE_NOTE = "No row has the unvaried settings. `crackbench report --reference ROW` gives differences from one."


def get_settings(entry: Entry) -> dict[str, object]:
    return flatten_mapping(asdict(entry.runs[0].config))


def add_ablation_columns(
    table: Table, reference: Entry | None, factors: Sequence[str], names: Mapping[str, str]
) -> Table:
    """Add a column for each varied key and each of `factors`. Differences are from `reference` or the full models."""
    varied = [key for entry in table.entries for key in parse_variant(entry.results[0].variant)]
    references = {entry.label: found for entry in table.entries if (found := reference or _find_full(entry, table))}
    columns = [
        Column(_format_heading(key), partial(_format_setting, key), ALL_VIEWS, key=key, kind="factor")
        for key in dict.fromkeys([*varied, *factors])
    ]
    index = [column.key for column in table.columns].index("f1") + 1
    differences = _make_difference_columns(table, references, reference) if references else []
    columns += [*table.columns[:index], *differences, *table.columns[index:]]

    def format_label(entry: Entry) -> str:
        result = entry.results[0]
        # Rows that differ in more than their factors are labelled by run directory.
        is_named = entry.label in names or result.variant in names or entry.label != format_run_label(result, False)
        return entry.name if is_named else names.get(result.method, result.method)

    table = replace(table, columns=columns, format_label=format_label)
    return table.add_provenance([NO_REFERENCE_NOTE] if varied and not references else [])


def _find_full(entry: Entry, table: Table) -> Entry | None:
    """Return the row with the unvaried settings of the entry's method, if that method has variants."""
    siblings = [other for other in table.entries if other.results[0].method == entry.results[0].method]
    unvaried = [other for other in siblings if not other.results[0].variant]
    candidates = [other for other in siblings if other.runs[0].config.full_model] or unvaried
    # Each of several commands, with one factor each, may have trained the full model.
    distinct = {repr(get_significant_settings(replace(each.runs[0].config, variant="", seed=0))) for each in candidates}
    return (
        min(candidates, key=lambda each: each.label) if len(distinct) == 1 and len(unvaried) < len(siblings) else None
    )


def _make_difference_columns(table: Table, references: Mapping[str, Entry], chosen: Entry | None) -> list[Column]:
    pairs = [(entry, full) for entry in table.entries if (full := references.get(entry.label)) and full is not entry]
    p_values = [uncertainty.compute_p_value(full.photo_counts, entry.photo_counts) for entry, full in pairs]
    differences = {full.label: "reference" if chosen else "full" for full in references.values()}
    tests = {}
    for (entry, full), p_value in zip(pairs, uncertainty.apply_holm_correction(p_values), strict=True):
        differences[entry.label] = f"{entry.mean_f1 - full.mean_f1:+.3f}"
        tests[entry.label] = format_significance(p_value, "better" if entry.mean_f1 > full.mean_f1 else "worse")
    note = f"ΔF1 is the difference from {chosen.name if chosen else 'the full model'}."
    return [
        Column("ΔF1", lambda entry: differences.get(entry.label, MISSING), ALL_VIEWS, key="f1_difference", note=note),
        Column("Paired test", lambda entry: tests.get(entry.label, MISSING), frozenset(["page"]), key="p_difference"),
    ]


def _format_heading(key: str) -> str:
    section, _, name = key.removesuffix(".name").partition(".")
    words = name if section in IMPLIED_SECTIONS and name else f"{section} {name}"
    return FACTOR_HEADINGS.get(key, words.replace("_", " ").strip().capitalize())


def _format_setting(key: str, entry: Entry) -> str:
    if key not in (settings := get_settings(entry)):
        return MISSING
    values = value if isinstance(value := settings[key], list) else [value]
    return ", ".join(map(_format_value, values)) or "none"


def _format_value(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    # A user's loss is stored with its absolute path.
    return f"{value:g}" if isinstance(value, float) else str(value).rpartition(".py:")[2]
