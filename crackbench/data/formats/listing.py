"""A reader's input and output, and the steps that readers share."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from crackbench.data.decoding.pillow_files import UnreadableError
from crackbench.data.formats import names
from crackbench.data.formats.names import FileEntry
from crackbench.data.formats.pairing import pair_files, partition_photos_and_masks
from crackbench.data.formats.photo_index import PhotoIndex
from crackbench.data.formats.text_files import Parsed, search_header
from crackbench.data.manifest import Problem, Sample


class Listing:
    """The files of a dataset, with paths relative to `root`."""

    def __init__(self, root: Path, paths: list[Path], image_paths: list[Path]) -> None:
        self.root = root
        self.paths = paths
        self.images = names.build_file_entries(image_paths)
        self._common_depth = names.count_common_directories(image_paths)
        self._paths_by_suffix: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._paths_by_suffix[path.suffix.lower()].append(path)

    @cached_property
    def photos_and_masks(self) -> tuple[list[FileEntry], list[FileEntry]]:
        return partition_photos_and_masks(self.images)

    @cached_property
    def photo_index(self) -> PhotoIndex:
        return PhotoIndex(self.images)

    @cached_property
    def directory_names(self) -> set[str]:
        """The lowercase names of the directories that contain images, at any depth."""
        return {name.lower() for parts in {image.path.parts[:-1] for image in self.images} for name in parts}

    def get_paths(self, *suffixes: str) -> list[Path]:
        return [path for suffix in suffixes for path in self._paths_by_suffix.get(suffix, [])]

    def search_headers(self, suffix: str, pattern: re.Pattern[bytes]) -> Iterator[Path]:
        return (path for path in self.get_paths(suffix) if search_header(self.root / path, pattern))

    def index_by_directory(self, *file_names: str) -> dict[Path, Path]:
        """Map each directory to its file with the earliest of the lowercase `file_names`."""
        paths = self.get_paths(*{Path(name).suffix for name in file_names})
        return {path.parent: path for name in reversed(file_names) for path in paths if path.name.lower() == name}

    def build_entry(self, path: Path, stem: str, skipped_directories: re.Pattern[str] | None = None) -> FileEntry:
        """Directories that match `skipped_directories` are part of the format, and do not enter the context."""
        directories = path.parts[self._common_depth : -1]
        kept = (name for name in directories if not (skipped_directories and skipped_directories.fullmatch(name)))
        return FileEntry(path, names.parse_directory_names(tuple(kept)), stem)


@dataclass
class Layout:
    samples: list[Sample] = field(default_factory=list)
    entries: list[FileEntry] = field(default_factory=list)  # Each sample's photo.
    problems: list[Problem] = field(default_factory=list)
    format: str = ""  # The reader's name.
    auxiliary_files: list[Path] = field(default_factory=list)  # Unused by design, such as a tool's previews.
    split_lists: dict[Path, str] | None = None  # The split of each list file. None selects list files by name.

    def add_sample(self, photo: FileEntry, mask: str | None = None, label: int | None = None) -> None:
        self.samples.append(Sample(photo.path.as_posix(), mask, label))
        self.entries.append(photo)

    def add_unused_file(self, kind: str, path: Path, cause: str) -> None:
        self.problems.append(Problem(kind, [path.as_posix()], f"{path} {cause}, so it is left out."))

    def add_name_collision(self, files: list[str]) -> None:
        message = (
            f"{', '.join(files[:6])} cannot be paired: each photo needs a unique name and one label. "
            "Rename the extra files, or move them out of the dataset."
        )
        self.problems.append(Problem("ambiguous name", files, message, blocks=True))


def find_nearest_file(path: Path, files_by_directory: dict[Path, Path]) -> Path | None:
    if not files_by_directory:
        return None
    return next((files_by_directory[parent] for parent in path.parents if parent in files_by_directory), None)


def format_reference(label_path: Path, metadata_path: Path | None) -> str:
    """The metadata path is relative to the label's directory, so that merging datasets can prefix the reference."""
    if metadata_path is None:
        return label_path.as_posix()
    root = Path("/dataset")  # With relative arguments, `relpath` depends on the working directory.
    return f"{label_path.as_posix()}#{Path(os.path.relpath(root / metadata_path, root / label_path.parent)).as_posix()}"


def pair_labels(photos: list[FileEntry], labels: list[FileEntry], metadata_files: dict[Path, Path]) -> Layout:
    """Pair by name. `metadata_files` maps a directory to the file that names the classes of the labels below it."""
    layout, pairing = Layout(), pair_files(photos, labels)
    for photo, label in pairing.pairs:
        layout.add_sample(photo, format_reference(label.path, find_nearest_file(label.path, metadata_files)))
    for label in pairing.unpaired_masks:
        layout.add_unused_file("orphan", label.path, "has no photo")
    for collision in pairing.ambiguous:
        layout.add_name_collision([file.path.as_posix() for file in collision])
    return layout


def parse_files(
    listing: Listing, paths: Iterable[Path], parse: Callable[[Path], Parsed], layout: Layout
) -> Iterator[tuple[Path, Parsed]]:
    """An invalid file blocks `layout`, since it may contain the labels of a whole split."""
    for path in paths:
        try:
            yield path, parse(listing.root / path)
        except UnreadableError as error:
            layout.problems.append(Problem("invalid annotations", [path.as_posix()], str(error), blocks=True))


@dataclass(frozen=True)
class AnnotatedImage:
    """An image that an annotation file describes."""

    source: Path
    key: str | None  # Identifies the image within `source`, if that describes several.
    written_paths: list[str]  # The photo's possible paths, most reliable first.
    context: names.PathContext = field(default_factory=names.PathContext)

    @property
    def reference(self) -> str:
        return self.source.as_posix() + ("" if self.key is None else f"#{self.key}")


def match_annotations(listing: Listing, list_images: Callable[[Listing, Layout], list[AnnotatedImage]]) -> Layout:
    """Return a sample for each annotated image whose photo is in `listing`."""
    layout = Layout()
    references: dict[FileEntry, str] = {}
    for image in list_images(listing, layout):
        reference = image.reference
        lookups = (listing.photo_index.find_photos(p, image.source, image.context.split) for p in image.written_paths)
        if not (photos := next(filter(None, lookups), [])):
            message = f"{image.source} labels {image.written_paths[0]}, which is missing, so it is left out."
            layout.problems.append(Problem("orphan", [reference], message))
        elif len(photos) > 1:
            layout.add_name_collision([reference, *(photo.path.as_posix() for photo in photos[:6])])
        elif references.setdefault(photos[0], reference) != reference:
            layout.add_name_collision([reference, references[photos[0]], photos[0].path.as_posix()])
        else:
            layout.add_sample(photos[0].replace_split(image.context), reference)
    return layout
