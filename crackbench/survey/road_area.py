"""The pixels of a photo that are surveyed, in the photo and on its road plane."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from crackbench.data.decoding.images import DecodedPhoto
from crackbench.errors import UserError
from crackbench.survey.findings import Findings, clip_findings, collect_findings
from crackbench.survey.geometry.regions import Extent, find_outside
from crackbench.survey.geometry.transforms import transform_points
from crackbench.survey.measure import Surface
from crackbench.survey.records import Record
from crackbench.survey.sources.parts import Window

MARGIN = 32  # Pixels of context around the road that the network sees.


class RoadArea:
    """The network sees the plane, not the photo: it misses most cracks that perspective has flattened."""

    def __init__(self, record: Record, survey_path: Path) -> None:
        self.size, self.part, self.no_data = (record.width, record.height), record.part, record.decode_no_data()
        extent = Extent(self.size, self.size)
        if isinstance(self.part, Window):
            extent = Extent(self.size, self.part.file_size, self.part.offset)
        try:
            self.view = record.get_view()
            self.outside = find_outside(self.view, extent, record.get_region(survey_path))
        except UserError as error:
            raise UserError(f"{record.source}: {error}") from error
        self.excluded = _unite(self.outside, self.no_data)

    @cached_property
    def uncounted(self) -> np.ndarray | None:
        """The photo's pixels that are not road, or that another frame or window counts."""
        if not self.part or not self.part.counted:
            return self.outside
        from crackbench.survey.sources.rasters import find_pixels_outside

        return _unite(self.outside, find_pixels_outside(self.part.counted, self.part.size))

    def crop_plane(self, plane: np.ndarray) -> DecodedPhoto:
        """Return the part of the rectified photo to predict. It is empty where there is no road."""
        no_data = None if self.no_data is None else self.view.rectify(self.no_data)[self._box]
        return DecodedPhoto(np.ascontiguousarray(plane[self._box]), no_data)

    def expand_map(self, values: np.ndarray) -> np.ndarray:
        """Return a map of the cropped plane at the plane's size, with zeros off the road."""
        if self._plane_road is None:
            return values
        expanded = np.zeros(self._plane_road.shape, values.dtype)
        expanded[self._box] = values
        return self.restrict_plane(expanded)

    def restrict_plane(self, values: np.ndarray) -> np.ndarray:
        return values if self._plane_road is None else values * self._plane_road

    def restrict_photo(self, values: np.ndarray) -> np.ndarray:
        return values if self.excluded is None else values * ~self.excluded

    def project(self, values: np.ndarray) -> np.ndarray:
        """Return a map or a mask of the plane in the photo's pixels."""
        if self.view.homography is None:
            return values
        projected = self.view.project(values, self.size)
        if values.dtype == bool:  # Or a distant crack could fall between the photo's rows.
            points = transform_points(self.view.to_photo, np.argwhere(values)[:, ::-1])
            columns, rows = np.rint(points).astype(int).clip(0, np.subtract(self.size, 1)).T
            projected[rows, columns] = True
        return self.restrict_photo(projected)

    def collect_findings(self, surface: Surface, plane_mask: np.ndarray) -> Findings:
        excluded = _unite(self.uncounted, self.no_data)
        surveyed = None if excluded is None else self.view.rectify(~excluded)
        findings = collect_findings(self.view, surface, plane_mask, surveyed)
        if self.part and self.part.counted:
            clip_findings(findings, transform_points(self.view.to_plane, self.part.counted))
        return findings

    @cached_property
    def _plane_road(self) -> np.ndarray | None:
        return None if self.excluded is None else self.view.rectify(~self.excluded)

    @cached_property
    def _box(self) -> tuple[slice, slice]:
        if self._plane_road is None or self.outside is None:
            return np.s_[:, :]
        left, top, width, height = cv2.boundingRect(self._plane_road.view(np.uint8))
        margin = MARGIN if width else 0
        return np.s_[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]


def _unite(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    return first if second is None else second if first is None else first | second
