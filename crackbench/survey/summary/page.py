"""The survey's page, which needs no server or network."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from crackbench.files import write_page
from crackbench.survey.directory import SurveyDirectory
from crackbench.survey.geometry.transforms import create_local_frame, transform_points
from crackbench.survey.records import SurveyState
from crackbench.survey.summary.rows import Row
from crackbench.survey.summary.text import format_headline, format_length_table, format_provenance, list_lengths
from crackbench.survey.summary.totals import GRADE_NAMES, TYPE_NAMES
from crackbench.survey.units import SEVERITIES

MAX_EMBEDDED_THUMBNAILS = 200  # The page links to the others, so that it stays small enough to send.
SECTION_GAP = 0.05  # Of a section's length. It shows the boundaries between sections of one colour.
MIN_MAP_SIDE = 30  # Metres.


def write_survey_page(
    directory: SurveyDirectory,
    state: SurveyState,
    cards: list[Row],
    sections: list[Row],
    totals: list[Row],
    provenance: Row,
    failures: list[str],
    skipped: dict[str, list[Path]],
) -> None:
    def encode_image(kind: str, name: str) -> str:
        path = directory.get_path(kind, name)
        return base64.b64encode(path.read_bytes()).decode() if path.is_file() else ""

    section_ids = {section: index for index, section in enumerate(dict.fromkeys(row["section"] for row in sections))}
    write_page(
        directory.path / "survey.html",
        Path(__file__).with_name("survey.html"),
        survey=state,
        photos=sorted(cards, key=_get_severity_key, reverse=True),
        totals=[(format_headline(total), format_length_table(total)) for total in totals],
        provenance=format_provenance(provenance),
        sections=sections,
        section_ids=section_ids,
        map=_project_sections(sections) if sections else None,
        severities=SEVERITIES,
        type_names=TYPE_NAMES,
        grade_names=GRADE_NAMES,
        list_lengths=list_lengths,
        failures=failures,
        skipped=skipped,
        max_embedded_thumbnails=MAX_EMBEDDED_THUMBNAILS,
        encode_image=encode_image,
    )


def _get_severity_key(photo: Row) -> tuple[bool, int, float]:
    return not photo["flag"], (None, *SEVERITIES).index(photo["severity"]), photo["cracked_share"]


def _project_sections(sections: list[Row]) -> dict[str, Any]:
    """Return each section's SVG points in metres with north up, and a view box of 2:1."""
    to_map = np.diag([1, -1, 1]) @ create_local_frame(sections[0]["line"][0])
    lines = [transform_points(to_map, section["line"]) for section in sections]
    lines = [line + SECTION_GAP * (line.mean(axis=0) - line) for line in lines]
    points = np.concatenate(lines)
    size = 1.2 * max(MIN_MAP_SIDE, *np.ptp(points, axis=0) * (1, 2))
    left, top = (points.min(axis=0) + points.max(axis=0)) / 2 - (size / 2, size / 4)
    return {
        "box": f"{left:.1f} {top:.1f} {size:.1f} {size / 2:.1f}",
        "lines": [" ".join(f"{x:.2f},{y:.2f}" for x, y in line) for line in lines],
    }
