"""Measure each connected component of a mask, in pixels."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from crackbench.survey.cracks.skeleton import PixelPath, Skeleton, compute_radii, thin_mask

CHORD_LENGTH = 6  # Pixels. Summing single steps would overstate a slanted line by up to 8%.
TIP_RADII = 1.9  # Within this many radii of a tip, a centre line bends towards a corner.
RAY_STEP = 0.25


@dataclass(frozen=True)
class Crack:
    length: float
    mean_width: float
    max_width: float
    area: int
    orientation: float  # Degrees anticlockwise from the x axis, in [0, 180).
    roundness: float  # Ratio of the standard deviations on the minor and major axes.
    branches: int
    x: int  # Of the topmost pixel.
    y: int


@dataclass(frozen=True)
class TracedCrack(Crack):
    centre_lines: list[np.ndarray] = field(compare=False, repr=False)  # (n, 2) x, y. Their lengths sum to `length`.


class Components:
    """A mask's connected components and their centre lines. Coordinates are row and column, padded by 1 px."""

    def __init__(self, mask: np.ndarray) -> None:
        """`mask` must have a crack pixel."""
        padded = np.pad(mask, 1).view(np.uint8)
        solid = _fill_pinholes(padded)
        pixels = thin_mask(solid)
        self.skeleton = Skeleton(pixels, padded.shape[1], compute_radii(solid, pixels))
        count, self.labels = cv2.connectedComponents(solid)
        self._foreground = np.flatnonzero(padded.view(bool))
        self._foreground_labels = self.labels.ravel()[self._foreground].astype(np.intp)
        self.areas, self._topmost = np.bincount(self._foreground_labels), np.full(count, padded.size)
        np.minimum.at(self._topmost, self._foreground_labels, self._foreground)
        self.paths: dict[int, list[PixelPath]] = defaultdict(list)  # By label.
        for path in self.skeleton.paths:
            self.paths[int(self.labels.flat[pixels[path[0]]])].append(path)

    def draw_mask(self, labels: Iterable[int]) -> np.ndarray:
        """Return the unpadded mask of the components with these labels."""
        mask = np.zeros(self.labels.shape, bool)
        mask.ravel()[self._foreground[np.isin(self._foreground_labels, list(labels))]] = True
        return mask[1:-1, 1:-1].copy()

    def find_pixels(self, centre: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the coordinates and labels of the crack pixels within `distance` of `centre` on both axes."""
        top, left = (max(0, int(index - distance)) for index in centre)
        window = self.labels[top : int(centre[0] + distance) + 2, left : int(centre[1] + distance) + 2]
        rows, columns = np.divmod(np.flatnonzero(window > 0), window.shape[1])
        return np.array([rows + top, columns + left]).T, window[rows, columns]

    def measure_component(self, label: int) -> TracedCrack:
        skeleton, paths, area = self.skeleton, self.paths[label], int(self.areas[label])
        trunk = tips = tip_area = 0.0
        centre_lines = []
        for path in paths:
            points, radii = skeleton.points[path], skeleton.radii[path]
            first = _count_tip_points(points, radii) if skeleton.is_tip(path[0]) else 0
            last = _count_tip_points(points[::-1], radii[::-1]) if skeleton.is_tip(path[-1]) else 0
            kept = slice(first, len(path) - last)
            line = _select_chord_ends(points[kept])
            trunk += float(np.hypot(*np.diff(line, axis=0).T).sum())
            for end, order in ((path[0], 1), (path[-1], -1)):
                if skeleton.is_tip(end):
                    inward, radius = points[kept][::order], float(radii[kept][::order][0])
                    tip, covered = self._measure_tip(label, skeleton.points[end], inward, radius, order)
                    tips, tip_area = tips + math.dist(tip, inward[0]), tip_area + covered
                    line = np.concatenate([tip[None], line[::order]])[::order]
            centre_lines.append(line[:, ::-1] - 1)

        indices = np.concatenate(paths)
        length, widest = trunk + tips, 2 * float(skeleton.radii[indices].max()) - 0.5
        # Tips are round, flat or pointed, so the width comes from the rest, where there is enough of it.
        width = (area - tip_area) / trunk if trunk >= 2 * widest and area > tip_area else area / length
        orientation, roundness = _measure_axes(skeleton.points[indices])
        junctions = {end for path in paths for end in (path[0], path[-1])}
        row, column = divmod(int(self._topmost[label]), self.labels.shape[1])
        return TracedCrack(
            length=length,
            mean_width=width,
            max_width=max(width, min(widest, area)),
            area=area,
            orientation=orientation,
            roundness=roundness,
            branches=sum(max(0, len(skeleton.neighbors[index]) - 2) for index in junctions),
            x=column - 1,
            y=row - 1,
            centre_lines=centre_lines,
        )

    def _measure_tip(
        self, label: int, end: np.ndarray, points: np.ndarray, radius: float, sign: int
    ) -> tuple[np.ndarray, float]:
        """Return where the extrapolated centre line leaves the mask, and the area of the mask beyond `points[0]`."""
        start = points[0]
        direction = start - points[min(len(points) - 1, max(CHORD_LENGTH, round(1.5 * radius)))]
        direction = direction / np.hypot(*direction) if direction.any() else np.array([0.0, sign])
        max_distance = math.ceil(math.dist(end, start) + 3 * radius + 2)
        ray = np.rint(start + np.arange(RAY_STEP / 2, max_distance, RAY_STEP)[:, None] * direction).astype(int)
        on_crack = self.labels.take(np.ravel_multi_index(tuple(ray.T), self.labels.shape, mode="clip")) == label
        # A centre line that bends in its tip leaves the ray early, yet reaches at least as far as its last point.
        extension = max(
            RAY_STEP * (len(ray) if on_crack.all() else int(on_crack.argmin())), float((end - start) @ direction)
        )
        pixels, labels = self.find_pixels(start, max_distance)
        axial, lateral = project_offsets(pixels[labels == label] - start, direction)
        within = (np.abs(lateral) <= 1.5 * radius + 1) & (axial <= extension + radius + 1)
        return start + extension * direction, float((axial[within] + 0.5).clip(0, 1).sum())


def project_offsets(offsets: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return the components of (n, 2) `offsets` along and across the unit vector `direction`, as (2, n)."""
    return np.array([direction, [-direction[1], direction[0]]]) @ offsets.T


def measure_cracks(mask: np.ndarray) -> list[Crack]:
    """Return one Crack for each connected component, however small, longest first."""
    if not mask.any():
        return []
    components = Components(mask.astype(bool, copy=False))
    return sorted(map(components.measure_component, components.paths), key=lambda crack: -crack.length)


def _fill_pinholes(mask: np.ndarray) -> np.ndarray:
    """Fill holes narrower than their crack: the centre line would pass on both sides and double the length."""
    solid = mask.copy()
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = defaultdict(list)
    for contour, (*_, parent) in zip(contours, hierarchy[0], strict=True):
        if parent >= 0:
            holes[parent].append(contour)
    for parent, inner in holes.items():
        area = cv2.contourArea(contours[parent]) - sum(map(cv2.contourArea, inner))
        width = 1 + 2 * area / sum(cv2.arcLength(contour, True) for contour in (contours[parent], *inner))
        for hole in inner:
            if max(cv2.boundingRect(hole)[2:]) - 2 <= width:
                cv2.fillPoly(solid, [hole], 1)
    return solid


def _measure_axes(points: np.ndarray) -> tuple[float, float]:
    """Return the orientation and roundness of (row, column) points."""
    centred = points - points.mean(axis=0)
    (row_variance, covariance), (_, column_variance) = centred.T @ centred
    total, anisotropy = column_variance + row_variance, math.hypot(column_variance - row_variance, 2 * covariance)
    orientation = math.degrees(math.atan2(-2 * covariance, column_variance - row_variance) / 2) % 180
    return orientation, math.sqrt(max(0, total - anisotropy) / (total + anisotropy)) if anisotropy else 1.0


def _select_chord_ends(points: np.ndarray) -> np.ndarray:
    is_closed = np.array_equal(points[0], points[-1])  # The only chord of a small loop would have length 0.
    chord_count = max(4 if is_closed else 1, round(len(points) / CHORD_LENGTH))
    return points[np.linspace(0, len(points) - 1, chord_count + 1).round().astype(int)]


def _count_tip_points(points: np.ndarray, radii: np.ndarray) -> int:
    """Return the number of leading points that lie in the tip, where the centre line is unreliable."""
    third = len(points) // 3
    beyond_tip = np.hypot(*(points[:third] - points[0]).T) >= TIP_RADII * radii[:third] + 2
    return int(beyond_tip.argmax()) if beyond_tip.any() else third
