"""Sum lengths of crack by type and severity, for each section and for the whole survey."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crackbench.survey.findings import Findings
from crackbench.survey.summary.rows import MeasuredPhoto, PieceIndex, Row, find_worst_severity
from crackbench.survey.units import GRADES

if TYPE_CHECKING:
    from crackbench.survey.geometry.routes import Route

TYPE_NAMES = ("longitudinal", "transverse", "pattern", "untyped")
GRADE_NAMES = (*GRADES, "ungraded")
TOTAL_COLUMNS = (
    *("unit", "photos", "area", "cracks", "total_length", "alligator_area", "cracked_share", "severity"),
    *(f"{crack_type}_{grade}" for crack_type in TYPE_NAMES for grade in GRADE_NAMES),
    "alligator_length",
)


class Section(NamedTuple):
    route: "Route"
    number: int  # It starts at this many section lengths from the start of the route.


@dataclass
class Allocation:
    """The fractions of a photo's findings that count in each section. What an overlapping photo counts is in none."""

    sections: Sequence[Section | None]
    area: np.ndarray  # (sections,)
    cracks: np.ndarray  # (cracks, sections)
    alligator_areas: np.ndarray

    @classmethod
    def create_whole(cls, findings: Findings, section: Section | None = None) -> "Allocation":
        return cls(
            [section], np.ones(1), np.ones((len(findings.cracks), 1)), np.ones((len(findings.alligator_areas), 1))
        )


@dataclass
class Total:
    sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # By column.
    severity: str | None = None

    def build_row(self, unit: str) -> Row:
        row: Row = {column: round(self.sums[column], 3) for column in TOTAL_COLUMNS}
        share = round(self.sums["crack_area"] / self.sums["area"], 8) if self.sums["area"] else None
        counts = {column: int(self.sums[column]) for column in ("photos", "cracks")}
        return row | counts | {"unit": unit, "cracked_share": share, "severity": self.severity}


class Totals:
    """Photos with a scale are summed in metres, and the others apart in pixels."""

    def __init__(self) -> None:
        self.by_unit: dict[str, Total] = defaultdict(Total)
        self.by_section: dict[tuple[Section, str], Total] = defaultdict(Total)

    def add(
        self,
        photos: Sequence[MeasuredPhoto],
        allocations: Sequence[Allocation],
        cracks: Sequence[tuple[Row, list[PieceIndex]]],
    ) -> None:
        """Add one photo, or the windows of one raster."""
        mm_per_px = photos[0].units.mm_per_px
        unit, factor = ("m", mm_per_px / 1000) if mm_per_px else ("px", 1)
        by_column: dict[str, Counter[Section | None]] = defaultdict(Counter)
        for photo, allocation in zip(photos, allocations, strict=True):
            for column, values in _allocate_areas(photo.findings, allocation).items():
                by_column[column].update(dict(zip(allocation.sections, (values * factor**2).tolist(), strict=True)))
            inside = np.array([part.length for part in photo.findings.alligator_areas]) @ allocation.alligator_areas
            for column in ("total_length", "alligator_length"):
                by_column[column].update(dict(zip(allocation.sections, (inside * factor).tolist(), strict=True)))
        for column, amounts in by_column.items():
            self._add_amounts(unit, column, amounts)
        self._add_count(unit, "photos", by_column["area"], None)
        for row, pieces in cracks:
            lengths = Counter[Section | None]()
            for photo_index, index in pieces:
                allocation, length = allocations[photo_index], photos[photo_index].findings.cracks[index].crack.length
                lengths.update(
                    dict(zip(allocation.sections, (allocation.cracks[index] * length * factor).tolist(), strict=True))
                )
            grade = row["severity"] if row["severity"] in GRADES else GRADE_NAMES[-1]
            for column in ("total_length", f"{row['type'] or TYPE_NAMES[-1]}_{grade}"):
                self._add_amounts(unit, column, lengths)
            self._add_count(unit, "cracks", lengths, row["severity"])

    def _add_amounts(self, unit: str, column: str, amounts: Counter[Section | None]) -> None:
        self.by_unit[unit].sums[column] += amounts.total()
        for section, amount in (+amounts).items():
            if section:
                self.by_section[section, unit].sums[column] += amount

    def _add_count(self, unit: str, column: str, amounts: Counter[Section | None], severity: str | None) -> None:
        """Count an item once in each section that has some of it, and once in the survey."""
        if present := +amounts:
            for total in (self.by_unit[unit], *(self.by_section[section, unit] for section in present if section)):
                total.sums[column] += 1
                total.severity = find_worst_severity([total.severity, severity])


def _allocate_areas(findings: Findings, allocation: Allocation) -> dict[str, np.ndarray]:
    """Crack pixels that belong to no crack are those of the alligator areas, if there are any."""
    line_areas = np.array([piece.crack.area for piece in findings.cracks], float)
    line_areas *= min(1, findings.crack_area / max(1, line_areas.sum()))
    alligator_areas = np.array([part.area for part in findings.alligator_areas], float)
    allocated = alligator_areas @ allocation.alligator_areas
    fractions = allocated / alligator_areas.sum() if alligator_areas.any() else allocation.area
    crack_area = line_areas @ allocation.cracks + max(0, findings.crack_area - line_areas.sum()) * fractions
    return {"area": findings.area * allocation.area, "crack_area": crack_area, "alligator_area": allocated}
