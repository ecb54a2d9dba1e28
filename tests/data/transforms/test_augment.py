"""Painted cracks, distractors and label repair."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crackbench.config.schema import DataConfig
from crackbench.data.sets import SetProfile
from crackbench.data.transforms.augment import Augmenter
from crackbench.data.transforms.label_repair import ignore_short_labels, widen_labels
from crackbench.data.transforms.painted_cracks import paint_cracks
from crackbench.data.transforms.resize import IGNORED, resize_soft_target

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(8, 90), st.sampled_from([16, 50, 64]))
def test_full_augmentation_depends_only_on_its_seed(seed, height, crop):
    config = DataConfig(crop=crop, jitter=1, distractors=1, painted_cracks=1, clutter=1, soft_labels=True)
    photo, target = np.random.default_rng(0).integers(256, size=(height, 70, 3), dtype=np.uint8), np.eye(height, 70)
    first, second = (Augmenter(config).augment_pair(photo, target, seed, SetProfile(1, [0.2, 3], 3)) for _ in range(2))
    assert (first[0].shape, first[0].dtype, first[1].shape) == ((crop, crop, 3), np.uint8, (crop, crop))
    assert 0 <= first[1].min() <= first[1].max() <= 1 + 1e-5
    assert all(map(np.array_equal, first, second))


@given(SEEDS)
def test_distractors_add_no_label(seed):
    augmenter, photo = Augmenter(DataConfig(distractors=1)), np.full((40, 60, 3), 128, np.uint8)
    assert not augmenter.augment_pair(photo, np.zeros((40, 60)), seed, SetProfile(1, [1], 3))[1].any()


@given(SEEDS)
def test_painted_crack_is_darker_where_it_is_labelled(seed):
    photo = np.full((96, 96, 3), 0.6, np.float32)
    coverage = paint_cracks(np.random.default_rng(seed), photo)
    assert photo[coverage > coverage.max() / 2].mean() < photo[coverage == 0].mean()


def test_soft_label_keeps_the_area_and_the_ignored_region():
    target = np.zeros((40, 40), np.int8)
    target[5], target[20:] = 1, IGNORED
    resized = resize_soft_target(target, (10, 10))
    assert resized[:5].sum() == 40 / 16 and (resized[5:] == IGNORED).all()


def test_only_thin_labels_are_widened():
    target = np.zeros((60, 80), np.float32)
    target[10], target[30:39] = 1, 1
    widths = (widen_labels(target, 3)[:, 40] > 0.5).reshape(3, 20).sum(axis=1)
    assert widths.tolist() == [3, 9, 0]


def test_dots_and_their_surroundings_are_ignored():
    target = np.zeros((60, 80), np.int8)
    target[10], target[14:16, 30:32] = 1, 1
    repaired = ignore_short_labels(target, 20)
    assert (repaired[10] == 1).all() and (repaired[11:20, 26:36] == IGNORED).all() and not repaired[30:].any()
