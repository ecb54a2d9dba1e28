"""Rebuild the published tables: `make results`. With a benchmark's directory, record its runs first."""

import argparse
import sys
from functools import partial
from pathlib import Path

from crackbench.errors import UserError
from crackbench.files import write_text
from experiments.publish.pages import fill_blocks
from experiments.publish.records import RecordStore
from experiments.publish.tables import format_table

ROOT = Path(__file__).parents[2]
RECORDS = RecordStore(ROOT / "experiments/results")
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")


def rebuild_page(page: Path) -> str:
    return fill_blocks(page.read_text("utf-8"), partial(format_table, RECORDS))


def main() -> None:
    parser = argparse.ArgumentParser(prog="make results", description=__doc__)
    parser.add_argument("benchmark", nargs="?", type=Path)
    if benchmark := parser.parse_args().benchmark:
        print(f"Recorded {len(RECORDS.add_benchmark(benchmark.expanduser()))} runs in {RECORDS.directory}")
    for page in PAGES:
        write_text(page, rebuild_page(page))
        print(f"Rebuilt {page}")


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
