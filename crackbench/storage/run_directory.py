"""The run directory, which holds everything about one run. `docs/runs.md` lists its files."""

import csv
import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np
import yaml

from crackbench import __version__
from crackbench.config import typed
from crackbench.config.schema import Config
from crackbench.data.manifest import Manifest
from crackbench.errors import UserError
from crackbench.files import lock_directory, move_contents, write_atomically, write_json, write_text
from crackbench.storage.predictions import PredictionStore
from crackbench.storage.result import RunResult
from crackbench.storage.run_settings import get_effective_settings, get_significant_settings
from crackbench.storage.upgrade import FORMAT_VERSION, upgrade_run

__all__ = ["RunDirectory", "Stage", "State", "get_significant_settings"]

LIBRARIES = ("torch", "lightning", "timm", "segmentation-models-pytorch", "albumentations", "numpy")
# The remedies for running out of memory. The batch size may always change, and the tile size until a run finishes.
BATCH_KEY, TILE_KEY = "train.device_batch_size", "evaluation.tile"
CODE_KEYS = ("network.name", "loss.name")
MAX_LISTED_CHANGES = 4
TRANSFER_NAME_LENGTH = 16

State = Literal["new", "resumable", "done"]
Stage = Literal["epoch", "validation", "test"]  # The values of the worker's `--until`.


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.marker = path / "run.json"
        self.config_file = path / "config.yaml"
        self.split_file = path / "split.json"
        self.checkpoint = path / "last.ckpt"
        self.weights = path / "weights.safetensors"
        self.curves = path / "curves.csv"
        self.counts = path / "counts.npz"
        self.samples = path / "samples.png"
        self.predictions = path / "test_predictions"
        self.transfers = path / "transfer"
        self.log = path / "log.txt"
        self.progress = path / "progress.json"
        self.failure = path / "failure.json"
        self.validation_file = path / "validation.json"  # Written once fitting and calibration have finished.
        self.partial_results = path / "partial"  # Per-image results of an unfinished calibration or test.
        self.result_file = path / "result.json"
        self.replacements = path / ".replacements"  # Staging directories of `overwrite=true`.
        # A finished replacement takes these two names in turn, so that an interrupted swap can be completed.
        self._committed, self._incoming = self.replacements / "committed", self.replacements / "incoming"

    @classmethod
    def open(cls, path: Path) -> "RunDirectory":
        run = cls(path)
        if not run.marker.is_file():
            child = next(path.glob("*/run.json"), None)
            remedy = f"Give one run, such as {child.parent}." if child else "Give a directory that `train` wrote."
            raise UserError(f"{path} is not a run directory: it has no run.json. {remedy}")
        if not isinstance(stored := run.read_json(run.marker).get("format_version"), int):
            raise UserError(f"{path} is not a run directory: its run.json has no format_version. Give another path.")
        if stored not in range(1, FORMAT_VERSION + 1):
            raise UserError(f"{path} has format version {stored}, and this crackbench reads {FORMAT_VERSION}. Upgrade.")
        if run._committed.is_dir() or run._incoming.is_dir():
            with lock_directory(path, "out="):
                run._complete_swap()
        return run

    def read_config(self) -> Config:
        with self._translate_read_errors(self.config_file):
            return typed.parse_stored_config(
                self._upgrade(self.config_file, yaml.safe_load(self.config_file.read_bytes()))
            )

    def apply_calibration(self, config: Config) -> Config:
        """Return `config` with this run's calibrated threshold and sampler in place of each null value."""
        result, evaluation, sampler = self.read_result(), config.evaluation, config.sampler
        if result.outside:
            raise UserError(f"{self.path} holds the scores of predictions made elsewhere, and no model.")
        if evaluation.threshold is None:
            evaluation = replace(evaluation, threshold=result.threshold)
        if chosen := result.sampler:
            sampler = replace(sampler, steps=sampler.steps or chosen["steps"], runs=sampler.runs or chosen["runs"])
        return replace(config, evaluation=evaluation, sampler=sampler)

    def read_manifest(self) -> Manifest:
        with self._translate_read_errors(self.split_file):
            return Manifest.from_json(self._upgrade(self.split_file, self.read_json(self.split_file)))

    def read_result(self) -> RunResult:
        if not self.result_file.is_file():
            raise UserError(f"{self.path} has not finished. Repeat the command that started it.")
        return self.read_result_file(self.result_file)

    def read_result_file(self, path: Path) -> RunResult:
        """Read `result.json`, `validation.json` or a file in `transfer/`."""
        with self._translate_read_errors(path):
            return RunResult.model_validate(self._upgrade(self.result_file, self.read_json(path)))

    def read_pinned_keys(self) -> list[str]:
        """Return the keys whose stored values a repeated command keeps, because their defaults have changed."""
        return self._upgrade(self.marker, self.read_json(self.marker)).get("pinned_keys", [])

    def _upgrade(self, path: Path, content: dict[str, Any]) -> dict[str, Any]:
        return upgrade_run(path.name, content, self.read_json(self.marker)["format_version"])

    def save_counts(self, names: list[str], rows: np.ndarray) -> None:
        with write_atomically(self.counts, durable=True) as partial, partial.open("wb") as stream:
            np.savez_compressed(stream, names=names, rows=rows)

    def read_counts(self) -> tuple[list[str], np.ndarray]:
        """Return each test image's name and its row of counts."""
        with self._translate_read_errors(self.counts), np.load(self.counts, allow_pickle=False) as stored:
            return stored["names"].tolist(), self._upgrade(self.counts, dict(stored))["rows"]

    def open_predictions(self) -> PredictionStore:
        return PredictionStore(self.predictions, self.read_counts()[0])

    def read_curves(self) -> dict[str, list[float]]:
        """Return each column of `curves.csv`, or nothing for a run that was not trained."""
        if not self.curves.is_file():
            return {}
        with self._translate_read_errors(self.curves), self.curves.open(encoding="utf-8", newline="") as stream:
            return {name: list(map(float, values)) for name, *values in zip(*csv.reader(stream), strict=True)}

    def read_json(self, path: Path) -> dict[str, Any]:
        with self._translate_read_errors(path):
            return dict(json.loads(path.read_bytes()))

    def get_transfer_file(self, manifest: Manifest) -> Path:
        return self.transfers / f"{manifest.fingerprint[:TRANSFER_NAME_LENGTH]}.json"

    def has_finished(self, until: Stage = "test") -> bool:
        """Return whether the output of the stage `until`, or of a later stage, exists."""
        outputs = {"epoch": self.checkpoint, "validation": self.validation_file, "test": self.result_file}
        return self.result_file.is_file() or outputs[until].is_file()

    def has_saved_work(self) -> bool:
        """Return whether there is a result, or anything to resume from."""
        return self.has_finished("epoch") or self.has_finished("validation") or any(self.partial_results.glob("*"))

    def get_state(self, config: Config, manifest: Manifest, overwrite: bool) -> State:
        return self.select_target(config, manifest, overwrite)[1]

    def select_target(
        self, config: Config, manifest: Manifest, overwrite: bool, until: Stage = "test"
    ) -> tuple["RunDirectory", State]:
        """Return the directory to train in, and its state. It is a staging directory if this one's run is replaced."""
        if not self.marker.is_file():
            if self.path.is_file() or any(not child.name.startswith(".") for child in self.path.glob("*")):
                raise UserError(f"{self.path} holds other files and is not a run directory. Choose another out=.")
            return self, "new"
        RunDirectory.open(self.path)
        if not self.has_saved_work():
            if not self.weights.is_file():
                return self, "new"
        elif not (overwrite and self.has_finished(until)):
            if not (changes := self.list_changes(config, manifest)):
                return self, "done" if self.has_finished(until) else "resumable"
            if not overwrite:
                raise self._make_conflict_error(config, changes)
        staging = self._get_staging_directory(config, manifest)
        return staging, "resumable" if staging.has_saved_work() else "new"

    def list_changes(self, config: Config, manifest: Manifest) -> list[str]:
        """Describe each difference that makes `config` and `manifest` another run than the stored one."""
        stored, requested = get_significant_settings(self.read_config()), get_effective_settings(config)
        changes = [] if self.read_manifest().fingerprint == manifest.fingerprint else ["the data has changed"]
        if stored["source_hash"] not in (None, config.source_hash):
            changes.append(f"the source code of {config.method} has changed")
        ignored = ["source_hash", BATCH_KEY, *([] if self.has_finished() else [TILE_KEY])]
        # A user's file is identified by its hash and the object's name, so it may move.
        ignored += [key for key in CODE_KEYS if _get_object_name(stored, key) == _get_object_name(requested, key)]
        return changes + [
            f"{key} was {stored.get(key)} and is now {value}"
            for key, value in requested.items()
            if stored.get(key) != value and key not in ignored
        ]

    def prepare(
        self, config: Config, manifest: Manifest, resume: bool = False, pinned_keys: Sequence[str] = ()
    ) -> None:
        """Write the worker's inputs. Without `resume`, the outputs of any earlier run are removed."""
        self.path.mkdir(parents=True, exist_ok=True)
        if resume:
            pinned_keys = [*pinned_keys, *self.read_pinned_keys()]
            if self.read_config().evaluation.tile != config.evaluation.tile and self.checkpoint.is_file():
                self.validation_file.unlink(missing_ok=True)  # The threshold is calibrated again, without training.
            self.failure.unlink(missing_ok=True)
            self.progress.unlink(missing_ok=True)
        else:
            self._remove_outputs()
        versions = {"crackbench": __version__} | {name: version(name) for name in LIBRARIES}
        marker = {"format_version": FORMAT_VERSION, "versions": versions, "pinned_keys": sorted(set(pinned_keys))}
        # The marker makes a new directory a run. On resume it comes last, as it gives the other files' format.
        if not resume:
            write_json(self.marker, marker)
        write_text(self.config_file, yaml.safe_dump(asdict(config), sort_keys=False))
        write_json(self.split_file, manifest.to_json())
        if resume:
            write_json(self.marker, marker)

    def replace_with(self, staging: "RunDirectory") -> None:
        """Swap in a finished staging directory, keeping any file that no run wrote. The caller holds the lock."""
        staging.path.rename(self._committed)
        self._complete_swap()

    @contextmanager
    def lock(self) -> Iterator[None]:
        with lock_directory(self.path, "out="):
            self._complete_swap()
            yield

    def _get_staging_directory(self, config: Config, manifest: Manifest) -> "RunDirectory":
        """Each distinct request has its own, so that none discards another's checkpoint."""
        settings = get_effective_settings(config) | {BATCH_KEY: None, TILE_KEY: None, "data": manifest.fingerprint}
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        return RunDirectory(self.replacements / digest[:12])

    def _complete_swap(self) -> None:
        if self._committed.is_dir():
            self._remove_outputs()
            self._committed.rename(self._incoming)
        if self._incoming.is_dir():
            move_contents(self._incoming, self.path)
            shutil.rmtree(self.replacements)

    def _remove_outputs(self) -> None:
        transfers = self.transfers.glob(f"{'[0-9a-f]' * TRANSFER_NAME_LENGTH}.json")
        figures = self.path.glob("figures/*.npz")
        results = (self.result_file, self.validation_file, self.counts, self.samples, self.curves, *transfers, *figures)
        for path in (*results, self.checkpoint, self.weights, self.log, self.failure, self.progress):
            path.unlink(missing_ok=True)
        for directory in filter(Path.is_dir, (self.partial_results, self.predictions)):
            shutil.rmtree(directory)

    def _make_conflict_error(self, config: Config, changes: list[str]) -> UserError:
        remedy = "Choose another out= to keep both"
        if not config.train.start_from or Path(config.train.start_from).resolve() != self.path.resolve():
            remedy += "; with overwrite=true, the new run replaces the stored one once it has finished"
        listed = "; ".join(changes[:MAX_LISTED_CHANGES])
        return UserError(f"{self.path} holds a run that differs from this one: {listed}. {remedy}.")

    @contextmanager
    def _translate_read_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            ValueError,
            TypeError,
            KeyError,
            EOFError,
            BadZipFile,
            yaml.YAMLError,
        ) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{path} is missing or damaged ({cause}). Copy the run directory again.") from error


def _get_object_name(settings: dict[str, Any], key: str) -> str:
    """Return a built-in name whole, or the `.py:NAME` that ends a file reference."""
    return "".join(str(settings.get(key)).rpartition(".py:")[1:])
