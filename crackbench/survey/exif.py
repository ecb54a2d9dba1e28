"""GPS position and capture time from EXIF."""

import math
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base


def read_position_and_time(image: Image.Image) -> tuple[float | None, float | None, str | None]:
    """Return latitude, longitude and time. The zeros or blanks of a camera with no GPS fix or clock give None."""
    exif = image.getexif()
    gps = exif.get_ifd(IFD.GPSInfo)
    latitude = _parse_degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), 90)
    longitude = _parse_degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), 180)
    if latitude is None or longitude is None or latitude == longitude == 0 or gps.get(GPS.GPSStatus) == "V":
        latitude = longitude = None
    return latitude, longitude, _parse_time({**exif, **exif.get_ifd(IFD.Exif)})


def _decode_text(value: object) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")).strip("\0 ")


def _parse_degrees(parts: Any, hemisphere: object, limit: float) -> float | None:
    try:
        value = sum(
            float(part) / 60**index for index, part in enumerate(parts if isinstance(parts, tuple) else [parts])
        )
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    if math.isnan(value) or abs(value) > limit:
        return None
    return round(-abs(value) if _decode_text(hemisphere).upper().startswith(("S", "W")) else value, 7)


def _parse_time(tags: dict[int, Any]) -> str | None:
    timestamp = _decode_text(tags.get(Base.DateTimeOriginal) or tags.get(Base.DateTime)).replace(":", "-", 2)
    for text in (timestamp + _decode_text(tags.get(Base.OffsetTimeOriginal)), timestamp):
        try:
            return datetime.fromisoformat(text).isoformat()
        except ValueError:
            continue
    return None
