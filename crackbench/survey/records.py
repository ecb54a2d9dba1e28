"""The typed content of `crackbench-survey.json` and `records/NAME.json`."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pycocotools import mask as rle
from pydantic import BaseModel

from crackbench import __version__
from crackbench.survey.findings import Findings
from crackbench.survey.geometry.drone import DroneCamera
from crackbench.survey.geometry.regions import Region
from crackbench.survey.geometry.transforms import Size
from crackbench.survey.geometry.views import RoadRectangle, View
from crackbench.survey.sources.parts import Frame, Window
from crackbench.survey.units import Units

FORMAT_VERSION = 3
COCO_KEY = "coco"  # Key in `Record.files` of the photo's entry in a COCO file.


class SurveyState(BaseModel):
    format_version: int = FORMAT_VERSION
    model: str  # Hash of the weights and the prediction settings.
    method: str
    run: str
    measures: bool = True  # False for a classifier.
    samples: bool = False
    weights: str | None = None  # SHA-256.
    zoom: float | None = None
    threshold: float | None = None
    settings: dict[str, str] = {}
    version: str = __version__
    section_length: float = 10  # Metres.
    grades: tuple[float, float] = Units.grades  # The default for new photos.
    coco_digests: list[str] = []  # Of the unedited COCO drafts.


class PhotoIdentity(BaseModel):
    """The part of a record that matches it to a file."""

    name: str = ""  # Stem of the output files. It never changes.
    photo: str = ""  # Unique label in the tables. It follows a moved photo.
    source: str
    stamp: list[int]  # While `source` has this stamp, it is not hashed again.
    digest: str  # SHA-256 of the file.
    earlier_digests: list[str] = []  # Of files with the same pixels and other metadata.
    frame_index: int = 0
    pixel_hash: str | None = None

    def get_identity(self) -> "PhotoIdentity":
        return PhotoIdentity(**{key: getattr(self, key) for key in PhotoIdentity.model_fields})


class StoredFile(BaseModel):
    name: str  # As the user gave it.
    path: str  # Of its copy, relative to the survey.


class SurveyItem(PhotoIdentity):
    """An input with the options that the user gave for it."""

    units: Units = Units()
    road: RoadRectangle | None = None
    region: StoredFile | None = None
    track: StoredFile | None = None
    video_offset: float | None = None

    def get_options(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in SurveyItem.model_fields.keys() - PhotoIdentity.model_fields.keys()}

    def get_region(self, survey_path: Path) -> Region | None:
        return Region(self.region.name, survey_path / self.region.path) if self.region else None

    def create_view(self, size: Size, own_view: View | None = None) -> View:
        """`own_view` is the one that the file gives. The user's scale takes precedence."""
        if self.road:
            return self.road.create_view(size)
        view = own_view or View(size)
        if not self.units.mm_per_px:
            return view
        plain_view = view if view.homography is None else View(size)
        return replace(plain_view, mm_per_px=self.units.mm_per_px, scale_source="mm-per-px")


class Container(SurveyItem):
    """A video or a raster. Each of its parts has a Record."""

    kind: Literal["video", "raster"]
    parts: list[Frame | Window] = []
    failures: list[str] = []  # About stretches that have no part.
    mask_digests: list[str] = []  # Of the unedited versions of a raster's mask.
    mask_inputs_hash: str = ""

    def get_part_name(self, part: Frame | Window) -> str:
        return f"{self.name}.{part.stem}"

    def describe_part(self, part: Frame | Window) -> dict[str, Any]:
        """Return the fields of the part's Record that follow from this container."""
        longitude, latitude = part.position or (None, None)
        return {
            **self.get_options(),
            **{"source": self.source, "stamp": self.stamp, "digest": self.digest, "frame_index": part.index},
            **{"name": self.get_part_name(part), "photo": f"{self.photo} ({part.label})", "part": part},
            **{"width": part.size[0], "height": part.size[1], "latitude": latitude, "longitude": longitude},
            "time": part.time if isinstance(part, Frame) else None,
        }


class FileState(BaseModel):
    """What is known about a mask or draft that the user may edit."""

    digests: list[str] = []  # Versions that were written or already read. There are two during a replacement.
    mask_hash: str | None = None  # Of the crack pixels in the last of them.
    earlier_mask_hashes: list[str] = []  # Of replaced COCO drafts, which a labelling tool may still hold and export.
    edited: bool = False  # An edited file is never replaced.
    is_correction: bool = False


class CocoDraft(BaseModel):
    file_name: str
    outlines: list[dict[str, Any]]


class Record(SurveyItem):
    format_version: int = FORMAT_VERSION
    model: str | None = None
    complete: bool = False  # Whether every output file matches this record.
    extras: list[str] = []  # Of "probabilities", "disagreement", "labelme" and "coco".

    width: int = 0
    height: int = 0
    latitude: float | None = None
    longitude: float | None = None
    time: str | None = None
    part: Frame | Window | None = None
    drone: DroneCamera | None = None
    scale_problem: str | None = None  # Why a drone photo gives no scale.
    no_data: str | None = None  # Run-length encoded.

    mask: str = ""  # The run-length encoded mask that the tables describe: a correction, else the prediction.
    corrected_in: str | None = None  # Path of the correction, relative to the survey.
    files: dict[str, FileState] = {}  # By path relative to the survey, or COCO_KEY.
    overlay_is_approximate: bool = False  # It was drawn without the photo.

    measures: bool = True
    crack_pixels: int = 0
    flag: str | None = None  # The model's reason to distrust its prediction.
    findings: Findings | None = None  # None until the mask is measured.
    coco: CocoDraft | None = None

    @property
    def active_flag(self) -> str | None:
        """A correction overrules the flag."""
        return None if self.corrected_in else self.flag

    @property
    def position(self) -> tuple[float, float] | None:
        return None if self.longitude is None or self.latitude is None else (self.longitude, self.latitude)

    def get_view(self) -> View:
        size = (self.width, self.height)
        if isinstance(self.part, Window):
            return self.create_view(size, self.part.create_view())
        view = self.create_view(size, self.drone.create_view(size) if self.drone else None)
        if self.position and view.heading is not None:
            return replace(view, to_degrees=view.place(self.position, view.heading))
        return view

    def get_extent_key(self) -> tuple[object, ...]:
        """Return what determines which of the photo's pixels are predicted, and their plane."""
        is_rectified = not self.road and self.get_view().homography is not None
        return self.road, self.region and self.region.path, is_rectified

    def decode_mask(self, encoded: str) -> np.ndarray:
        """Invert `encode_mask` for a mask of this photo's size."""
        return rle.decode({"size": [self.width, self.height], "counts": encoded}).T.view(bool)

    def decode_no_data(self) -> np.ndarray | None:
        return self.decode_mask(self.no_data) if self.no_data else None

    def clear_no_data(self, mask: np.ndarray) -> np.ndarray:
        return mask & ~self.decode_mask(self.no_data) if self.no_data else mask


def encode_mask(mask: np.ndarray) -> str:
    """Return row-major run lengths in COCO's string encoding. Transposing avoids a copy into column-major order."""
    return rle.encode(np.asfortranarray(mask.T, np.uint8))["counts"].decode()


def hash_encoded_mask(encoded: str) -> str:
    return hashlib.sha256(encoded.encode()).hexdigest()
