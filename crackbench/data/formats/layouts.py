"""Choose the reader for a dataset directory, and return its samples with their given splits."""

import re
from pathlib import Path

from crackbench.data.formats import names
from crackbench.data.formats.annotations import split_reference
from crackbench.data.formats.given_splits import assign_given_splits
from crackbench.data.formats.listing import Layout, Listing
from crackbench.data.formats.readers import READERS
from crackbench.data.manifest import Problem
from crackbench.errors import UserError, make_unknown_name_error

CROP_DIRECTORY = re.compile(r"(train|val|test)crop")
WHOLE_PHOTO_DIRECTORY = re.compile(r"(train|val|test)data")
ARCHIVE_SUFFIXES = (".zip", ".rar", ".7z", ".gz", ".tar")
UNSUPPORTED_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".3gp", ".insv"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".raw"),
    *(".jxl", ".psd", ".exr", ".tga", ".dcm", ".nii", ".nrrd", ".mha"),
)


def discover_layout(root: Path, format_name: str | None = None) -> Layout:
    if format_name is not None and format_name.lower() not in READERS:
        raise make_unknown_name_error("data.format", format_name, READERS)
    listing = list_dataset(root)
    if not listing.images:
        raise _make_no_images_error(listing)
    layout = read_layout(listing, format_name)
    if not layout.samples and not any(problem.blocks for problem in layout.problems):
        raise _make_no_samples_error(listing, format_name)
    return assign_given_splits(listing, layout)


def read_layout(listing: Listing, format_name: str | None = None) -> Layout:
    """Use the reader `format_name`, or else the detected reader that finds labels for the most photos."""
    candidates = []
    for name, reader in READERS.items():
        if name == format_name.lower() if format_name else reader.detect(listing):
            layout = reader.read(listing)
            layout.format = name
            candidates.append((layout, _list_existing_labels(listing, layout)))
    layout, labels = max(
        candidates, key=lambda pair: (len(pair[1]), len(pair[0].samples), any(p.blocks for p in pair[0].problems))
    )
    for other, other_labels in candidates:
        if other_labels and set(labels).isdisjoint(other_labels):
            message = (
                f"{len(other_labels)} photos have labels in the {other.format} format, such as {other_labels[0]}, "
                f"which are not used. Set data.format={other.format} to use those instead."
            )
            layout.problems.append(Problem("other format", list(dict.fromkeys(other_labels)), message))
    _report_unused_files(listing, layout, labels)
    return layout


def list_dataset(root: Path) -> Listing:
    depth = len(root.parts)
    paths = [Path(*path.parts[depth:]) for path in names.walk_files(root)]
    images = [path for path in paths if path.suffix.lower() in names.EXTENSIONS]
    if _filter_by_directory(images, CROP_DIRECTORY):
        # Crack500 includes the photos that its crops were cut from. The crops are the benchmark.
        whole_photos = set(_filter_by_directory(images, WHOLE_PHOTO_DIRECTORY))
        images = [path for path in images if path not in whole_photos]
    return Listing(root, paths, images)


def _make_no_images_error(listing: Listing) -> UserError:
    root, paths = listing.root, listing.paths
    if (root / names.SURVEY_MARKER).is_file():
        return UserError(f"{root} is a survey. Pass its labelme/ or coco/ directory, which predict --labels writes.")
    unsupported = listing.get_paths(*UNSUPPORTED_SUFFIXES) or [p for p in paths if p.name.endswith(".nii.gz")]
    if unsupported:
        remedy = f"Convert files such as {unsupported[0]} to PNG or JPEG."
    elif listing.get_paths(*ARCHIVE_SUFFIXES):
        remedy = "Unpack the archives in it."
    else:
        remedy = "Pass the directory that contains the photos and their labels."
    return UserError(f"{root} contains no images. {remedy}")


def _filter_by_directory(paths: list[Path], pattern: re.Pattern[str]) -> list[Path]:
    return [path for path in paths if any(pattern.fullmatch(part.lower()) for part in path.parts[:-1])]


def _list_existing_labels(listing: Listing, layout: Layout) -> list[str]:
    """Return each sample's label file, relative to the root. A crack-free YOLO sample may have none."""
    references = [sample.mask for sample in layout.samples if sample.mask]
    files = [
        split_reference(listing.root, reference)[0].relative_to(listing.root).as_posix()
        if "#" in reference
        else reference
        for reference in references
    ]
    existing = {path.as_posix() for path in listing.paths} if files else set()
    return [file for file in files if file in existing]


def _report_unused_files(listing: Listing, layout: Layout, labels: list[str]) -> None:
    accounted = {*labels, *(sample.image for sample in layout.samples)}
    accounted.update(path.as_posix() for path in layout.auxiliary_files)
    accounted.update(file for problem in layout.problems for file in problem.files)
    for image in listing.images:
        if image.path.as_posix() not in accounted:
            layout.add_unused_file(
                "orphan", image.path, "has no photo" if image.context.role == "mask" else "has no label"
            )
    for path in listing.get_paths(*UNSUPPORTED_SUFFIXES):
        layout.add_unused_file("unsupported", path, "is a video or an image type that a dataset cannot use")


def _make_no_samples_error(listing: Listing, format_name: str | None) -> UserError:
    if format_name:
        return UserError(
            f"data.format={format_name} finds no labelled photo in {listing.root}. "
            f"Unset it to detect the format, or choose from: {', '.join(READERS)}."
        )
    photos, masks = listing.photos_and_masks
    examples = " and ".join(f"'{files[0].path}'" for files in (photos, masks) if files)
    return UserError(
        f"{listing.root} contains {len(photos)} photos and {len(masks)} masks, such as {examples}, and no pair. "
        "Put photos in images/ and masks of the same names in masks/, or patches in Positive/ and Negative/. "
        f"The supported formats are {', '.join(READERS)}. Bounding boxes alone cannot be used."
    )
