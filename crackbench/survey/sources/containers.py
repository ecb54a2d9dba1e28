"""Divide a video or raster into the parts that are surveyed as photos, decode them, and assemble a raster's mask."""

import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from crackbench.data.decoding.images import DecodedPhoto
from crackbench.files import write_atomically
from crackbench.survey.directory import SurveyDirectory, hash_file
from crackbench.survey.geo_extra import require_geo_extra
from crackbench.survey.geometry.regions import Extent, find_outside
from crackbench.survey.geometry.transforms import Size
from crackbench.survey.geometry.views import View
from crackbench.survey.identity import is_source_unchanged
from crackbench.survey.records import Container, Record
from crackbench.survey.sources.parts import Frame, Window

if TYPE_CHECKING:
    from crackbench.survey.sources.video import Video

logger = logging.getLogger(__name__)


def plan_parts(container: Container, directory: SurveyDirectory) -> None:
    """Set the parts of `container` for its options, and a failure for each stretch that is left out."""
    path = Path(container.source)
    if container.kind == "raster":
        require_geo_extra(f"{path} is a GeoTIFF, which")
        from crackbench.survey.sources.rasters import plan_windows

        container.parts = [*plan_windows(path, bool(container.units.mm_per_px))]
        return
    require_geo_extra(f"{path} is a video, which")
    from crackbench.survey.geometry.tracks import read_track
    from crackbench.survey.sources.frames import FramePlanner

    def create_road_view(size: Size) -> View:
        view = container.create_view(size)
        outside = find_outside(view, Extent(size, size), container.get_region(directory.path))
        return view if outside is None or not container.region else view.crop(~outside)

    planner = FramePlanner(path, create_road_view, container.units.travel)
    if track := container.track:
        frames = planner.plan_by_track(read_track(directory.path / track.path, track.name), container.video_offset)
    else:
        frames = planner.plan_by_motion()
    container.parts, container.failures = [*frames], planner.failures


class PartReader:
    """It keeps the last video open, so one thread must read the frames."""

    def __init__(self) -> None:
        self.video: Video | None = None

    def read(self, path: Path, part: Frame | Window) -> DecodedPhoto:
        require_geo_extra(str(path))
        if isinstance(part, Window):
            from crackbench.survey.sources.rasters import read_window

            return read_window(path, part)
        from crackbench.survey.sources.video import Video

        if not self.video or self.video.path != path:
            self.video = Video(path)
        return DecodedPhoto(self.video.read_frame(part.timestamp))


def update_raster_mask(container: Container, directory: SurveyDirectory, names: list[str]) -> None:
    """Write the georeferenced mask from the windows in `names`, unless it is up to date or was edited."""
    path, hashed = directory.get_path("raster_mask", container.name), hashlib.sha256()

    def is_counted(record: Record) -> bool:
        return isinstance(record.part, Window) and not record.active_flag

    for record in filter(is_counted, directory.iterate_records(names)):
        hashed.update(f"{record.name} {record.mask}".encode(errors="replace"))
    if (path.is_file() and hashed.hexdigest() == container.mask_inputs_hash) or not is_source_unchanged(container):
        return
    if path.is_file() and hash_file(path) not in container.mask_digests:
        logger.warning("%s has been edited, so it is kept. Corrections apply only in the masks of its windows.", path)
        return
    require_geo_extra(str(path))
    from crackbench.survey.sources.rasters import write_mask

    records = filter(is_counted, directory.iterate_records(names))
    with write_atomically(path) as partial:
        write_mask(partial, Path(container.source), ((item.part, item.decode_mask(item.mask)) for item in records))  # type: ignore[misc]
        # The digest is stored first, or an interruption would make the new file look edited.
        container.mask_digests = [*container.mask_digests[-1:], hash_file(partial)]
        directory.write_record(container)
    container.mask_inputs_hash = hashed.hexdigest()
    directory.write_record(container)
