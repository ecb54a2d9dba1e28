"""A GPX track: a route, and the time at which each chainage was reached."""

from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

import gpxpy
import numpy as np
from gpxpy.gpx import GPXException

from crackbench.errors import UserError, shorten_text
from crackbench.survey.geometry.routes import Route

MAX_TRACK_BYTES = 50_000_000
MAX_GAP_SECONDS, MAX_GAP_METRES = 30, 30  # Beyond both, the way between two points is unknown.
END_TOLERANCE_SECONDS = 1  # A video's clock counts whole seconds.


@dataclass(frozen=True)
class Track:
    route: Route
    times: np.ndarray  # POSIX seconds. Empty for a track that has none.
    chainages: np.ndarray

    def find_chainages(self, times: np.ndarray) -> np.ndarray:
        """Return the chainage at each time, or NaN where the track does not cover it."""
        durations, distances = np.diff(self.times), np.diff(self.chainages)
        segments = (np.searchsorted(self.times, times) - 1).clip(0, len(durations) - 1)
        elapsed = times - self.times[segments]
        is_gap = (durations > MAX_GAP_SECONDS) & (distances > MAX_GAP_METRES)
        is_outside = (times < self.times[0] - END_TOLERANCE_SECONDS) | (times > self.times[-1] + END_TOLERANCE_SECONDS)
        chainages = self.chainages[segments] + elapsed * (distances / durations)[segments]
        return np.where(is_gap[segments] | is_outside, np.nan, chainages)


def read_track(path: Path, name: str) -> Track:
    if path.stat().st_size > MAX_TRACK_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_TRACK_BYTES // 10**6} MB. Export only the surveyed drive.")
    try:
        gpx = gpxpy.parse(path.read_bytes().decode("utf-8-sig", errors="replace"))
    except (GPXException, ValueError) as error:
        raise UserError(f"{path} is not valid GPX: {shorten_text(str(error))}. Export the track again.") from error
    points = [*gpx.walk(only_points=True)] or [point for route in gpx.routes for point in route.points]
    # A receiver with no fix writes 0, 0. GPX times with no zone are UTC.
    fixes = [
        (
            point.time and point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp(),
            point.longitude,
            point.latitude,
        )
        for point in points
        if abs(point.latitude) <= 90 and abs(point.longitude) <= 180 and (point.latitude or point.longitude)
    ]
    if len(fixes) < 2:
        raise UserError(f"{path} has fewer than two track points. Give the GPX track of the drive.")
    by_time = dict(sorted((time, position) for time, *position in fixes if time is not None))
    times = list(by_time) if len(by_time) > 1 else []
    route, chainages = Route.from_positions(
        name, np.array([*by_time.values()] if times else [fix[1:] for fix in fixes])
    )
    return Track(route, np.array(times), chainages)
