"""Choose the frames of a video, and the part of each that counts, so that no stretch of road counts twice."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import shapely

from crackbench.errors import UserError
from crackbench.progress import end_progress, log_progress
from crackbench.survey.geometry.tracks import Track
from crackbench.survey.geometry.transforms import Size, list_corners, transform_points
from crackbench.survey.geometry.views import View
from crackbench.survey.sources.motion import measure_steps
from crackbench.survey.sources.parts import Frame
from crackbench.survey.sources.video import DAMAGE_REMEDY, Video

logger = logging.getLogger(__name__)

UNSCALED_SPACING = 10  # Metres between frames whose length on the road is unknown.
TOUCHING_STEP = 1.000001  # Of a frame.
MIN_FINAL_STEP = 0.02  # Of a frame. A last frame that adds less is not surveyed.
DURATION_TOLERANCE = 0.1  # Within this, or 2 s, a video with no clock is taken to start with its track.
MAX_LOST_FRACTION = 0.2  # Of the steps between frames. Fewer are interpolated.
DIRECTION_SAMPLE_COUNT = 9
MAX_AXIS_DEVIATION = 5  # Degrees. A measured direction this near to an axis of the frame is that axis.
MAX_LISTED_SPANS = 3


class FramePlanner:
    def __init__(self, path: Path, create_view: Callable[[Size], View], travel: float | None) -> None:
        self.path, self.video = path, Video(path)
        self.timestamps = self.video.list_timestamps()
        self.seconds = (self.timestamps - self.timestamps[0]) * self.video.time_base
        height, width, _ = self.video.read_frame(int(self.timestamps[0])).shape
        self.size = (width, height)
        try:
            self.view = create_view(self.size)
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
        self.travel = travel if self.view.travel is None else self.view.travel
        self.failures: list[str] = []  # Each names a stretch that is left out.
        interval = self.seconds[-1] / max(1, len(self.seconds) - 1)
        if self.seconds[-1] + 2 * interval + 1 < (declared := self.video.get_declared_seconds()):
            self.failures.append(
                f"{path} is truncated or damaged: only {self.seconds[-1]:.1f} s of its {declared:.1f} s are "
                f"surveyed. {DAMAGE_REMEDY}"
            )

    def plan_by_motion(self) -> list[Frame]:
        steps = np.zeros((len(self.timestamps), 2))
        for index, step in enumerate(measure_steps(self.video, self.timestamps.tolist(), self.size, self.view), 1):
            log_progress("Following the camera", index, len(steps))
            steps[index] = step
        end_progress("Following the camera")
        is_lost = np.isnan(steps[:, 0])
        travel, spacing = self.travel, "by the picture's motion"
        if is_lost.mean() > MAX_LOST_FRACTION:
            spacing = "one a second, since its motion cannot be followed. They may overlap or leave gaps"
            steps = np.outer(np.diff(self.seconds, prepend=0) * is_lost, (0, -self.view.size[1]))
        else:
            travel = self._compute_angle(steps) if travel is None else travel
            steps = np.array([np.interp(self.seconds, self.seconds[~is_lost], axis[~is_lost]) for axis in steps.T]).T
        frames = list(self._select_frames(steps.cumsum(axis=0), travel))
        logger.warning(
            "%s has no GPX track, so it has no positions, and %s frame(s) are taken %s. Give --gpx, and --road-points "
            "for a camera that looks ahead.",
            *(self.path, f"{len(frames):,}", spacing),
        )
        return frames

    def plan_by_track(self, track: Track, offset: float | None) -> list[Frame]:
        times = self._find_start_time(track, offset) + self.seconds
        chainages = track.find_chainages(times)
        if np.isnan(chainages).any():
            message = self._describe_missing_coverage(track, times, np.isnan(chainages), offset or 0)
            if np.isnan(chainages).all():
                raise UserError(message)
            self.failures.append(message)
        if self.view.mm_per_px:
            travel = self._find_travel(chainages)
            direction = np.array([math.cos(math.radians(travel)), -math.sin(math.radians(travel))])
            frames = list(self._select_frames(np.outer(chainages * 1000 / self.view.mm_per_px, direction), travel))
            if not self.failures and (gap_count := sum(not frame.counted for frame in frames[:-1])):
                logger.warning(
                    "%s: the road between %s pair(s) of frames is not surveyed. Raise the frame rate, or "
                    "take a longer rectangle or region.",
                    self.path,
                    f"{gap_count:,}",
                )
        else:
            logger.warning(
                "%s has no scale, so a frame is taken every %s m. To cover the road once, give --road-points, or "
                "--mm-per-px for a camera that looks straight down.",
                *(self.path, UNSCALED_SPACING),
            )
            steps, indices = np.unique((chainages - np.nanmin(chainages)) // UNSCALED_SPACING, return_index=True)
            frames = [self._create_frame(int(index), self.travel) for index in indices[~np.isnan(steps)]]
        for frame in frames:
            frame.chainage = float(chainages[frame.index])
            frame.position = tuple(track.route.interpolate(frame.chainage).round(7).tolist())
            frame.time = datetime.fromtimestamp(round(times[frame.index], 3), UTC).isoformat()
        return frames

    def _select_frames(self, origins: np.ndarray, travel: float | None) -> Iterator[Frame]:
        """`origins` are the frames' offsets on the road in plane pixels, or NaN.

        The next frame is the last that touches the current one, which counts only what the next does not show.
        """
        indices = np.flatnonzero(~np.isnan(origins[:, 0]))
        fractions, box = origins[indices] / self.view.size, list_corners(self.view.size)
        current = 0
        while True:
            following = current + 1
            while (
                following + 1 < len(indices)
                and np.abs(fractions[following + 1] - fractions[current]).max() <= TOUCHING_STEP
            ):
                following += 1
            frame = self._create_frame(int(indices[current]), travel)
            step = np.abs(fractions[min(following, len(indices) - 1)] - fractions[current]).max()
            if following >= len(indices) - 1 and step < MIN_FINAL_STEP:
                yield frame
                return
            shifted = box + origins[indices[following]] - origins[indices[current]]
            counted = shapely.difference(shapely.Polygon(box), shapely.Polygon(shifted.round(3)))
            if counted.area >= min(self.view.size):
                outline = transform_points(self.view.to_photo, shapely.get_coordinates(counted))
                frame.counted = outline.tolist() if step <= TOUCHING_STEP else None
                yield frame
            current = following

    def _create_frame(self, index: int, travel: float | None) -> Frame:
        return Frame(index=index, size=self.size, timestamp=int(self.timestamps[index]), travel=travel)

    def _find_travel(self, chainages: np.ndarray) -> float:
        """The picture's motion gives the direction, and overrules a given one by quarter turns."""
        if self.view.travel is not None:
            return self.view.travel
        moving = np.flatnonzero(np.diff(chainages) > 0)
        steps = [np.zeros(2)]
        for index in moving[:: max(1, len(moving) // DIRECTION_SAMPLE_COUNT)]:
            steps += measure_steps(self.video, self.timestamps[index : index + 2].tolist(), self.size, self.view)
        measured = self._compute_angle(np.array(steps))
        if self.travel is not None:
            return self.travel + (0 if measured is None else 90 * round((measured - self.travel) / 90))
        if measured is None and len(moving):
            raise UserError(f"{self.path}: the direction of travel is not evident from its frames. Give --travel.")
        return 90 if measured is None else measured

    def _compute_angle(self, steps: np.ndarray) -> float | None:
        x, y = np.nansum(steps, axis=0)
        if math.hypot(x, y) < MIN_FINAL_STEP * min(self.view.size):
            return None
        angle = math.degrees(math.atan2(-y, x))
        return axis if abs(angle - (axis := 90 * round(angle / 90))) <= MAX_AXIS_DEVIATION else round(angle, 1)

    def _find_start_time(self, track: Track, offset: float | None) -> float:
        if not len(track.times):
            raise UserError(
                f"{track.route.name} has no times, so it cannot place {self.path}. Export it with its times."
            )
        if (start := self.video.read_start_time()) is not None:
            return start + (offset or 0)
        duration = track.times[-1] - track.times[0]
        seconds = max(self.seconds[-1], self.video.get_declared_seconds())
        if offset is None and duration - seconds > max(2, DURATION_TOLERANCE * duration):
            raise UserError(
                f"{self.path} does not say when it was recorded, and lasts {seconds:,.0f} s of the "
                f"{duration:,.0f} s of {track.route.name}. Give --video-offset, the seconds from the start of the "
                "track to the start of the video."
            )
        if offset is None:
            logger.warning("%s has no recording time, and is taken to start with %s.", self.path, track.route.name)
        return float(track.times[0] + (offset or 0))

    def _describe_missing_coverage(self, track: Track, times: np.ndarray, is_missing: np.ndarray, offset: float) -> str:
        edges = np.flatnonzero(np.diff(is_missing, prepend=False, append=False)).reshape(-1, 2)
        spans = [f"{self.seconds[start]:,.1f} to {self.seconds[end - 1]:,.1f} s" for start, end in edges]
        return (
            f"{track.route.name} does not cover {', '.join(spans[:MAX_LISTED_SPANS])}"
            f"{' and more' if len(spans) > MAX_LISTED_SPANS else ''} of {self.path}, which is not surveyed. The "
            f"track runs from {_format_span(track.times)}, apart from any gaps, and the video from "
            f"{_format_span(times)}. Give a track that covers it, or correct the camera's clock or time zone with "
            f"--video-offset SECONDS ({offset + track.times[0] - times[0]:.0f} starts both together)."
        )


def _format_span(times: np.ndarray) -> str:
    with suppress(OverflowError, ValueError):
        return "{:%Y-%m-%d %H:%M:%S} to {:%H:%M:%S} UTC".format(
            *(datetime.fromtimestamp(t, UTC) for t in times[[0, -1]])
        )
    return "an invalid time"
