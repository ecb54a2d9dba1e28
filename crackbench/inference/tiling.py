"""Predict an image of any size in overlapping tiles, and blend their probabilities."""

import math
from collections.abc import Callable, Sequence

import numpy as np

Corner = tuple[int, int]
TileKey = tuple[str, Corner]  # The photo's content hash and the tile's corner. It seeds sampling noise.
# Maps tiles (count, height, width, 3), as uint8 or as float32 in [0, 1], to float32 maps (count, height, width).
Backend = Callable[[np.ndarray, Sequence[TileKey]], np.ndarray]

TILE_MULTIPLE = 64
MIN_REDUCED_TILE_SIZE = 256
PIXELS_PER_BATCH = 512 * 512


def compute_offsets(length: int, tile_size: int, max_step: float) -> list[int]:
    """Return evenly spaced tile offsets, at most `max_step` apart, that cover `length` from edge to edge."""
    last_offset = max(0, length - tile_size)
    step_count = math.ceil(last_offset / max_step)
    return [step * last_offset // max(1, step_count) for step in range(step_count + 1)]


def plan_tiles(length: int, tile_size: int, overlap: float) -> tuple[int, list[int]]:
    """Return the size and offsets of the fewest tiles with this overlap. Large tiles are reduced to what that needs."""
    overlap_pixels = tile_size - max(1, int(tile_size * (1 - overlap)))
    count = len(compute_offsets(length, tile_size, tile_size - overlap_pixels))
    required = TILE_MULTIPLE * math.ceil((length + (count - 1) * overlap_pixels) / count / TILE_MULTIPLE)
    size = min(length, tile_size, max(required, MIN_REDUCED_TILE_SIZE, overlap_pixels + 1))
    return size, compute_offsets(length, size, max(1, size - overlap_pixels))


def apply_flip_tta(backend: Backend) -> Backend:
    """Return a back end that averages over each tile and its three mirror images."""

    def predict(tiles: np.ndarray, keys: Sequence[TileKey]) -> np.ndarray:
        flips = ((), (2,), (1,), (1, 2))
        return np.mean([np.flip(backend(np.flip(tiles, axes), keys), axes) for axes in flips], axis=0)

    return predict


def predict_sliding_window(
    backend: Backend, image: np.ndarray, tile_size: int, overlap: float, photo_hash: str = ""
) -> np.ndarray:
    """Return the (height, width) map of `image`, which is (height, width, 3)."""
    (height, tops), (width, lefts) = (plan_tiles(length, tile_size, overlap) for length in image.shape[:2])
    corners = [(top, left) for top in tops for left in lefts]
    if len(corners) == 1:
        return backend(image[None], [(photo_hash, corners[0])])[0]

    row_weights, column_weights = _compute_blend_weights(tops, height), _compute_blend_weights(lefts, width)
    blended = np.zeros(image.shape[:2], np.float32)
    batch_size = max(1, PIXELS_PER_BATCH // (height * width))
    for start in range(0, len(corners), batch_size):
        batch = corners[start : start + batch_size]
        regions = [np.s_[top : top + height, left : left + width] for top, left in batch]
        maps = backend(np.stack([image[region] for region in regions]), [(photo_hash, corner) for corner in batch])
        for (top, left), region, values in zip(batch, regions, maps, strict=True):
            blended[region] += values * row_weights[top][:, None] * column_weights[left]
    return blended.clip(0, 1, out=blended)


def _compute_blend_weights(offsets: list[int], size: int) -> dict[int, np.ndarray]:
    """Return each tile's weights along one axis: lowest at its edges, where it has least context, and summing to 1."""
    window = np.hanning(size + 2)[1:-1].astype(np.float32) + np.float32(1e-4)
    total = np.zeros(offsets[-1] + size, np.float32)
    for offset in offsets:
        total[offset : offset + size] += window
    return {offset: window / total[offset : offset + size] for offset in offsets}
