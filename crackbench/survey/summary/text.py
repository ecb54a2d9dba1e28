"""A survey's totals as text. The page shows the same tables."""

import logging

from crackbench.survey.summary.rows import Row
from crackbench.survey.summary.totals import GRADE_NAMES, TYPE_NAMES

logger = logging.getLogger(__name__)

COLUMN_WIDTH = 11


def log_totals(totals: list[Row], provenance: Row, warnings: list[str]) -> None:
    for total in totals:
        lines = (
            f"{name:18}" + "".join(cell.rjust(COLUMN_WIDTH) for cell in cells)
            for name, *cells in format_length_table(total)
        )
        logger.info("\n%s\n%s\n", format_headline(total), "\n".join(lines))
    logger.info("%s", ", ".join(f"{key}: {value}" for key, value in format_provenance(provenance).items()))
    for warning in warnings:
        logger.warning("%s", warning)


def format_headline(total: Row) -> str:
    unit, digits = total["unit"], _count_decimals(total)
    return (
        f"{total['photos']:,} photo(s) cover {total['area']:,.{digits}f} {unit}², of which "
        f"{total['cracked_share'] or 0:.2%} is cracked. They show {total['cracks']:,} crack(s), "
        f"{total['total_length'] - total['alligator_length']:,.{digits}f} {unit} long, and "
        f"{total['alligator_area']:,.{digits}f} {unit}² of alligator cracking, with "
        f"{total['alligator_length']:,.{digits}f} {unit} of lines."
    )


def format_length_table(total: Row) -> list[list[str]]:
    """Return a header, a row for each type that occurs, and their sum."""
    lengths = {name: list_lengths(total, name) for name in TYPE_NAMES}
    lengths = {name: row for name, row in lengths.items() if any(row)} | {
        "total": [*map(sum, zip(*lengths.values(), strict=True))]
    }
    rows = [
        [name, *(f"{value:,.{_count_decimals(total)}f}" for value in (*row, sum(row)))] for name, row in lengths.items()
    ]
    return [[f"Length in {total['unit']}", *GRADE_NAMES, "total"], *rows]


def list_lengths(total: Row, crack_type: str) -> list[float]:
    return [total[f"{crack_type}_{grade}"] for grade in GRADE_NAMES]


def format_provenance(provenance: Row) -> dict[str, str]:
    values = provenance | {"weights_sha256": (provenance["weights_sha256"] or "")[:12]}
    return {
        key.replace("_", " "): f"{value:g}" if isinstance(value, float) else str(value)
        for key, value in values.items()
        if value
    }


def _count_decimals(total: Row) -> int:
    return 2 if total["unit"] == "m" else 0
