"""3×3 matrices that map 2D points. A pixel's centre has integer coordinates, and a position is longitude, latitude."""

import math

import numpy as np
from numpy.typing import ArrayLike

Point = tuple[float, float]
Polyline = list[list[float]]
Size = tuple[int, int]  # Width and height.

EQUATORIAL_RADIUS, ECCENTRICITY_SQUARED = 6_378_137, 0.00669437999  # WGS 84.


def transform_points(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    projected = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    return projected[..., :2] / projected[..., 2:]


def create_translation(offset: ArrayLike) -> np.ndarray:
    matrix = np.eye(3)
    matrix[:2, 2] = offset
    return matrix


def create_scaling(source: Size, target: Size) -> np.ndarray:
    """Return the map between the pixels of an image and those of its resized copy."""
    scaling = np.diag([*np.divide(target, source), 1])
    return create_translation((-0.5, -0.5)) @ scaling @ create_translation((0.5, 0.5))


def create_orientation(heading: float, metres_per_px: float) -> np.ndarray:
    """Return the map from pixels to metres east and north, for an image whose top has the azimuth `heading`."""
    cosine, sine = metres_per_px * math.cos(math.radians(heading)), metres_per_px * math.sin(math.radians(heading))
    return np.array([[cosine, -sine, 0], [-sine, -cosine, 0], [0, 0, 1]])


def compute_metres_per_degree(latitude: ArrayLike) -> np.ndarray:
    """Return the length of a degree of longitude and of latitude, on the last axis."""
    angle = np.radians(latitude)
    curvature = 1 - ECCENTRICITY_SQUARED * np.sin(angle) ** 2
    radii = np.stack([np.cos(angle) / curvature**0.5, (1 - ECCENTRICITY_SQUARED) / curvature**1.5], axis=-1)
    return np.radians(EQUATORIAL_RADIUS * radii)


def create_local_frame(origin: ArrayLike) -> np.ndarray:
    """Return the map from positions near `origin` to metres east and north of it."""
    position = np.asarray(origin, float)
    return np.diag([*compute_metres_per_degree(position[1]), 1]) @ create_translation(-position)


def list_corners(size: Size) -> np.ndarray:
    """Return the outer corners of an image, anticlockwise on the screen from the bottom left."""
    return np.array([[0, 1], [1, 1], [1, 0], [0, 0]]) * size - 0.5


def compute_length(line: ArrayLike) -> float:
    return float(np.hypot(*np.diff(line, axis=0).T).sum())
