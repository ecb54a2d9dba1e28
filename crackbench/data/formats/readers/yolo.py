"""YOLO segmentation, as Ultralytics, Roboflow, CVAT and Label Studio write it: one text file of polygons a photo."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from crackbench.data.formats.listing import Layout, Listing, pair_labels
from crackbench.data.formats.names import FileEntry, PathContext, get_normalized_stem, parse_directory_names
from crackbench.data.formats.shapes import Annotation, Shape, is_box
from crackbench.data.formats.split_lists import parse_split_name
from crackbench.data.formats.text_files import cache_by_file, read_lines, read_text, search_header
from crackbench.data.manifest import Problem
from crackbench.errors import UserError

LABEL_HEADER = re.compile(rb"\A\W*\d+(?:\.0*)?(?:[ \t]+-?[\d.][\d.,eE+-]*){4}")
CONFIG_HEADER = re.compile(rb"(?:^|[\r\n])\W{0,8}(?:names|nc)\W?\s*:")
CONFIG_STEMS = ("data", "dataset")
NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
MAX_CONFIG_BYTES = 1_000_000
ROUNDING_MARGIN = 0.1  # In pixels. A whole coordinate that was stored as a rounded fraction keeps its pixel.
MAX_COORDINATE = 1.5  # Augmentation moves vertices slightly outside [0, 1].


def detect(listing: Listing) -> bool:
    labels = _list_labels(listing)
    has_objects = any(search_header(listing.root / label.path, LABEL_HEADER) for label in labels)
    return has_objects or bool(labels and _find_configs(listing))


def read(listing: Listing) -> Layout:
    configs = _find_configs(listing)
    # Label Studio writes classes.txt beside labels/, and labelImg inside it.
    metadata_files = listing.index_by_directory(*NAME_LISTS) | configs
    if len(metadata_files) == 1:
        metadata_files = {Path(): next(iter(metadata_files.values()))}
    for path in metadata_files.values():
        _read_class_names(listing.root / path)  # An invalid file is reported once, not for each sample.
    photos = [image for image in listing.images if image.context.role != "mask"] or listing.images
    layout = pair_labels(photos, _list_labels(listing), metadata_files)
    _add_background_photos(layout, photos)

    directories = {
        parent for directory in {photo.path.parent for photo in photos} for parent in (directory, *directory.parents)
    }
    lists = set(listing.get_paths(".txt"))
    splits: dict[Path, str] = {}
    for config in configs.values():
        for split, path in _resolve_split_paths(listing.root, config, directories | lists):
            splits.setdefault(path, split)
    if splits:
        layout.split_lists = {path: split for path, split in splits.items() if path in lists}
        if layout.split_lists or len(splits) > 1:  # One directory for every key does not split the dataset.
            layout.entries = [
                entry.replace_split(PathContext(next((splits[p] for p in entry.path.parents if p in splits), None)))
                for entry in layout.entries
            ]
        else:
            layout.split_lists = None
    return layout


def _list_labels(listing: Listing) -> list[FileEntry]:
    """Return the text files that are named after a photo, or that contain labels and so should be."""
    paths = listing.get_paths(".txt")
    stems = {image.stem for image in listing.images} if paths else set()
    entries = (listing.build_entry(path, get_normalized_stem(path.stem)) for path in paths)
    return [entry for entry in entries if entry.stem in stems or search_header(listing.root / entry.path, LABEL_HEADER)]


def _add_background_photos(layout: Layout, photos: list[FileEntry]) -> None:
    """In YOLO a photo without a label file has no object. A directory without any label file is unlabelled instead."""
    photo_directories = {entry.path.parent for entry in layout.entries}
    accounted = {sample.image for sample in layout.samples} | {f for problem in layout.problems for f in problem.files}
    files = []
    for photo in photos:
        if photo.path.parent in photo_directories and photo.path.as_posix() not in accounted:
            layout.add_sample(photo, photo.path.with_suffix(".txt").as_posix())
            files.append(photo.path.as_posix())
    if files:
        message = f"{len(files)} photos, such as {files[0]}, have no label file and count as crack-free, as in YOLO."
        layout.problems.append(Problem("no label file", files, message))


def _find_configs(listing: Listing) -> dict[Path, Path]:
    """Return each directory's dataset YAML."""
    paths = [path for path in listing.get_paths(".yaml", ".yml") if search_header(listing.root / path, CONFIG_HEADER)]
    configs: dict[Path, Path] = {}
    for path in sorted(paths, key=lambda path: path.stem.lower() not in CONFIG_STEMS):
        first = configs.setdefault(path.parent, path)
        if first != path and first.stem.lower() not in CONFIG_STEMS:
            raise UserError(f"{listing.root / first} and {path} both describe the dataset. Name one of them data.yaml.")
    return configs


