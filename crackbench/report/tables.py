"""A ranked table. Each entry is one method, and its cells give the mean over its seeds."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

import numpy as np

from crackbench.report.loading import IncompleteRun, ScoredRun
from crackbench.storage.result import RunIdentity, RunResult

MISSING = "-"
PEEKING_NOTE = "A column that peeks chooses its threshold on the test set, so nothing is ranked by it."

ValueGetter = Callable[[RunResult], float | None]
# Where a column appears, besides results.md and the page's second table, which have all. A summary joins datasets.
View = Literal["terminal", "page", "paper", "summary"]
ALL_VIEWS: frozenset[View] = frozenset(("terminal", "page", "paper", "summary"))


@dataclass(frozen=True)
class Entry:
    """Tested runs that differ only in their seed and fold."""

    label: str
    results: Sequence[RunResult]  # One for each seed, with its folds pooled.
    photo_counts: Sequence[np.ndarray] = ()  # Likewise.
    runs_by_seed: Sequence[Sequence[ScoredRun]] = ()
    f1_interval: tuple[float, float] | None = None
    p_against_best: float | None = None
    display_name: str = ""

    def get_values(self, get_value: ValueGetter) -> list[float]:
        """Return the value for each seed, or an empty list if any seed lacks it."""
        values = [value for value in map(get_value, self.results) if value is not None]
        return values if len(values) == len(self.results) else []

    def compute_mean(self, get_value: ValueGetter) -> float | None:
        return statistics.fmean(values) if (values := self.get_values(get_value)) else None

    @property
    def name(self) -> str:
        return self.display_name or self.label

    @property
    def runs(self) -> list[ScoredRun]:
        return [run for folds in self.runs_by_seed for run in folds]

    @property
    def f1_by_seed(self) -> list[float]:
        return [result.metrics["f1"] for result in self.results]

    @property
    def mean_f1(self) -> float:
        return statistics.fmean(self.f1_by_seed)


@dataclass(frozen=True)
class UnrankedRun:
    """A run without test scores, or a tested fold whose other folds lack them. It is listed below the entries."""

    label: str
    result: RunResult | IncompleteRun
    relative_path: str

    def format_remarks(self) -> str:
        prefix = ["NOT RANKED until all folds are tested"] if self.result.status == "done" else []
        return "; ".join([*prefix, *list_remarks(self.result)])


@dataclass(frozen=True)
class Column:
    heading: str
    format_cell: Callable[[Entry], str]
    views: frozenset[View] = frozenset()
    get_score: Callable[[Entry], float | None] | None = None  # If set, a paper's table has the highest in bold.
    key: str = ""  # By which `report` selects and renames it.
    group: str = ""  # A heading that adjacent columns share.
    kind: Literal["measured", "published", "factor"] = "measured"  # Or copied from a paper, or a setting's value.
    note: str = ""  # Follows any table that has this column.
    peeks: bool = False  # Whether its threshold is chosen on the test set.

    @property
    def marked_heading(self) -> str:
        return f"{self.heading} (peeks)" if self.peeks else self.heading


@dataclass(frozen=True)
class Table:
    title_format: str  # With {} for the dataset. Tables that share it and `scoring` are summarised together.
    notes: list[str]
    columns: list[Column]
    entries: list[Entry]  # In descending order of F1, unless the user has ordered them.
    unranked_runs: list[UnrankedRun] = field(default_factory=list)
    dataset: str = ""
    scoring: tuple[object, ...] = ()
    provenance: list[str] = field(default_factory=list)  # The `notes` that LaTeX gives as comments.
    format_label: Callable[[Entry], str] = lambda entry: entry.name

    @property
    def title(self) -> str:
        return self.title_format.replace("{}", self.dataset, 1)

    @property
    def results(self) -> list[RunResult | IncompleteRun]:
        tested = [result for entry in self.entries for result in entry.results]
        return [*tested, *(run.result for run in self.unranked_runs)]

    def add_provenance(self, notes: Iterable[str]) -> "Table":
        added = list(notes)
        return replace(self, notes=[*self.notes, *added], provenance=[*self.provenance, *added])

    def select_columns(self, view: View) -> list[Column]:
        return [column for column in self.columns if view in column.views]

    def format_cells(self, columns: Sequence[Column] | None = None) -> tuple[list[str], list[list[str]]]:
        """Return the headings and rows: the label, `columns` or else all columns, and the remarks."""
        columns = self.columns if columns is None else columns
        rows = [
            [
                self.format_label(entry),
                *(column.format_cell(entry) for column in columns),
                " / ".join(dict.fromkeys(map(format_remarks, entry.results))),
            ]
            for entry in self.entries
        ]
        rows += [[run.label, *[MISSING] * len(columns), run.format_remarks()] for run in self.unranked_runs]
        headings = (f"{column.group} {column.marked_heading}".strip() for column in columns)
        return ["Method", *headings, "Notes"], rows


def list_column_groups(columns: Sequence[Column]) -> list[tuple[str, int]]:
    """Return each group's heading and column count, or nothing if no column has a group."""
    groups = [(group, len(list(members))) for group, members in groupby(column.group for column in columns)]
    return groups if any(group for group, _ in groups) else []


def list_column_notes(columns: Sequence[Column]) -> list[str]:
    notes = [*(column.note for column in columns), *(PEEKING_NOTE for column in columns if column.peeks)]
    return list(dict.fromkeys(filter(None, notes)))


def get_alignments(headings: Sequence[str]) -> list[Literal["left", "right"]]:
    """The first and last columns hold text, and the others numbers."""
    return ["right" if 0 < index < len(headings) - 1 else "left" for index in range(len(headings))]


def format_run_label(result: RunIdentity, with_seed: bool) -> str:
    return ", ".join(filter(None, [result.method, result.variant, f"seed {result.seed}" if with_seed else ""]))


def list_remarks(result: RunResult | IncompleteRun) -> list[str]:
    if isinstance(result, IncompleteRun):
        return [f"{result.status.upper()}: see {result.log}"]
    remarks = list(result.notes)
    if result.status == "validated":
        scores = (f"validation {name} {value:.3f}" for name, value in result.validation.items())
        remarks.insert(0, ", ".join(["NOT TESTED", *scores]))
    if result.sampler:
        remarks.append("{name}, {head} head, steps {steps}, runs {runs}".format(**result.sampler))
    return remarks


def format_remarks(result: RunResult | IncompleteRun) -> str:
    return "; ".join(list_remarks(result))
