"""From a mask to whole cracks and alligator areas, in pixels. `docs/measurement.md` gives the method."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackbench.survey.cracks.alligator import AlligatorArea, split_alligator_areas
from crackbench.survey.cracks.components import Components, Crack, TracedCrack, measure_cracks
from crackbench.survey.cracks.confidence import ProbabilityMap
from crackbench.survey.cracks.linking import link_fragments
from crackbench.survey.cracks.rules import PREDICTION_RULES, Rules
from crackbench.survey.cracks.width import measure_width

__all__ = ["AlligatorArea", "Crack", "Surface", "TracedCrack", "measure_cracks", "measure_surface"]

MIN_PHOTO_SIDE = 200  # Pixels. Where both sides are shorter, `min_length` and `min_evidence` shrink in proportion.


@dataclass(frozen=True)
class Surface:
    cracks: list[TracedCrack]  # Longest first, and outside the alligator areas.
    alligator_areas: list[AlligatorArea]
    mask: np.ndarray  # Without specks and blobs, and with a line across each linked gap.


def measure_surface(
    mask: np.ndarray, probability: np.ndarray | None = None, photo: np.ndarray | None = None, rules: Rules | None = None
) -> Surface:
    """Link the fragments of `mask`, drop what is not a crack, and measure the rest.

    Give `probability` only for a predicted mask: without it, the rules trust the mask. `photo` is RGB uint8; without
    it, widths are those of the mask.
    """
    mask = mask.astype(bool, copy=False)
    if not mask.any():
        return Surface([], [], mask)
    rules = rules or (Rules() if probability is None else PREDICTION_RULES)
    probability_map = None if probability is None else ProbabilityMap(probability, mask)
    components = Components(mask)
    if (linked := link_fragments(components, probability_map, rules)) is not None:
        del components  # Its labels take 4 bytes a pixel.
        components = Components(linked)
    by_label = _select_cracks(components, probability_map, rules)
    mask = components.draw_mask(by_label)
    del components

    areas, outside = split_alligator_areas(by_label.values(), mask)
    if areas:
        by_label = _select_cracks(Components(outside), probability_map, rules) if outside.any() else {}
    cracks = sorted(by_label.values(), key=lambda crack: -crack.length)
    if photo is not None and cracks:
        grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
        cracks = [measure_width(crack, grey) for crack in cracks]
    return Surface(cracks, areas, mask)


def _select_cracks(components: Components, probability: ProbabilityMap | None, rules: Rules) -> dict[int, TracedCrack]:
    """Return the components that resemble a crack, by label."""
    factor = min(1, max(components.labels.shape) / MIN_PHOTO_SIDE)
    min_length = factor * rules.min_length

    def resembles_crack(crack: TracedCrack) -> bool:
        if crack.length < max(min_length, rules.min_aspect_ratio * crack.mean_width):
            return False
        min_confidence = max(rules.min_confidence, factor * rules.min_evidence / crack.length)
        return not probability or probability.compute_confidence(np.concatenate(crack.centre_lines)) >= min_confidence

    # Most specks are too small to need measuring: a pixel adds at most √2 to the length.
    labels = (label for label in components.paths if 1.5 * components.areas[label] >= min_length)
    return {label: crack for label in labels if resembles_crack(crack := components.measure_component(label))}
