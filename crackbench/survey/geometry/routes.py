"""A line along a road, with the chainage (the distance from its start, in metres) of each vertex."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike

from crackbench.survey.geometry.transforms import compute_metres_per_degree, create_local_frame, transform_points

MIN_VERTEX_SPACING = 5  # Metres. Shorter steps are GPS noise, which would lengthen the route of a stopped vehicle.
MIN_CORRIDOR_ASPECT_RATIO = 4  # The centre line of a wider area is straight.
MIN_BEND_SPACING = 20  # Metres.


@dataclass(frozen=True, eq=False)
class Route:
    name: str
    positions: np.ndarray
    chainages: np.ndarray

    @classmethod
    def from_positions(cls, name: str, positions: np.ndarray) -> tuple["Route", np.ndarray]:
        """Return the route through consecutive GPS positions, and the chainage of each."""
        scales, indices = compute_metres_per_degree(positions[:, 1]), [0]
        for index in range(1, len(positions)):
            distance = math.hypot(*((positions[index] - positions[indices[-1]]) * scales[index]))
            if distance >= MIN_VERTEX_SPACING or (distance and index == len(positions) - 1):
                indices.append(index)
        steps = np.diff(positions[indices], axis=0, append=positions[indices[-1:]]) * scales[indices]
        lengths = np.hypot(*steps.T)
        chainages = lengths.cumsum() - lengths
        segments = np.searchsorted(indices, np.arange(len(positions)), "right") - 1
        offsets = (positions - positions[indices][segments]) * scales
        along = (offsets * steps[segments]).sum(axis=1) / lengths[segments].clip(1e-9)
        progress = np.maximum.accumulate(chainages[segments] + along.clip(0, lengths[segments]))
        return cls(name, positions[indices], chainages), progress

    @classmethod
    def from_area(cls, name: str, area: shapely.Geometry, direction: np.ndarray | None) -> "Route":
        """Return the centre line of an area of positions. `direction` is east, north; the default is its long side."""
        to_metres = create_local_frame(area.centroid.coords[0])
        if direction is None:
            corners = shapely.get_coordinates(shapely.oriented_envelope(transform_geometry(to_metres, area)))
            direction = max(np.diff(corners[:3], axis=0), key=np.linalg.norm)
            direction = direction * np.sign(max(direction, key=abs))  # It starts in the west or the south.
        east, north = direction / np.linalg.norm(direction)
        to_axes = np.array([[east, north, 0], [-north, east, 0], [0, 0, 1]]) @ to_metres
        aligned = transform_geometry(to_axes, area)
        start, low, end, high = aligned.bounds
        count = int((end - start) / max(MIN_BEND_SPACING, aligned.area / (end - start)))
        points = np.array([[start, 0], [end, 0]])
        if count >= MIN_CORRIDOR_ASPECT_RATIO:
            edges = np.linspace(start, end, count + 1)
            centres = shapely.centroid(shapely.intersection(aligned, shapely.box(edges[:-1], low, edges[1:], high)))
            points = shapely.get_coordinates(centres)
            slope = np.divide(*(points[1] - points[0])[::-1])
            points[0] += (start - points[0, 0]) * np.array([1, slope])
        return cls.from_positions(name, transform_points(np.linalg.inv(to_axes), points))[0]

    def interpolate(self, chainage: float) -> np.ndarray:
        """Return the position at `chainage`. The route continues straight beyond its ends."""
        if len(self.positions) == 1:
            return self.positions[0]
        index = int(np.searchsorted(self.chainages, chainage).clip(1, len(self.chainages) - 1))
        (start, end), (first, second) = self.chainages[index - 1 : index + 1], self.positions[index - 1 : index + 1]
        return first + (second - first) * (chainage - start) / (end - start)

    def compute_direction(self, chainage: float) -> np.ndarray | None:
        """Return the unit vector east, north along the route, or None for a route of one position."""
        before, after = (self.interpolate(chainage + offset) for offset in (-MIN_VERTEX_SPACING, MIN_VERTEX_SPACING))
        step = transform_points(create_local_frame(before), after)
        return step / length if (length := np.linalg.norm(step)) > 1e-6 else None

    def locate(self, position: ArrayLike) -> tuple[float, float]:
        """Return the chainage of the route's point that is nearest to `position`, and its distance."""
        to_metres, line, distances = self._projection
        along = line.project(shapely.Point(transform_points(to_metres, position)))
        chainage = float(np.interp(along, distances, self.chainages))
        offset = transform_points(create_local_frame(self.interpolate(chainage)), position)
        if not 0 < along < line.length and (direction := self.compute_direction(chainage)) is not None:
            chainage += offset @ direction
        return chainage, float(np.linalg.norm(offset))

    def cut(self, start: float, end: float) -> Sequence[np.ndarray]:
        """Return the positions of the stretch between two chainages."""
        inner = self.positions[(self.chainages > start) & (self.chainages < end)]
        return [self.interpolate(start), *inner, self.interpolate(end)]

    @cached_property
    def _projection(self) -> tuple[np.ndarray, shapely.LineString, np.ndarray]:
        to_metres = create_local_frame(self.positions.mean(axis=0))
        points = transform_points(to_metres, self.positions)
        distances = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T).cumsum()
        return to_metres, shapely.LineString([*points, points[-1]]), distances


def transform_geometry(matrix: np.ndarray, geometry: shapely.Geometry) -> shapely.Geometry:
    return shapely.transform(geometry, lambda points: transform_points(matrix, points))
