"""Find copies of an image, also when flipped, rotated by quarter turns, resized, re-encoded or changed in brightness.

A descriptor is `LETTERS,PIXEL_COUNT,TEXTURE_AMPLITUDE`, with a letter for each of the lowest DCT coefficients of the
band-passed thumbnail. The letter is the coefficient's value. Its case is the sign of the same coefficient of the
texture: the thumbnail without its strong features. A flip negates the odd frequencies of one axis and a transposition
swaps the axes, so one descriptor serves all eight orientations.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

THUMBNAIL_SIDE = 64
FREQUENCY_COUNT = 16
COEFFICIENT_COUNT = FREQUENCY_COUNT**2
# Gaussian blurs with sigma 1 and 3, as matrices: on a thumbnail, two products are faster than a filter.
BLURS = [cv2.GaussianBlur(np.eye(THUMBNAIL_SIDE, dtype=np.float32), (1, 4 * sigma + 1), sigma) for sigma in (1, 3)]
DCT_BASIS = cv2.dct(np.eye(THUMBNAIL_SIDE, dtype=np.float32), flags=cv2.DCT_ROWS)[:, :FREQUENCY_COUNT].copy()
WEIGHTS = np.sqrt(np.hypot(*np.indices((FREQUENCY_COUNT, FREQUENCY_COUNT)))).astype(np.float32).ravel()
CLIP_FACTOR = 3
MIN_CONTRAST_LIMIT = 6.0  # In gray levels. A lower limit would let JPEG noise outweigh a crack on a smooth surface.
MIN_COEFFICIENT_LIMIT = 0.1
LEVELS_PER_SIGN = 13  # Each coefficient is one letter: a to m if negative, n to z if positive.
CASE_BIT = ord("a") - ord("A")
FEATURELESS = "-"  # A blank tile is a copy of nothing, or it would join all the photos that have one.
MIN_CORRELATION = 0.9  # Distinct frames of one vehicle camera reach 0.86.
MIN_RESIZED_CORRELATION = 0.85  # Distinct noisy photos of one identical crack reach 0.81.
MIN_ALIASED_CORRELATION = 0.6  # Resizing without antialiasing lowers a copy to this, so its texture must match too.
MIN_TEXTURE_CORRELATION = 0.27  # Four standard deviations of independent textures.
MAX_AMPLITUDE_RATIO = 1.4

PARITIES = np.indices((FREQUENCY_COUNT, FREQUENCY_COUNT)).reshape(2, -1) % 2
FLIPS = np.array([0 * PARITIES[0], *PARITIES, PARITIES[0] ^ PARITIES[1]])  # 1 where a flip negates a coefficient.
TRANSPOSITION = np.arange(COEFFICIENT_COUNT).reshape(FREQUENCY_COUNT, -1).T.ravel()
HASH_TABLE_COUNT = 64
MAX_BUCKET_NEIGHBORS = 4  # Bounds the comparisons for each image, however many images share its bucket.
PAIRS_PER_BATCH = 4096


def compute_descriptor(photo: np.ndarray) -> str:
    """Return the descriptor of an RGB image, or `FEATURELESS`."""
    gray = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32)
    thumbnail = cv2.resize(gray, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    fine, coarse = (blur @ thumbnail @ blur.T for blur in BLURS)
    band = fine - coarse
    # Clipping keeps strong shared features, such as lane lines, captions or a vignette, from deciding a match.
    coefficients = _compute_coefficients(_clip_outliers(band, MIN_CONTRAST_LIMIT))
    if np.abs(coefficients).max() < MIN_COEFFICIENT_LIMIT:
        return FEATURELESS
    coefficients = _clip_outliers(coefficients, MIN_COEFFICIENT_LIMIT)
    levels = coefficients * ((LEVELS_PER_SIGN - 0.01) / np.abs(coefficients).max())
    local_amplitudes = cv2.dilate(np.abs(band), np.ones((7, 7), np.uint8))
    texture_amplitude = _get_quantile(local_amplitudes, 0.25)
    texture = _compute_coefficients(band * (local_amplitudes < CLIP_FACTOR * texture_amplitude))
    letters = (levels + np.where(texture > 0, ord("n"), ord("N"))).astype(np.uint8)
    return f"{letters.tobytes().decode()},{gray.size},{texture_amplitude:.2f}"


def _compute_coefficients(thumbnail: np.ndarray) -> np.ndarray:
    return (DCT_BASIS.T @ thumbnail @ DCT_BASIS).ravel() * WEIGHTS


def _get_quantile(values: np.ndarray, fraction: float) -> float:
    """Several times faster than `np.quantile` on arrays this small."""
    index = int(fraction * values.size)
    return float(np.partition(values.ravel(), index)[index])


def _clip_outliers(values: np.ndarray, min_limit: float) -> np.ndarray:
    limit = max(CLIP_FACTOR * _get_quantile(np.abs(values), 0.5), min_limit)
    return np.minimum(np.maximum(values, -limit), limit)


def label_copies(digests: Sequence[str], descriptors: Sequence[str]) -> list[int]:
    """Return a label for each image. Copies share a label. An empty descriptor matches by digest only."""
    first_indices: dict[str, int] = {}
    indices = [index for index, descriptor in enumerate(descriptors) if descriptor != FEATURELESS]
    pairs = [(first_indices.setdefault(digests[index], index), index) for index in indices]
    described = list({digests[index]: index for index in indices if descriptors[index]}.values())
    if len(described) > 1:
        pairs += np.take(described, _find_similar_pairs([descriptors[index] for index in described])).tolist()
    return label_components(len(digests), pairs)


def label_components(node_count: int, edges: Iterable[tuple[int, int]]) -> list[int]:
    """Return the label of each node's connected component."""
    starts, ends = np.array(list(edges), int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(starts), bool), (starts, ends)), (node_count, node_count))
    return connected_components(graph, directed=False)[1].tolist()


