"""The road plane on which a photo is measured."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crackbench.errors import UserError
from crackbench.survey.geometry.transforms import (
    Point,
    Size,
    compute_length,
    create_local_frame,
    create_orientation,
    create_translation,
    list_corners,
    transform_points,
)

MIN_ROAD_SIDE, MAX_ROAD_SIDE = 0.05, 50  # Metres.
MIN_ROAD_PIXELS = 256
MAX_PLANE_SIDE = 5000  # Pixels. A longer plane is sampled more coarsely than the nearest road in the photo.


@dataclass(frozen=True)
class View:
    """A grid of square pixels on the road. Without `homography`, it is the photo's own."""

    size: Size
    mm_per_px: float | None = None
    scale_source: str | None = None
    homography: np.ndarray | None = None  # From the photo to the plane.
    travel: float | None = None  # The direction of travel that the view implies.
    camera_point: Point | None = None  # The plane's point at the photo's position. The default is its centre.
    heading: float | None = None  # Azimuth of the plane's top.
    to_degrees: np.ndarray | None = None  # From the plane to longitude and latitude.

    @property
    def centre(self) -> np.ndarray:
        return list_corners(self.size).mean(axis=0)

    @property
    def to_plane(self) -> np.ndarray:
        return np.eye(3) if self.homography is None else self.homography

    @property
    def to_photo(self) -> np.ndarray:
        return np.linalg.inv(self.to_plane)

    def crop(self, photo_mask: np.ndarray) -> "View":
        """Return the part of the plane that bounds `photo_mask`."""
        left, top, width, height = cv2.boundingRect(self.rectify(photo_mask).view(np.uint8))
        if not width:
            raise UserError("it has no pixel in its region. Check --region.")
        homography = create_translation((-left, -top)) @ self.to_plane
        return View((width, height), self.mm_per_px, self.scale_source, homography, self.travel)

    def rectify(self, image: np.ndarray) -> np.ndarray:
        if self.homography is None:
            return image
        return _warp(
            image, self.homography, self.size, cv2.BORDER_REPLICATE if image.dtype == np.uint8 else cv2.BORDER_CONSTANT
        )

    def project(self, values: np.ndarray, photo_size: Size) -> np.ndarray:
        """Invert `rectify`. Pixels outside the plane are zero."""
        return _warp(values, self.to_photo, photo_size, cv2.BORDER_CONSTANT)

    def find_outside(self, photo_size: Size) -> np.ndarray | None:
        """Return the photo's pixels that are not on the plane."""
        return None if self.homography is None else ~self.project(np.ones(self.size[::-1], bool), photo_size)

    def compute_pixel_size(self, lines: list[np.ndarray]) -> float:
        """Return the extent of a photo pixel across these lines, in plane pixels."""
        if self.homography is None:
            return 1
        photo_lines = [transform_points(self.to_photo, line) for line in lines]
        depths = np.concatenate(photo_lines) @ self.homography[2, :2] + self.homography[2, 2]
        pixel_area = np.abs(np.linalg.det(self.homography) / depths**3).mean()
        return float(pixel_area * sum(map(compute_length, photo_lines)) / max(1e-6, sum(map(compute_length, lines))))

    def place(self, position: ArrayLike, heading: float) -> np.ndarray:
        """Return `to_degrees` for a camera at `position`. The view must have a scale."""
        assert self.mm_per_px
        to_camera = create_translation(-np.asarray(self.camera_point or self.centre))
        return (
            np.linalg.inv(create_local_frame(position)) @ create_orientation(heading, self.mm_per_px / 1000) @ to_camera
        )


@dataclass(frozen=True)
class RoadRectangle:
    """A rectangle on the road, as a fixed camera sees it."""

    points: tuple[Point, ...]  # Its corners in the upright photo, in any order.
    width: float  # Metres across the road.
    length: float

    def __post_init__(self) -> None:
        if not all(MIN_ROAD_SIDE <= side <= MAX_ROAD_SIDE for side in (self.width, self.length)):
            raise UserError(
                f"--road-size is {self.width:g} {self.length:g}, but must be two lengths in metres, from "
                f"{MIN_ROAD_SIDE} to {MAX_ROAD_SIDE}."
            )
        corners = self._sort_corners() if len(self.points) == 4 else None
        if corners is None or not cv2.isContourConvex(corners) or cv2.contourArea(corners) < MIN_ROAD_PIXELS:
            raise UserError(
                "--road-points must be the four corners of a rectangle on the road, in pixels of the photo, such as "
                "'100,600 900,600 650,400 350,400'."
            )

    def create_view(self, photo_size: Size) -> View:
        corners = self._sort_corners()
        visible_area, _ = cv2.intersectConvexConvex(corners, list_corners(photo_size).astype(np.float32))
        if visible_area < cv2.contourArea(corners) / 2:
            raise UserError(
                f"--road-points lie mostly outside its {photo_size[0]}×{photo_size[1]} px. Give them in pixels of "
                "the upright photo, from its top left corner."
            )
        metres_per_px = max(self.width / math.dist(*corners[:2]), max(self.width, self.length) / MAX_PLANE_SIDE)
        mm_per_px = float(f"{1000 * metres_per_px:.3g}")
        sides = np.array([self.width, self.length]) * 1000 / mm_per_px
        target = (list_corners((1, 1)) + 0.5) * sides - 0.5
        width, height = np.rint(sides).clip(1).astype(int).tolist()
        homography = cv2.getPerspectiveTransform(corners, target.astype(np.float32))
        return View((width, height), mm_per_px, "road-points", homography, 90, ((width - 1) / 2, height - 0.5))

    def _sort_corners(self) -> np.ndarray:
        """Return near left, near right, far right and far left. The near edge is the lower one in the photo."""
        points = np.array(self.points, np.float32)
        rows = points[np.argsort(-points[:, 1])]
        near, far = rows[:2], rows[2:]
        return np.concatenate([near[np.argsort(near[:, 0])], far[np.argsort(-far[:, 0])]])


def _warp(image: np.ndarray, matrix: np.ndarray, size: Size, border: int) -> np.ndarray:
    if image.dtype == bool:
        return _warp(image * np.uint8(255), matrix, size, border) > 127
    return cv2.warpPerspective(image, matrix, size, borderMode=border)
