"""Follow a camera over the road by the shift between consecutive frames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from crackbench.errors import UserError
from crackbench.survey.geometry.transforms import Size, create_scaling
from crackbench.survey.geometry.views import View
from crackbench.survey.sources.video import Video

REDUCED_SIDE = 256
MIN_PEAK = 8  # Standard deviations of the correlation surface. Unrelated frames reach about 6.
MIN_STILL_CORRELATION = 0.8
NO_MATCH = np.full(2, np.nan)


class Texture(NamedTuple):
    detail: np.ndarray
    spectrum: np.ndarray

    @classmethod
    def from_grey(cls, grey: np.ndarray) -> "Texture":
        """Padding to twice the size makes a shift of over half a frame unambiguous."""
        values = grey.astype(np.float32)
        detail = values - cv2.GaussianBlur(values, (0, 0), 3)
        return cls(detail, np.fft.rfft2(detail, [cv2.getOptimalDFTSize(length) * 2 for length in detail.shape], (0, 1)))


def measure_steps(video: Video, timestamps: Sequence[int], frame_size: Size, view: View) -> Iterator[np.ndarray]:
    """Yield the camera's step in plane pixels from each frame to the next, or NaN where the two do not match."""
    factor = min(1, REDUCED_SIDE / max(view.size))
    size = (max(2, round(view.size[0] * factor)), max(2, round(view.size[1] * factor)))
    to_reduced = create_scaling(view.size, size) @ view.to_plane
    previous = None
    for index, timestamp in enumerate(timestamps):
        current = None
        with suppress(UserError):  # A damaged frame is reported if it is chosen.
            grey = video.read_frame(timestamp, REDUCED_SIDE * (1 if view.homography is None else 3))
            homography = to_reduced @ create_scaling((grey.shape[1], grey.shape[0]), frame_size)
            current = Texture.from_grey(View(size, homography=homography).rectify(grey))
        if index:
            yield _find_shift(previous, current) / factor if previous and current else NO_MATCH
        previous = current


def _find_shift(previous: Texture, current: Texture) -> np.ndarray:
    """Phase correlation. A lane line along the road would give plain correlation a ridge, and no peak."""
    product = previous.spectrum * current.spectrum.conj()
    magnitude = np.abs(product)
    surface = np.fft.fftshift(np.fft.irfft2(product / (magnitude + magnitude.mean() / 10 + 1e-9)))
    row, column = np.unravel_index(surface[1:-1, 1:-1].argmax(), np.subtract(surface.shape, 2))
    peak = surface[row : row + 3, column : column + 3].clip(0)
    if peak[1, 1] <= MIN_PEAK * surface.std():
        return NO_MATCH
    centroid = np.array([peak.sum(axis=0), peak.sum(axis=1)]) @ np.arange(3) / peak.sum()
    shift = centroid + np.array([column, row]) - np.array(surface.shape[::-1]) // 2
    # In a view ahead, the bonnet and the horizon match in place while the road changes.
    first, second = (texture.detail.clip(-1, 1) for texture in (previous, current))
    is_changed = np.vdot(first, second) < MIN_STILL_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second)
    return NO_MATCH if is_changed and np.abs(shift).max() < 0.5 else np.asarray(shift)
