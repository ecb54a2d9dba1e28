from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import build_tiny_config, check_directory, generate_photo, save_image
from hypothesis import given
from hypothesis import strategies as st

from crackbench.config.schema import PATCH_SIZE, DataConfig, TrainConfig
from crackbench.data.module import CrackDataModule
from crackbench.data.sampler import PADDING_INDEX, ResumableDistributedSampler, ShardSampler, plan_schedule
from crackbench.data.sets import SetProfile
from crackbench.data.sources import synthetic
from crackbench.data.transforms.augment import Augmenter
from crackbench.data.transforms.patches import choose_window_size
from crackbench.data.transforms.resize import IGNORED

PROFILE = SetProfile(1, [0.8, 1.7], 0)


def list_training_images(directory, epoch=0, rank=0, world_size=1, **options):
    data = CrackDataModule(directory, crop_size=32, batch_size=4 // world_size, **options)
    data.trainer = SimpleNamespace(
        global_rank=rank,
        world_size=world_size,
        num_devices=world_size,
        current_epoch=epoch,
        lightning_module=None,
        strategy=SimpleNamespace(root_device=torch.device("cpu")),
    )
    return [image.numpy().tobytes() for images, _ in data.train_dataloader() for image in images]


def test_augmentation_differs_by_worker_rank_and_epoch_and_repeats_by_seed(labelled):
    first = list_training_images(labelled, num_workers=2)
    others = list_training_images(labelled, epoch=1) + list_training_images(labelled, seed=1)
    assert len(set(first + others)) == 24
    assert list_training_images(labelled, num_workers=0, cache_gb=0) == first
    assert [list_training_images(labelled, rank=rank, world_size=2) for rank in (0, 1)] == [first[0::2], first[1::2]]


def test_plain_loop_gets_new_samples_in_each_epoch(labelled):
    loader = CrackDataModule(labelled, crop_size=32).train_dataloader()
    (first, masks), (second, _) = (*loader, *loader)
    assert (first.shape, masks.shape, torch.equal(first, second)) == ((8, 3, 32, 32), (8, 1, 32, 32), False)


@given(st.integers(1, 30), st.sampled_from([1, 2, 4]), st.integers(1, 8), st.integers(1, 5))
def test_each_pass_yields_each_image_once_in_full_batches(image_count, world_size, device_batch_size, validations):
    config = TrainConfig(epochs=3, batch_size=8, device_batch_size=device_batch_size, validations=validations)
    schedule = plan_schedule(config, image_count, world_size)
    assert schedule.device_batch_size * schedule.accumulation * world_size == 8
    epoch_size, indices = 8 * schedule.steps_per_epoch, []
    samplers = [ResumableDistributedSampler(image_count, epoch_size, 0, rank, world_size) for rank in range(world_size)]
    for epoch in range(schedule.epoch_count):
        for sampler in samplers:
            sampler.set_epoch(epoch)
        indices += [index for items in zip(*map(list, samplers), strict=True) for index, _ in items]
    assert len(indices) == schedule.sample_count
    assert (np.sort(np.reshape(indices[: 3 * image_count], (3, -1))) == np.arange(image_count)).all()


@given(st.integers(1, 20), st.integers(1, 6))
def test_shards_cover_each_index_once_and_none_is_empty(count, world_size):
    shards = [list(ShardSampler(range(count), rank, world_size)) for rank in range(world_size)]
    assert all(shards)
    assert sorted(index for shard in shards for index in shard if index != PADDING_INDEX) == list(range(count))


def test_void_pixels_are_ignored_in_training_and_test_targets(tmp_path):
    mask = np.zeros((48, 64), np.uint8)
    mask[20:24, :30], mask[:, 32:] = 1, 255
    for index in range(5):
        save_image(tmp_path / f"images/IMG_{index:04}.png", generate_photo())
        save_image(tmp_path / f"masks/IMG_{index:04}.png", mask)
    data = CrackDataModule(tmp_path, crop_size=None, scale=0.5, augment=False, crack_value=1, ignore_value=255)
    for loader in (data.train_dataloader(), data.test_dataloader()):
        targets = next(iter(loader))[1]
        assert targets.unique().tolist() == [IGNORED, 0, 1] and (targets == IGNORED).float().mean() == 0.5


@given(st.integers(0, 2**32), st.integers(20, 90))
def test_crop_keeps_photo_and_mask_aligned(seed, height):
    mask = np.zeros((height, 80), bool)
    mask[: height // 2, :30] = True
    photo, cropped = Augmenter(DataConfig(crop=48)).augment_pair(
        np.dstack([mask * np.uint8(255)] * 3), mask, seed, PROFILE
    )
    assert cropped.shape == (48, 48)
    assert ((photo[..., 0] > 127) == cropped).mean() > 0.95


def test_patches_are_balanced_match_their_masks_and_stay_in_their_split(labelled):
    module = CrackDataModule.from_manifest(check_directory(labelled).manifest, build_tiny_config("vit"))
    for split in ("train", "val", "test"):
        dataset = module.get_dataset(split, "classification")
        assert np.mean([patch.label for patch in dataset.patches]) == 0.5
        for index, patch in enumerate(dataset.patches):
            top, left = patch.corner
            assert patch.sample.split == split
            assert (
                dataset.read_mask(patch.sample).crack[top : top + PATCH_SIZE, left : left + PATCH_SIZE].any()
                == patch.label
            )
            assert dataset.load_example(index)[0].shape == (3, PATCH_SIZE, PATCH_SIZE)


@pytest.mark.parametrize(("size", "shape"), [(None, (224, 450)), (256, (256, 256))])
def test_target_is_at_the_resolution_of_scoring(labelled, size, shape):
    config = build_tiny_config("unet", data__size=256, evaluation__size=size)
    image, target = CrackDataModule.from_manifest(check_directory(labelled).manifest, config).get_dataset("test")[0]
    assert (image.shape, target.shape) == ((3, 224, 450), (1, *shape))


def test_synthetic_pavement_repeats_by_seed_and_has_dark_cracks_and_clean_photos():
    drawn = [synthetic.generate_pavement(np.random.default_rng(seed), (96, 128)) for seed in (0, *range(30))]
    np.testing.assert_array_equal(drawn[0][0], drawn[1][0])
    cracked = [(photo, mask) for photo, mask in drawn if mask.any()]
    assert 15 < len(cracked) < 31
    assert np.mean([photo[mask].mean() / photo[~mask].mean() for photo, mask in cracked]) < 0.7


def test_window_size_shrinks_until_a_clean_window_exists(labelled, tmp_path):
    mask = np.zeros((320, 480), bool)
    mask[159:162] = True
    for name in "abcde":
        save_image(tmp_path / f"{name}.jpg", generate_photo(mask.shape))
        save_image(tmp_path / f"{name}.png", mask)
    manifest = check_directory(tmp_path).manifest
    assert (choose_window_size(manifest), choose_window_size(check_directory(labelled).manifest)) == (112, 224)
    dataset = CrackDataModule.from_manifest(manifest, build_tiny_config("vit", window__size=112)).get_dataset(
        "test", "classification"
    )
    assert all(patch.label == (patch.corner[0] < 160 < patch.corner[0] + 112) for patch in dataset.patches)
    assert dataset.load_example(0)[0].shape == (3, PATCH_SIZE, PATCH_SIZE)


@given(st.integers(0, 2**32))
def test_clutter_keeps_the_target_and_crack_free_samples_hold_no_crack(seed):
    mask = np.zeros((120, 120), bool)
    mask[:, 20:24] = True
    pixels = np.dstack([np.where(mask, 0, 150).astype(np.uint8)] * 3)
    plain, shaded = (
        Augmenter(DataConfig(crop=96, clutter=fraction)).augment_pair(pixels, mask, seed, PROFILE)
        for fraction in (0, 1)
    )
    np.testing.assert_array_equal(plain[1], shaded[1])
    clean, label = Augmenter(DataConfig(crop=96, crack_free_share=1)).augment_pair(pixels, mask, seed, PROFILE)
    assert not label.any() and np.ptp(clean, axis=(0, 1)).max() == 0


def test_clutter_changes_most_photos():
    pixels, mask = np.full((96, 96, 3), 150, np.uint8), np.zeros((96, 96), bool)
    shaded = [Augmenter(DataConfig(clutter=1)).augment_pair(pixels, mask, seed, PROFILE)[0] for seed in range(20)]
    assert sum(np.ptp(one[..., 0]) > 10 for one in shaded) >= 15
