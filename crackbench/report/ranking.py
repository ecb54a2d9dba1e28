"""Group runs into ranked tables. Runs with different data, splits or protocols never share one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from crackbench.config.schema import Config, Task
from crackbench.data.manifest import Manifest
from crackbench.report.columns import get_columns, list_protocol_columns
from crackbench.report.folds import pool_folds
from crackbench.report.loading import (
    ScoredRun,
    StoredRun,
    count_by_photo,
    load_runs,
    load_scores,
    map_digests_to_photos,
)
from crackbench.report.tables import Entry, Table, UnrankedRun, format_run_label
from crackbench.report.tasks import TASKS
from crackbench.scoring import uncertainty
from crackbench.storage.run_directory import RunDirectory, get_significant_settings


class TableKey(NamedTuple):
    task: Task
    dataset: str
    fingerprint: str
    preset: str
    protocol: str
    split: str  # Empty unless the runs are folds, or were trained on other datasets.


def build_tables(
    directory: Path, selected: Sequence[RunDirectory] = (), protocol_names: Sequence[str] = ()
) -> list[Table]:
    """Return the tables of the `selected` runs in `directory`. The default is all runs."""
    groups: dict[TableKey, list[StoredRun]] = defaultdict(list)
    runs = load_runs(directory, selected)
    for run in runs:
        config, dataset, protocol = run.config, run.result.data.name, _describe_protocol(run, runs)
        key = TableKey(config.task, dataset, run.fingerprint, config.preset, protocol, _describe_split(config))
        groups[key].append(run)
    keys = sorted(groups, key=lambda key: (list(TASKS).index(key.task), key))
    manifests = {key: groups[key][0].directory.read_manifest() for key in keys}
    tables = [_build_table(key, groups[key], manifests[key], protocol_names) for key in keys]
    return [
        table.add_provenance(_describe_data_differences(key, groups, manifests))
        for key, table in zip(keys, tables, strict=True)
    ]


def rank_entries(entries: Sequence[Entry]) -> list[Entry]:
    """Sort entries by F1, and add intervals and p-values from the photo counts of their seeds."""
    ranked = sorted(entries, key=lambda entry: -entry.mean_f1)
    p_values = [uncertainty.compute_p_value(ranked[0].photo_counts, entry.photo_counts) for entry in ranked[1:]]
    return [
        replace(entry, f1_interval=uncertainty.compute_confidence_interval(entry.photo_counts), p_against_best=p_value)
        for entry, p_value in zip(ranked, [None, *uncertainty.apply_holm_correction(p_values)], strict=False)
    ]


def _describe_protocol(run: StoredRun, runs: Sequence[StoredRun]) -> str:
    """Each fold chooses a classifier's window size from its own data, and all folds must still share a table."""
    if not (run.config.data.num_folds and run.config.task == "classification"):
        return run.config.protocol
    identity = attrgetter(
        "fingerprint", "config.method", "config.variant", "config.preset", "config.evaluation.threshold"
    )
    return " ".join(sorted({other.config.protocol for other in runs if identity(other) == identity(run)}))


def _describe_split(config: Config) -> str:
    if config.data.num_folds:
        return f", {config.data.num_folds} folds"
    return ", trained on other datasets" if config.data.train_on else ""


