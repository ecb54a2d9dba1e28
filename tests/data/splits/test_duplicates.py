import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from split_helpers import draw_photo

from crackbench.data.decoding.images import hash_pixels
from crackbench.data.splits.duplicates import compute_descriptor, label_copies


def label_images(images):
    return label_copies(list(map(hash_pixels, images)), list(map(compute_descriptor, images)))


@given(
    st.integers(10, 10_000),
    st.integers(0, 3),
    st.booleans(),
    st.tuples(st.integers(64, 300), st.integers(64, 300)),
    st.floats(0.8, 1.2),
    st.integers(60, 100),
)
def test_transformed_copy_matches_only_its_original(seed, quarter_turns, is_flipped, size, gain, quality):
    original = draw_photo(seed, (96, 128))
    copy = np.rot90(original[::-1] if is_flipped else original, quarter_turns)
    copy = cv2.convertScaleAbs(cv2.resize(copy, size, interpolation=cv2.INTER_AREA), alpha=gain)
    copy = cv2.imdecode(cv2.imencode(".jpg", copy, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)
    labels = label_images([original, copy, *map(draw_photo, range(5))])
    assert labels[0] == labels[1] and len(set(labels)) == 6


def test_every_copy_is_found_among_many_images():
    originals = [draw_photo(seed) for seed in range(400)]
    labels = label_images(originals + [np.rot90(image).copy() for image in originals] + originals[:1] * 50)
    assert labels[:400] == labels[400:800] and len(set(labels)) == 400


@pytest.mark.parametrize("feature", ["none", "gradient", "vignette", "line", "caption", "border"])
def test_low_texture_photos_with_a_shared_feature_are_distinct(feature):
    rows, columns = np.mgrid[-1:1:128j, -1:1:128j]
    shared = {
        "none": 0,
        "gradient": 40 * rows + 20 * columns,
        "vignette": -50 * (rows**2 + columns**2),
        "line": -90 * (abs(rows) < 0.03),
        "caption": -1.0 * cv2.putText(np.zeros((128, 128), np.uint8), "CAM 1", (4, 120), 0, 0.5, 120),
        "border": -120 * (rows**2 + columns**2 + 0.3 * rows > 1),
    }[feature]
    noise = np.random.default_rng(0).normal(150, 3, (30, 128, 128))
    assert len(set(label_images([np.dstack([(layer + shared).astype(np.uint8)] * 3) for layer in noise]))) == 30


@pytest.mark.parametrize("noise_sigma", [0, 2])
def test_reencoded_copy_of_a_crack_on_a_smooth_surface_matches(noise_sigma):
    gray = np.random.default_rng(0).normal(150, noise_sigma, (96, 96)).astype(np.uint8)
    original = np.dstack([cv2.polylines(gray, [np.array([[3, 20], [40, 45], [60, 30], [90, 70]])], False, 60, 3)] * 3)
    copy = cv2.imdecode(cv2.imencode(".jpg", original[::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)
    assert len(set(label_images([original, copy]))) == 1


def draw_noisy_photo(seed):
    """One fixed crack on pavement whose finest noise aliases when it is reduced."""
    rng = np.random.default_rng(seed)
    gray = cv2.resize(rng.normal(150, 18, (6, 6)), (64, 64), interpolation=cv2.INTER_CUBIC) + rng.normal(
        0, 10, (64, 64)
    )
    crack = cv2.polylines(np.zeros((64, 64), np.uint8), [np.array([[3, 20], [25, 35], [60, 28]])], False, 90, 2)
    return np.dstack([(gray - crack).clip(0, 255).astype(np.uint8)] * 3)


@pytest.mark.parametrize("side", [32, 40, 48])
def test_nearest_neighbor_reduction_matches_only_its_original_despite_a_shared_crack(side):
    originals = [draw_noisy_photo(seed) for seed in range(10)]
    reduced = [cv2.resize(image, (side, side), interpolation=cv2.INTER_NEAREST_EXACT) for image in originals]
    labels = label_images(originals + reduced)
    assert labels[:10] == labels[10:] and len(set(labels)) == 10


def test_blank_tiles_are_not_copies():
    assert len(set(label_images([np.full((64, 64, 3), value, np.uint8) for value in (0, 0, 200)]))) == 3
