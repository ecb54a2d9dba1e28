"""A drawn road with known cracks, as a GeoTIFF, a video, a GPX track or a drone photo shows it."""

import json
from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction

import av
import cv2
import numpy as np
import rasterio
from helpers import save_image
from PIL import ExifTags, Image
from rasterio.warp import transform
from survey_helpers import read_rows

MM_PER_PX = 20
ORIGIN = (-3.0, 52.0)  # On the central meridian of UTM zone 30.
LOCAL_CRS = "+proj=tmerc +lon_0=-3 +lat_0=52 +ellps=WGS84"
START = datetime(2026, 5, 4, 10, 0, tzinfo=UTC)
FRAME_RATE = 10


def draw_road():
    """Return 4 m × 30 m of road that runs north. Its cracks are 12 m along it from 4 m on, and 2 m across at 25 m."""
    noise = np.random.default_rng(0).normal(0, 40, (1500, 200)).astype(np.float32)
    grey = (160 + cv2.GaussianBlur(noise, (0, 0), 1)).clip(110, 220).astype(np.uint8)
    grey[700:1300, 59:62] = grey[249:252, 50:150] = 30
    return np.dstack([grey] * 3)


def convert_to_degrees(east, north):
    return np.array(transform(LOCAL_CRS, "EPSG:4326", np.atleast_1d(east), np.atleast_1d(north))).T


def read_crack_points(survey):
    """Return the vertices of each feature of cracks.geojson, in metres east and north of ORIGIN."""
    features = json.loads((survey / "cracks.geojson").read_text())["features"]
    lines = (np.concatenate(feature["geometry"]["coordinates"]) for feature in features)
    return [np.array(transform("EPSG:4326", LOCAL_CRS, *line.T)).T for line in lines]


def read_totals(survey):
    """Return the numbers of the first row of totals.csv, with each type's sum over the severities."""
    return _parse_totals(read_rows(survey / "totals.csv")[0])


def read_sections(survey):
    return {float(row["start"]): _parse_totals(row) for row in read_rows(survey / "sections.csv")}


def _parse_totals(row):
    totals = {key: float(row[key]) for key in ("photos", "area", "cracks", "total_length", "alligator_area")}
    for name in ("longitudinal", "transverse", "pattern", "untyped"):
        totals[name] = sum(float(value) for key, value in row.items() if key.startswith(f"{name}_"))
    return row | totals


def write_raster(path, bands, crs=LOCAL_CRS, affine=None, **options):
    """By default, the bottom centre of `bands` is at ORIGIN."""
    height, width, count = bands.shape
    size = MM_PER_PX / 1000
    affine = affine or rasterio.Affine(size, 0, -width * size / 2, 0, -size, height * size)
    path.parent.mkdir(exist_ok=True)
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, affine, bands.dtype, **options) as raster:
        raster.write(np.moveaxis(bands, 2, 0))
    return path


def crop_road(road, distance, length=3):
    """Return the road from `distance` metres on."""
    bottom = len(road) - round(distance * 1000 / MM_PER_PX)
    return road[bottom - round(length * 1000 / MM_PER_PX) : bottom]


def write_video(path, frames, metadata=None, rotation=0, codec="libx264"):
    """`frames` are upright, and are stored turned, as a phone does."""
    path.parent.mkdir(exist_ok=True)
    options = {"movflags": "use_metadata_tags+faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update({"creation_time": START.isoformat()} if metadata is None else metadata)
        stream = container.add_stream(codec, FRAME_RATE, options={"preset": "veryfast", "crf": "18", "g": "12"})
        stream.height, stream.width = np.rot90(frames[0], -rotation // 90).shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(pixels, -rotation // 90)), "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, FRAME_RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_track(path, seconds, north, east=0.0):
    """Times are written two hours ahead of UTC. Without `seconds`, the track has none."""
    positions = convert_to_degrees(np.broadcast_to(east, len(north)), north)
    points = []
    for index, (longitude, latitude) in enumerate(positions):
        time = seconds is not None and (START + timedelta(seconds=float(seconds[index])))
        element = f"<time>{time.astimezone(timezone(timedelta(hours=2))).isoformat()}</time>" if time else ""
        points.append(f'<trkpt lat="{latitude:.9f}" lon="{longitude:.9f}">{element}</trkpt>')
    namespace = "http://www.topografix.com/GPX/1/1"
    path.write_text(f'<gpx version="1.1" xmlns="{namespace}"><trk><trkseg>{"".join(points)}</trkseg></trk></gpx>')
    return path


def create_exif(east, north, second=0, **tags):
    ((longitude, latitude),) = convert_to_degrees(east, north)

    def split_degrees(value):
        minutes, seconds = divmod(abs(value) * 3600, 60)
        return minutes // 60, minutes % 60, round(seconds, 5)

    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: split_degrees(latitude), 3: "W", 4: split_degrees(longitude)}
    tags = {"DateTimeOriginal": f"2026:05:04 10:00:{second:02}", **tags}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in tags.items()}
    return exif


def save_drone_photo(path, north, yaw=0, pitch=-90, height=10, fields=None, **tags):
    """Render the road from above its centre line. At 10 m, straight down, a pixel is MM_PER_PX."""
    width, rows, focal_length = 346, 260, 500
    tilt, turn = np.radians(pitch + 90), np.radians(yaw)
    x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(rows) - (rows - 1) / 2)
    down = focal_length * np.cos(tilt) + y * np.sin(tilt)
    right, ahead = height * x / down, height * (focal_length * np.sin(tilt) - y * np.cos(tilt)) / down
    east, offset = right * np.cos(turn) + ahead * np.sin(turn), ahead * np.cos(turn) - right * np.sin(turn)
    maps = (99.5 + east * 1000 / MM_PER_PX, 1499.5 - (north + offset) * 1000 / MM_PER_PX)
    photo = cv2.remap(draw_road(), *(values.astype(np.float32) for values in maps), 1, borderValue=(150,) * 3)
    fields = {"RelativeAltitude": height, "GimbalYawDegree": yaw, "GimbalPitchDegree": pitch} | (fields or {})
    xmp = "<rdf:Description {}/>".format(" ".join(f'drone-dji:{key}="{value}"' for key, value in fields.items()))
    exif = create_exif(0, north, **{"FocalLengthIn35mmFilm": 50} | tags)
    return save_image(path, photo, exif=exif, xmp=xmp.encode(), quality=95)


ROAD_POINTS = ("--road-points", "130,60 20,220 190,60 300,220", "--road-size", 4, 3)


def view_from_vehicle(road, distance):
    """Return a view ahead, with a dark bonnet, in which ROAD_POINTS is the road from `distance` metres on."""
    bottom = len(road) - distance * 1000 / MM_PER_PX - 0.5
    corners = [[-0.5, bottom], [199.5, bottom], [199.5, bottom - 150], [-0.5, bottom - 150]]
    matrix = cv2.getPerspectiveTransform(np.float32(corners), np.float32([[20, 220], [300, 220], [190, 60], [130, 60]]))
    photo = cv2.warpPerspective(road, matrix, (320, 240), borderValue=(150,) * 3)
    photo[:40], photo[230:236] = 200, 20
    return photo
