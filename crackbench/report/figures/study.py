"""An experiment's finished runs, and the writing of its figures and tables."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from crackbench.colors import ERROR_LEGEND
from crackbench.config.experiment import Experiment
from crackbench.data.manifest import Manifest
from crackbench.errors import UserError
from crackbench.files import write_csv, write_text
from crackbench.report.formats import escape_markdown, format_markdown_table
from crackbench.report.tables import format_run_label
from crackbench.storage.figure_data import FigureData, read_figure_data
from crackbench.storage.result import RunResult
from crackbench.storage.run_directory import RunDirectory

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    experiment: Experiment
    runs: list[RunDirectory]
    manifest: Manifest
    out: Path

    @cached_property
    def results(self) -> dict[str, RunResult]:
        """Each run's result by its label, in the order of `runs`."""
        results = [run.read_result() for run in self.runs]
        with_seed = len({result.seed for result in results}) > 1
        return {format_run_label(result, with_seed): result for result in results}

    @property
    def runs_by_label(self) -> dict[str, RunDirectory]:
        return dict(zip(self.results, self.runs, strict=True))

    def select_classifiers(self) -> dict[str, RunDirectory]:
        runs = {label: run for label, run in self.runs_by_label.items() if self.results[label].task == "classification"}
        if not runs:
            raise _make_missing_run_error("a classifier")
        return runs

    def read_data(self, name: str, method_description: str) -> dict[str, FigureData]:
        """Return the stored data `name` by label, for the runs to which it applies."""
        stored = {label: data for label, run in self.runs_by_label.items() if (data := read_figure_data(run, name))}
        if not stored:
            raise _make_missing_run_error(method_description)
        return stored

    def save_figure(self, figure: Figure, name: str, title: str) -> None:
        presets = ", ".join(sorted({result.preset for result in self.results.values()}))
        narrowed = ", narrowed" if any(result.narrowed for result in self.results.values()) else ""
        if title:
            figure.suptitle(f"{title}\n{self.manifest.name}, preset {presets}{narrowed}", parse_math=False)
        for suffix in ("png", "pdf"):
            figure.savefig(self.out / f"{name}.{suffix}", dpi=110)
        logger.info("Drew %s.png and .pdf", self.out / name)

    def save_pictures(
        self,
        rows: Mapping[str, Sequence[np.ndarray]],
        name: str,
        title: str,
        legend: Mapping[str, tuple[int, int, int]] = ERROR_LEGEND,
        headings: Sequence[str] = (),
    ) -> None:
        """Each picture is uint8: RGB, or a single channel that is colour-mapped."""
        figure, axes = create_figure(len(rows), max(map(len, rows.values())), cell_size=(2.5, 1.8))
        for row_axes, (label, pictures) in zip(axes, rows.items(), strict=True):
            row_axes[0].set_ylabel(label.replace(", ", ",\n"), parse_math=False)
            for axis, picture in zip(row_axes, pictures, strict=False):
                axis.imshow(picture, cmap="viridis", vmin=0, vmax=255)
        for axis in axes.flat:
            axis.set(xticks=[], yticks=[])
        for axis, heading in zip(axes[0], headings, strict=False):
            axis.set_title(heading, fontsize=10)
        if legend:
            handles = [Patch(color=f"#{bytes(color).hex()}", label=label) for label, color in legend.items()]
            figure.legend(handles=handles, loc="outside lower center", ncols=len(legend), frameon=False)
        self.save_figure(figure, name, title)

    def save_table(self, name: str, headings: list[str], rows: list[list[str]], note: str) -> None:
        text = format_markdown_table(headings, rows)
        write_text(self.out / f"{name}.md", f"{text}\n\n{escape_markdown(note)}\n")
        write_csv(self.out / f"{name}.csv", headings, (dict(zip(headings, row, strict=True)) for row in rows))
        logger.info("\n%s\n%s\n", text, note)


def create_figure(row_count: int, column_count: int, cell_size: tuple[float, float]) -> tuple[Figure, np.ndarray]:
    """Return a figure and its 2-D array of axes. `cell_size` is the width and height of each, in inches."""
    figure = Figure((max(6.5, cell_size[0] * column_count), cell_size[1] * row_count + 0.7), layout="constrained")
    return figure, figure.subplots(row_count, column_count, squeeze=False)


def _make_missing_run_error(method_description: str) -> UserError:
    return UserError(f"it needs a finished run of {method_description}. Add one to methods=.")