@cache_by_file
def _read_config(path: Path) -> dict[str, Any]:
    # BaseLoader keeps every scalar a string, so that a class named `no` or `01` is not converted.
    return dict(yaml.load(read_text(path, MAX_CONFIG_BYTES), yaml.BaseLoader))


@cache_by_file
def _read_class_names(path: Path) -> dict[int, str]:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(line for _, line in read_lines(path)))
    class_names = _read_config(path).get("names", [])
    class_names = [class_names] if isinstance(class_names, str) else class_names
    items = list(class_names.items() if isinstance(class_names, dict) else enumerate(class_names))
    if not all(isinstance(name, str) for _, name in items):
        raise ValueError("`names` is neither a list of class names nor a mapping of indices to them")
    return {int(index): name for index, name in items}


def _resolve_split_paths(root: Path, config_path: Path, existing: set[Path]) -> Iterator[tuple[str, Path]]:
    """Yield train, test, then val: a path that is given twice keeps its first split.

    `path:` and absolute paths usually belong to another machine, so the longest suffix that exists here is used.
    """
    config = _read_config(root / config_path)
    base = config["path"] if isinstance(config.get("path"), str) else ""
    for split in ("train", "test", "val"):
        for value in (value for key, value in config.items() if parse_split_name(key) == split):
            for text in value if isinstance(value, list) else [value]:
                if not isinstance(text, str) or text in ("", "null", "~"):
                    continue
                parts = PureWindowsPath(base, text).parts
                # `../test/images` must not resolve to the `images` directory of another split.
                has_split = bool(parse_directory_names(PureWindowsPath(text).parts[-2:]).split)
                suffixes = [
                    parts[i:] for i in range(len(parts)) if not has_split or parse_directory_names(parts[i:]).split
                ]
                paths = (Path(os.path.normpath(d.joinpath(*s))) for s in suffixes for d in config_path.parents)
                if path := next((path for path in paths if path in existing), None):
                    yield split, path


def read_annotation(path: Path, metadata_path: Path | None, width: int, height: int) -> Annotation:
    class_names = _read_class_names(metadata_path) if metadata_path else {}
    shapes = []
    for line_number, line in read_lines(path) if path.exists() else ():
        try:
            class_index, *values = map(float, line.split())
        except ValueError as error:
            raise ValueError(f"line {line_number} is not numbers with decimal points, separated by spaces") from error
        if not class_index.is_integer() or (class_names and class_index not in class_names):
            raise ValueError(f"line {line_number} has class {class_index:g}, which the class names do not define")
        index = int(class_index)
        name = class_names.get(index, str(index))
        if len(values) in (4, 5):  # Center and size, and perhaps a confidence.
            shapes.append(Shape(name, "box", class_index=index))
        elif len(values) % 2 or len(values) < 6 or max(map(abs, values)) > MAX_COORDINATE:
            raise ValueError(f"line {line_number} is not a class and at least three x y pairs between 0 and 1")
        else:
            points = np.floor(np.reshape(values, (-1, 2)) * (width, height) + ROUNDING_MARGIN)
            shapes.append(Shape(name, "box" if is_box(points) else "polygon", points, class_index=index))
    return Annotation(width, height, shapes)
