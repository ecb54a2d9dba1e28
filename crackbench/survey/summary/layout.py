"""Place photos on routes, divide them among sections, and give ground that several photos show to one of them."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from crackbench.survey.findings import Findings
from crackbench.survey.geometry.routes import Route, transform_geometry
from crackbench.survey.geometry.tracks import read_track
from crackbench.survey.geometry.transforms import create_local_frame, transform_points
from crackbench.survey.geometry.views import View
from crackbench.survey.records import Record, StoredFile
from crackbench.survey.sources.parts import Frame, Window
from crackbench.survey.summary.totals import Allocation, Section

logger = logging.getLogger(__name__)

MAX_TRACK_DISTANCE = 200  # Metres. A photo that is further from its track is placed without it.
MAX_PHOTO_SPACING = 500  # Metres between consecutive photos of one route.
MAX_AREA_GAP = 0.0005  # Degrees, about 50 m, between aerial photos of one route.
MIN_SECTION_OVERLAP = 0.1  # Metres. A photo's smaller share of a section goes to the adjacent one.


@dataclass(eq=False)
class Site:
    """What the layout needs of a photo. Its geometry is in plane pixels."""

    label: str
    order: tuple[str, str]
    position: np.ndarray
    view: View
    footprint: shapely.Geometry
    to_degrees: np.ndarray | None
    travel: float | None  # As the user gave it, or as the vehicle moved.
    is_frame: bool
    raster: str | None  # The digest of the raster whose window it is.
    route: Route | None = None
    chainage: float = 0  # Of `position`.
    is_on_track: bool = False
    excluded: shapely.Geometry | None = None  # The ground that other photos count.

    @classmethod
    def from_record(cls, record: Record) -> "Site":
        view, part = record.get_view(), record.part
        rings = record.findings.footprint if record.findings else []
        footprint = shapely.make_valid(shapely.MultiPolygon([shapely.Polygon(ring) for ring in rings])).buffer(0)
        position = np.array(record.position)
        if view.to_degrees is not None and footprint.area:
            position = transform_points(view.to_degrees, footprint.centroid.coords[0])
        travel = part.travel if isinstance(part, Frame) else record.units.travel
        label, raster = record.photo, None
        if isinstance(part, Window):
            label, raster = label.removesuffix(f" ({part.label})"), record.digest
        order = (record.time or "", record.name)
        return cls(label, order, position, view, footprint, view.to_degrees, travel, isinstance(part, Frame), raster)

    @property
    def to_metres(self) -> np.ndarray:
        """The map from the plane to metres east and north of `position`."""
        return create_local_frame(self.position) @ self.to_degrees

    def locate_footprint(self) -> shapely.Geometry:
        assert self.to_degrees is not None
        return transform_geometry(self.to_degrees, self.footprint)

    def get_direction(self) -> np.ndarray | None:
        return self.route.compute_direction(self.chainage) if self.route else None


class Layout:
    def __init__(self, survey_path: Path, records: Iterable[Record], section_length: float) -> None:
        self.survey_path, self.section_length = survey_path, section_length
        self.sites: dict[str, Site] = {}
        self._tracks: dict[str, Route] = {}
        distant = []
        for record in records:
            self.sites[record.name] = site = Site.from_record(record)
            if record.track:
                self._place_on_track(
                    site, record.track, record.part.chainage if isinstance(record.part, Frame) else None
                )
                distant += [] if site.route else [site.label]
        untracked = sorted((site for site in self.sites.values() if not site.route), key=lambda site: site.order)
        if distant:
            logger.warning(
                "%s photo(s), such as %s, are over %s m from their track, and are placed without it.",
                f"{len(distant):,}",
                distant[0],
                MAX_TRACK_DISTANCE,
            )
        _infer_paths([site for site in untracked if site.to_degrees is None])
        _infer_centre_lines([site for site in untracked if site.to_degrees is not None])
        for site in self.sites.values():
            _orient_along_route(site)
        _exclude_overlaps([site for site in self.sites.values() if site.to_degrees is not None and not site.is_frame])

    def find_track_travel(self, name: str) -> float | None:
        """Return the direction of the user's track on a photo's plane."""
        site = self.sites.get(name)
        if not site or not site.is_on_track or site.to_degrees is None or (direction := site.get_direction()) is None:
            return None
        x, y = np.linalg.solve(site.to_metres[:2, :2], direction)
        return math.degrees(math.atan2(-y, x))

    def allocate(self, name: str, findings: Findings) -> Allocation:
        if not (site := self.sites.get(name)) or not site.route:
            return Allocation.create_whole(findings)
        if site.to_degrees is None or not site.footprint.area or (direction := site.get_direction()) is None:
            return Allocation.create_whole(
                findings, Section(site.route, math.floor(site.chainage / self.section_length))
            )
        # Within one photo, the route is taken as straight.
        to_axes = np.array([[*direction, site.chainage], [-direction[1], direction[0], 0], [0, 0, 1]]) @ site.to_metres
        start, low, end, high = transform_geometry(to_axes, site.footprint).bounds
        tolerance = min(MIN_SECTION_OVERLAP, (end - start) / 2)
        first, last = (math.floor(value / self.section_length) for value in (start + tolerance, end - tolerance))
        edges = [start - 1, *(np.arange(first, last) + 1) * self.section_length, end + 1]
        cells = transform_geometry(np.linalg.inv(to_axes), shapely.box(edges[:-1], low - 1, edges[1:], high + 1))
        cells = cells if site.excluded is None else shapely.difference(cells, site.excluded)

        def compute_fractions(geometries: list[shapely.Geometry], measure: np.ufunc) -> np.ndarray:
            column = np.array(geometries, object)[:, None]
            return np.asarray(measure(shapely.intersection(column, cells)) / measure(column).clip(1e-9))

        # An intersection removes doubled segments, so they are removed from the whole too.
        lines = [shapely.union_all(shapely.MultiLineString(piece.lines)) for piece in findings.cracks]
        polygons = [shapely.Polygon(part.polygon).buffer(0) for part in findings.alligator_areas]
        return Allocation(
            [Section(site.route, number) for number in range(first, first + len(cells))],
            compute_fractions([site.footprint], shapely.area)[0],
            compute_fractions(lines, shapely.length),
            compute_fractions(polygons, shapely.area),
        )

    def _place_on_track(self, site: Site, track: StoredFile, chainage: float | None) -> None:
        if track.path not in self._tracks:
            self._tracks[track.path] = read_track(self.survey_path / track.path, track.name).route
        route = self._tracks[track.path]
        chainage, distance = route.locate(site.position) if chainage is None else (chainage, 0)
        if distance <= MAX_TRACK_DISTANCE:
            site.route, site.chainage, site.is_on_track = route, chainage, True


def _infer_paths(sites: list[Site]) -> None:
    """Photos from the ground follow the path through their positions, in the order in which they were taken."""
    paths: list[list[Site]] = []
    for site in sites:
        if not paths or _measure_distance(paths[-1][-1], site) > MAX_PHOTO_SPACING:
            paths.append([])
        paths[-1].append(site)
    for path in paths:
        route, chainages = Route.from_positions(path[0].label, np.array([site.position for site in path]))
        for site, chainage in zip(path, chainages.tolist(), strict=True):
            site.route, site.chainage = route, chainage


def _measure_distance(first: Site, second: Site) -> float:
    return math.hypot(*transform_points(create_local_frame(first.position), second.position))


def _infer_centre_lines(sites: list[Site]) -> None:
    """Aerial photos and rasters follow the centre line of each connected area that they cover."""
    areas = {site: site.locate_footprint() for site in sites if site.footprint.area}
    clusters = shapely.get_parts(shapely.union_all([area.envelope.buffer(MAX_AREA_GAP / 2) for area in areas.values()]))
    members = defaultdict(list)
    tree = shapely.STRtree(clusters)
    for site, area in areas.items():
        members[tree.nearest(area.envelope.centroid)].append(site)
    for group in members.values():
        first, direction = group[0], None
        if first.travel is not None:
            angle = math.radians(first.travel)
            direction = first.to_metres[:2, :2] @ (math.cos(angle), -math.sin(angle))
        area = shapely.union_all(shapely.make_valid([areas[site] for site in group]))
        route = Route.from_area(first.label, area, direction)
        for site in group:
            site.route, site.chainage = route, route.locate(site.position)[0]


def _orient_along_route(site: Site) -> None:
    """A camera on a vehicle faces along the route."""
    travel = site.view.travel if site.view.travel is not None else site.travel if site.is_frame else None
    if travel is not None and site.view.mm_per_px and (direction := site.get_direction()) is not None:
        site.to_degrees = site.view.place(site.position, math.degrees(math.atan2(*direction)) + travel - 90)


def _exclude_overlaps(sites: list[Site]) -> None:
    """Ground that several photos show belongs to the one whose centre is nearest, where distortion is least."""
    if len(sites) < 2:
        return
    areas = [site.locate_footprint() for site in sites]
    tree = shapely.STRtree(areas)
    for index, site in enumerate(sites):
        assert site.to_degrees is not None
        to_plane, taken = np.linalg.inv(site.to_degrees), []
        for other_index in tree.query(areas[index]):
            other = sites[other_index]
            if other is site or (site.raster and site.raster == other.raster):
                continue
            footprint = shapely.make_valid(transform_geometry(to_plane, areas[other_index]))
            offset = transform_points(to_plane @ other.to_degrees, other.view.centre) - site.view.centre
            if np.linalg.norm(offset) >= 0.5:
                along = offset / np.linalg.norm(offset) * 2 * max(site.view.size)
                across = along[::-1] * (1, -1)
                half_plane = site.view.centre + offset / 2 + np.array([across, across + along, along - across, -across])
                taken.append(footprint.intersection(shapely.Polygon(half_plane)))
            elif other_index < index:
                taken.append(footprint)
        if taken:
            site.excluded = shapely.union_all(taken).buffer(0)