def _find_similar_pairs(descriptors: Sequence[str]) -> np.ndarray:
    """Return the pairs of indices whose descriptors correlate in any of the eight orientations."""
    texts, *numbers = zip(*(descriptor.split(",") for descriptor in descriptors), strict=True)
    pixel_counts, amplitudes = np.array(numbers, float)
    letters = np.frombuffer("".join(texts).encode(), np.uint8).reshape(len(texts), -1)
    vectors = (letters | CASE_BIT) - np.float32(ord("n") - 0.5)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    candidates = _find_candidate_pairs(np.ascontiguousarray((vectors > 0).T))
    similar = []
    for pairs in np.array_split(candidates, len(candidates) // PAIRS_PER_BATCH + 1):
        is_resized = pixel_counts[pairs[:, 0]] != pixel_counts[pairs[:, 1]]
        correlations = _correlate_pairs(vectors[pairs])
        matches = correlations >= np.where(is_resized, MIN_ALIASED_CORRELATION, MIN_CORRELATION)[:, None]
        is_close = correlations.max(axis=1) >= MIN_RESIZED_CORRELATION
        pairs, is_close, matches = (values[matches.any(axis=1)] for values in (pairs, is_close, matches))
        textures = np.where(letters[pairs] & CASE_BIT, 1, -1) / FREQUENCY_COUNT
        has_same_texture = (matches & (_correlate_pairs(textures) >= MIN_TEXTURE_CORRELATION)).any(axis=1)
        # Compression and aliasing can replace a faint texture, but then they also change its amplitude.
        is_comparable = amplitudes[pairs].max(axis=1) < MAX_AMPLITUDE_RATIO * amplitudes[pairs].min(axis=1)
        similar.append(pairs[has_same_texture | (is_close & ~is_comparable)])
    return np.concatenate(similar)


def _correlate_pairs(unit_vectors: np.ndarray) -> np.ndarray:
    """Map (pair, 2, coefficient) to the correlation in each orientation, (pair, 8)."""
    first, second = unit_vectors[:, 0], unit_vectors[:, 1]
    signs = (1 - 2 * FLIPS.T).astype(np.float32)
    return np.hstack([(first * second) @ signs, (first * second.take(TRANSPOSITION, axis=1)) @ signs])


def _find_candidate_pairs(is_positive: np.ndarray) -> np.ndarray:
    """Locality-sensitive hashing on the signs of the coefficients, given as (coefficient, image)."""
    image_count = is_positive.shape[1]
    # One more bit for each doubling keeps the expected number of images in a bucket constant.
    pair_count = image_count.bit_length() // 2 + 2
    bit_values = 2 ** np.arange(2 * pair_count)
    above_diagonal = np.flatnonzero(np.arange(COEFFICIENT_COUNT) < TRANSPOSITION)
    generator = np.random.RandomState(0)  # Its stream is frozen, so groups do not depend on the NumPy version.
    encoded_pairs = []
    for _ in range(HASH_TABLE_COUNT):
        # The coefficients come in transposed pairs, so the minimum key over all orientations is invariant.
        chosen = generator.choice(above_diagonal, pair_count, replace=False)
        indices = np.concatenate([chosen, TRANSPOSITION[chosen]])
        flip_masks = (FLIPS[:, indices] @ bit_values)[:, None]
        orientations = [bit_values @ is_positive[order] for order in (indices, TRANSPOSITION[indices])]
        keys = np.concatenate([key ^ flip_masks for key in orientations]).min(axis=0)
        keys, order = np.divmod(np.sort(keys * image_count + np.arange(image_count)), image_count)
        for offset in range(1, MAX_BUCKET_NEIGHBORS + 1):
            positions = np.flatnonzero(keys[offset:] == keys[:-offset])
            encoded_pairs.append(order[positions] * image_count + order[positions + offset])
    return np.column_stack(np.divmod(np.unique(np.concatenate(encoded_pairs)), image_count))
