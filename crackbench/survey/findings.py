"""What a record stores of a photo's cracks: their measurements and geometry on the road plane."""

from dataclasses import fields, replace

import cv2
import numpy as np
from pydantic import BaseModel

from crackbench.survey.geometry.transforms import Polyline, list_corners
from crackbench.survey.geometry.views import View
from crackbench.survey.measure import Crack, Surface

LINE_TOLERANCE = 0.75  # Pixels.
MIN_FOOTPRINT_RING_AREA = 25  # Pixels. JPEG compression scatters smaller patches of no-data.


class LocatedCrack(BaseModel):
    crack: Crack
    lines: list[Polyline]
    pixel_size: float = 1  # Of the photo across the crack, in plane pixels.


class LocatedArea(BaseModel):
    polygon: Polyline
    area: float
    length: float  # Of the lines inside it.


class Findings(BaseModel):
    """Sizes and coordinates are in plane pixels."""

    inputs_hash: str = ""
    area: int = 0  # Surveyed.
    crack_area: int = 0
    footprint: list[Polyline] = []  # The outlines and holes of the surveyed area.
    cracks: list[LocatedCrack] = []
    alligator_areas: list[LocatedArea] = []


def collect_findings(view: View, surface: Surface, mask: np.ndarray, surveyed: np.ndarray | None) -> Findings:
    """`mask` and `surveyed` are on the plane. The default of `surveyed` is all of it."""
    findings = Findings(area=mask.size, footprint=[list_corners(view.size).tolist()])
    if surveyed is not None:
        mask = mask & surveyed
        outlines, _ = cv2.findContours(surveyed.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        rings = (_simplify(ring, True) for ring in outlines if cv2.contourArea(ring) >= MIN_FOOTPRINT_RING_AREA)
        findings.area, findings.footprint = int(np.count_nonzero(surveyed)), [ring for ring in rings if len(ring) > 2]
    findings.crack_area = int(np.count_nonzero(mask))
    findings.cracks = [
        LocatedCrack(
            crack=Crack(**{field.name: getattr(crack, field.name) for field in fields(Crack)}),
            lines=[_simplify(line, False) for line in crack.centre_lines if len(line) > 1],
            pixel_size=view.compute_pixel_size(crack.centre_lines),
        )
        for crack in surface.cracks
    ]
    findings.alligator_areas = [
        LocatedArea(polygon=area.polygon.tolist(), area=area.area, length=area.length)
        for area in surface.alligator_areas
    ]
    return findings


def clip_findings(findings: Findings, polygon: np.ndarray) -> None:
    """Keep the parts of the cracks and alligator areas that are inside `polygon`."""
    import shapely

    clip, cracks, areas = shapely.Polygon(polygon), [], []
    for located in findings.cracks:
        whole, crack = shapely.MultiLineString(located.lines), located.crack
        lines = [line for line in shapely.get_parts(clip.intersection(whole)) if line.length]
        if clip.covers(whole):
            cracks.append(located)
        elif lines:
            fraction, points = sum(line.length for line in lines) / whole.length, shapely.get_coordinates(lines)
            x, y = np.rint(points[points[:, 1].argmin()]).astype(int).tolist()
            area, branches = round(crack.area * fraction), round(crack.branches * fraction)
            crack = replace(crack, length=crack.length * fraction, area=area, branches=branches, x=x, y=y)
            coordinates = [shapely.get_coordinates(line).round(1).tolist() for line in lines]
            cracks.append(LocatedCrack(crack=crack, lines=coordinates, pixel_size=located.pixel_size))
    for alligator in findings.alligator_areas:
        outline = shapely.Polygon(alligator.polygon).buffer(0)
        for part in shapely.get_parts(clip.intersection(outline)):
            if part.area:
                length = alligator.length * part.area / outline.area
                areas.append(LocatedArea(polygon=list(part.exterior.coords), area=part.area, length=length))
    findings.cracks, findings.alligator_areas = cracks, areas


def _simplify(line: np.ndarray, is_closed: bool) -> Polyline:
    points = cv2.approxPolyDP(line.astype(np.float32), LINE_TOLERANCE, is_closed)[:, 0]
    if not is_closed and np.array_equal(line[0], line[-1]):  # OpenCV would leave a loop open.
        points = line
    return list(points.astype(float).round(1).tolist())
