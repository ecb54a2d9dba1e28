"""The `report` command."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from crackbench.cli.arguments import Commands, add_command, add_list_option, add_protocol_option, parse_path
from crackbench.errors import UserError

if TYPE_CHECKING:
    from crackbench.benchmark.plan import Plan
    from crackbench.report.tables import Table

ASCII_SYMBOLS = str.maketrans({"±": "+/-", "×": "x", "Δ": "d"})
MAX_PRINTED_COLUMNS = 9  # Further ones continue in another grid.


def add_commands(commands: Commands) -> None:
    report = add_command(
        commands,
        "report",
        run_report,
        "rebuild the tables and the report from a benchmark's run directories",
        "report runs/synthetic-quick",
    )
    report.add_argument("directory", type=parse_path, metavar="DIR")
    add_list_option(report, "--rows", "ROW,...", "the methods, variants or rows to show, in this order")
    add_list_option(report, "--columns", "KEY,...", "the columns to show, in this order; docs/reports.md lists them")
    text = "show a method, row, dataset or column under another name"
    report.add_argument("--name", nargs=2, action="append", default=[], metavar=("OLD", "NEW"), help=text)
    add_protocol_option(report)
    report.add_argument("--reference", default="", metavar="ROW", help="give each row's difference from this one")
    add_list_option(report, "--factors", "KEY,...", "settings to show in columns, besides the varied ones")
    text = "add this test image, or a crop of it, to the qualitative figure"
    report.add_argument("--image", action="append", default=[], metavar="NAME[@LEFT,TOP,WIDTH,HEIGHT]", help=text)
    report.add_argument("--errors", action="store_true", help="in that figure, draw errors on the photo, not masks")


def run_report(arguments: Namespace) -> int:
    from crackbench.report.outputs import write_report
    from crackbench.report.selection import Selection
    from crackbench.scoring.protocols import PROTOCOLS, resolve_names

    if arguments.errors and not arguments.image:
        raise UserError("--errors applies to the qualitative figure. Choose its images with --image.")
    implied = (name for key in arguments.columns if "." in key and (name := key.partition(".")[0]) in PROTOCOLS)
    selection = Selection(
        rows=arguments.rows,
        columns=arguments.columns,
        names=dict(arguments.name),
        protocols=resolve_names([*arguments.protocol, *implied]),
        reference=arguments.reference,
        factors=arguments.factors,
        images=arguments.image,
        show_errors=arguments.errors,
    )
    print_tables(write_report(arguments.directory, selection), arguments.directory)
    return 0


def report_benchmark(plan: "Plan") -> None:
    from crackbench.benchmark.figures import store_figure_data
    from crackbench.report.outputs import draw_figures, write_benchmark_report

    print_tables(write_benchmark_report(plan), plan.out)
    draw_figures(plan, store_figure_data(plan))


def print_tables(tables: list["Table"], directory: Path) -> None:
    import rich.box
    import rich.table

    from crackbench.cli.output import create_console
    from crackbench.report.tables import get_alignments, list_column_notes

    console = create_console()

    def make_encodable(text: str) -> str:
        # Escaping before the layout keeps the columns aligned in an ASCII locale.
        text = text.translate(ASCII_SYMBOLS) if console.options.ascii_only else text
        return text.encode(console.encoding, "backslashreplace").decode(console.encoding)

    for table in tables:
        console.print(make_encodable(f"\n{table.title}"), style="bold")
        columns = table.select_columns("terminal")
        factors = [column for column in columns if column.kind == "factor"]
        scores = [column for column in columns if column.kind != "factor"]
        for start in range(0, len(scores) or 1, MAX_PRINTED_COLUMNS):
            headings, rows = table.format_cells([*factors, *scores[start : start + MAX_PRINTED_COLUMNS]])
            grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
            for heading, alignment in zip(headings, get_alignments(headings), strict=True):
                grid.add_column(make_encodable(heading), justify=alignment, overflow="fold")
            for row in rows:
                grid.add_row(*map(make_encodable, row))
            console.print(grid, "", soft_wrap=False)
        console.print(make_encodable("\n".join([*table.notes, *list_column_notes(columns)])), style="dim")
    console.print(make_encodable(f"\nAll scores are in {directory}: results.md, .csv, .tex, .json and report.html"))
