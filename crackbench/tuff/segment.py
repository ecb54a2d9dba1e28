"""TuFF from a grey image to a mask, and the search for its settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from crackbench.tuff.level_set import evolve_contour
from crackbench.tuff.tubularity import compute_initial_mask, compute_tubularity

SCALES = (1, 2, 3)


@dataclass(frozen=True, order=True)
class LevelSetSettings:
    sigma: float = 1  # The finest of three scales, in pixels.
    otsu_factor: float = 0.9
    min_area: float = 50  # At sigma 1. It grows with sigma².
    normal_growth: float = 1  # Speed across a crack, as a fraction of that along it.
    attraction: float = 0.8
    iterations: float = 20


def segment_image(grey: np.ndarray, settings: LevelSetSettings, region: np.ndarray | None = None) -> np.ndarray:
    return next(segment_candidates(grey, [settings], region))[1]


def segment_candidates(
    grey: np.ndarray, candidates: Sequence[LevelSetSettings], region: np.ndarray | None = None
) -> Iterator[tuple[LevelSetSettings, np.ndarray]]:
    """Candidates with one sigma share a field, and those that differ only in iterations share an evolution."""
    if region is not None and not region.any():
        yield from ((settings, region) for settings in candidates)
        return
    for sigma, sigma_group in groupby(sorted(candidates), lambda settings: settings.sigma):
        field = compute_tubularity(grey, [sigma * scale for scale in SCALES])
        groups = groupby(sigma_group, lambda s: (s.otsu_factor, s.min_area, s.normal_growth, s.attraction))
        for (otsu_factor, min_area, normal_growth, attraction), group in groups:
            mask = compute_initial_mask(field, otsu_factor, round(min_area * sigma**2))
            masks, iteration = evolve_contour(field, mask, normal_growth, attraction, region), 0
            for settings in group:
                while iteration < settings.iterations:
                    mask, iteration = next(masks, mask), iteration + 1
                yield settings, mask if region is None else mask & region
