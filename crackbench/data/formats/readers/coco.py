"""COCO instance segmentation, as Roboflow, CVAT and Label Studio write it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from pycocotools import mask as coco_mask

from crackbench.data.formats.listing import AnnotatedImage, Layout, Listing, match_annotations, parse_files
from crackbench.data.formats.names import parse_directory_names
from crackbench.data.formats.shapes import MODEL_LABELLED, Annotation, Shape, check_image_size, is_box
from crackbench.data.formats.text_files import cache_by_file, read_json
from crackbench.data.manifest import Problem

HEADER = re.compile(rb'"(?:images|annotations|categories)"\s*:\s*\[')
UPLOAD_PREFIX = re.compile(r"^(?:.*[/\\])?[0-9a-f]{8}(?:-|__)")  # Label Studio adds it to a file's name.


@dataclass(frozen=True)
class CocoIndex:
    images: dict[str, dict[str, Any]]
    annotations: dict[str, list[dict[str, Any]]]  # By image ID.
    class_names: dict[str, str]


def detect(listing: Listing) -> bool:
    return any(listing.search_headers(".json", HEADER))


def read(listing: Listing) -> Layout:
    return match_annotations(listing, list_images)


def list_images(listing: Listing, layout: Layout) -> list[AnnotatedImage]:
    images = []
    for path, index in parse_files(listing, listing.search_headers(".json", HEADER), _index_file, layout):
        if unknown_ids := sorted(index.annotations.keys() - index.images.keys()):
            message = f"{path} annotates {len(unknown_ids)} image IDs that it does not list, such as {unknown_ids[0]}."
            layout.problems.append(Problem("orphan", [path.as_posix()], message))
        context = parse_directory_names((path.stem,))
        context = context if context.split else listing.build_entry(path, path.stem).context
        for image_id, image in index.images.items():
            name = image["file_name"]
            images.append(AnnotatedImage(path, image_id, [name, UPLOAD_PREFIX.sub("", unquote(name))], context))
    return images


@cache_by_file
def _index_file(path: Path) -> CocoIndex:
    content = read_json(path)
    if not isinstance(content, dict) or not content.keys() >= {"images", "annotations"}:
        return CocoIndex({}, {}, {})
    images = {str(image["id"]): image | {"file_name": str(image["file_name"])} for image in content["images"]}
    if len(images) < len(content["images"]):
        raise ValueError("two images have the same ID")
    annotations = defaultdict(list)
    for annotation in content["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)
    return CocoIndex(images, annotations, {str(row["id"]): str(row["name"]) for row in content.get("categories", [])})


def read_annotation(path: Path, image_id: str, read_size: Callable[[], tuple[int, int]]) -> Annotation:
    index = _index_file(path)
    image, shapes = index.images[image_id], list[Shape]()
    size = image.get("width", 0), image.get("height", 0)
    width, height = map(int, size if all(size) else read_size())
    check_image_size(width, height)
    for annotation in index.annotations.get(image_id, []):
        category_id = str(annotation["category_id"])
        if index.class_names and category_id not in index.class_names:
            raise ValueError(f"category_id {category_id} is not in its categories")
        name = index.class_names.get(category_id, category_id)
        # `iscrowd` pixels belong to their class like any others: CVAT sets it on every brush mask.
        shapes += list(_parse_segmentation(annotation, name, width, height)) or [Shape(name, "box")]
    return Annotation(width, height, shapes, bool(image.get(MODEL_LABELLED)))


def _parse_segmentation(annotation: dict[str, Any], name: str, width: int, height: int) -> Iterator[Shape]:
    """Yield nothing if the segmentation encloses no pixel, or only repeats the bounding box."""
    segmentation = annotation.get("segmentation") or []
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        counts = _decompress_counts(counts) if isinstance(counts, str) else counts
        # pycocotools does not validate run lengths, and returns uninitialized memory for those that are too short.
        if list(segmentation["size"]) != [height, width] or sum(counts) != width * height or min(counts) < 0:
            raise ValueError(f"the run lengths of a '{name}' do not cover its {width}×{height} image")
        if any(counts[1::2]):
            yield Shape(name, "rle", data=coco_mask.frPyObjects(segmentation | {"counts": counts}, height, width))
        return
    for polygon in segmentation if not segmentation or isinstance(segmentation[0], list) else [segmentation]:
        points = np.asarray(polygon, float).reshape(-1, 2)
        if not np.isfinite(points).all():
            raise ValueError(f"a '{name}' has a coordinate that is not a finite number")
        if len(points) > 2 and np.linalg.matrix_rank(points - points[0]) == 2:
            if points.max() <= 1 < min(width, height):
                raise ValueError(f"the coordinates of a '{name}' are fractions, but COCO requires pixels")
            if not (len(segmentation) == 1 and annotation.get("bbox") and is_box(points)):
                yield Shape(name, "area", points)


def _decompress_counts(text: str) -> list[int]:
    """Each count is a signed number in 5-bit groups. From the fourth on, it is relative to the count two before."""
    counts: list[int] = []
    value = shift = 0
    for code in (byte - ord("0") for byte in text.encode()):
        value |= (code & 0x1F) << shift
        shift += 5
        if not code & 0x20:
            value -= (1 << shift) if code & 0x10 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
