from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from split_helpers import list_seeds, load_manifest, write_photos

from crackbench.config.schema import DataConfig
from crackbench.data.manifest import SPLITS, Manifest, Sample
from crackbench.data.splits.folds import select_fold, select_split
from crackbench.errors import UserError

CROPS = st.tuples(st.integers(0, 15), st.sampled_from(SPLITS), st.booleans(), st.sampled_from([False] * 4 + [True]))


def create_manifest(crops):
    samples = [
        Sample(f"{index}.png", "mask", None, split, str(photo), str(index), crack_pixels=cracked, model_labelled=draft)
        for index, (photo, split, cracked, draft) in enumerate(crops)
    ]
    return Manifest("roads", "", samples)


@given(st.lists(CROPS, min_size=8, max_size=60), st.integers(2, 5), st.integers(0, 3))
def test_folds_test_each_reviewed_image_once_and_keep_photos_together(crops, fold_count, seed):
    manifest = create_manifest(crops)
    reviewed = [sample for sample in manifest.samples if not sample.model_labelled]
    assume(len({sample.photo for sample in reviewed}) >= fold_count)
    folds = [select_fold(manifest, fold, fold_count, seed) for fold in range(fold_count)]
    tested = Counter(sample.image for fold in folds for sample in fold.split("test"))
    assert tested == Counter(sample.image for sample in reviewed)
    for fold in folds:
        assert fold.split("test") and {sample.image for sample in fold.samples} >= tested.keys()
        assert len({(s.photo, s.split) for s in fold.samples}) == len({s.photo for s in fold.samples})
        assert not any(sample.model_labelled for sample in fold.split("val"))


def test_limited_folds_divide_the_same_images_evenly():
    manifest = create_manifest([(photo, SPLITS[photo % 3], True, False) for photo in range(30)])
    folds = [select_split(manifest, DataConfig(num_folds=3, fold=fold, limit=4)) for fold in range(3)]
    assert [fold.count_by_split() for fold in folds] == [{"train": 7, "val": 1, "test": 4}] * 3
    assert len({sample.image for fold in folds for sample in fold.samples}) == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_folds": 4, "fold": 0}, "3 source photos"),
        ({"num_folds": 2, "fold": 2}, "from 0"),
        ({"fold": 0}, "Set num"),
    ],
)
def test_impossible_fold_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        select_split(create_manifest([(photo, "train", True, False) for photo in range(3)]), DataConfig(**options))


def test_held_out_dataset_is_only_tested_on_and_its_copies_leave_training(tmp_path):
    first, second = write_photos(tmp_path / "a", range(10)), write_photos(tmp_path / "b", range(10, 20))
    learned = [seed for root in (first, second) for seed in list_seeds(load_manifest(root), "train", "val")]
    held_out = write_photos(tmp_path / "c", [learned[0], *range(20, 25)])
    manifest = select_split(load_manifest(held_out), DataConfig(train_on=[str(first), str(second)]))
    assert (manifest.name, list_seeds(manifest, "test")) == ("c", [learned[0], *range(20, 25)])
    assert list_seeds(manifest, "train", "val") == learned[1:]
    assert all(manifest.get_path(sample.image).is_file() for sample in manifest.samples)
