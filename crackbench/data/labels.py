"""The one path through which every command reads a sample's true mask."""

from dataclasses import replace
from pathlib import Path

from crackbench.config.schema import DataConfig
from crackbench.data.decoding.images import DecodedPhoto, read_no_data
from crackbench.data.decoding.mask_checks import MaskSummary, find_mask_conflicts
from crackbench.data.decoding.masks import Mask, read_mask
from crackbench.data.decoding.pillow_files import read_exif_orientation
from crackbench.data.formats import annotations
from crackbench.data.formats.class_names import ClassRule, find_class_conflicts
from crackbench.data.formats.class_tables import read_indexed_mask
from crackbench.data.manifest import Problem, Sample


def read_sample_mask(root: Path, sample: Sample, config: DataConfig, decoded: DecodedPhoto | None = None) -> Mask:
    """Return the upright mask. The photo's no-data pixels are ignored, and never crack.

    `decoded` is the photo, if the caller has it already. `sample.image` is empty for a label without a photo.
    """
    assert sample.mask is not None
    photo = root / sample.image if sample.image else None
    crack_value, ignore_value = config.crack_value, config.ignore_value
    if sample.mask_values and crack_value is None:
        crack_value, _, default_ignore_value = sample.mask_values.partition("/")
        ignore_value = ignore_value or default_ignore_value or None
    orientation = read_exif_orientation(photo) if photo and config.masks_follow_exif else None
    path, fragment = annotations.split_reference(root, sample.mask)
    if annotations.is_annotation(path):
        mask = annotations.read_annotation(root, sample.mask, crack_value, orientation, ignore_value, photo)
    elif table_path := annotations.resolve_metadata_path(path, fragment):
        mask = read_indexed_mask(path, table_path, ClassRule(crack_value, ignore_value), orientation)
    else:
        mask = read_mask(path, crack_value, orientation, ignore_value)
    no_data = decoded.no_data if decoded else read_no_data(photo) if photo else None
    if no_data is None or no_data.shape != mask.crack.shape:  # The check reports a size mismatch.
        return mask
    return replace(
        mask, crack=mask.crack & ~no_data, ignored=no_data if mask.ignored is None else mask.ignored | no_data
    )


def list_label_files(root: Path, sample: Sample) -> list[Path]:
    """Return the existing files whose content decides the sample's mask, class metadata included."""
    if sample.mask is None:
        return []
    path, fragment = annotations.split_reference(root, sample.mask)
    return [file for file in (path, annotations.resolve_metadata_path(path, fragment)) if file and file.exists()]


def find_label_conflicts(summaries: list[MaskSummary]) -> list[Problem]:
    """Return the problems of labels that are each valid alone, but inconsistent as a dataset."""
    classes_by_file = {summary.name: summary.mask.labels for summary in summaries}
    return find_class_conflicts(classes_by_file) + find_mask_conflicts(summaries)
