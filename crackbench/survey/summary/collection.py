"""Collect the rows, totals and map features of a survey's photos."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from crackbench.survey.directory import SurveyDirectory
from crackbench.survey.records import Container, SurveyState
from crackbench.survey.sources.containers import update_raster_mask
from crackbench.survey.summary.layers import DECIMALS, Layer
from crackbench.survey.summary.provenance import Provenance
from crackbench.survey.summary.rows import (
    PHOTO_COLUMNS,
    MeasuredPhoto,
    PieceIndex,
    Row,
    build_photo_row,
    build_raster_row,
    describe_whole_crack,
)
from crackbench.survey.summary.seams import group_pieces
from crackbench.survey.summary.totals import Allocation, Section, Totals

if TYPE_CHECKING:
    from crackbench.survey.summary.layout import Layout


class Summary:
    """Collects everything but the rows of `cracks.csv`, so that one record or one raster is in memory at a time."""

    def __init__(self, directory: SurveyDirectory, state: SurveyState, layout: "Layout | None") -> None:
        self.directory, self.state, self.layout = directory, state, layout
        self.totals, self.provenance = Totals(), Provenance(state)
        self.layers = {kind: Layer() for kind in ("photos", "cracks", "alligator", "sections")}
        self.photo_rows: list[Row] = []
        self.cards: list[Row] = []  # For the page: a row for each photo, frame and window.

    def add_records(self, names: list[str], rasters: dict[str, Container]) -> Iterator[Row]:
        """Yield the rows of `cracks.csv`."""
        groups = defaultdict(list)
        for name in names:
            groups[rasters[name].name if name in rasters else name].append(name)
        for group in groups.values():
            if raster := rasters.get(group[0]):
                update_raster_mask(raster, self.directory, group)
            photos = []
            for record in self.directory.iterate_records(group):
                self.provenance.add(record)
                record.mask, record.no_data, record.coco = "", None, None  # A raster has many of them.
                travel = self.layout.find_track_travel(record.name) if self.layout else None
                photos.append(MeasuredPhoto.from_record(record, travel))
            yield from self._add_photos(photos, raster) if photos else ()

    def build_section_rows(self) -> list[Row]:
        rows, length = [], self.state.section_length
        for (section, unit), total in sorted(
            self.totals.by_section.items(), key=lambda item: _get_section_key(*item[0])
        ):
            start, end = section.number * length, (section.number + 1) * length
            longitude, latitude = section.route.interpolate((start + end) / 2).round(7).tolist()
            row = {"route": section.route.name, "start": round(start, 3), "end": round(end, 3)}
            row |= {"latitude": latitude, "longitude": longitude, **total.build_row(unit)}
            line = np.round(section.route.cut(start, end), DECIMALS).tolist()
            self.layers["sections"].add(row, "LineString", line)
            rows.append(row | {"section": section, "line": line})
        return rows

    def _add_photos(self, photos: list[MeasuredPhoto], raster: Container | None) -> list[Row]:
        """Add one photo, or the windows of `raster`."""
        flags = sorted(filter(None, (photo.record.active_flag for photo in photos)))
        if unflagged := [photo for photo in photos if not photo.record.active_flag]:
            self.cards += [build_photo_row([photo], []) for photo in photos if photo.record.active_flag]
            photos = unflagged
        label = (raster or photos[0].record).photo
        cracks = [
            ({"photo": label, "crack": number, **describe_whole_crack(photos, pieces)}, pieces)
            for number, pieces in enumerate(group_pieces(photos), 1)
        ]
        rows, rows_by_photo = [row for row, _ in cracks], defaultdict(list)
        for row, pieces in cracks:
            for index in {index for index, _ in pieces}:
                rows_by_photo[index].append(row)
        cards = [build_photo_row([photo], rows_by_photo[index]) for index, photo in enumerate(photos)]
        self.cards += cards
        self.photo_rows.append(row := build_raster_row(raster, photos, rows) if raster else cards[0])
        if row["area"] == 0:
            self.provenance.labels_by_warning["have no pixel in their region. Check --region."].append(label)
        if flags and unflagged:
            row["flag"] = f"{', '.join(dict.fromkeys(flags))} in {len(flags):,} window(s)"
        if row["latitude"] is not None:
            self.layers["photos"].add(
                {key: row[key] for key in PHOTO_COLUMNS}, "Point", [row["longitude"], row["latitude"]]
            )
        if unflagged and row["unit"]:
            allocations = list(map(self._allocate, photos))
            self.totals.add(photos, allocations, cracks)
            self._add_features(label, photos, allocations, cracks)
            for card, allocation in zip(cards, allocations, strict=True):
                card["sections"] = list(compress(allocation.sections, allocation.area))
        return rows

    def _allocate(self, photo: MeasuredPhoto) -> Allocation:
        if not self.layout:
            return Allocation.create_whole(photo.findings)
        return self.layout.allocate(photo.record.name, photo.findings)

    def _add_features(
        self,
        label: str,
        photos: Sequence[MeasuredPhoto],
        allocations: Sequence[Allocation],
        cracks: Sequence[tuple[Row, list[PieceIndex]]],
    ) -> None:
        if not self.layout or photos[0].record.name not in self.layout.sites:
            return
        sites, factor = [self.layout.sites[photo.record.name] for photo in photos], photos[0].units.mm_per_px or 1
        for row, indices in cracks:
            pieces = [(sites[i], photos[i].findings.cracks[j], allocations[i].cracks[j].sum()) for i, j in indices]
            if length := round(factor * sum(piece.crack.length * fraction for _, piece, fraction in pieces), 3):
                self.layers["cracks"].add_crack(
                    row | {"counted_length": length}, [(site, piece.lines) for site, piece, _ in pieces]
                )
        for photo, site, allocation in zip(photos, sites, allocations, strict=True):
            for part, fraction in zip(
                photo.findings.alligator_areas, allocation.alligator_areas.sum(axis=1), strict=True
            ):
                if area := round(part.area * fraction * factor**2, 3):
                    self.layers["alligator"].add_area(
                        {"photo": label, "unit": photo.units.unit, "area": area}, site, part.polygon
                    )


def _get_section_key(section: Section, unit: str) -> tuple[object, ...]:
    return section.route.name, section.route.positions[0].tolist(), section.number, unit
