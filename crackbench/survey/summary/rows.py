"""The rows of `photos.csv` and `cracks.csv`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crackbench.survey.directory import OUTPUT_PATTERNS
from crackbench.survey.findings import Findings, LocatedCrack
from crackbench.survey.geometry.transforms import create_translation, transform_points
from crackbench.survey.geometry.views import View
from crackbench.survey.records import Container, Record
from crackbench.survey.sources.parts import Frame, Window
from crackbench.survey.units import SEVERITIES, Units

PHOTO_COLUMNS = (
    *("photo", "width", "height", "unit", "mm_per_px", "cracks", "total_length", "max_width", "cracked_share"),
    *("severity", "latitude", "longitude", "time", "mask", "corrected_in", "scale_source", "alligator_area", "area"),
    "flag",
)
CRACK_COLUMNS = (
    *("photo", "crack", "unit", "length", "mean_width", "max_width", "area", "orientation", "branches"),
    *("severity", "type", "x", "y"),
)

Row = dict[str, Any]
PieceIndex = tuple[int, int]  # Of a MeasuredPhoto in a sequence, and of a crack in its findings.


@dataclass
class MeasuredPhoto:
    record: Record
    findings: Findings
    view: View
    units: Units  # With the scale and the direction that are in force.

    @classmethod
    def from_record(cls, record: Record, route_travel: float | None) -> "MeasuredPhoto":
        view = record.get_view()
        frame_travel = record.part.travel if isinstance(record.part, Frame) else None
        directions = (view.travel, record.units.travel, frame_travel, route_travel)
        travel = next((direction for direction in directions if direction is not None), None)
        return cls(
            record, record.findings or Findings(), view, replace(record.units, mm_per_px=view.mm_per_px, travel=travel)
        )

    @property
    def to_file(self) -> np.ndarray:
        """The map from the plane to the pixels of the photo, or of the whole raster."""
        part = self.record.part
        return create_translation(part.offset if isinstance(part, Window) else (0, 0)) @ self.view.to_photo


def describe_crack(units: Units, located: LocatedCrack, to_file: np.ndarray) -> Row:
    crack, row = located.crack, units.describe(located.crack)
    if units.mm_per_px and located.pixel_size > 1:  # The photo's own resolution decides whether it can be graded.
        in_photo = replace(crack, mean_width=crack.mean_width / located.pixel_size)
        row["severity"] = replace(units, mm_per_px=units.mm_per_px * located.pixel_size).describe(in_photo)["severity"]
    row["x"], row["y"] = np.rint(transform_points(to_file, (crack.x, crack.y))).astype(int).tolist()
    return row


def describe_whole_crack(photos: Sequence[MeasuredPhoto], indices: Sequence[PieceIndex]) -> Row:
    """Describe a crack from its pieces in a raster's windows. Its orientation and type are those of the longest."""
    pieces = [(photos[photo_index], photos[photo_index].findings.cracks[index]) for photo_index, index in indices]
    photo, longest = max(pieces, key=lambda piece: piece[1].crack.length)
    if len(pieces) > 1:
        cracks = [located.crack for _, located in pieces]
        sums = {key: sum(getattr(crack, key) for crack in cracks) for key in ("length", "area", "branches")}
        width = sum(crack.mean_width * crack.length for crack in cracks) / sums["length"]
        whole = replace(longest.crack, mean_width=width, max_width=max(crack.max_width for crack in cracks), **sums)
        tops = (transform_points(item.to_file, (located.crack.x, located.crack.y)) for item, located in pieces)
        x, y = transform_points(np.linalg.inv(photo.to_file), min(tops, key=lambda point: point[1]))
        longest = longest.model_copy(update={"crack": replace(whole, x=x, y=y)})
    row = describe_crack(photo.units, longest, photo.to_file)
    return row | {"severity": None} if photo.record.active_flag else row


def build_photo_row(photos: Sequence[MeasuredPhoto], crack_rows: Sequence[Row]) -> Row:
    """Return the row of one photo, or of several windows together."""
    record, units, factor = photos[0].record, photos[0].units, photos[0].units.mm_per_px or 1
    findings = [photo.findings for photo in photos]
    area = sum(item.area for item in findings)
    row = dict.fromkeys(PHOTO_COLUMNS) | record.model_dump(include={"name", *PHOTO_COLUMNS})
    row |= {"mask": OUTPUT_PATTERNS["mask"].format(record.name), "flag": record.active_flag}
    row["cracked_share"] = round(sum(item.crack_area for item in findings) / max(1, area), 8)
    if not record.measures or not record.findings:
        return row
    lengths = [piece.crack.length for item in findings for piece in item.cracks]
    lengths += [part.length for item in findings for part in item.alligator_areas]
    return row | {
        "unit": units.unit,
        "mm_per_px": units.mm_per_px,
        "scale_source": photos[0].view.scale_source,
        "cracks": len(crack_rows),
        "total_length": round(sum(round(length * factor, 3) for length in lengths), 3),
        "max_width": max((crack["max_width"] for crack in crack_rows), default=0),
        "severity": find_worst_severity(crack["severity"] for crack in crack_rows),
        "alligator_area": round(sum(part.area for item in findings for part in item.alligator_areas) * factor**2, 3),
        "area": round(area * factor**2, 3),
    }


def build_raster_row(raster: Container, windows: Sequence[MeasuredPhoto], crack_rows: Sequence[Row]) -> Row:
    part, positions = raster.parts[0], [part.position for part in raster.parts if part.position]
    assert isinstance(part, Window)
    longitude, latitude = np.mean(positions, axis=0).round(7).tolist() if positions else (None, None)
    return build_photo_row(windows, crack_rows) | {
        **{"photo": raster.photo, "mask": OUTPUT_PATTERNS["raster_mask"].format(raster.name)},
        **{"width": part.file_size[0], "height": part.file_size[1], "latitude": latitude, "longitude": longitude},
        "corrected_in": "; ".join(filter(None, (window.record.corrected_in for window in windows))) or None,
    }


def find_worst_severity(severities: Iterable[str | None]) -> str | None:
    return max(filter(None, severities), key=SEVERITIES.index, default=None)
