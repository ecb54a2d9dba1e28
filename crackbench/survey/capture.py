"""The options that say how photos were taken: scale, direction, road region and track."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from crackbench.errors import UserError
from crackbench.survey.directory import SurveyDirectory
from crackbench.survey.discovery import Inputs, Photo
from crackbench.survey.geo_extra import require_geo_extra
from crackbench.survey.geometry.regions import RegionFiles
from crackbench.survey.geometry.views import RoadRectangle
from crackbench.survey.records import StoredFile, SurveyItem
from crackbench.survey.rendering import write_bytes
from crackbench.survey.units import Units

NO_REGION = "none"


@dataclass
class CaptureOptions:
    """An option that is None or omitted keeps each photo's stored value."""

    units: dict[str, Any] = field(default_factory=dict)  # Fields of Units.
    road: RoadRectangle | None = None
    region: str | None = None
    track: Path | None = None
    video_offset: float | None = None

    @cached_property
    def region_files(self) -> RegionFiles | None:
        return None if self.region in (None, NO_REGION) else RegionFiles(self.region)

    def validate(self) -> None:
        """Raise UserError for an invalid option, before anything is written."""
        Units(**self.units)
        if self.region_files:
            self.region_files.validate()
        if self.track:
            _validate_track(self.track)

    def remove_own_files(self, inputs: Inputs) -> None:
        """Remove regions and tracks from `inputs`, where they lie among the photos."""
        used = {self.track.resolve()} if self.track else set()
        # Of a.jpg and a.png, each would be the other's region.
        for photo in sorted(inputs.photos, key=lambda photo: photo.path.suffix.lower() == ".png"):
            if photo.path not in used:
                used.update(self.region_files.list_files(photo.path) if self.region_files else ())
                used.update(filter(None, [None if self.track else _find_adjacent_track(photo)]))
        inputs.remove_files(used)

    def apply(self, item: SurveyItem, photo: Photo, directory: SurveyDirectory) -> None:
        item.units = replace(item.units, **self.units)
        if (self.road and photo.kind != "raster") or "mm_per_px" in self.units:  # Each replaces the other.
            item.road, item.units = self.road, replace(item.units, mm_per_px=self.units.get("mm_per_px"))
        if self.region:
            region = self.region_files.find(photo.path) if self.region_files else None
            item.region = _store_file(directory, region.name, region.read_bytes(), ".region") if region else None
        if track := self.track or _find_adjacent_track(photo):
            if track != self.track:
                _validate_track(track)
            item.track = _store_file(directory, track.name, track.read_bytes(), ".gpx")
        if self.video_offset is not None:
            item.video_offset = self.video_offset


def _find_adjacent_track(photo: Photo) -> Path | None:
    paths = (photo.path.with_suffix(suffix) for suffix in (".gpx", ".GPX") if photo.kind == "video")
    return next(filter(Path.is_file, paths), None)


def _validate_track(path: Path) -> None:
    require_geo_extra(str(path))
    from crackbench.survey.geometry.tracks import read_track

    if not path.is_file():
        raise UserError(f"{path} does not exist. Give a GPX file to --gpx.")
    read_track(path, path.name)


def _store_file(directory: SurveyDirectory, name: str, content: bytes, suffix: str) -> StoredFile:
    """Keep a copy in the survey, so that a later call needs neither the option nor the file."""
    path = directory.path / "records" / "inputs" / (hashlib.sha256(content).hexdigest()[:24] + suffix)
    if not path.is_file():
        write_bytes(directory.create_parents(path), content)
    return StoredFile(name=name, path=directory.get_relative_path(path))
