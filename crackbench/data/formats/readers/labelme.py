"""LabelMe: one JSON file of shapes for each photo."""

import base64
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from crackbench.data.decoding.pillow_files import UnreadableError
from crackbench.data.formats.listing import AnnotatedImage, Layout, Listing, match_annotations
from crackbench.data.formats.shapes import MODEL_LABELLED, Annotation, Shape, check_image_size
from crackbench.data.formats.text_files import read_json
from crackbench.data.manifest import Problem

HEADER = re.compile(rb'"(?:shapes|imagePath|imageData)"\s*:')
LINE_WIDTH = 10  # As LabelMe draws a line.


def detect(listing: Listing) -> bool:
    return any(listing.search_headers(".json", HEADER))


def read(listing: Listing) -> Layout:
    return match_annotations(listing, list_images)


def list_images(listing: Listing, layout: Layout) -> list[AnnotatedImage]:
    images = []
    for path in listing.get_paths(".json"):
        try:
            content = read_json(listing.root / path)
        except UnreadableError as error:
            if listing.photo_index.find_photos(path.stem, path):
                # Reading the photo's mask reports the error, subject to data.skip_broken.
                images.append(AnnotatedImage(path, None, [path.stem]))
            else:
                layout.problems.append(Problem("invalid annotations", [path.as_posix()], str(error)))
            continue
        if isinstance(content, dict) and "shapes" in content:
            # Renaming a photo and its file leaves `imagePath` stale, so only its directory is used at first.
            directory, name = re.split(r"(?=[^/\\]*$)", str(content.get("imagePath") or path.stem), maxsplit=1)
            images.append(AnnotatedImage(path, None, [directory + path.stem, directory + name]))
    return images


def read_annotation(path: Path, read_size: Callable[[], tuple[int, int]]) -> Annotation:
    content = read_json(path)
    size = content.get("imageWidth"), content.get("imageHeight")
    width, height = map(int, size if all(size) else read_size())
    flags = [name for name, is_set in (content.get("flags") or {}).items() if is_set]
    shapes = [*map(_parse_shape, content["shapes"]), *(Shape(name, "tag") for name in flags)]
    return Annotation(width, height, shapes, MODEL_LABELLED in flags)


def _parse_shape(shape: dict[str, Any]) -> Shape:
    name, points = str(shape["label"]), shape["points"]
    match shape.get("shape_type"):
        case "line" | "linestrip":
            return Shape(name, "line", points, LINE_WIDTH)
        case "circle":
            return Shape(name, "circle", points)
        case "point" | "points":
            return Shape(name, "points", points)
        case "rectangle" | "oriented_rectangle" | "rotation" | "cuboid":
            return Shape(name, "box", points)
        case "mask":
            bitmap = Image.open(io.BytesIO(base64.b64decode(shape["mask"])))
            check_image_size(*bitmap.size)
            return Shape(name, "bitmap", points, np.asarray(bitmap.convert("L")) > 0)
    return Shape(name, "polygon", points)
