import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from split_helpers import check_directory, draw_photo, list_seeds, load_manifest, write_photos, write_sample

from crackbench.data.splits import checks, lineage
from crackbench.errors import UserError


def write_labelme_photos(root, seeds, is_draft):
    root.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        name = f"IMG_{seed:04}.png"
        Image.fromarray(draw_photo(seed)).save(root / name)
        shape = {"label": "crack", "shape_type": "polygon", "points": [[5, 5], [70, 9], [70, 13], [5, 9]]}
        content = {"imagePath": name, "imageHeight": 64, "imageWidth": 80, "shapes": [shape]}
        (root / name).with_suffix(".json").write_text(json.dumps(content | {"flags": {"model-labelled": is_draft}}))
    return root


def write_leaking_splits(root):
    """Photos 0 and 10 have copies in later splits, and photo 9000 has a crop in train and one in test."""
    write_photos(root / "train", range(6))
    write_photos(root / "val", [10, 11])
    write_photos(root / "test", [20, 21])
    write_photos(root / "val", [1], "DSC_{:04}.jpg", np.fliplr)
    write_photos(root / "test", [0, 10], "DSC_{:04}.jpg", np.rot90)
    write_photos(root / "train", [30], "IMG_9000_x0_y{:04}.png")
    write_photos(root / "test", [31], "IMG_9000_x0_y{:04}.png")
    return root


def test_transformed_copies_share_a_split(tmp_path):
    write_photos(tmp_path, range(10))
    write_photos(tmp_path, range(10), "DSC_{:04}.jpg", lambda photo: np.rot90(photo).repeat(2, 0).repeat(2, 1))
    report = check_directory(tmp_path)
    assert [len(problem.files) for problem in report.problems] == [2] * 10
    assert [len(set(list_seeds(report.manifest, split))) for split in ("train", "val", "test")] == [6, 2, 2]


def test_augmented_directory_does_not_separate_siblings(tmp_path):
    write_photos(tmp_path, range(5))
    for seed in range(5):
        write_sample(tmp_path, f"augmented/IMG_{seed:04}_rot15.png", draw_photo(100 + seed))
    manifest = load_manifest(tmp_path)
    assert (len(manifest.samples), len({sample.photo for sample in manifest.samples})) == (10, 5)


def test_leaks_leave_a_users_held_out_splits(tmp_path):
    report = check_directory(write_leaking_splits(tmp_path))
    assert list_seeds(report.manifest, "train") == [0, 1, 2, 3, 4, 5, 30]
    assert (list_seeds(report.manifest, "val"), list_seeds(report.manifest, "test")) == ([10, 11], [20, 21])
    assert sorted(leak["kind"] for leak in report.leaks) == ["crops of one photo", *["duplicate"] * 3]


def test_official_test_split_stays_whole(tmp_path):
    manifest = load_manifest(write_leaking_splits(tmp_path / "crack500"))
    assert list_seeds(manifest, "test") == [0, 10, 20, 21, 31]
    assert (list_seeds(manifest, "train"), list_seeds(manifest, "val")) == ([2, 3, 4, 5], [1, 11])


def test_validation_split_that_copies_training_is_replaced(tmp_path):
    for split, seeds in {"train": range(10), "val": range(10), "test": [20]}.items():
        write_photos(tmp_path / split, seeds)
    manifest = load_manifest(tmp_path)
    assert list_seeds(manifest, "train", "val") == list(range(10)) and manifest.split("val")


def test_numbering_that_restarts_in_each_split_is_no_leak(tmp_path):
    for offset, split in enumerate(("train", "val", "test")):
        for index in range(8):
            write_sample(tmp_path / split, f"{index // 2}_{index % 2}.png", draw_photo(8 * offset + index))
    report = check_directory(tmp_path)
    assert (report.leaks, report.manifest.count_by_split()) == ([], {"train": 8, "val": 8, "test": 8})


def test_merged_datasets_keep_one_copy_and_the_official_test_split(tmp_path):
    first = write_photos(tmp_path / "a", range(10))
    second = write_photos(tmp_path / "b", range(15), "DSC_{:04}.jpg", np.flipud)
    assert list_seeds(load_manifest(f"{first}+{second}"), "train", "val", "test") == list(range(15))
    for split, seeds in {"train": [40], "val": [41], "test": range(8)}.items():
        write_photos(tmp_path / "crack500" / split, seeds, "PIC_{:04}.jpg")
    merged = load_manifest(f"{first}+{tmp_path / 'crack500'}")
    assert sum(sample.image.startswith("crack500/test") for sample in merged.split("test")) == 8
    assert min(list_seeds(merged, "train", "val")) >= 8


def test_photo_pattern_groups_names_and_must_match_one(tmp_path):
    write_photos(tmp_path, range(5, 35))
    assert len({sample.photo for sample in load_manifest(tmp_path, photo_pattern=r"_(\d{3})").samples}) == 4
    with pytest.raises(UserError, match=r"data\.photo_pattern=.* matches no file name"):
        check_directory(tmp_path, photo_pattern=r"IMG-\d+")


def test_model_labelled_drafts_are_only_trained_on(tmp_path):
    seen = load_manifest(write_photos(tmp_path / "seen", range(50, 55)))
    drafts = load_manifest(write_labelme_photos(tmp_path / "labels", range(6), is_draft=True))
    with pytest.raises(UserError, match="model-labelled"):
        lineage.select_unseen_samples(drafts, seen)
    with pytest.raises(UserError, match="mark each as reviewed"):
        checks.require_trainable(drafts)
    reviewed = load_manifest(write_labelme_photos(tmp_path / "labels", [2, 4], is_draft=False))
    checks.require_trainable(reviewed)
    assert list_seeds(reviewed, "val", "test") == [2, 4]
    assert list_seeds(lineage.select_unseen_samples(reviewed, seen), "test") == [2, 4]


def test_reviewed_test_image_takes_precedence_over_its_draft(tmp_path):
    write_labelme_photos(tmp_path / "train", range(4), is_draft=True)
    write_labelme_photos(tmp_path / "val", [0], is_draft=False)
    write_labelme_photos(tmp_path / "test", [1], is_draft=False)
    write_labelme_photos(tmp_path / "test", [7], is_draft=True)
    manifest = load_manifest(tmp_path)
    assert [list_seeds(manifest, split) for split in ("train", "val", "test")] == [[2, 3], [0], [1]]


def test_unused_pages_are_reported(tmp_path):
    write_sample(tmp_path, "a.tif", draw_photo(0))
    first, second = (Image.fromarray(draw_photo(seed)) for seed in (0, 1))
    first.save(tmp_path / "images/a.tif", save_all=True, append_images=[second])
    assert [(p.kind, p.files) for p in check_directory(tmp_path).problems] == [("unused pages", ["images/a.tif"])]


def test_data_check_prints_the_format_without_importing_torch(tmp_path):
    script = "import sys; from crackbench.cli.main import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    arguments = ["data", "check", str(write_photos(tmp_path, range(5))), "--json"]
    summary = json.loads(subprocess.check_output([sys.executable, "-c", script, *arguments]))
    assert summary["format"] == check_directory(tmp_path).format != ""
    assert summary["splits"] == {"train": 3, "val": 1, "test": 1}
