"""Vector annotations, and the one rasterizer that turns them into masks."""

import math
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from crackbench.data.decoding.images import MAX_PIXELS
from crackbench.data.decoding.masks import Mask
from crackbench.data.decoding.pillow_files import apply_orientation
from crackbench.data.formats.class_names import ClassRule, Role

MODEL_LABELLED = "model-labelled"
POINT_RADIUS = 5  # As LabelMe draws a point.
MAX_COORDINATE_RATIO = 10  # Of the image's longer side. Rasterizing takes memory in proportion to an outline's length.
MIN_BOX_SIDE = 16  # A thinner rectangle may be the outline of a straight crack.
BACKGROUND, CRACK, IGNORED = range(3)


@dataclass(frozen=True)
class Shape:
    """A `polygon` includes its outline, as in LabelMe. An `area` has the pixels whose centers it covers, as in COCO.

    A `box` locates a crack without outlining it, and a `tag` only states that the image has one.
    """

    class_name: str
    kind: Literal["polygon", "area", "line", "circle", "points", "bitmap", "rle", "box", "tag"]
    points: ArrayLike = ()  # x and y in pixels, flat or in pairs. A bitmap has its top left corner.
    data: Any = None  # A line's width, a bitmap's boolean array, or a compressed COCO RLE.
    class_index: int | None = None


@dataclass(frozen=True)
class Annotation:
    width: int
    height: int
    shapes: list[Shape] = field(default_factory=list)  # In drawing order.
    is_model_labelled: bool = False


def check_image_size(width: int, height: int) -> None:
    if min(width, height) <= 0 or width * height > MAX_PIXELS:
        raise ValueError(f"the size {width}×{height} is outside the range of 1 to {MAX_PIXELS:,} pixels")


def is_box(points: np.ndarray) -> bool:
    """Converters from detection formats store a box's four corners as its polygon."""
    is_corner = (points == points.min(axis=0)) | (points == points.max(axis=0))
    return is_corner.all() and len(np.unique(points, axis=0)) == 4 and np.ptp(points, axis=0).min() > MIN_BOX_SIDE


def rasterize_annotation(annotation: Annotation, rule: ClassRule, orientation: int | None = None) -> Mask:
    """Raise ValueError where a crack has no outline, so that its image does not count as crack-free."""
    check_image_size(annotation.width, annotation.height)
    canvas = Image.new("L", (annotation.width, annotation.height))
    roles = [(shape, rule.get_role(shape.class_name, shape.class_index)) for shape in annotation.shapes]
    roles = [(shape, role) for shape, role in roles if shape.kind != "tag" or role is Role.CRACK]
    if box := next((s for s, role in roles if s.kind == "box" and role in (Role.CRACK, Role.GENERIC)), None):
        raise ValueError(f"a '{box.class_name}' has a bounding box but no outline, and a rectangle is not a crack mask")
    fills = [
        (shape, CRACK if role.is_crack else IGNORED if role is Role.IGNORED else BACKGROUND)
        for shape, role in roles
        if role is not Role.OTHER
    ]
    has_crack_pixels = False
    for fill, group in groupby(fills, lambda pair: pair[1]):
        _draw_shapes(canvas, [shape for shape, _ in group], fill)
        has_crack_pixels |= fill == CRACK and canvas.histogram()[CRACK] > 0
    if not has_crack_pixels and (empty := next((shape for shape, role in roles if role is Role.CRACK), None)):
        raise ValueError(f"it has a '{empty.class_name}' label whose outline is empty or outside the image")
    apply_orientation(canvas, orientation)
    pixels = np.asarray(canvas)
    mask = rule.build_mask(pixels == CRACK, pixels == IGNORED, [(shape.class_name, role) for shape, role in roles])
    return replace(mask, model_labelled=annotation.is_model_labelled)


def _draw_shapes(canvas: Image.Image, shapes: list[Shape], fill: int) -> None:
    draw, encodings = ImageDraw.Draw(canvas), []
    for shape in shapes:
        coordinates = np.asarray(shape.points, float).reshape(-1, 2)
        if not (np.abs(coordinates) <= MAX_COORDINATE_RATIO * max(canvas.size)).all():
            raise ValueError(
                f"a '{shape.class_name}' has a coordinate that is not a number, or is far outside the image"
            )
        points = [(x, y) for x, y in coordinates.tolist()]
        match shape.kind:
            case "rle":
                encodings.append(shape.data)
            case "area" | "polygon" if len(points) > 1:  # A single point is a stray click.
                if shape.kind == "area" and len(points) > 2:
                    [encoding] = coco_mask.frPyObjects([coordinates.ravel().tolist()], canvas.height, canvas.width)
                    if coco_mask.area(encoding):  # A hairline that covers no pixel center is drawn by its outline.
                        encodings.append(encoding)
                        continue
                draw.polygon(points, fill)
                draw.line([*points, points[0]], fill)
            case "line" if len(points) > 1:
                draw.line(points, fill, shape.data)
            case "circle" if len(points) > 1:
                draw.circle(points[0], math.dist(*points), fill)
            case "points":
                for point in points:
                    draw.circle(point, POINT_RADIUS, fill)
            case "bitmap":
                draw.bitmap((int(points[0][0]), int(points[0][1])), Image.fromarray(shape.data), fill)
            case "box" if points:
                draw.rectangle([*coordinates.min(axis=0), *coordinates.max(axis=0)], fill)
    if encodings:
        canvas.paste(fill, mask=Image.fromarray(coco_mask.decode(coco_mask.merge(encodings)) > 0))
