"""Decode a video's timestamps, start time and upright frames."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import av
import numpy as np

from crackbench.data.decoding.pillow_files import UnreadableError, check_size

MAX_DECODED_SECONDS = 3  # A frame that is further ahead is reached by seeking.
MIN_YEAR = 1990  # A camera with no clock writes the start of an epoch.
DAMAGE_REMEDY = "Copy it from the camera again, or repair it with ffmpeg."


class Video:
    """Reading frames in increasing order decodes the file at most once. It is not thread-safe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._report_damage("it is not a video, or its header is damaged"):
            self.container: Any = av.open(str(path.resolve()))
            self.stream: Any = self.container.streams.best("video")
            if self.stream is None or self.stream.codec_context is None:
                raise UnreadableError(path, "it has no video stream that can be decoded", "Convert it to H.264 MP4.")
        check_size(path, self.stream.width, self.stream.height)  # type: ignore[attr-defined]
        self.stream.codec_context.options = {"err_detect": "explode"}  # Concealed damage looks like cracks.
        self.time_base = float(self.stream.time_base)
        self._frames: Iterator[Any] = iter(())
        self._timestamp: int | None = None

    def list_timestamps(self) -> np.ndarray:
        """Return the timestamp of each frame up to any damage, without decoding it. Call this first."""
        timestamps = []
        with suppress(av.FFmpegError):
            for packet in self.container.demux(self.stream):
                timestamp = packet.dts if packet.pts is None else packet.pts
                if timestamp is not None and packet.size and not (packet.is_discard or packet.is_corrupt):
                    timestamps.append(timestamp)
        if not timestamps:
            raise UnreadableError(self.path, "it has no frames with timestamps", DAMAGE_REMEDY)
        return np.unique(timestamps)

    def get_declared_seconds(self) -> float:
        """Return the duration in the header, which a truncated file does not reach."""
        if self.container.format.name == "avi":  # Its duration is estimated from the file's size.
            return float(self.stream.frames * self.time_base)
        return float((self.stream.duration or 0) * self.time_base or (self.container.duration or 0) / av.time_base)

    def read_start_time(self) -> float | None:
        """Return POSIX seconds. Android's `creation_time` is the end of the recording."""
        metadata = {key.lower(): value for key, value in (self.stream.metadata | self.container.metadata).items()}
        for key in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(KeyError, ValueError):
                # A key that is stored twice has both values.
                if (time := datetime.fromisoformat(metadata[key].split(";")[0])).year >= MIN_YEAR:
                    is_end = key == "creation_time" and any(name.startswith("com.android.") for name in metadata)
                    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() - is_end * self.get_declared_seconds()
        return None

    def read_frame(self, timestamp: int, max_side: int | None = None) -> np.ndarray:
        """Return upright RGB with square pixels, or with `max_side` a reduced grey copy."""
        previous, self._timestamp = self._timestamp, None
        with self._report_damage("some frames are damaged, and are not surveyed"):
            if previous is None or not 0 < (timestamp - previous) * self.time_base <= MAX_DECODED_SECONDS:
                self._seek(timestamp)
            frame = next((frame for frame in self._frames if _get_timestamp(frame) >= timestamp), None)
            if frame is None or frame.is_corrupt:
                raise ValueError(timestamp)
            self._timestamp = _get_timestamp(frame)
            size = np.array([frame.width * float(self.stream.sample_aspect_ratio or 1), frame.height])
            width, height = np.rint(size * min(1, (max_side or np.inf) / size.max())).astype(int).tolist()
            pixel_format = "gray" if max_side else "rgb24"
            pixels = frame.to_ndarray(width=width, height=height, format=pixel_format, interpolation="AREA")
        return np.array(np.rot90(pixels, round(frame.rotation / 90)), order="C")

    def _seek(self, timestamp: int) -> None:
        """Move to a key frame at or before `timestamp`. In a file with no index, such as MPEG-TS, a seek overshoots."""
        for seconds in (0, MAX_DECODED_SECONDS, 10 * MAX_DECODED_SECONDS):
            self.container.seek(max(0, timestamp - round(seconds / self.time_base)), stream=self.stream)
            frames = self.container.decode(self.stream)
            first = next(frames, None)
            self._frames = (frame for group in ([first] if first else [], frames) for frame in group)
            if first and _get_timestamp(first) <= timestamp:
                return

    @contextmanager
    def _report_damage(self, cause: str) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, ValueError) as error:
            raise UnreadableError(self.path, cause, DAMAGE_REMEDY) from error


def _get_timestamp(frame: Any) -> int:
    return int((frame.dts or 0) if frame.pts is None else frame.pts)
