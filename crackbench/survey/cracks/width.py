"""Measure a crack's width from the photo's intensity profile across its centre lines.

The mean profile is fitted with a dark bar under Gaussian blur. The width at half depth would not do: blur sets it
for a thin crack.
"""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from crackbench.survey.cracks.components import TracedCrack

MAX_PROFILE_COUNT = 400  # For each crack.
# These are in samples. A profile has at least `SAMPLES_PER_WIDTH` of them across the mask, or two to a pixel.
SAMPLES_PER_WIDTH = 16
PROFILE_RADIUS, MAX_SHIFT = 24, 10
OFFSETS = np.arange(-PROFILE_RADIUS, PROFILE_RADIUS + 1)
MAX_BAR_WIDTH = 28  # A wider bar leaves too little pavement in the profile, which is then sampled more coarsely.
MIN_STEP = 0.5  # Pixels between samples.
MAX_COARSENINGS = 3
ALIGNMENT_WINDOW = 7  # Neighbouring profiles that are averaged to find the crack's centre.
# Of the pavement's intensity. A band much wider than the mask must be darker to count, since it may be a stain.
MIN_CONTRAST, MIN_COARSE_CONTRAST = 0.02, 0.25
SIZE_STEP, SIZE_COUNT = 1.06, 60  # The ratio of neighbouring template sizes, and their number.
MIN_ERROR = 0.05  # Squared grey levels. It keeps a noise-free profile from magnifying the model's own error.
# Log-normal priors, as median and standard deviation of the logarithm. They decide where the profile does not:
# under blur, a thin dark bar and a wider, paler one look alike.
DEPTH_PRIOR = 0.55, 0.45  # Fraction of the pavement's intensity.
BLUR_PRIOR = 1.0, 0.7  # Pixels.


class Bar(NamedTuple):
    width: float  # Samples.
    contrast: float  # At the centre after blur, as a fraction of the pavement's intensity.
    template: np.ndarray  # Its darkness at `OFFSETS`, of mean 0.


def measure_width(crack: TracedCrack, grey: np.ndarray) -> TracedCrack:
    """Return `crack` with its widths from the photo `grey`, or unchanged if the photo shows no dark line there."""
    points, normals = _sample_centre_lines(crack.centre_lines)
    measured, step = crack, max(MIN_STEP, crack.mean_width / SAMPLES_PER_WIDTH)
    for coarsening in range(MAX_COARSENINGS + 1):
        offsets = step * np.arange(-PROFILE_RADIUS - MAX_SHIFT, PROFILE_RADIUS + MAX_SHIFT + 1, dtype=np.float32)
        strip = _interpolate(grey, *(points.T[..., None] + offsets * normals.T[..., None]))
        bar = _fit_bar(strip[:, MAX_SHIFT:-MAX_SHIFT].mean(axis=0), step)
        if bar.contrast >= (MIN_COARSE_CONTRAST if coarsening else MIN_CONTRAST):
            for _ in range(2):
                profiles = _align_profiles(strip, bar.template)
                bar = _fit_bar(profiles.mean(axis=0), step)
            width = bar.width * step
            peak = width * _compute_peak_ratio(profiles, bar, round(2 * width * len(points) / crack.length))
            measured = replace(crack, mean_width=width, max_width=max(width, min(peak, crack.max_width)))
            if bar.width <= MAX_BAR_WIDTH:
                break
        step *= 2
    return measured


