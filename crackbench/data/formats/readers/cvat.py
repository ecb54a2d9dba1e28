"""CVAT for images 1.1: annotations.xml of a job, task or project."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from crackbench.data.decoding.pillow_files import UnreadableError
from crackbench.data.formats.listing import AnnotatedImage, Layout, Listing, match_annotations, parse_files
from crackbench.data.formats.names import PathContext, parse_directory_names
from crackbench.data.formats.shapes import Annotation, Shape, check_image_size
from crackbench.data.formats.text_files import MAX_ANNOTATION_BYTES, cache_by_file, read_text

HEADER = re.compile(rb"<annotations[\s>]")
LINE_WIDTH = 3  # CVAT stores no width for a polyline.
ELLIPSE_VERTEX_COUNT = 72


def detect(listing: Listing) -> bool:
    return any(listing.search_headers(".xml", HEADER))


def read(listing: Listing) -> Layout:
    return match_annotations(listing, list_images)


def list_images(listing: Listing, layout: Layout) -> list[AnnotatedImage]:
    images = []
    for path, elements in parse_files(listing, listing.search_headers(".xml", HEADER), _index_file, layout):
        for key, element in elements.items():
            # A project's export stores each photo as images/SUBSET/NAME, which the key ends with.
            images.append(AnnotatedImage(path, key, [key], parse_directory_names((element.attrib["subset"],))))
    if len({image.context for image in images}) == 1:  # One subset does not split the dataset.
        images = [replace(image, context=PathContext()) for image in images]
    return images


@cache_by_file
def _index_file(path: Path) -> dict[str, Element]:
    """Return the image elements by `SUBSET/NAME`, or by `NAME`. Unlike IDs, names are unique in a project."""
    try:
        root = ElementTree.fromstring(read_text(path, MAX_ANNOTATION_BYTES))
    except DefusedXmlException as error:
        raise ValueError("it declares XML entities, which CVAT does not write") from error
    if root.find("track") is not None:
        raise UnreadableError(path, "it is in the format CVAT for video", "Export it as CVAT for images 1.1.")
    task_subset = root.findtext("meta/task/subset") or root.findtext("meta/job/subset") or ""
    elements: dict[str, Element] = {}
    for image in root.iterfind("image"):
        key = "/".join(filter(None, (image.get("subset"), image.attrib["name"])))
        if elements.setdefault(key, image) is not image:
            raise ValueError(f"it has two images named {key}")
        image.attrib.setdefault("subset", task_subset)
    return elements


def read_annotation(path: Path, key: str) -> Annotation:
    image = _index_file(path)[key]
    elements = sorted(image.iterfind("*[@label]"), key=lambda element: int(element.get("z_order", 0)))
    return Annotation(int(image.attrib["width"]), int(image.attrib["height"]), list(map(_parse_shape, elements)))


def _parse_shape(element: Element) -> Shape:
    name = element.attrib["label"]

    def get_numbers(*attributes: str) -> list[float]:
        return [float(text) for key in attributes for text in re.split("[,;]", element.attrib[key]) if text.strip()]

    match element.tag:
        case "polygon":
            return Shape(name, "area", get_numbers("points"))
        case "polyline":
            return Shape(name, "line", get_numbers("points"), LINE_WIDTH)
        case "points":
            return Shape(name, "points", get_numbers("points"))
        case "ellipse":
            x, y, x_radius, y_radius = get_numbers("cx", "cy", "rx", "ry")
            angles = np.linspace(0, 2 * np.pi, ELLIPSE_VERTEX_COUNT, endpoint=False)
            rotation = np.exp(1j * np.radians(float(element.get("rotation", 0))))
            offsets = (x_radius * np.cos(angles) + 1j * y_radius * np.sin(angles)) * rotation
            return Shape(name, "area", np.column_stack([x + offsets.real, y + offsets.imag]))
        case "mask":  # Run lengths by row within the mask's bounding box, starting with background.
            left, top, width, height, *counts = map(int, get_numbers("left", "top", "width", "height", "rle"))
            check_image_size(width, height)
            if sum(counts) != width * height:
                raise ValueError(f"the run lengths of a '{name}' do not cover its {width}×{height} box")
            bitmap = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(height, width)
            return Shape(name, "bitmap", (left, top), bitmap)
        case "box":
            return Shape(name, "box", get_numbers("xtl", "ytl", "xbr", "ybr"))
    return Shape(name, "tag" if element.tag == "tag" else "box")
