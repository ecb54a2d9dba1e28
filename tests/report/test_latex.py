import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackbench.report.latex import escape_latex, format_latex_tables
from crackbench.report.tables import ALL_VIEWS, Column, Entry, Table
from crackbench.storage.result import RunResult


def create_table(name, labels, notes=()):
    entries = [Entry(label, [RunResult.model_construct(seed=0, status="done", notes=notes)]) for label in labels]
    columns = [
        Column(name, lambda entry: "-0.500", ALL_VIEWS, lambda entry: -len(entry.label), group=name),
        Column("ΔF1 ±×", lambda entry: "007", ALL_VIEWS, group=name, peeks=True),
    ]
    return Table("On {}", [name], columns, entries, dataset=name)


@given(st.text())
def test_escaped_text_is_printable_ascii_with_balanced_braces(text):
    remainder = re.sub(r"\\.", "", escape_latex(text))
    assert remainder.isascii() and remainder.isprintable()
    assert remainder.count("{") == remainder.count("}") and not set("%#&_") & set(remainder)


def test_table_has_unique_label_groups_bold_best_marks_and_cells_escaped_once():
    lines = format_latex_tables([create_table("a_b", [r"\hline", "[1e3]"], ["narrowed"])] * 2).splitlines()
    assert [line for line in lines if "label" in line] == [r"\label{tab:on-a-b}", r"\label{tab:on-a-b-2}"]
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r" & \multicolumn{2}{c}{a\_b} \\",
        r"\cmidrule(lr){2-3}",
        r"Method & a\_b & $\Delta$F1 $\pm$$\times$ (peeks) \\",
        r"\midrule",
        r"\textbackslash{}hline\textsuperscript{a} & $-$0.500 & 007 \\",
        r"{[}1e3{]}\textsuperscript{a} & \textbf{$-$0.500} & 007 \\",
    ]
    assert r"\textsuperscript{a}narrowed." in lines


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_table_compiles_with_any_characters(tmp_path):
    blocks = ("".join(map(chr, range(start, start + 32))) for start in range(0, 0x2100, 32))
    tables = "".join(
        format_latex_tables([create_table(name, [name] * 2, [name])]) + "\\clearpage\n"
        for name in ("[*] 道路 🛣 $a_b^c$ -- x", "*", *blocks)
    )
    document = rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
    assert (tmp_path / "paper.pdf").stat().st_size
