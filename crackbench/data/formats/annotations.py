"""Resolve a sample's mask reference, and rasterize the annotation that it names.

A reference is `FILE` or `FILE#FRAGMENT`. In COCO and CVAT files the fragment identifies the image. For a mask image or
a YOLO label it is the path of the file that names the classes, relative to the directory of `FILE`.
"""

import os
import re
from pathlib import Path

from crackbench.data.decoding.images import read_header
from crackbench.data.decoding.masks import Mask
from crackbench.data.decoding.raster import TRANSPOSING_ORIENTATIONS
from crackbench.data.formats.class_names import ClassRule
from crackbench.data.formats.names import EXTENSIONS
from crackbench.data.formats.readers import coco, cvat, labelme, yolo
from crackbench.data.formats.shapes import MODEL_LABELLED, rasterize_annotation
from crackbench.data.formats.text_files import report_parse_errors

__all__ = ["MODEL_LABELLED", "is_annotation", "read_annotation", "resolve_metadata_path", "split_reference"]

ANNOTATION_SUFFIXES = (".json", ".xml", ".txt")
REFERENCE = re.compile(
    "(.*?(?:{}))#(.*)".format("|".join(map(re.escape, (*ANNOTATION_SUFFIXES, *EXTENSIONS)))), re.IGNORECASE | re.DOTALL
)


def split_reference(root: Path, reference: str) -> tuple[Path, str | None]:
    """Return the label file and the fragment. A file's own name may contain `#`."""
    match = REFERENCE.fullmatch(reference) if "#" in reference else None
    if match is None or (not (root / match[1]).is_file() and (root / reference).is_file()):
        return root / reference, None
    return root / match[1], match[2]


def is_annotation(path: Path) -> bool:
    return path.suffix.lower() in ANNOTATION_SUFFIXES


def resolve_metadata_path(path: Path, fragment: str | None) -> Path | None:
    if fragment is None or path.suffix.lower() in (".json", ".xml"):
        return None
    return Path(os.path.normpath(path.parent / fragment))  # Lexically, since `path.parent` may be a symlink.


def read_annotation(
    root: Path,
    reference: str,
    crack_value: str | None,
    orientation: int | None,
    ignore_value: str | None = None,
    photo: Path | None = None,
) -> Mask:
    """`photo` supplies the image size where the annotation has none, as in YOLO."""
    path, fragment = split_reference(root, reference)
    metadata_path = resolve_metadata_path(path, fragment)
    is_json = path.suffix.lower() == ".json"
    if is_json and fragment is None:
        orientation = None  # LabelMe always displays the upright photo.

    def read_size() -> tuple[int, int]:
        if photo is None:
            raise ValueError("it has no image size")
        header = read_header(photo)
        is_transposed = orientation in TRANSPOSING_ORIENTATIONS
        return (header.height, header.width) if is_transposed else (header.width, header.height)

    with report_parse_errors(path if fragment is None or metadata_path else root / reference):
        if path.suffix.lower() == ".txt":
            annotation = yolo.read_annotation(path, metadata_path, *read_size())
        elif fragment is None:
            annotation = labelme.read_annotation(path, read_size)
        elif is_json:
            annotation = coco.read_annotation(path, fragment, read_size)
        else:
            annotation = cvat.read_annotation(path, fragment)
        return rasterize_annotation(annotation, ClassRule(crack_value, ignore_value), orientation)
