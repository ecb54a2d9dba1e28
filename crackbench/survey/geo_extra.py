"""The optional libraries for video, tracks, rasters and sections."""

from importlib.util import find_spec

from crackbench.errors import UserError

GEO_MODULES = ("av", "gpxpy", "rasterio", "shapely")


def require_geo_extra(subject: str) -> None:
    if not all(map(find_spec, GEO_MODULES)):
        raise UserError(f"{subject} needs the geo extra. Run: pip install 'crackbench[geo]'")
