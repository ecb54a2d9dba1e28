"""Bridge the gaps between the fragments of a crack."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from crackbench.survey.cracks.components import CHORD_LENGTH, Components, project_offsets
from crackbench.survey.cracks.confidence import ProbabilityMap
from crackbench.survey.cracks.rules import Rules

MAX_WIDTH_RATIO = 5  # A component this many times as wide as a fragment is a blob, and not its continuation.


class Link(NamedTuple):
    cost: float  # The gap as a fraction of the longest that the rules allow.
    labels: tuple[int, int]
    ends: np.ndarray  # (2, 2) x, y.
    width: float


def link_fragments(components: Components, probability: ProbabilityMap | None, rules: Rules) -> np.ndarray | None:
    """Return the mask with a line across each linked gap, or None where there is no link."""
    if len(components.paths) < 2 or not (links := list(_find_links(components, probability, rules))):
        return None
    mask, parents = components.draw_mask(components.paths), {label: label for label in components.paths}

    def find_root(label: int) -> int:
        while parents[label] != label:
            parents[label] = parents[parents[label]]
            label = parents[label]
        return label

    # Kruskal's algorithm: two fragments that face each other get one bridge, since a second would count twice.
    for link in sorted(links, key=lambda link: link.cost):
        first, second = map(find_root, link.labels)
        if first != second:
            parents[first] = second
            # OpenCV draws a line of thickness 2 or more about 1 px wider than that.
            cv2.polylines(mask.view(np.uint8), [link.ends], False, 1, max(1, round(link.width) - 1))
    return mask


def _find_links(components: Components, probability: ProbabilityMap | None, rules: Rules) -> Iterator[Link]:
    """Yield a link from each tip to the nearest component ahead of it, if the rules allow that gap."""
    skeleton, widths = components.skeleton, np.zeros(len(components.areas))
    for label, paths in components.paths.items():
        widths[label] = 2 * skeleton.radii[np.concatenate(paths)].mean() - 1
    for label, paths in components.paths.items():
        width, length = widths[label], sum(map(len, paths))
        max_gap = min(length, rules.gap_pixels + rules.gap_widths * width)  # A short fragment has no sure direction.
        for inward in (path[::order] for path in paths if len(path) > 1 for order in (1, -1)):
            if not skeleton.is_tip(inward[0]):
                continue
            tip, radius = skeleton.points[inward[0]], float(skeleton.radii[inward[0]])
            direction = tip - skeleton.points[inward[min(len(inward) - 1, round(2 * (CHORD_LENGTH + width)))]]
            direction /= math.hypot(*direction)
            pixels, labels = components.find_pixels(tip, max_gap * (1 + rules.support_gain) + radius)
            axial, lateral = project_offsets(pixels - tip, direction)
            is_target = (labels != label) & (axial > 0) & (widths[labels] <= MAX_WIDTH_RATIO * width)
            if not is_target.any():
                continue
            gaps = np.where(is_target, np.hypot(axial, rules.lateral_cost * lateral) - radius, np.inf)
            nearest = gaps.argmin()
            ends, target = np.array([tip, pixels[nearest]], np.int32)[:, ::-1] - 1, int(labels[nearest])
            support = probability.compute_support(_list_gap_points(ends, radius)) if probability else 0
            if (cost := gaps[nearest] / (max_gap * (1 + rules.support_gain * support))) <= 1:
                yield Link(cost, (label, target), ends, min(width, widths[target]))


def _list_gap_points(ends: np.ndarray, radius: float) -> np.ndarray:
    """Return the points of a link that lie outside both fragments. The link starts `radius` px inside the first."""
    distance = math.dist(*ends)
    steps = np.arange(min(radius, distance - 1), distance - 0.5)
    return ends[0] + steps[:, None] / distance * (ends[1] - ends[0])
