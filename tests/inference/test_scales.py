"""Combining scales, and searching for them."""

import numpy as np
import pytest

from crackbench.inference.predictor import Predictor


def create_predictor(predict, **options):
    """`predict` maps a tile's shape to its probabilities. Also returns the widths that it is called with."""
    widths = []

    def backend(tiles, keys):
        widths.append(tiles.shape[2])
        return np.stack([predict(tile.shape[:2]) for tile in tiles]).astype(np.float32)

    return Predictor(backend, tile_size=4096, **options), widths


def draw_line(shape):
    return np.abs(np.indices(shape)[0] + 0.5 - shape[0] / 2) < 2


def test_scales_are_averaged():
    predictor, widths = create_predictor(lambda shape: np.full(shape, shape[1] / 200), scale=0.5, scales=[0.5, 1, 2])
    np.testing.assert_allclose(predictor.predict_probability(np.zeros((80, 200, 3), np.uint8)), 1.75 / 3, rtol=1e-6)
    assert widths == [50, 100, 200]


@pytest.mark.parametrize(
    "artefact", [lambda shape: np.indices(shape)[0] % 16 < 4, np.zeros], ids=["texture", "nothing"]
)
def test_search_stops_before_the_scales_that_lose_the_crack(artefact):
    predictor, widths = create_predictor(lambda s: draw_line(s) if s[1] <= 300 else artefact(s), scale_search=True)
    mask = predictor.predict_mask(np.zeros((640, 1200, 3), np.uint8))
    assert mask[320].all() and not mask[:290].any() and not mask[350:].any()
    assert widths == [75, 150, 300, 600]


def test_search_finds_a_hairline_that_coarse_scales_miss():
    predictor, _ = create_predictor(lambda shape: draw_line(shape) * (shape[1] >= 600), scale_search=True)
    mask = predictor.predict_mask(np.zeros((640, 1200, 3), np.uint8))
    assert mask[320].all() and mask.mean(axis=1).sum() <= 6


def test_search_enlarges_a_small_photo():
    predictor, widths = create_predictor(draw_line, scale_search=True)
    predictor.predict_mask(np.zeros((200, 250, 3), np.uint8))
    assert widths[-3:] == [125, 250, 500]


@pytest.mark.parametrize("shape", [(1, 1), (39, 500), (81, 83)])
def test_search_takes_a_photo_of_any_size(shape):
    predictor, _ = create_predictor(np.ones, scale_search=True)
    assert predictor.predict_mask(np.zeros((*shape, 3), np.uint8)).sum() == shape[0] * shape[1]
