"""What a record knows of the video frame or raster window that it describes."""

import numpy as np
from pydantic import BaseModel

from crackbench.survey.geometry.transforms import (
    Point,
    Polyline,
    Size,
    create_local_frame,
    create_translation,
    list_corners,
    transform_points,
)
from crackbench.survey.geometry.views import View

MAX_SQUARE_PIXEL_RATIO = 1.01


class Part(BaseModel):
    index: int
    size: Size
    counted: Polyline | None = None  # The area that no other part counts, in its own pixels. The default is all of it.
    position: Point | None = None


class Frame(Part):
    timestamp: int  # In the stream's time base.
    time: str | None = None
    chainage: float | None = None
    travel: float | None = None  # The direction in which the camera moves over the plane.

    @property
    def stem(self) -> str:
        return f"frames/{self.index:06}"

    @property
    def label(self) -> str:
        return f"frame {self.index}"


class Window(Part):
    offset: tuple[int, int]
    file_size: Size
    mm_per_px: float | None = None  # At the raster's centre.
    to_degrees: list[list[float]] | None = None  # From its own pixels.

    @property
    def stem(self) -> str:
        return "windows/{}-{}".format(*self.offset)

    @property
    def label(self) -> str:
        return "window at {}, {}".format(*self.offset)

    def create_view(self) -> View:
        """Pixels that are not square on the ground, as in most rasters in degrees, are resampled for measuring."""
        if not (self.to_degrees and self.position and self.mm_per_px):
            return View(self.size)
        to_degrees = np.array(self.to_degrees)
        _, sides, axes = np.linalg.svd((create_local_frame(self.position) @ to_degrees)[:2, :2])
        if sides[0] <= MAX_SQUARE_PIXEL_RATIO * sides[1]:
            return View(self.size, self.mm_per_px, "geotiff", to_degrees=to_degrees)
        stretch = np.eye(3)
        stretch[:2, :2] = axes.T @ np.diag(sides * 1000 / self.mm_per_px) @ axes
        corners = transform_points(stretch, list_corners(self.size))
        homography = create_translation(-0.5 - corners.min(axis=0)) @ stretch
        width, height = np.rint(np.ptp(corners, axis=0)).astype(int).tolist()
        to_degrees = to_degrees @ np.linalg.inv(homography)
        return View((width, height), self.mm_per_px, "geotiff", homography, to_degrees=to_degrees)
