"""Training on several datasets at once."""

from collections import Counter

import numpy as np
import pytest
from helpers import create_crack_mask, generate_photo, save_image
from module_helpers import create_quiet_trainer

import crackbench
from crackbench.config.schema import TrainConfig
from crackbench.data.sampler import plan_schedule
from crackbench.data.sets import SetProfile
from crackbench.scoring.counts import count_pixels
from crackbench.scoring.metrics import SegmentationScores
from crackbench.scoring.sets import summarize_by_set


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """`wide` has 18 training images with 12 px labels, and `thin` has 2 with 1 px labels."""
    root = tmp_path_factory.mktemp("merged")
    for name, width, counts in (("wide", 12, (18, 6, 1)), ("thin", 1, (2, 2, 1))):
        mask = np.zeros((64, 256), bool)
        mask[20 : 20 + width] = True
        for split, count in zip(("train", "val", "test"), counts, strict=True):
            for number in range(count):
                save_image(root / name / split / "images" / f"{name}{split}{number}.png", generate_photo(mask.shape))
                save_image(root / name / split / "masks" / f"{name}{split}{number}.png", mask)
    return f"{root / 'wide'}+{root / 'thin'}"


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, 0.1), ({"balance": 1}, 0.5), ({"balance": 0.5}, 0.25), ({"set_weights": "thin:3"}, 0.75)],
)
def test_sets_are_drawn_by_weight(merged, options, expected):
    data = crackbench.CrackDataModule(merged, crop_size=32, **options)
    data.epoch_size, sources = 4000, data.get_dataset("train").sources
    counts = Counter(sources[index].dataset for index, _ in data.train_dataloader().sampler)
    assert counts["thin"] / 4000 == pytest.approx(expected, abs=0.03)


def test_zoom_and_label_width_follow_the_labels_unless_given(merged):
    options = {"zoom": [1, 2], "max_label_width": 6, "min_label_width": 3}
    profiles = crackbench.CrackDataModule(merged, **options).get_dataset("train").profiles
    assert profiles["thin"] == SetProfile(2, [1, 2], 3)
    assert profiles["wide"].zoom == pytest.approx([0.5, 1], rel=0.06)
    given = crackbench.CrackDataModule(merged, set_zooms="wide:0.2:0.3", set_label_widths="thin:5", **options)
    profiles = given.get_dataset("train").profiles
    assert (profiles["wide"].zoom, profiles["thin"].min_label_width) == ([0.2, 0.3], 5)


@pytest.mark.parametrize(
    ("text", "message"), [("thim:2", "thin"), ("thin", "cfd:2"), ("thin:0", "0.001"), ("thin:nan", "nan")]
)
def test_wrong_set_weight_names_its_cause(merged, text, message):
    with pytest.raises(crackbench.UserError, match=message):
        crackbench.CrackDataModule(merged, set_weights=text).prepare_data()


def test_validation_score_is_the_mean_over_sets(merged):
    data = crackbench.CrackDataModule(merged, balance=1)
    module = crackbench.Segmenter("unet", model_size="tiny", threshold=0, tune_threshold=False)
    (scores,) = create_quiet_trainer().validate(module, data, verbose=False)
    # At threshold 0 every pixel is crack, so a set's F1 follows from the width of its labels.
    assert scores["val/merit"] == pytest.approx((2 * 12 / 76 + 2 * 1 / 65) / 2)
    assert scores["val/f1"] == pytest.approx(2 * 74 / (74 + 8 * 64))


def test_crack_free_set_does_not_decide_the_validation_score():
    truth = create_crack_mask()
    rows = np.concatenate([count_pixels(truth, mask, 0.5) for mask in (truth, np.zeros_like(truth))])
    assert summarize_by_set(SegmentationScores(), rows, np.arange(2), tune_threshold=False).monitored_score == 1


def test_named_set_brings_its_own_mask_values(tmp_path):
    classes = np.zeros((48, 64), np.uint8)
    classes[:2], classes[10:14], classes[20:28] = 30, 150, 90
    for number in range(3):
        save_image(tmp_path / "paveseg/img_preview" / f"{number:06}.png", generate_photo())
        save_image(tmp_path / "paveseg/label_preview" / f"{number:06}.png", classes)
    _, target = crackbench.CrackDataModule("paveseg", root=tmp_path).get_dataset("val")[0]
    assert ((target > 0).sum(), (target < 0).sum()) == (2 * 64, 4 * 64)


def test_max_epochs_limits_the_budget_of_a_small_dataset():
    config = TrainConfig(samples=80_000, max_epochs=400, validations=1)
    assert [plan_schedule(config, count, 1).sample_count for count in (6, 1000)] == [2400, 80_000]
