"""Classify the input files as photos, videos, rasters, unreadable files, and files that are not surveyed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from crackbench.data.decoding.images import read_header
from crackbench.data.decoding.pillow_files import is_tiff
from crackbench.data.formats import names
from crackbench.errors import UserError
from crackbench.survey.directory import TABLES

PHOTO_SUFFIXES = set(names.EXTENSIONS) - {".mat"}
# Many raw files are TIFF containers, of which Pillow would decode only the thumbnail.
RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq", ".kdc", ".mef", ".mos"),
    *(".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}
VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".h264", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"),
    *(".mts", ".ts", ".webm", ".wmv"),
}
PREVIEW_SUFFIXES = (".thm", ".lrv", ".lrf")  # A video's JPEG thumbnail, and its small copies.
GEOTIFF_TAGS = ("ModelPixelScaleTag", "ModelTiepointTag", "ModelTransformationTag", "GeoKeyDirectoryTag")
WORLD_SUFFIXES = (".tfw", ".TFW", ".tifw", ".wld")


@dataclass(frozen=True)
class Photo:
    path: Path  # Resolved.
    relative_path: Path  # To the input directory.
    input_name: str  # Name of the input directory.
    pixel_count: int
    frame_index: int = 0
    kind: Literal["photo", "video", "raster"] = "photo"


@dataclass
class Inputs:
    photos: list[Photo] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # Any of these makes the exit status 1.
    skipped: dict[str, list[Path]] = field(default_factory=dict)  # By reason.

    def remove_files(self, resolved_paths: set[Path]) -> None:
        self.photos = [photo for photo in self.photos if photo.path not in resolved_paths]
        kept = (
            (key, [path for path in paths if path.resolve() not in resolved_paths])
            for key, paths in self.skipped.items()
        )
        self.skipped = {reason: paths for reason, paths in kept if paths}


def find_inputs(input_paths: Sequence[Path]) -> Inputs:
    """Account for every file in `input_paths`. A TIFF gives one Photo for each page."""
    if not any(path.exists() for path in input_paths):
        raise UserError(f"{input_paths[0]} does not exist. Give a photo or a directory of photos.")
    files: dict[Path, tuple[Path, Path]] = {}
    for file, root in _list_files(input_paths):
        files.setdefault(file.resolve(), (file, root))
    photo_stems = {file.with_suffix("") for file, _ in files.values() if file.suffix.lower() in PHOTO_SUFFIXES}
    inputs, explicit = Inputs(), set(input_paths)
    root_names = {root: root.resolve().name for root in {root for _, root in files.values()}}
    for resolved, (file, root) in files.items():
        suffix, skip_reason = file.suffix.lower(), None
        location = (resolved, file.relative_to(root), root_names[root])
        if suffix in RAW_SUFFIXES and file.with_suffix("") in photo_stems:
            skip_reason = "raw file of a surveyed photo"
        elif suffix in RAW_SUFFIXES:
            inputs.failures.append(f"{file} is a camera's raw file, which is not decoded. Export it as JPEG or TIFF.")
        elif suffix == ".gpx":
            skip_reason = "a track of no video; give it to --gpx"
        elif suffix in PREVIEW_SUFFIXES and file not in explicit:
            skip_reason = "preview of a video"
        elif suffix == ".mov" and file not in explicit and file.with_suffix("") in photo_stems:
            skip_reason = "clip of a Live Photo"
        elif file.exists() and not file.is_file():
            skip_reason = "not a regular file"
        elif suffix in VIDEO_SUFFIXES and file.exists():
            inputs.photos.append(Photo(*location, 0, kind="video"))
        elif _is_georeferenced(file):
            inputs.photos.append(Photo(*location, 0, kind="raster"))
        else:
            try:
                header = read_header(file)
            except UserError as error:
                if suffix in PHOTO_SUFFIXES or file in explicit:
                    inputs.failures.append(str(error))
                else:
                    skip_reason = "not a supported photo format"
            else:
                pixel_count = header.width * header.height
                inputs.photos += [Photo(*location, pixel_count, index) for index in range(header.frame_count)]
        if skip_reason:
            inputs.skipped.setdefault(skip_reason, []).append(file)
    return inputs


def _is_georeferenced(path: Path) -> bool:
    """A damaged file counts as a photo, whose reader reports it."""
    with suppress(OSError, ValueError, LookupError, TypeError, ArithmeticError), path.open("rb") as stream:
        if is_tiff(stream):
            import tifffile

            tags = tifffile.TiffFile(stream).pages.first.tags
            return any(tag in tags for tag in GEOTIFF_TAGS) or any(
                path.with_suffix(s).is_file() for s in WORLD_SUFFIXES
            )
    return False


def _list_files(input_paths: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Yield each file with its input directory, omitting the tables of a survey stored among the photos."""
    for path in input_paths:
        if not path.is_dir():
            yield path, path.parent
            continue
        for file in names.walk_files(path):
            if not (file.name in (*TABLES, names.SURVEY_MARKER) and file.with_name(names.SURVEY_MARKER).exists()):
                yield file, path
