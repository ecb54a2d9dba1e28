"""Write tables as Markdown and LaTeX, with users' text escaped for each."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from crackbench.files import write_text
from crackbench.report.latex import format_latex_tables
from crackbench.report.tables import Table, get_alignments, list_column_notes

UNCERTAINTY_NOTE = (
    "Rows give the mean over seeds, ± their standard deviation. Intervals and paired tests, with Holm's correction, "
    "take in the variation between source photos and between seeds."
)


def write_documents(all_tables: Sequence[Table], main_tables: Sequence[Table], directory: Path) -> None:
    """Write `results.md`, and `results.tex` with only `main_tables`."""
    write_text(directory / "results.md", "\n".join(map(_format_markdown_section, all_tables)))
    write_text(directory / "results.tex", format_latex_tables(main_tables))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def format_markdown_table(headings: list[str], rows: list[list[str]]) -> str:
    header, *body = (list(map(escape_markdown, row)) for row in (headings, *rows))
    return tabulate(body, header, "pipe", disable_numparse=True, colalign=get_alignments(headings))


def _format_markdown_section(table: Table) -> str:
    notes = [*table.notes, UNCERTAINTY_NOTE, *list_column_notes(table.columns)]
    items = "\n".join(f"- {escape_markdown(note)}" for note in notes)
    return f"## {escape_markdown(table.title)}\n\n{format_markdown_table(*table.format_cells())}\n\n{items}\n"
