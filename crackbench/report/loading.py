"""Read what a report needs from run directories. Nothing that a run's settings name is imported or looked up."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from crackbench.config.schema import Config
from crackbench.data.manifest import Manifest, Sample
from crackbench.errors import UserError
from crackbench.report.tasks import TASKS, Positives
from crackbench.scoring import protocols
from crackbench.scoring.uncertainty import accumulate_counts
from crackbench.storage.predictions import SAVE_REMEDY, PredictionStore
from crackbench.storage.result import RunIdentity, RunResult, describe_run
from crackbench.storage.run_directory import RunDirectory

PATCH_POSITION = re.compile(r"@\d+,\d+$")  # Follows the image's name in the name of a patch.


class IncompleteRun(RunIdentity):
    """A run that failed, was interrupted or is still running."""

    status: Literal["failed", "unfinished"]
    error: str | None
    log: str


@dataclass(frozen=True)
class StoredRun:
    directory: RunDirectory
    relative_path: str
    config: Config
    fingerprint: str  # Of `split.json`, or of the division into folds.
    result: RunResult | IncompleteRun


@dataclass(frozen=True)
class ScoredRun(StoredRun):
    """A tested run, with a name, a sample and a row of counts for each image or patch."""

    result: RunResult
    names: list[str]
    samples: list[Sample]
    rows: np.ndarray
    protocol_rows: dict[str, np.ndarray]

    @property
    def positives(self) -> Positives:
        return TASKS[self.result.task].count_positives(self.rows, self.result.threshold)


def load_runs(directory: Path, selected: Sequence[RunDirectory] = ()) -> list[StoredRun]:
    """Load the `selected` runs that have started. The default is all runs in `directory`, or itself if it is a run."""
    markers = [run.marker for run in selected] or sorted(directory.glob("*/run.json")) or [directory / "run.json"]
    if not (paths := [marker.parent for marker in markers if marker.is_file()]):
        raise UserError(f"{directory} holds no runs. Give the directory that `crackbench benchmark` wrote.")
    return [_load_run(RunDirectory.open(path), path.relative_to(directory)) for path in paths]


def load_scores(run: StoredRun, protocol_names: Sequence[str] = ()) -> ScoredRun:
    """Read a tested run's counts. A segmenter's result gains its scores under the named protocols."""
    result, (names, rows), protocol_rows = run.result, run.directory.read_counts(), {}
    assert isinstance(result, RunResult)
    if protocol_names and run.config.predicts_masks:
        protocol_rows = dict.fromkeys(protocol_names, rows)
        if from_maps := [name for name in protocol_names if not protocols.PROTOCOLS[name].accepts_run_counts]:
            store = require_predictions(run.directory, f"--protocol {from_maps[0]}")
            protocol_rows |= protocols.count_images(from_maps, store.iterate_maps(), result.threshold, True)
        result = result.model_copy(update={"protocols": protocols.compute_scores(protocol_rows)})
    by_name = {sample.image: sample for sample in run.directory.read_manifest().samples}
    samples = [by_name[PATCH_POSITION.sub("", name)] for name in names]
    stored = run.directory, run.relative_path, run.config, run.fingerprint
    return ScoredRun(*stored, result, names, samples, rows, protocol_rows)


def require_predictions(run: RunDirectory, option: str) -> PredictionStore:
    if not (store := run.open_predictions()).exists():
        raise UserError(f"{option} needs saved predictions, and {run.path} has none. {SAVE_REMEDY}")
    return store


def map_digests_to_photos(runs: Sequence[ScoredRun]) -> dict[str, str]:
    """Runs may have the same images under other names, so the first run's source photos apply to all."""
    return {sample.digest: sample.photo for run in reversed(runs) for sample in run.samples}


def count_by_photo(folds: Sequence[ScoredRun], photo_by_digest: Mapping[str, str]) -> np.ndarray:
    """Return the test counts of one run, or of all folds of one seed, summed over each source photo."""
    true_positives, predicted, true = np.concatenate([run.positives for run in folds], axis=1)
    photos = [photo_by_digest[sample.digest] for run in folds for sample in run.samples]
    return accumulate_counts(true_positives, predicted, true, photos)


def read_transfer_results(run: RunDirectory) -> list[RunResult]:
    return [run.read_result_file(path) for path in sorted(run.transfers.glob("*.json"))]


def _load_run(run: RunDirectory, relative_path: Path) -> StoredRun:
    config, manifest = run.read_config(), run.read_manifest()
    result: RunResult | IncompleteRun
    error = run.read_json(run.failure).get("error") if run.failure.is_file() else None
    if run.result_file.is_file():
        result = run.read_result()
    elif run.validation_file.is_file() and not error:
        result = run.read_result_file(run.validation_file)
    else:
        result = IncompleteRun(
            **describe_run(config, manifest).to_json(),
            status="failed" if error else "unfinished",
            error=error,
            log=_format_path(relative_path / run.log.name),
        )
    fingerprint = _hash_folds(config, manifest) if config.data.num_folds else manifest.fingerprint
    return StoredRun(run, _format_path(relative_path), config, fingerprint, result)


def _hash_folds(config: Config, manifest: Manifest) -> str:
    """Hash what decides the division into folds, which is the same for every fold."""
    data = config.data
    settings = data.num_folds, data.split_seed, data.limit, data.paper_split, data.photo_pattern
    return hashlib.sha256(ascii((manifest.input_fingerprint, manifest.inherited, settings)).encode()).hexdigest()


def _format_path(path: Path) -> str:
    """Return the same text in an ASCII locale as in a UTF-8 one."""
    return os.fsencode(path.as_posix()).decode("utf-8", "surrogateescape")
