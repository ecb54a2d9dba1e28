"""The arrays from which a figure is drawn, stored as `figures/NAME.npz` in a run directory."""

import hashlib
import os
import zlib
from zipfile import BadZipFile

import numpy as np

from crackbench.files import write_atomically
from crackbench.storage.run_directory import RunDirectory

FigureData = dict[str, list[np.ndarray]]  # Empty if the figure does not apply to the run's module.

RESULT_HASH_KEY = "result_hash"


def get_transfer_name(dataset: str) -> str:
    """Return the name under which the predictions on `dataset`, an item of `test_on`, are stored."""
    return f"transfer-{hashlib.sha256(os.fsencode(dataset)).hexdigest()[:16]}"


def write_figure_data(run: RunDirectory, name: str, data: FigureData) -> None:
    arrays = {f"{key}.{index}": array for key, items in data.items() for index, array in enumerate(items)}
    arrays[RESULT_HASH_KEY] = np.array(_hash_result(run))
    (directory := run.path / "figures").mkdir(exist_ok=True)
    with write_atomically(directory / f"{name}.npz") as partial, partial.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)


def read_figure_data(run: RunDirectory, name: str) -> FigureData | None:
    """Return None if the file is missing or damaged, or was computed for a run that has been replaced."""
    try:
        with (run.path / "figures" / f"{name}.npz").open("rb") as stream:
            arrays = dict(np.load(stream, allow_pickle=False))
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error):
        return None
    if str(arrays.pop(RESULT_HASH_KEY, "")) != _hash_result(run):
        return None
    data: FigureData = {}
    for key, array in arrays.items():
        data.setdefault(key.rpartition(".")[0], []).append(array)
    return data


def _hash_result(run: RunDirectory) -> str:
    return hashlib.sha256(run.result_file.read_bytes()).hexdigest()
