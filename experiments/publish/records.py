"""What is stored of a published run: its result, its settings, and two counts for each test photo."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crackbench.benchmark.plan import get_run_name
from crackbench.config.schema import Config
from crackbench.errors import UserError
from crackbench.files import write_text
from crackbench.report.loading import (
    StoredRun,
    count_by_photo,
    load_runs,
    load_scores,
    map_digests_to_photos,
    read_transfer_results,
)
from crackbench.report.ranking import rank_entries
from crackbench.report.tables import Entry, format_run_label
from crackbench.storage.result import RunResult
from crackbench.storage.run_directory import get_significant_settings


class Record(RunResult):
    protocol: str
    settings: dict[str, Any]
    versions: dict[str, str]
    transfer: dict[str, dict[str, Any]]  # By dataset.
    tally: list[list[int]]  # `photo_counts`, transposed.

    @property
    def photo_counts(self) -> np.ndarray:
        return np.array(self.tally, float).T


RecordsByLabel = dict[str, list[Record]]  # Each method or variant, with its seeds in order.


@dataclass(frozen=True)
class RecordStore:
    directory: Path

    def add_benchmark(self, benchmark: Path) -> list[Path]:
        """Store every tested run in the directory `benchmark`, or none if any is not comparable with the others."""
        records: dict[Path, Record] = {}
        for run in load_runs(benchmark):
            if run.result.status != "done":
                continue
            table_directory = self._get_table_directory(run.result.preset, run.result.data.name, run.result.task)
            if (path := table_directory / f"{get_run_name(run.config)}.json") in records:
                raise UserError(f"{run.directory.path} is a second run of {path.stem} on that data. Move one away.")
            records[path] = _make_record(run)
        if not records:
            raise UserError(f"{benchmark} holds no finished run. Repeat the command that started it.")
        for table_directory in {path.parent for path in records}:
            added = {path: record for path, record in records.items() if path.parent == table_directory}
            _check_comparable(table_directory, list((_read_directory(table_directory) | added).values()))
        for path, record in records.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            fields = record.model_dump(mode="json", exclude_unset=True, exclude={"gallery"})
            lines = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in fields.items())
            write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
        return list(records)

    def read_records(self, preset: str, dataset: str, task: str = "segmentation") -> list[Record]:
        table_directory = self._get_table_directory(preset, dataset, task)
        _check_comparable(table_directory, records := list(_read_directory(table_directory).values()))
        return records

    def _get_table_directory(self, preset: str, dataset: str, task: str) -> Path:
        return self.directory / f"{preset}-{dataset}-{task}"


def group_by_label(records: list[Record]) -> RecordsByLabel:
    groups: RecordsByLabel = {}
    for record in sorted(records, key=lambda record: (format_run_label(record, False), record.seed)):
        groups.setdefault(format_run_label(record, False), []).append(record)
    return groups


def rank_records(records: list[Record]) -> list[Entry]:
    """Return one entry for each method and variant, best first, with intervals and p-values."""
    groups = group_by_label(records).items()
    return rank_entries([Entry(label, seeds, [record.photo_counts for record in seeds]) for label, seeds in groups])


def _get_non_default_settings(config: Config) -> dict[str, Any]:
    """Return the significant settings that differ from the defaults, without the seed."""
    defaults = get_significant_settings(Config()) | {"seed": config.seed}
    settings = get_significant_settings(config)
    return {key: value for key, value in settings.items() if key not in defaults or value != defaults[key]}


def _make_record(run: StoredRun) -> Record:
    directory, scored = run.directory, [load_scores(run)]
    return Record(
        **run.result.model_dump(exclude_unset=True),
        protocol=run.config.protocol,
        settings=_get_non_default_settings(run.config),
        versions=directory.read_json(directory.marker)["versions"],
        transfer={result.data.name: result.metrics | result.confusion for result in read_transfer_results(directory)},
        tally=count_by_photo(scored, map_digests_to_photos(scored)).T.astype(int).tolist(),
    )


def _read_directory(table_directory: Path) -> dict[Path, Record]:
    return {path: Record.model_validate_json(path.read_bytes()) for path in sorted(table_directory.glob("*.json"))}


def _check_comparable(table_directory: Path, records: list[Record]) -> None:
    remedy = "Move the older records out of it."
    if len({(record.data.fingerprint, record.protocol) for record in records}) > 1:
        raise UserError(f"{table_directory} would mix runs on different data or protocols. {remedy}")
    for label, seeds in group_by_label(records).items():
        if any(record.settings != seeds[0].settings for record in seeds):
            raise UserError(f"The seeds of {label} in {table_directory} would differ in their settings. {remedy}")
