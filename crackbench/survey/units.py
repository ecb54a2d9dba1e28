"""Convert pixel measurements to millimetres, severity and crack type."""

import math
from dataclasses import dataclass
from typing import Any

from crackbench.errors import UserError
from crackbench.survey.measure import AlligatorArea, Crack

GRADES = ("low", "moderate", "high")
UNGRADED = "too thin to grade"
SEVERITIES = (UNGRADED, *GRADES)  # Every value of the `severity` column, from the least severe.
MIN_RESOLVED_WIDTH = 2  # Pixels. A narrower crack differs from one of this width in contrast alone.
ALIGNMENT_TOLERANCE_DEGREES = 20
MAX_LINE_ROUNDNESS = 0.5  # A crack with a higher `roundness` has the type "pattern".


@dataclass(frozen=True)
class Units:
    mm_per_px: float | None = None
    travel: float | None = None  # Degrees anticlockwise from the photo's rightward axis.
    grades: tuple[float, float] = (6, 19)  # The largest mean widths of low and moderate severity, in mm.

    def __post_init__(self) -> None:
        if self.mm_per_px is not None and not 0 < self.mm_per_px < 1e6:
            raise UserError(f"The scale (mm_per_px) is {self.mm_per_px}, but must be above 0 and below 1,000,000.")
        if self.travel is not None and not math.isfinite(self.travel):
            raise UserError(f"The direction of travel is {self.travel}, but must be an angle in degrees.")
        if len(self.grades) != 2 or not 0 < self.grades[0] < self.grades[1] < math.inf:
            raise UserError(f"The grades are {self.grades}, but must be two increasing widths in mm, such as 6 19.")

    @property
    def unit(self) -> str:
        return "mm" if self.mm_per_px else "px"

    def describe(self, crack: Crack) -> dict[str, Any]:
        """Return the crack's row of `cracks.csv`."""
        factor = self.mm_per_px or 1
        width = round(crack.mean_width * factor, 3)
        return {
            "unit": self.unit,
            "length": round(crack.length * factor, 3),
            "mean_width": width,
            "max_width": round(crack.max_width * factor, 3),
            "area": round(crack.area * factor**2, 3),
            "orientation": round(crack.orientation, 1) % 180,
            "branches": crack.branches,
            "severity": self._grade_width(width),
            "type": self._classify_type(crack),
            "x": crack.x,
            "y": crack.y,
        }

    def describe_area(self, area: AlligatorArea) -> dict[str, Any]:
        """Return an alligator area in `unit`², and the length of the cracks inside it."""
        factor = self.mm_per_px or 1
        return {"unit": self.unit, "area": round(area.area * factor**2, 3), "length": round(area.length * factor, 3)}

    def _grade_width(self, width: float) -> str | None:
        """`width` is in mm. An unresolved crack has a grade only where every unresolved width has the same."""
        if not self.mm_per_px:
            return None
        min_resolved = round(MIN_RESOLVED_WIDTH * self.mm_per_px, 3)
        if width < min_resolved and min_resolved > self.grades[0]:
            return UNGRADED
        return GRADES[sum(width > limit for limit in self.grades)]

    def _classify_type(self, crack: Crack) -> str | None:
        if self.travel is None:
            return None
        deviation = abs((crack.orientation - self.travel + 90) % 180 - 90)
        if (
            crack.roundness > MAX_LINE_ROUNDNESS
            or ALIGNMENT_TOLERANCE_DEGREES < deviation < 90 - ALIGNMENT_TOLERANCE_DEGREES
        ):
            return "pattern"
        return "longitudinal" if deviation <= ALIGNMENT_TOLERANCE_DEGREES else "transverse"
