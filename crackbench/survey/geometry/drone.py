"""The height and attitude of a drone's camera, from EXIF and DJI's XMP fields."""

import math
import re
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from crackbench.errors import UserError
from crackbench.survey.geometry.transforms import Size, create_orientation, create_translation, transform_points
from crackbench.survey.geometry.views import View

# A 35 mm equivalent focal length refers to the sensor's diagonal. A 16:9 photo keeps the width of a 4:3 sensor.
EQUIVALENT_WIDTH_3_2, EQUIVALENT_WIDTH_4_3 = 36, 34.6
MIN_HEIGHT, MAX_HEIGHT = 1, 1000  # Metres.
MAX_NADIR_TILT, MAX_TILT = 2, 60  # Degrees from straight down.
MAX_DEPTH_RATIO = 2  # Ground that is deeper in the view than this many heights is too coarse to measure.


@dataclass(frozen=True)
class DroneCamera:
    height: float  # Metres.
    focal_length: float  # Pixels.
    yaw: float | None  # Degrees in north-east-down axes, applied in this order.
    pitch: float
    roll: float

    def create_view(self, photo_size: Size) -> View:
        centre = View(photo_size).centre
        to_ground = self._compute_ground_homography(centre)
        middle, right, above = transform_points(to_ground, centre + np.array([[0, 0], [1, 0], [0, -1]]))
        mm_per_px = float(f"{1000 * math.dist(middle, right):.4g}")
        heading = math.degrees(math.atan2(*(above - middle)))
        if abs(self.pitch + 90) <= MAX_NADIR_TILT:
            size, homography, to_plane = photo_size, None, np.linalg.inv(to_ground)
        else:
            grid = np.mgrid[0:1:65j, 0:1:65j].reshape(2, -1).T * photo_size - 0.5
            near = grid[grid @ to_ground[2, :2] + to_ground[2, 2] >= self.focal_length / MAX_DEPTH_RATIO]
            to_plane = np.linalg.inv(create_orientation(heading, mm_per_px / 1000))
            left, top, *sides = cv2.boundingRect(transform_points(to_plane @ to_ground, near).astype(np.float32))
            to_plane = create_translation((-left, -top)) @ to_plane
            size, homography = (sides[0], sides[1]), to_plane @ to_ground
        x, y = transform_points(to_plane, (0, 0))
        return View(
            size, mm_per_px, "exif", homography, camera_point=(x, y), heading=None if self.yaw is None else heading
        )

    def _compute_ground_homography(self, centre: np.ndarray) -> np.ndarray:
        """Return the map from pixels to metres east and north of the drone, on level ground."""
        roll, pitch, yaw = (
            cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians([self.roll, self.pitch, self.yaw or 0]))
        )
        to_ray = np.array([[0, 0, self.focal_length], [1, 0, -centre[0]], [0, 1, -centre[1]]])
        north, east, down = yaw @ pitch @ roll @ to_ray
        return np.array([self.height * east, self.height * north, down])


def read_drone_camera(image: Image.Image) -> DroneCamera | None:
    """Return None for a photo that names no flying height. Raise UserError with the reason if it gives no scale."""
    xmp = image.info.get("xmp")
    text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else ""
    # A field is an attribute, or after some editors an element.
    fields = dict(re.findall(r""":(\w{1,40})(?:=["']|>)([^"'<]{1,40})["'<]""", text))
    if (height := _parse_number(fields.get("RelativeAltitude"))) is None:
        return None
    yaw, pitch, roll = (_parse_number(fields.get(f"Gimbal{axis}Degree")) for axis in ("Yaw", "Pitch", "Roll"))
    if pitch is None or abs(pitch + 90) > MAX_TILT:
        raise UserError(f"GimbalPitchDegree is missing, or over {MAX_TILT}° from straight down")
    if fields.get("LRFStatus") == "Normal" and (distance := _parse_number(fields.get("LRFTargetDistance"))):
        height = distance * math.sin(math.radians(-pitch))  # The laser measures to the road, not to the take-off point.
    if not MIN_HEIGHT <= height <= MAX_HEIGHT:
        raise UserError(f"RelativeAltitude is outside {MIN_HEIGHT} to {MAX_HEIGHT:,} m")
    return DroneCamera(height, _read_focal_length(image), yaw, pitch, roll or 0)


def _read_focal_length(image: Image.Image) -> float:
    exif = image.getexif()
    tags = {key: _parse_number(value) for key, value in exif.get_ifd(IFD.Exif).items()}
    if not (equivalent := tags.get(Base.FocalLengthIn35mmFilm)):
        raise UserError("EXIF has no FocalLengthIn35mmFilm")
    if (tags.get(Base.DigitalZoomRatio) or 1) > 1.01:
        raise UserError("a digital zoom was used, which the focal length may or may not include")
    aspect_ratio = image.width / image.height
    recorded = (tags.get(Base.ExifImageWidth) or image.width) / (tags.get(Base.ExifImageHeight) or image.height)
    if exif.get(Base.Orientation, 1) > 1 or not math.isclose(aspect_ratio, recorded, rel_tol=0.01):
        raise UserError("the photo was cropped or rotated after it was taken")
    is_3_2 = math.isclose(aspect_ratio, 1.5, rel_tol=0.02)
    return equivalent * max(image.size) / (EQUIVALENT_WIDTH_3_2 if is_3_2 else EQUIVALENT_WIDTH_4_3)


def _parse_number(value: object) -> float | None:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return number if math.isfinite(number) else None
