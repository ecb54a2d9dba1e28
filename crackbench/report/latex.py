"""LaTeX tables. Any name compiles under pdflatex, with no package beyond booktabs and graphicx."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain, count, product
from string import ascii_lowercase

from tabulate import LATEX_ESCAPE_RULES

from crackbench.report.tables import (
    MISSING,
    Column,
    Entry,
    Table,
    list_column_groups,
    list_column_notes,
    list_remarks,
)

MAX_SINGLE_COLUMN_COUNT = 6  # A wider table spans both columns of a page.
SYMBOLS = LATEX_ESCAPE_RULES | {
    **{"×": r"$\times$", "±": r"$\pm$", "|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\`{}"},
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "æ": r"\ae{}", "Æ": r"\AE{}"},
    "Δ": r"$\Delta$",
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # At the start of a row, the preceding \\ would parse these as options.
}
ACCENTS = {
    **{"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": "."},
    **{"\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d", "\u0327": "c"},
}


def escape_latex(text: str) -> str:
    normalized = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(_escape_character, normalized)).replace("--", "-{}-")


def format_latex_tables(tables: Sequence[Table]) -> str:
    """Return the ranked rows of each table that has any, under a label that is unique."""
    label_counts: Counter[str] = Counter()
    parts = ["% Needs the booktabs and graphicx packages.\n"]
    for table in (table for table in tables if table.entries):
        label_counts[label := "-".join(re.findall("[a-z0-9]+", table.title.lower()))] += 1
        parts.append(_format_table(table, label + (f"-{label_counts[label]}" if label_counts[label] > 1 else "")))
    return "\n".join(parts)


def _format_table(table: Table, label: str) -> str:
    columns = table.select_columns("paper")
    remarks = [
        dict.fromkeys(remark for result in entry.results for remark in list_remarks(result)) for entry in table.entries
    ]
    all_marks = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    marks = dict(zip(dict.fromkeys(chain(*remarks)), all_marks, strict=False))
    labels = [
        escape_latex(table.format_label(entry)) + _format_superscript(sorted(map(marks.__getitem__, entry_remarks)))
        for entry, entry_remarks in zip(table.entries, remarks, strict=True)
    ]
    rows = zip(labels, *(_format_column(column, table.entries) for column in columns), strict=True)
    notes = [
        *(f"{_format_superscript([mark])}{escape_latex(remark)}." for remark, mark in marks.items()),
        *(
            ("% " if note in table.provenance else "") + escape_latex(note)
            for note in [*table.notes, *list_column_notes(columns)]
        ),
    ]
    environment = "table*" if len(columns) > MAX_SINGLE_COLUMN_COUNT else "table"
    deviation = " Rows give the mean over seeds, ± their standard deviation."
    has_several_seeds = any(len({result.seed for result in entry.results}) > 1 for entry in table.entries)
    lines = [
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\caption{{{escape_latex(f'{table.title}. The best is in bold.' + deviation * has_several_seeds)}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(columns)}}}",
        r"\toprule",
        *_format_group_headings(columns),
        _format_row(["Method", *(escape_latex(column.marked_heading) for column in columns)]),
        r"\midrule",
        *map(_format_row, rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\parbox{\linewidth}{\footnotesize\raggedright",
        *notes,
        "}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _format_column(column: Column, entries: Sequence[Entry]) -> list[str]:
    scores = [column.get_score(entry) if column.get_score else None for entry in entries]
    best = max((score for score in scores if score is not None), default=math.nan)
    texts = (column.format_cell(entry) for entry in entries)
    cells = ("--" if text == MISSING else re.sub(r"^([+-])(?=\d)", r"$\1$", escape_latex(text)) for text in texts)
    return [rf"\textbf{{{cell}}}" if score == best else cell for cell, score in zip(cells, scores, strict=True)]


def _format_group_headings(columns: Sequence[Column]) -> list[str]:
    cells, rules, start = [""], [], 2
    for group, column_count in list_column_groups(columns):
        cells.append(rf"\multicolumn{{{column_count}}}{{c}}{{{escape_latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + column_count - 1}}}"] if group else []
        start += column_count
    return [_format_row(cells), "".join(rules)] if rules else []


def _format_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _format_superscript(marks: Sequence[str]) -> str:
    return rf"\textsuperscript{{{','.join(marks)}}}" if marks else ""


def _escape_character(character: str) -> str:
    """Return LaTeX for `character`, or its code point if the standard fonts lack it."""
    if character in SYMBOLS:
        return SYMBOLS[character]
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isprintable() and set(marks) <= set(ACCENTS) and len(marks) < 2):
        return f"{{[}}U+{ord(character):04X}{{]}}"
    return rf"\{ACCENTS[marks[0]]}{{{letter}}}" if marks else SYMBOLS.get(letter, letter)