def _sample_centre_lines(lines: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced points on polylines, and the unit normal at each."""
    starts = np.concatenate([line[:-1] for line in lines])
    chords = np.concatenate([line[1:] for line in lines]) - starts
    lengths = np.hypot(*chords.T)
    ends = lengths.cumsum()
    count = min(MAX_PROFILE_COUNT, math.ceil(ends[-1]))
    distances = (np.arange(count) + 0.5) * ends[-1] / count
    indices = np.searchsorted(ends, distances)
    tangents = chords[indices] / lengths[indices, None]
    points = starts[indices] + (distances - (ends - lengths)[indices])[:, None] * tangents
    return points.astype(np.float32), (tangents[:, ::-1] * (-1, 1)).astype(np.float32)


def _interpolate(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Sample `image` bilinearly. `cv2.remap` refuses an image with a side over 32,766 px."""
    rows, columns = image.shape
    x, y = x.clip(0, columns - 1), y.clip(0, rows - 1)
    left, top = np.floor(x), np.floor(y)
    x_weight, y_weight, indices = x - left, y - top, top.astype(np.intp) * columns + left.astype(np.intp)
    upper, lower = (
        image.take(first, mode="clip") * (1 - x_weight) + image.take(first + 1, mode="clip") * x_weight
        for first in (indices, indices + columns)
    )
    return upper + (lower - upper) * y_weight


def _align_profiles(strip: np.ndarray, template: np.ndarray) -> np.ndarray:
    """Centre each row of `strip` on its best match with `template`: a mask's centre line is not the crack's."""
    windows = np.lib.stride_tricks.sliding_window_view(strip, len(OFFSETS), axis=1)
    response = cv2.blur(np.einsum("ijk,k->ij", windows, template), (1, ALIGNMENT_WINDOW))
    return windows[np.arange(len(strip)), response.argmin(axis=1)]


def _compute_peak_ratio(profiles: np.ndarray, bar: Bar, window: int) -> float:
    """Return the largest local width over the mean width: at equal depth, a profile's darkness gives its width."""
    inside = np.abs(OFFSETS) <= min(PROFILE_RADIUS - 4, np.count_nonzero(bar.template > 0))
    smooth = cv2.blur(profiles, (1, max(2 * ALIGNMENT_WINDOW, window)))
    darkness = smooth[:, ~inside].mean(axis=1) - smooth[:, inside].mean(axis=1)
    return float(darkness.max() / max(darkness.mean(), 1e-6))


class Templates(NamedTuple):
    """Blurred bars of depth 1, at `OFFSETS`."""

    widths: np.ndarray
    blurs: np.ndarray
    means: np.ndarray
    peaks: np.ndarray
    norms: np.ndarray  # After subtracting the mean.
    shapes: np.ndarray  # Of mean 0 and norm 1.
    gradients: np.ndarray  # The change of `shapes` when a bar is enlarged by SIZE_STEP.
    gradient_norms: np.ndarray  # Squared.


@cache
def _build_templates() -> Templates:
    # A profile fixes its standard deviation sharply, and how that divides into width and blur only loosely.
    deviations = 0.4 * SIZE_STEP ** np.arange(SIZE_COUNT)[:, None]
    angles = np.linspace(0.1, 1.54, 25)
    widths, blurs = math.sqrt(12) * deviations * np.sin(angles), deviations * np.cos(angles)
    arguments = np.linspace(-6, 6, 601)
    normal_cdf = [(1 + math.erf(argument / math.sqrt(2))) / 2 for argument in arguments]
    rising = np.interp((OFFSETS + widths[..., None] / 2) / blurs[..., None], arguments, normal_cdf)
    bars = rising + rising[..., ::-1] - 1
    means = bars.mean(axis=-1)
    norms = np.linalg.norm(bars - means[..., None], axis=-1)
    shapes = (bars - means[..., None]) / norms[..., None]
    gradients = np.gradient(shapes, axis=0)
    gradients -= shapes * np.vecdot(gradients, shapes)[..., None]
    fields = widths, blurs, means, bars.max(axis=-1), norms, shapes, gradients, np.vecdot(gradients, gradients)
    return Templates(*map(np.concatenate, fields))


def _fit_bar(profile: np.ndarray, step: float) -> Bar:
    """Return the posterior mean width of the bar in `profile`, whose samples are `step` px apart."""
    templates, level = _build_templates(), float(profile.mean())
    darkness = level - profile.astype(float)
    darkness -= OFFSETS * (darkness @ OFFSETS / (OFFSETS @ OFFSETS))  # Uneven light.
    # Each template is refined to a size between those of its neighbours, by one Gauss-Newton step.
    projections, slopes = (templates.shapes @ darkness).clip(1e-6), templates.gradients @ darkness
    shifts = (slopes / (projections * templates.gradient_norms + 1e-12)).clip(-0.5, 0.5)
    explained = (projections + shifts * slopes) ** 2 / (1 + shifts**2 * templates.gradient_norms)
    depths = projections / templates.norms
    relative_depths = depths / (level + depths * templates.means)
    # With the noise level unknown, the likelihood is a power of the squared error. Samples within a pixel correlate.
    log_posterior = (
        -len(OFFSETS) * min(1, step) / 2 * np.log(darkness @ darkness - explained + MIN_ERROR)
        + _compute_log_prior(relative_depths, *DEPTH_PRIOR)
        + _compute_log_prior(templates.blurs * step, *BLUR_PRIOR)
        - 1e2 * (relative_depths - 1).clip(0)  # Nothing is darker than black.
    )
    best = log_posterior.argmax()
    weights = np.exp(log_posterior - log_posterior[best])
    width = weights @ (templates.widths * SIZE_STEP**shifts) / weights.sum()
    return Bar(float(width), relative_depths[best] * templates.peaks[best], templates.shapes[best].astype(np.float32))


def _compute_log_prior(values: np.ndarray, median: float, deviation: float) -> np.ndarray:
    return -0.5 * (np.log(values / median) / deviation) ** 2
