"""Write the report's files and an experiment's figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crackbench.errors import UserError
from crackbench.report.columns import add_published_columns
from crackbench.report.formats import write_documents
from crackbench.report.page import write_html_report
from crackbench.report.pictures import draw_qualitative_figure
from crackbench.report.ranking import build_tables
from crackbench.report.records import write_records
from crackbench.report.selection import Selection, apply_selection
from crackbench.report.summary import build_summary, group_tables
from crackbench.report.tables import Table

if TYPE_CHECKING:
    from crackbench.benchmark.plan import Plan


def write_report(directory: Path, selection: Selection | None = None) -> list[Table]:
    """Write the report of all runs in `directory`, and return its main tables."""
    selection = selection or Selection()
    return _write_files(build_tables(directory, (), selection.protocols), selection, [directory])


def write_benchmark_report(plan: "Plan") -> list[Table]:
    """Like `write_report`, but a named experiment reports only its own runs, with a copy in its own subdirectory."""
    experiment = plan.request.experiment
    tables = build_tables(plan.out, [run.directory for run in plan.runs] if experiment.name else ())
    if experiment.published:
        tables = [add_published_columns(table, experiment.published) for table in tables]
    # The reference may be among the runs that failed, which must not cost the report.
    is_complete = all(run.directory.has_finished() for run in plan.runs)
    selection = Selection(reference=experiment.reference, factors=experiment.factors) if is_complete else Selection()
    return _write_files(tables, selection, list(dict.fromkeys([plan.out / experiment.name, plan.out])))


def draw_figures(plan: "Plan", data_errors: Mapping[str, str]) -> None:
    """Draw a named experiment's figures, except those in `data_errors`. One that fails does not stop the others."""
    experiment, groups, errors = plan.request.experiment, plan.group_by_split(), dict(data_errors)
    if not experiment.figures:
        return
    from crackbench.report.figures import FIGURES, Study

    for split_name, runs in groups.items():
        if not (finished := [run.directory for run in runs if run.directory.result_file.is_file()]):
            continue
        (directory := plan.out / experiment.name / (split_name if len(groups) > 1 else "")).mkdir(exist_ok=True)
        study = Study(experiment, finished, runs[0].manifest, directory)
        for name in (name for name in experiment.figures if name not in data_errors):
            try:
                FIGURES[name](study)
            except UserError as error:
                errors[name] = str(error)
    if errors:
        raise UserError("\n".join(f"The figure '{name}' could not be drawn: {cause}" for name, cause in errors.items()))


def _write_files(tables: list[Table], selection: Selection, directories: Sequence[Path]) -> list[Table]:
    """Return a summary of each group of datasets, and each table that is in no group. Records ignore `selection`."""
    selected = apply_selection(tables, selection)
    groups = group_tables(selected)
    main_tables = [build_summary(group, sort_by_rank=not selection.rows) for group in groups]
    summaries = [table for table, group in zip(main_tables, groups, strict=True) if len(group) > 1]
    for directory in directories:
        directory.mkdir(exist_ok=True)
        if selection.images:
            draw_qualitative_figure(selected, selection.images, selection.show_errors, directory)
        write_records(tables, directory)
        write_documents([*summaries, *selected], main_tables, directory)
        write_html_report(summaries, selected, selection.reference, directory)
    return main_tables
