"""Predictions as LabelMe and COCO labels, for a person to correct."""

from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as rle

from crackbench.data.formats.class_names import ClassRule
from crackbench.data.formats.shapes import MODEL_LABELLED, Annotation, Shape, rasterize_annotation

LABELME_VERSION = "5.5.0"
MAX_VERTICES = 40  # Of a LabelMe polygon.
# A polygon may depart from the outline by the larger of these. Just under 1 px removes the pixel staircase.
MIN_TOLERANCE, TOLERANCE_WIDTHS = 0.99, 0.15


def build_labelme_document(mask: np.ndarray, photo_name: str) -> dict[str, Any]:
    """The polygons of one crack share a `group_id`. They approximate `mask`: see `rasterize_labelme_document`."""
    shape = {"label": "crack", "description": "", "shape_type": "polygon", "flags": {}}
    return {
        "version": LABELME_VERSION,
        "flags": {MODEL_LABELLED: True},
        "shapes": [
            shape | {"points": points, "group_id": group_id}
            for group_id, polygons in enumerate(trace_polygons(mask), 1)
            for points in polygons
        ],
        "imagePath": photo_name,
        "imageData": None,
        "imageHeight": mask.shape[0],
        "imageWidth": mask.shape[1],
    }


def rasterize_labelme_document(document: dict[str, Any]) -> np.ndarray:
    """Return the mask that an unedited draft is read as. A draft that gives any other mask has been edited."""
    shapes = [Shape(shape["label"], "polygon", shape["points"]) for shape in document["shapes"]]
    annotation = Annotation(document["imageWidth"], document["imageHeight"], shapes)
    return rasterize_annotation(annotation, ClassRule()).crack


def trace_polygons(mask: np.ndarray) -> Iterator[list[list[list[int]]]]:
    """Yield the polygons of each connected component."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for label, (left, top, columns, rows, area) in enumerate(boxes[1:].tolist(), 1):
        component = (labels[top : top + rows, left : left + columns] == label).view(np.uint8)
        outlines = cv2.findContours(component, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        width = 2 * area / max(area**0.5, sum(cv2.arcLength(outline, True) for outline in outlines))
        yield list(_split_into_polygons(component, np.array([left, top]), max(MIN_TOLERANCE, TOLERANCE_WIDTHS * width)))


def _split_into_polygons(crop: np.ndarray, origin: np.ndarray, tolerance: float) -> Iterator[list[list[int]]]:
    """Halve `crop` until no outline has over MAX_VERTICES or encloses pavement, since LabelMe has no holes."""
    outlines, hierarchy = cv2.findContours(crop, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parents = hierarchy[0, :, 3] if outlines else ()
    holes = (outline for outline, parent in zip(outlines, parents, strict=True) if parent >= 0)
    polygons = [
        cv2.approxPolyDP(outline, tolerance, True)[:, 0]
        for outline, parent in zip(outlines, parents, strict=True)
        if parent < 0
    ]
    has_hole = any(min(cv2.boundingRect(hole)[2:]) - 2 > 2 * tolerance for hole in holes)
    if not has_hole and all(len(polygon) <= MAX_VERTICES for polygon in polygons):
        for points in ((polygon + origin).tolist() for polygon in polygons):
            yield points + points[-1:] * (3 - len(points))  # LabelMe requires three points.
        return
    left, top, columns, rows = cv2.boundingRect(crop)
    start, end = np.array([left, top]), np.array([left + columns, top + rows])
    shift = np.array([columns // 2, 0] if columns > rows else [0, rows // 2])
    # The halves share a row or column, so that their polygons stay connected.
    for first, last in ((start, np.where(shift, start + shift + 1, end)), (start + shift, end)):
        yield from _split_into_polygons(crop[first[1] : last[1], first[0] : last[0]], origin + first, tolerance)


def encode_coco_annotations(mask: np.ndarray) -> list[dict[str, Any]]:
    """Return one run-length annotation for each crack: a COCO polygon represents neither holes nor 1 px lines."""
    height, width = mask.shape
    # COCO run lengths are column-major.
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.transpose(mask.view(np.uint8)))
    indices = np.flatnonzero(labels)
    by_crack = np.split(indices[np.argsort(labels.flat[indices], kind="stable")], np.cumsum(boxes[1:-1, -1]).tolist())
    annotations = []
    for crack_indices, (top, left, rows, columns, area) in zip(by_crack[: count - 1], boxes[1:].tolist(), strict=True):
        breaks = np.flatnonzero(np.diff(crack_indices) > 1)
        edges = np.column_stack([crack_indices[np.r_[0, breaks + 1]], crack_indices[np.r_[breaks, -1]] + 1]).ravel()
        runs = {"size": [height, width], "counts": np.diff(edges, prepend=0, append=mask.size).tolist()}
        packed = runs | {"counts": rle.frPyObjects(runs, height, width)["counts"].decode()}
        annotations.append(
            {"category_id": 1, "segmentation": packed, "bbox": [left, top, columns, rows], "area": area, "iscrowd": 0}
        )
    return annotations


def build_coco_document(drafts: Iterable[tuple[str, int, int, list[dict[str, Any]]]]) -> dict[str, Any]:
    """Each draft is an image's file name, height, width and annotations."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (file_name, height, width, outlines) in enumerate(drafts, 1):
        images.append({"id": image_id, "file_name": file_name, "width": width, "height": height, MODEL_LABELLED: True})
        for outline in outlines:
            annotations.append({"id": len(annotations) + 1, "image_id": image_id, **outline})
    return {
        "info": {"description": "Cracks, model-labelled by crackbench"},
        "licenses": [],
        "categories": [{"id": 1, "name": "crack"}],
        "images": images,
        "annotations": annotations,
    }
