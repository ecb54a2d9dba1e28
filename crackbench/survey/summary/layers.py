"""GeoJSON layers, in longitude and latitude."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crackbench.files import write_atomically
from crackbench.survey.geometry.transforms import Polyline, transform_points
from crackbench.survey.summary.rows import Row

if TYPE_CHECKING:
    from crackbench.survey.summary.layout import Site

DECIMALS = 8  # About 1 mm.


class Layer:
    def __init__(self) -> None:
        self.features: list[str] = []  # As text, which takes a tenth of the memory.

    def add(self, properties: Row, geometry_type: str, coordinates: Any) -> None:
        geometry = {"type": geometry_type, "coordinates": coordinates}
        self.features.append(json.dumps({"type": "Feature", "geometry": geometry, "properties": properties}))

    def add_crack(self, properties: Row, pieces: Sequence[tuple["Site", list[Polyline]]]) -> None:
        """A crack is a point at its photo's position, unless the photo's scale and heading are known."""
        import shapely

        if pieces[0][0].to_degrees is None:
            return self.add(properties, "Point", pieces[0][0].position.tolist())
        lines = [
            _convert_line(site, line)
            for site, piece in pieces
            for line in _list_counted_parts(site, shapely.MultiLineString(piece))
        ]
        return self.add(properties, "MultiLineString", lines)

    def add_area(self, properties: Row, site: "Site", polygon: Polyline) -> None:
        import shapely

        if site.to_degrees is None:
            return self.add(properties, "Point", site.position.tolist())
        parts = _list_counted_parts(site, shapely.Polygon(polygon).buffer(0))
        return self.add(
            properties, "MultiPolygon", [[_convert_line(site, part.exterior)] for part in parts if part.area]
        )

    def write(self, path: Path) -> None:
        with write_atomically(path) as partial, partial.open("w", encoding="utf-8") as stream:
            stream.write('{"type": "FeatureCollection", "features": [\n')
            stream.writelines(("," if index else "") + f"{feature}\n" for index, feature in enumerate(self.features))
            stream.write("]}\n")


def _list_counted_parts(site: "Site", geometry: Any) -> list[Any]:
    counted = geometry if site.excluded is None else geometry.difference(site.excluded)
    return [part for part in getattr(counted, "geoms", [counted]) if part.length]


def _convert_line(site: "Site", line: Any) -> Polyline:
    assert site.to_degrees is not None
    return list(transform_points(site.to_degrees, np.array(line.coords)).round(DECIMALS).tolist())