def _build_table(key: TableKey, runs: list[StoredRun], manifest: Manifest, protocol_names: Sequence[str]) -> Table:
    tested = [load_scores(run, protocol_names) for run in runs if run.result.status == "done"]
    groups, photo_by_digest = _group_runs(tested), map_digests_to_photos(tested)
    labels, entries = [format_run_label(group[0][0].result, False) for group in groups], []
    for label, seeds in zip(labels, groups, strict=True):
        label = label if labels.count(label) == 1 else seeds[0][0].relative_path
        photo_counts = [count_by_photo(folds, photo_by_digest) for folds in seeds]
        entries.append(Entry(label, list(map(pool_folds, seeds)), photo_counts, seeds))

    ranked_paths = {run.relative_path for entry in entries for run in entry.runs}
    has_several_seeds = len({run.result.seed for run in runs}) > 1
    unranked_runs = [
        UnrankedRun(_format_unranked_label(run, has_several_seeds), run.result, run.relative_path)
        for run in runs
        if run.relative_path not in ranked_paths
    ]
    provenance, columns = [], get_columns(*TASKS[key.task].column_keys)
    if entries := rank_entries(entries):
        image_count, photo_count = entries[0].results[0].metrics["images"], len(entries[0].photo_counts[0])
        hardware = sorted({run.result.hardware for run in tested if run.result.hardware})
        provenance.append(
            f"{image_count:,} test images from {photo_count:,} source photos; "
            f"data fingerprint {key.fingerprint[:12]}; {', '.join(hardware) or 'hardware unknown'}."
        )
        columns += list_protocol_columns(entries[0].results[0])
    title, evaluation = f"{key.task.capitalize()} on {{}}, preset {key.preset}{key.split}", runs[0].config.evaluation
    notes, scoring = [*manifest.notes, key.protocol], (evaluation.threshold, evaluation.size)
    return Table(title, notes, columns, entries, unranked_runs, key.dataset, scoring).add_provenance(provenance)


def _format_unranked_label(run: StoredRun, with_seed: bool) -> str:
    return format_run_label(run.result, with_seed) + ("" if run.result.fold is None else f", fold {run.result.fold}")


def _group_runs(runs: list[ScoredRun]) -> list[list[list[ScoredRun]]]:
    """Return the folds of each seed, for each group with equal settings and code. A seed needs all of its folds.

    A run that repeats another's seed and fold starts a new group.
    """
    groups: dict[object, dict[int, list[ScoredRun]]] = defaultdict(lambda: defaultdict(list))
    repeat_counts: Counter[object] = Counter()
    for run in sorted(runs, key=lambda run: run.result.fold or 0):
        settings = get_significant_settings(run.config) | {"seed": None, "data.fold": None}
        if run.config.data.num_folds:  # These may be derived from each fold's training split.
            settings |= {"data.scale": None, "window.size": None}
        key = repr(sorted(settings.items()))
        repeat_counts[position := (key, run.result.seed, run.result.fold)] += 1
        groups[key, repeat_counts[position]][run.result.seed].append(run)
    complete = (
        [folds for folds in by_seed.values() if len(folds) == (folds[0].config.data.num_folds or 1)]
        for by_seed in groups.values()
    )
    return list(filter(None, complete))


def _describe_data_differences(
    key: TableKey, groups: dict[TableKey, list[StoredRun]], manifests: dict[TableKey, Manifest]
) -> Iterator[str]:
    """Yield the reason for each other table that has the same protocol and, in name or content, the same data."""
    splits = _get_splits_by_digest(manifests[key])
    for other, manifest in manifests.items():
        is_comparable = other._replace(dataset=key.dataset, fingerprint=key.fingerprint) == key
        # Runs that hold out different datasets use the same images in other splits by design.
        if not is_comparable or other.fingerprint == key.fingerprint or (key.split and other.dataset != key.dataset):
            continue
        other_splits = _get_splits_by_digest(manifest)
        shared = splits.keys() & other_splits.keys()
        prefix = f"Not ranked with the table of {groups[other][0].relative_path}:"
        if moved_count := sum(splits[digest] != other_splits[digest] for digest in shared):
            yield f"{prefix} the stored splits differ for {moved_count:,} of the {len(shared):,} images that both use."
        elif other.dataset == key.dataset:
            yield f"{prefix} the stored splits hold different images or labels."


def _get_splits_by_digest(manifest: Manifest) -> dict[str, set[str | None]]:
    splits = defaultdict(set)
    for sample in manifest.samples:
        splits[sample.digest].add(sample.split)
    return splits
