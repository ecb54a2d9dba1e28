from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from crackbench.data.manifest import SPLITS, Manifest, Sample
from crackbench.data.splits import assignment

crop_counts = st.lists(st.integers(1, 12), min_size=3, max_size=40)
seeds = st.integers(0, 99)


def make_crops(counts, split=None, prefix="p"):
    return [
        Sample(f"{prefix}{photo}-{crop}.jpg", split=split, photo=f"{prefix}{photo}", crack_pixels=photo % 3)
        for photo, count in enumerate(counts)
        for crop in range(count)
    ]


def complete_splits(samples, seed):
    return assignment.complete_splits(Manifest("", "", samples), seed)


def count_photo_splits(manifest):
    return len({(sample.photo, sample.split) for sample in manifest.samples})


@given(crop_counts, seeds, st.randoms())
def test_assignment_keeps_photos_whole_fills_every_split_and_ignores_order(counts, seed, random):
    samples = make_crops(counts)
    manifest = complete_splits(samples, seed)
    assert [sample.image for sample in manifest.samples] == [sample.image for sample in samples]
    assert count_photo_splits(manifest) == len(counts)
    assert all(manifest.count_by_split().values())
    random.shuffle(samples)
    assert set(complete_splits(samples, seed).samples) == set(manifest.samples)


@given(st.integers(5, 300), seeds)
def test_separate_photos_are_split_60_20_20(count, seed):
    counts = complete_splits(make_crops([1] * count), seed).count_by_split()
    assert all(abs(counts[split] - tenths * count / 10) <= 1 for split, tenths in zip(SPLITS, (6, 2, 2), strict=True))


@given(crop_counts, seeds)
def test_given_test_split_is_kept_and_its_labels_do_not_affect_validation(counts, seed):
    train, test = make_crops(counts, "train"), make_crops([2, 1], "test", "t")
    manifest = complete_splits(train + test, seed)
    assert manifest.split("test") == test
    relabelled = [replace(sample, crack_pixels=not sample.crack_pixels) for sample in test]
    assert complete_splits(train + relabelled, seed).split("val") == manifest.split("val") != []


def test_seed_changes_the_assignment():
    assert complete_splits(make_crops([1] * 30), 0).samples != complete_splits(make_crops([1] * 30), 1).samples


@given(st.integers(2, 20), st.integers(1, 20), seeds)
def test_model_labelled_photos_are_assigned_to_training(reviewed_count, draft_count, seed):
    drafts = [replace(sample, model_labelled=True) for sample in make_crops([1] * draft_count, prefix="d")]
    manifest = complete_splits(make_crops([1] * reviewed_count) + drafts, seed)
    assert {sample.split for sample in manifest.samples if sample.model_labelled} == {"train"}
    assert all(manifest.count_by_split().values())


@given(seeds)
def test_paper_split_has_its_sizes_and_keeps_photos_whole(seed):
    official = make_crops([3] * 100, "train") + make_crops([1] * 57 + [6] * 30, "test", "t")
    manifest = assignment.sample_test_split(Manifest("", "", official), 100, seed)
    assert (list(manifest.count_by_split().values()), count_photo_splits(manifest)) == ([300, 137, 100], 187)
    manifest = assignment.sample_test_split(Manifest("", "", official + make_crops([5], "val", "v")), 100, seed)
    assert list(manifest.count_by_split().values()) == [300, 5, 100]
