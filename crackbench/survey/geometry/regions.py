"""The part of a photo that is road: a mask, polygons in pixels, or GeoJSON polygons."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from crackbench.data.decoding.image_files import read_raster
from crackbench.data.formats import names
from crackbench.errors import UserError, shorten_text
from crackbench.survey.geo_extra import require_geo_extra
from crackbench.survey.geometry.transforms import Point, Size, create_translation, transform_points
from crackbench.survey.geometry.views import View

MAX_FILE_BYTES = 200_000_000
MAX_COORDINATE = 1e7
REGION_EXTENSIONS = {*names.EXTENSIONS, ".json", ".geojson"} - {".mat"}
ROAD_WORDS = "lanes?|roads?|regions?|roi|pavement|carriageway"
REGION_SUFFIX = re.compile(rf"[ ._-](?:{ROAD_WORDS}|mask)$")
PHOTO_SUFFIX = re.compile(rf"[ ._-](?:{names.PHOTO_WORDS})$")
JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{[]")
POLYGON_TEXT = re.compile(r"[-+\d\s.,;]*,[-+\d\s.,;]*")

Polygon = list[np.ndarray]  # The outline, then any holes.


@dataclass(frozen=True)
class Extent:
    """The rectangle of its file that a photo or a raster's window covers."""

    size: Size
    file_size: Size
    offset: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Region:
    name: str  # As the user gave it.
    source: Path | bytes  # A file, or JSON.

    def read_bytes(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()


class RegionFiles:
    """The value of `--region`: a polygon or a file for all photos, or a directory with a file for each."""

    def __init__(self, text: str) -> None:
        self.text, self.path = text, Path(text).expanduser()
        self.polygon = json.dumps(parse_points(text)).encode() if POLYGON_TEXT.fullmatch(text) else None
        self.is_directory = not self.polygon and self.path.is_dir()
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        for file in names.walk_files(self.path) if self.is_directory else ():
            if file.suffix.lower() in REGION_EXTENSIONS:
                self.by_stem[REGION_SUFFIX.sub("", names.get_normalized_stem(file.stem))].append(file.resolve())

    def validate(self) -> None:
        if self.polygon:
            _parse_polygons(self.polygon, "--region")
        elif not self.path.exists():
            raise UserError(f"--region {self.text} does not exist. Give a mask, a directory, or 'x,y x,y x,y …'.")

    def list_files(self, photo: Path) -> list[Path]:
        """Return the files that match the resolved path `photo`, by name and then by directory names."""
        if not self.is_directory:
            return [] if self.polygon else [self.path.resolve()]
        stem = names.get_normalized_stem(photo.stem)
        files = {file for key in (stem, PHOTO_SUFFIX.sub("", stem)) for file in self.by_stem.get(key, ())} - {photo}
        shared_counts = {file: len(set(file.parent.parts) & set(photo.parent.parts)) for file in files}
        return sorted(file for file in files if shared_counts[file] == max(shared_counts.values()))

    def find(self, photo: Path) -> Region:
        match self.list_files(photo):
            case [file]:
                if file.stat().st_size > MAX_FILE_BYTES:
                    raise UserError(
                        f"{file} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Compress or simplify it."
                    )
                return Region(file.name, file)
            case [first, second, *_]:
                raise UserError(f"{photo} has two regions, {first} and {second}. Remove one of them.")
        if not self.polygon:
            raise UserError(f"{photo} has no region in {self.path}. Add a mask of its road, named {photo.stem}.png.")
        return Region(shorten_text(self.text), self.polygon)


def parse_points(text: str) -> tuple[Point, ...]:
    try:
        numbers = [float(number) for number in re.split(r"[\s,;]+", text.strip())]
        if all(abs(number) < MAX_COORDINATE for number in numbers):
            return tuple(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        pass
    raise UserError(f"'{shorten_text(text)}' is not a list of points. Write them in pixels, as 'x,y x,y x,y …'.")


def find_outside(view: View, extent: Extent, region: Region | None) -> np.ndarray | None:
    """Return the pixels that are off the road plane or outside `region`."""
    outside = view.find_outside(extent.size)
    if not region:
        return outside
    road = _rasterize_region(region, extent, view)
    return ~road if outside is None else outside | ~road


def _rasterize_region(region: Region, extent: Extent, view: View) -> np.ndarray:
    name, content = region.name, region.read_bytes()
    if isinstance(region.source, Path) and not JSON_START.match(content):  # A stored copy has no extension.
        return _read_mask(region.source, name, extent)
    polygons, is_geographic = _parse_polygons(content, name)
    if not is_geographic:
        to_pixels = create_translation(np.negative(extent.offset))
    elif view.to_degrees is not None:
        to_pixels = view.to_photo @ np.linalg.inv(view.to_degrees)
    else:
        raise UserError(
            f"{name} is GeoJSON, which needs a GeoTIFF or a drone photo. Give a polygon in pixels or a mask."
        )
    road = np.zeros(extent.size[::-1], np.uint8)
    for polygon in polygons:
        rings = [transform_points(to_pixels, ring).clip(-MAX_COORDINATE, MAX_COORDINATE) for ring in polygon]
        if (rings[0].max(axis=0) >= 0).all() and (rings[0].min(axis=0) < extent.size).all():
            cv2.fillPoly(road, [np.rint(ring).astype(np.int32) for ring in rings], 1)
    return road.view(bool)


def _read_mask(path: Path, name: str, extent: Extent) -> np.ndarray:
    try:
        if extent.size == extent.file_size:
            raster = read_raster(path)
            values, lossy, size = raster.values, raster.lossy, raster.values.shape[1::-1]
            if raster.alpha is not None and not raster.alpha.all():
                values = raster.alpha
        else:
            from crackbench.survey.sources.rasters import read_scaled_window

            values, lossy, size = read_scaled_window(path, extent.offset, extent.size, extent.file_size)
    except UserError as error:
        raise UserError(str(error).replace(str(path), f"The region {name}")) from error
    if abs(size[0] * extent.file_size[1] / (size[1] * extent.file_size[0]) - 1) > 0.02:
        raise UserError(
            "The region {} is {}×{} px, which is not the shape of {}×{} px. Save it at that size.".format(
                name, *size, *extent.file_size
            )
        )
    road = np.asarray(np.atleast_3d(values > (127 if lossy else 0)).any(axis=2))
    return cv2.resize(road.view(np.uint8), extent.size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


@lru_cache(maxsize=1)
def _parse_polygons(content: bytes, name: str) -> tuple[list[Polygon], bool]:
    """Return the polygons of a list of points, LabelMe or GeoJSON, and whether they are longitude and latitude."""
    try:
        document = json.loads(content)
        is_geographic = isinstance(document, dict) and "shapes" not in document
        if is_geographic:
            found = list(_list_geojson_polygons(document, document.get("crs")))
        else:
            found = [[document]] if isinstance(document, list) else _list_labelme_polygons(document["shapes"])
        polygons = [[np.array(ring, float)[:, :2].reshape(len(ring), 2) for ring in polygon] for polygon in found]
        limits = (180, 90) if is_geographic else MAX_COORDINATE
        if not polygons or not all(len(p[0]) > 2 and (np.abs(np.concatenate(p)) <= limits).all() for p in polygons):
            raise ValueError("no valid polygon")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{name} holds no polygon of three or more points. Give a list of [x, y] in pixels, LabelMe polygons, or "
            "GeoJSON polygons in longitude and latitude."
        ) from error
    return polygons, is_geographic


def _list_labelme_polygons(shapes: list[dict[str, Any]]) -> list[Any]:
    """Where some shapes are labelled as road, the others are not part of it."""
    polygons = []
    for shape in [shape for shape in shapes if re.fullmatch(ROAD_WORDS, shape["label"].lower())] or shapes:
        if shape.get("shape_type") == "rectangle":
            (left, top), (right, bottom) = np.min(shape["points"], axis=0), np.max(shape["points"], axis=0)
            polygons.append([[[left, top], [right, top], [right, bottom], [left, bottom]]])
        elif shape.get("shape_type") in ("polygon", None):
            polygons.append([shape["points"]])
    return polygons


def _list_geojson_polygons(item: dict[str, Any], crs: dict[str, Any] | None) -> Iterator[Any]:
    for child in filter(None, [*item.get("features", ()), *item.get("geometries", ()), item.get("geometry")]):
        yield from _list_geojson_polygons(child, crs)
    if item["type"] in ("Polygon", "MultiPolygon"):
        if crs:  # QGIS saves a layer in its own coordinate system.
            require_geo_extra("GeoJSON with a coordinate system")
            from rasterio.warp import transform_geom

            item = transform_geom(crs["properties"]["name"], "EPSG:4326", item)
        yield from [item["coordinates"]] if item["type"] == "Polygon" else item["coordinates"]
