"""A mask's centre lines, as paths of pixels between tips and junctions."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

PixelPath = list[int]  # Indices into the skeleton's pixel array.

NEIGHBOR_OFFSETS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # Anticlockwise from east.
MAX_SPUR_WIDTHS = 1.0  # A side branch no longer than the crack is wide is boundary noise.


def _build_removal_table() -> np.ndarray:
    """Tabulate Guo and Hall's rule (Communications of the ACM 32, 1989) by sub-iteration and neighbourhood code."""
    ring = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners, next_sides = ring[::2], ring[1::2], np.roll(ring[::2], -1, axis=0)
    simple = (~sides & (corners | next_sides)).sum(axis=0) == 1
    neighbor_count = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    exposed = [~((rotated[1] | rotated[2] | ~rotated[7]) & rotated[0]) for rotated in (ring, np.roll(ring, 4, axis=0))]
    return simple & (neighbor_count >= 2) & (neighbor_count <= 3) & np.array(exposed)


REMOVAL_TABLE = _build_removal_table()


def thin_mask(mask: np.ndarray) -> np.ndarray:
    """Return the flat indices of the centre lines of a zero-padded mask.

    scikit-image scans the whole image in each iteration, which takes seconds at 12 megapixels. This
    visits only boundary pixels.
    """
    image = mask.astype(np.uint8)
    edge = np.flatnonzero(image > cv2.erode(image, np.ones((3, 3), np.uint8)))
    pixels = image.ravel().view(bool)
    offsets = np.array([row * mask.shape[1] + column for row, column in NEIGHBOR_OFFSETS])
    previously_changed, iteration = edge, 0
    while len(edge):
        neighbors = edge[:, None] + offsets
        removable = REMOVAL_TABLE[iteration % 2].take(np.packbits(pixels.take(neighbors), bitorder="little"))
        pixels[edge[removable]] = False
        # Only a pixel whose neighbourhood changed in the last two sub-iterations can become removable.
        changed = neighbors[removable].ravel()
        changed = changed[pixels.take(changed)]
        edge = np.sort(np.concatenate([changed, previously_changed[pixels.take(previously_changed)]]))
        edge = np.concatenate([edge[:1], edge[1:][edge[1:] != edge[:-1]]])  # `np.unique` takes several times as long.
        previously_changed, iteration = changed, iteration + 1
    return np.flatnonzero(pixels)


def compute_radii(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the distance to the background at the flat indices `pixels` of a zero-padded mask.

    `cv2.distanceTransform` gives the same, but takes half a second and 48 MB at 12 megapixels.
    """
    flat = mask.ravel()
    boundaries = np.flatnonzero(flat[1:] != flat[:-1]) + 1  # Each run's first pixel, and the pixel after its last.
    squares, active = np.full(len(pixels), np.inf), np.arange(len(pixels))
    row_offset = 0
    while len(active):
        probes = pixels[active] + np.array([[-row_offset], [row_offset]]) * mask.shape[1]
        after = np.searchsorted(boundaries, probes, "right").clip(1, len(boundaries) - 1)
        column_offsets = np.minimum(boundaries[after] - probes, probes - boundaries[after - 1] + 1) * flat[probes]
        squares[active] = np.minimum(squares[active], row_offset**2 + column_offsets.min(axis=0) ** 2)
        row_offset += 1
        active = active[squares[active] > row_offset**2]
    return np.sqrt(squares).astype(np.float32)


class Skeleton:
    def __init__(self, pixels: np.ndarray, width: int, radii: np.ndarray) -> None:
        self.points = np.column_stack(np.divmod(pixels, width)).astype(float)
        self.radii = radii
        self.neighbors = _find_neighbors(pixels, width)
        self.paths = list(self._trace_paths())
        while self._prune_spurs():
            self.paths = list(self._trace_paths())

    def is_tip(self, index: int) -> bool:
        return len(self.neighbors[index]) <= 1

    def _trace_paths(self) -> Iterator[PixelPath]:
        neighbors, visited_edges = self.neighbors, set[tuple[int, int]]()
        interior: set[int] = set()
        ends = [index for index, adjacent in neighbors.items() if len(adjacent) != 2]
        for starts in (ends, neighbors):  # The second pass finds closed loops.
            for start in starts:
                if start in interior:
                    continue
                if not neighbors[start] and starts is ends:
                    yield [start]
                for step in neighbors[start]:
                    if (start, step) in visited_edges:
                        continue
                    path = [start, step]
                    while len(adjacent := neighbors[path[-1]]) == 2 and path[-1] != start:
                        path.append(adjacent[adjacent[0] == path[-2]])
                    visited_edges |= {(start, step), (path[-1], path[-2])}
                    interior.update(path[1:-1])
                    yield path

    def _prune_spurs(self) -> bool:
        spurs = defaultdict(list)
        for path in self.paths:
            if self.is_tip(path[0]) != self.is_tip(path[-1]):
                outward = path[::-1] if self.is_tip(path[0]) else path
                distance = np.hypot(*(self.points[path[0]] - self.points[path[-1]]))
                if max(distance, len(path) - 1) <= MAX_SPUR_WIDTHS * 2 * self.radii[outward[0]] + 1:
                    spurs[outward[0]].append(outward)
        for junction, spur_paths in spurs.items():
            # Where a crack ends in a fork of spurs, the longest is the crack's own end.
            for path in sorted(spur_paths, key=len)[: len(self.neighbors[junction]) - 2]:
                self.neighbors[junction].remove(path[1])
                for index in path[1:]:
                    del self.neighbors[index]
        return bool(spurs)


def _find_neighbors(pixels: np.ndarray, width: int) -> dict[int, list[int]]:
    """Return adjacency lists. Diagonals that shortcut a 4-connected corner are omitted, since they form loops."""
    neighbor_pixels = np.add.outer(pixels, [row * width + column for row, column in NEIGHBOR_OFFSETS])
    indices = np.searchsorted(pixels, neighbor_pixels).clip(max=len(pixels) - 1)
    present = pixels[indices] == neighbor_pixels
    present[:, 1::2] &= ~present[:, ::2] & ~np.roll(present[:, ::2], -1, axis=1)
    adjacent, ends = indices[present].tolist(), present.sum(axis=1).cumsum().tolist()
    return {index: adjacent[start:end] for index, (start, end) in enumerate(pairwise([0, *ends]))}
