from itertools import pairwise

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from crackbench.inference.tiling import apply_flip_tta, plan_tiles, predict_sliding_window
from crackbench.inference.torch_backend import TorchBackend, pad_to_stride
from crackbench.inference.windows import classify_windows

sides = st.integers(1, 150)


@given(sides, sides, st.integers(8, 64))
def test_tiling_does_not_change_a_pixelwise_backend(height, width, tile_size):
    image = np.random.default_rng(0).random((height, width, 3), np.float32)

    def predict(tiles, keys):
        assert max(tiles.shape[1:3]) <= tile_size
        assert all((tile[0, 0] == image[corner]).all() for tile, (_, corner) in zip(tiles, keys, strict=True))
        return tiles[..., 0]

    np.testing.assert_allclose(predict_sliding_window(predict, image, tile_size, 0.25), image[..., 0], atol=1e-5)


def test_tiles_that_disagree_leave_no_seam():
    def predict(tiles, keys):
        return np.stack([np.full(tiles.shape[1:3], left > 0, np.float32) for _, (_, left) in keys])

    blended = predict_sliding_window(predict, np.zeros((64, 112, 3)), 64, 0.25)[32]
    assert (blended[0], blended[-1]) == (0, 1)
    assert np.abs(np.diff(blended)).max() < 0.15


@given(sides, sides, st.sampled_from([8, 32]))
def test_padding_mirrors_the_image_to_a_multiple_of_the_stride(height, width, stride):
    images = torch.rand(1, 3, height, width)
    expected = np.pad(images, ((0, 0), (0, 0), (0, -height % stride), (0, -width % stride)), mode="symmetric")
    np.testing.assert_array_equal(pad_to_stride(images, stride), expected)


@given(st.integers(1, 700), st.integers(1, 700), st.integers(60, 224), st.data())
def test_windows_cover_any_pixel_of_any_image(height, width, stride, data):
    row, column = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    image = np.zeros((height, width, 1), np.float32)
    image[row, column] = 1

    def classify(patches):
        assert patches.shape[1:3] == (224, 224)
        return patches.max(axis=(1, 2, 3))

    values = classify_windows(classify, image, 224, stride).compute_pixel_map()
    assert values.shape == (height, width) and np.isfinite(values).all()
    assert values[row, column] == 1
    assert not values[row + 224 :].any() and not values[:, column + 224 :].any()


@given(st.integers(1, 20_000), st.integers(32, 1024), st.floats(0, 0.75))
def test_tiles_cover_any_length_with_the_requested_overlap(length, tile_size, overlap):
    size, offsets = plan_tiles(length, tile_size, overlap)
    assert size <= tile_size and (offsets[0], offsets[-1] + size) == (0, length)
    assert all(size - (later - earlier) >= int(tile_size * overlap) - 1 for earlier, later in pairwise(offsets))


@given(sides, sides)
def test_flips_are_reversed_and_uint8_is_scaled_to_the_unit_range(height, width):
    image = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    backend = apply_flip_tta(TorchBackend(lambda images, _: images[:, 1], torch.device("cpu")))
    np.testing.assert_allclose(predict_sliding_window(backend, image, 64, 0.25), image[..., 1] / 255, atol=1e-5)
