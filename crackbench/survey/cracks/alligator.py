"""Find where cracks divide the pavement into many small pieces."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from crackbench.survey.cracks.components import TracedCrack, measure_cracks

MIN_PIECE_COUNT = 4
# The limits are in crack widths, since a photo may have no scale. A piece's size is the square root of its area.
MIN_PIECE_SIZE, MAX_PIECE_SIZE = 2, 60
MAX_GAP = 3  # A piece counts as enclosed despite a gap of this size in its outline.
MIN_WIDTH = 3  # Pixels. A thinner mask says nothing about the scale.
CANVAS_WIDTH = 2  # The width of a crack on the canvas, which makes the cost independent of the photo's scale.


@dataclass(frozen=True)
class AlligatorArea:
    polygon: np.ndarray = field(compare=False, repr=False)  # (n, 2) x, y.
    area: float
    length: float  # Of the cracks inside it.


def split_alligator_areas(cracks: Iterable[TracedCrack], mask: np.ndarray) -> tuple[list[AlligatorArea], np.ndarray]:
    """Return the alligator areas that the `cracks` of `mask` enclose, and the mask without the lines inside them."""
    outlines = [(polygon, crack.mean_width) for crack in cracks for polygon in _outline_pieces(crack)]
    areas, outside = [], mask.copy() if outlines else mask
    for corners, width in outlines:
        polygon = np.rint(corners).clip(0, np.array(mask.shape[::-1]) - 1).astype(np.int32)
        margin = math.ceil(width) + 1  # Or the rim of a bounding crack would remain, as a crack of its own.
        (left, top), (right, bottom) = (polygon.min(axis=0) - margin).clip(0), polygon.max(axis=0) + margin + 1
        crop, shifted = outside[top:bottom, left:right], [polygon - np.array([left, top], np.int32)]
        inside = cv2.polylines(cv2.fillPoly(np.zeros(crop.shape, np.uint8), shifted, 1), shifted, True, 1, 2 * margin)
        length = sum(crack.length for crack in measure_cracks(crop & inside))
        areas.append(AlligatorArea(polygon, cv2.contourArea(polygon), length))
        crop[inside > 0] = False
    return areas, outside


def _outline_pieces(crack: TracedCrack) -> Iterator[np.ndarray]:
    """Yield an (n, 2) x, y polygon around each group of adjacent pieces that `crack` encloses."""
    if crack.branches < MIN_PIECE_COUNT:
        return
    scale, thickness = CANVAS_WIDTH / max(MIN_WIDTH, crack.mean_width), MAX_GAP * CANVAS_WIDTH
    points = np.concatenate(crack.centre_lines)
    origin = points.min(axis=0) - 2 * thickness / scale
    columns, rows = ((points.max(axis=0) - origin) * scale + 2 * thickness).astype(int)
    pavement = np.ones((rows, columns), np.uint8)
    lines = [np.rint((line - origin) * scale).astype(np.int32) for line in crack.centre_lines]
    cv2.polylines(pavement, lines, False, 0, thickness)

    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(pavement, connectivity=4)
    pieces = np.asarray(pieces, np.int32)
    sizes = np.sqrt(statistics[:, cv2.CC_STAT_AREA]) / CANVAS_WIDTH
    is_piece = (sizes >= MIN_PIECE_SIZE) & (sizes <= MAX_PIECE_SIZE)
    is_piece[[0, pieces[0, 0]]] = False  # The cracks, and the pavement around them.
    if is_piece.sum() < MIN_PIECE_COUNT:
        return
    # Lines within one piece size of the pieces bound further pieces, which are open. A closing fills those.
    reach = float(np.median(sizes[is_piece])) * CANVAS_WIDTH + thickness
    closed_pieces = is_piece[pieces]
    network = closed_pieces | ((pavement == 0) & (_compute_distances(closed_pieces) <= reach))
    margin = math.ceil(reach) + 1
    background = _compute_distances(np.pad(network, margin)) > reach
    # The lines were drawn wider than the cracks, and this takes that back.
    zone = _compute_distances(background)[margin:-margin, margin:-margin] > reach + (thickness - CANVAS_WIDTH) / 2
    _, groups = cv2.connectedComponents(zone.view(np.uint8))
    piece_groups = np.zeros(len(is_piece), int)
    piece_groups[pieces] = groups
    piece_counts = np.bincount(piece_groups[is_piece], minlength=groups.max() + 1)
    for outline in cv2.findContours(zone.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if piece_counts[groups[outline[0, 0, 1], outline[0, 0, 0]]] >= MIN_PIECE_COUNT:
            yield cv2.approxPolyDP(outline, CANVAS_WIDTH / 2, True)[:, 0] / scale + origin


def _compute_distances(target: np.ndarray) -> np.ndarray:
    """Return each pixel's distance to the nearest true pixel of `target`."""
    return cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
