"""The report's plots, drawn from run directories alone."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from crackbench.colors import cycle_line_styles
from crackbench.files import write_atomically
from crackbench.report.loading import read_transfer_results
from crackbench.report.tables import Entry, Table
from crackbench.report.tasks import TASKS
from crackbench.storage.result import RunResult

STYLE: Any = {
    "text.parse_math": False,  # A $ in a name is not math.
    "svg.fonttype": "none",  # The browser has glyphs that matplotlib's font lacks.
    "svg.hashsalt": "crackbench",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}
METADATA_BY_FORMAT = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # Without dates, files are reproducible.
MARKERS = "osD^vP"


@contextmanager
def apply_style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def save_plots(table: Table, directory: Path, table_number: int) -> dict[Path, str]:
    """Save each plot that has data as SVG and PDF, and return the captions by SVG path."""
    if not table.entries:
        return {}
    captions = {}
    with apply_style():
        for name, plot in PLOTS.items():
            figure = Figure((5.6, 3.6 + 0.09 * len(table.entries)), layout="constrained")
            if caption := plot(figure.subplots(), table.entries):
                directory.mkdir(exist_ok=True)
                for suffix, metadata in METADATA_BY_FORMAT.items():
                    with write_atomically(directory / f"table{table_number}-{name}.{suffix}") as temporary_path:
                        figure.savefig(temporary_path, format=suffix, metadata=metadata)
                captions[directory / f"table{table_number}-{name}.svg"] = caption
    return captions


def _assign_styles(entries: list[Entry]) -> Iterator[tuple[Entry, dict[str, Any]]]:
    """Yield each entry with a style that is the same in every plot, and distinct in more than color."""
    for entry, line_style, marker in zip(entries, cycle_line_styles(), cycle(MARKERS), strict=False):
        yield entry, line_style | {"marker": marker, "markersize": 5}


def _add_grid_and_legend(axis: Axes, handles: dict[str, Any]) -> None:
    axis.grid(color="0.92")
    label_length = max(map(len, handles))
    column_count = 1 if label_length > 40 else 2 if label_length > 22 else 3
    axis.figure.legend(handles.values(), handles, loc="outside lower center", ncols=column_count)


def _plot_f1_against_time(axis: Axes, entries: list[Entry]) -> str | None:
    handles, times = {}, []
    for entry, style in _assign_styles(entries):
        if seconds := entry.compute_mean(lambda result: result.seconds_per_image):
            times.append(1000 * seconds)
            style["linestyle"] = ""
            (handles[entry.name],) = axis.plot(times[-1], entry.mean_f1, **style)
            if entry.f1_interval:
                axis.vlines(times[-1], *entry.f1_interval, color=style["color"], linewidth=1)
    if not handles:
        return None
    axis.set(xlim=(min(times) / 2, 2 * max(times)), xscale="log", xlabel="ms per image", ylabel="test F1")
    axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(times) < 100 * min(times) else (1,)))
    axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axis.xaxis.set_minor_formatter(NullFormatter())
    _add_grid_and_legend(axis, handles)
    return "F1 against inference time. Lines are 95% intervals."


def _plot_precision_recall(axis: Axes, entries: list[Entry]) -> str:
    handles = {}
    for entry, style in _assign_styles(entries):
        for folds, result in zip(entry.runs_by_seed, entry.results, strict=True):
            positives = TASKS[result.task].count_positives_by_threshold(np.concatenate([run.rows for run in folds]))
            true_positives, predicted, true = (counts.sum(axis=0) for counts in positives)
            defined = (predicted > 0) & (true > 0)
            recall, precision = true_positives[defined] / true, true_positives[defined] / predicted[defined]
            (handles[entry.name],) = axis.plot(recall, precision, markevery=[], **style)
            axis.plot(result.metrics["recall"], result.metrics["precision"], **style)
    axis.set(xlim=(0, 1.02), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
    _add_grid_and_legend(axis, handles)
    return "Precision and recall on the test set, for thresholds from 0.01 to 0.99. Markers show the threshold used."


def _plot_training_curves(axis: Axes, entries: list[Entry]) -> str | None:
    handles, score = {}, TASKS[entries[0].results[0].task].validation_score
    for entry, style in _assign_styles(entries):
        for curves in filter(None, (run.directory.read_curves() for run in entry.runs)):
            # A segmenter that is built on a classifier trains on patches.
            label = f"{entry.name} (patch accuracy)" if "val/accuracy" in curves and score == "F1" else entry.name
            marker_step = max(1, len(curves["samples"]) // 10)
            (handles[label],) = axis.plot(curves["samples"], curves["val/merit"], markevery=marker_step, **style)
    if not handles:
        return None
    axis.set(xlim=(0, None), xlabel="training samples", ylabel=f"validation {score}")
    axis.xaxis.set_major_formatter(EngFormatter(sep=""))
    _add_grid_and_legend(axis, handles)
    return "Training curves, with a line for each run. The weights with the best validation score are kept."


def _plot_transfer_matrix(axis: Axes, entries: list[Entry]) -> str | None:
    # By data fingerprint, then by entry index.
    matrix: dict[str, dict[int, list[RunResult]]] = defaultdict(lambda: defaultdict(list))
    for row, entry in enumerate(entries):
        for result in (*entry.results, *(each for run in entry.runs for each in read_transfer_results(run.directory))):
            matrix[result.data.fingerprint][row].append(result)
    if len(matrix) < 2:
        return None
    f1, headings = np.full((len(entries), len(matrix)), np.nan), []
    for column, results_by_row in enumerate(matrix.values()):
        first = next(iter(results_by_row.values()))[0]
        has_cracks = first.confusion["tp"] + first.confusion["fn"] > 0
        headings.append(first.data.name + ("\n(test split)" if not column else "" if has_cracks else "\n(FPR)"))
        for row, results in results_by_row.items():
            if has_cracks:
                f1[row, column] = np.mean([result.metrics["f1"] for result in results])
                text = f"{f1[row, column]:.3f}"
            else:
                text = f"{np.mean([result.confusion['fp'] / sum(result.confusion.values()) for result in results]):.2%}"
            axis.text(column, row, text, ha="center", va="center", color="w" if f1[row, column] > 0.6 else "k")
    axis.imshow(f1, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axis.set_xticks(range(len(headings)), headings, fontsize=8)
    axis.set_yticks(range(len(entries)), [entry.name for entry in entries], fontsize=8)
    return (
        "F1 on other datasets, at each run's own scale and threshold. "
        "A dataset without cracks shows the false positive rate (FPR)."
    )


# Each draws on the axis and returns its caption, or returns None if it has no data.
PLOTS = {
    "time": _plot_f1_against_time,
    "precision-recall": _plot_precision_recall,
    "training": _plot_training_curves,
    "transfer": _plot_transfer_matrix,
}
FILE_NAME = re.compile(rf"table\d+-({'|'.join(PLOTS)})\.({'|'.join(METADATA_BY_FORMAT)})")
