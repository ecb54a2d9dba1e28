import shutil
import unicodedata

import numpy as np
import pytest
from format_helpers import get_blocking_messages, get_splits, write_text
from helpers import (
    check_directory,
    create_crack_mask,
    generate_photo,
    list_pairs,
    list_problem_kinds,
    save_image,
    write_pair,
)
from scipy.io import savemat

from crackbench.config.schema import DataConfig
from crackbench.data.formats.layouts import discover_layout
from crackbench.data.sources.locate import locate_dataset
from crackbench.data.splits import checks
from crackbench.errors import UserError

SPLIT_LAYOUTS = [
    ("{s}crop/{n}.jpg", "{s}crop/{n}.png"),
    ("CRACK500/{s}crop/{s}crop/{n}.jpg", "CRACK500/{s}crop/{s}crop/{n}.png"),
    ("{s}data/{n}.JPG", "{s}data/{n}_mask.png"),
    ("{s}_img/{n}.jpg", "{s}_lab/{n}.png"),
    ("{s}/images/{n}.jpg", "{s}/masks/{n}.png"),
    ("images/{s}/{n}.png", "annotations/{s}/{n}.png"),
    ("img_dir/{s}/{n}.jpg", "ann_dir/{s}/{n}.png"),
    ("crack_segmentation/{s}/{n}.jpg", "crack_segmentation/{s}_masks/{n}.jpg"),
    ("{s}/Images/{n}.JPEG", "{s}/Ground Truth/{n}-GT.bmp"),
    ("{s}/image/image_{n}.jpg", "{s}/label/mask_{n}.png"),
    ("{s}/images/{n}.jpg", "{s}/masks/{n}.jpg.png"),
    ("images/{s}/{n}.jpg", "masks/{n}.png"),
]
NAMES = {"train": ["a", "b b", "é"], "val": ["d"], "test": ["e", "f"]}


@pytest.mark.parametrize(("photos", "masks"), SPLIT_LAYOUTS)
def test_common_layouts_give_the_same_pairs_and_splits(tmp_path, photos, masks):
    expected = {}
    for split, names in NAMES.items():
        for name in names:
            files = photos.format(s=split, n=name), masks.format(s=split, n=name)
            write_pair(tmp_path, *files)
            expected[files] = split
    report = check_directory(tmp_path)
    assert {(sample.image, sample.mask): sample.split for sample in report.manifest.samples} == expected
    assert report.problems == report.leaks == []


def test_crack500_whole_photos_are_skipped_beside_crops(tmp_path):
    for split in ("train", "val", "test"):
        write_pair(tmp_path, f"{split}crop/{split}_1_1.jpg", f"{split}crop/{split}_1_1.png")
        write_pair(tmp_path, f"{split}data/{split}.jpg", f"{split}data/{split}_mask.png")
        (tmp_path / f"{split}.txt").write_text(f"{split}crop/{split}_1_1.jpg {split}crop/{split}_1_1.png\n")
    report = check_directory(tmp_path)
    assert (report.manifest.count_by_split(), report.problems) == ({"train": 1, "val": 1, "test": 1}, [])


def test_pairing_ignores_case_accents_and_system_files(tmp_path):
    decomposed = unicodedata.normalize("NFD", "café")
    write_pair(tmp_path, "images/ROAD.JPG", "masks/road_Mask.PNG")
    write_pair(tmp_path, "images/café.jpg", f"masks/{decomposed}.png")
    for system_file in ("images/._ROAD.JPG", "images/Thumbs.db", ".DS_Store", "__MACOSX/images/x.jpg", ".trash/a.png"):
        (tmp_path / system_file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / system_file).write_bytes(b"\0")
    (tmp_path / "images" / "loop").symlink_to(tmp_path)
    report = check_directory(tmp_path)
    assert list_pairs(report) == {
        "images/ROAD.JPG": "masks/road_Mask.PNG",
        "images/café.jpg": f"masks/{decomposed}.png",
    }
    assert report.problems == []


def test_same_name_pairs_within_each_site(tmp_path):
    for site in ("north", "south"):
        write_pair(tmp_path, f"{site}/images/1.jpg", f"{site}/masks/1.png")
    save_image(tmp_path / "north/images/2.jpg", generate_photo())
    save_image(tmp_path / "south/masks/2.png", create_crack_mask())
    report = check_directory(tmp_path)
    assert list_pairs(report) == {f"{site}/images/1.jpg": f"{site}/masks/1.png" for site in ("north", "south")}
    assert list_problem_kinds(report) == ["orphan", "orphan"]


@pytest.mark.parametrize(
    ("line", "encoding", "ending"),
    [
        ("{}", "utf-8", "\n"),
        ("{}.jpg", "utf-8-sig", "\r\n"),
        ("{}.JPG  ", "utf-8", "\r\n"),
        ("Images/{0}.jpg Labels/{0}.png", "utf-8", "\n\n"),
        ("{0}.jpg\t{0}.png", "utf-8", "\r"),
        ('"C:\\My data\\Images\\{0}.jpg","C:\\My data\\Labels\\{0}.png"', "utf-8", "\r\n"),
        ("./Images/{}.jpg;1", "utf-8", "\n"),
    ],
)
def test_list_line_formats(tmp_path, line, encoding, ending):
    for split, names in NAMES.items():
        for name in names:
            write_pair(tmp_path, f"Images/{name}.jpg", f"Labels/{name}.png")
        (tmp_path / f"{split}.txt").write_bytes("".join(line.format(name) + ending for name in names).encode(encoding))
    report = check_directory(tmp_path)
    assert {s.image: s.split for s in report.manifest.samples} == {
        f"Images/{name}.jpg": split for split, names in NAMES.items() for name in names
    }
    assert report.problems == []


def test_list_errors_are_reported(tmp_path):
    for name in "abc":
        write_pair(tmp_path, f"images/{name}.jpg", f"masks/{name}.png")
    (tmp_path / "train.txt").write_text("a\nb\ngone\n")
    (tmp_path / "test.txt").write_text("b\n")
    report = check_directory(tmp_path)
    assert list_problem_kinds(report) == ["ambiguous list", "missing", "unlisted"]
    assert "'b' is also listed" in report.blockers[0].message


@pytest.mark.parametrize("lines", ["", "a\nbb\n"])
def test_empty_or_misspelled_test_list_blocks(tmp_path, lines):
    for name in "abcde":
        write_pair(tmp_path, f"images/{name}.jpg", f"masks/{name}.png")
    (tmp_path / "test.txt").write_text(lines)
    assert [problem.files for problem in check_directory(tmp_path).blockers] == [["test.txt"]]


def test_problem_kinds_and_blocking_flags(tmp_path):
    same = generate_photo()
    for name in ("ok", "cut", "small", "twice"):
        write_pair(tmp_path, f"train/images/{name}.jpg", f"train/masks/{name}.png")
    write_pair(tmp_path, "train/images/one.png", "train/masks/one.png", same)
    write_pair(tmp_path, "test/images/other.png", "test/masks/other.png", same)
    save_image(tmp_path / "train/images/unlabelled.jpg", generate_photo())
    save_image(tmp_path / "train/masks/lost.png", create_crack_mask())
    save_image(tmp_path / "train/masks/small.png", create_crack_mask()[:40])
    save_image(tmp_path / "train/images/twice.png", generate_photo())
    cut = tmp_path / "train/images/cut.jpg"
    cut.write_bytes(cut.read_bytes()[:-400])

    report = check_directory(tmp_path)
    assert {(problem.kind, problem.files[0], problem.blocks) for problem in report.problems} == {
        ("orphan", "train/images/unlabelled.jpg", False),
        ("orphan", "train/masks/lost.png", False),
        ("duplicate", "test/images/other.png", False),
        ("size mismatch", "train/images/small.jpg", True),
        ("unreadable", "train/images/cut.jpg", True),
        ("ambiguous name", "train/images/twice.jpg", True),
    }
    assert [leak["files"] for leak in report.leaks] == [["train/images/one.png", "test/images/other.png"]]
    with pytest.raises(UserError, match=r"cut\.jpg"):
        report.require_manifest()
    (tmp_path / "train/images/twice.png").unlink()
    assert "2 broken files are left out." in check_directory(tmp_path, skip_broken=True).require_manifest().notes


def test_cfd_excludes_mislabelled_sample(tmp_path):
    root = tmp_path / "CrackForest-dataset-master"
    (root / "groundTruth").mkdir(parents=True)
    for number in range(40, 46):
        save_image(root / f"image/{number:03}.jpg", generate_photo((320, 480)))
        savemat(
            root / f"groundTruth/{number:03}.mat", {"groundTruth": {"Segmentation": create_crack_mask((320, 480)) + 1}}
        )
    for report in (check_directory(tmp_path), checks.check_dataset("cfd", DataConfig(root=str(tmp_path)))):
        assert report.manifest.count_by_split() == {"train": 3, "val": 1, "test": 1}
        assert any("042.jpg is left out" in note for note in report.manifest.notes)
        assert any("6 of its 118" in note for note in report.manifest.notes)


@pytest.mark.parametrize(
    ("cracked", "clean"), [("Positive", "Negative"), ("D/CD", "D/UD"), ("Walls/Cracked", "Walls/Non-cracked")]
)
def test_class_directories_drop_duplicates(tmp_path, cracked, clean):
    for number in range(5):
        save_image(tmp_path / cracked / f"700{number}-1.jpg", generate_photo())
        save_image(tmp_path / clean / f"700{number}-2.jpg", generate_photo())
    shutil.copy(tmp_path / cracked / "7000-1.jpg", tmp_path / cracked / "7009-1.jpg")
    samples = check_directory(tmp_path).manifest.samples
    assert sorted((s.label, s.image.rpartition("/")[0]) for s in samples) == [(0, clean)] * 5 + [(1, cracked)] * 5
    assert len({(sample.image[-10:-6], sample.split) for sample in samples}) == 5


def test_crack_free_dataset_passes_check_but_fails_training(tmp_path, cli):
    for name in "abcde":
        save_image(tmp_path / f"images/{name}.jpg", generate_photo())
        save_image(tmp_path / f"masks/{name}.png", np.zeros((48, 64), bool))
    assert cli("data", "check", tmp_path)[0] == 0
    status, _, error = cli("train", f"dataset={tmp_path}", "method=unet", "preset=smoke", f"out={tmp_path / 'run'}")
    assert (status, "no crack pixels" in error) == (1, True)


def test_root_is_dataset_or_parent_directory(tmp_path):
    for directory in ("mine", "sets/CrackTree260", "others/deepcrack", "others/something"):
        write_pair(tmp_path / directory, "image/a.jpg", "gt/a.bmp")
    assert locate_dataset("cracktree", str(tmp_path / "mine"))[0] == tmp_path / "mine"
    assert locate_dataset("cracktree", str(tmp_path / "sets"))[0] == tmp_path / "sets/CrackTree260"
    with pytest.raises(UserError, match="Get it from https://"):
        locate_dataset("cracktree", str(tmp_path / "others"))


def test_merged_datasets_keep_splits_without_duplicates(tmp_path):
    for name in ("one", "two"):
        for label in ("Positive", "Negative"):
            for number in range(5):
                save_image(tmp_path / name / label / f"{label}{number}.png", generate_photo())
    shutil.copy(tmp_path / "one/Positive/Positive0.png", tmp_path / "two/Positive/Positive0.png")
    merged = check_directory(f"{tmp_path}/one+{tmp_path}/two").manifest
    assert len(merged.samples) == 19 and all(merged.get_path(sample.image).is_file() for sample in merged.samples)
    alone = {(f"one/{sample.image}", sample.split) for sample in check_directory(tmp_path / "one").manifest.samples}
    assert alone < {(sample.image, sample.split) for sample in merged.samples}


@pytest.mark.parametrize("pattern", ["images/{}/a.jpg masks/{}/a.png", "{}/a.jpg {}/a.png", "{}/a.jpg {}/a_mask.png"])
@pytest.mark.parametrize(
    ("site", "is_ambiguous"),
    [
        ("test_track", True),
        ("Train Station", True),
        ("test_2", True),
        ("mask_lane", False),
        ("raw_street", False),
        ("lab", False),
    ],
)
def test_site_name_is_not_a_split_or_role(tmp_path, pattern, site, is_ambiguous):
    for name in (site, "high_street"):
        write_pair(tmp_path, *(part.format(name) for part in pattern.split()))
    layout = discover_layout(tmp_path)
    assert [sample.split for sample in layout.samples] == [None, None]
    assert (f"'{site}'" in get_blocking_messages(layout)) == is_ambiguous
    write_text(tmp_path / "test.txt", "high_street/a.jpg")
    assert discover_layout(tmp_path).problems == []
    assert get_splits(tmp_path)[pattern.split()[0].format(site)] == "train"


@pytest.mark.parametrize(
    "directories", [("cfd_train", "cfd_test"), ("train/test_track", "test/train_station"), ("train_aug", "test2017")]
)
def test_qualified_split_directories(tmp_path, directories):
    for directory in directories:
        write_pair(tmp_path / directory, "a.jpg", "a.png")
    assert get_splits(tmp_path) == {f"{directories[0]}/a.jpg": "train", f"{directories[1]}/a.jpg": "test"}
    assert discover_layout(tmp_path).problems == []


@pytest.mark.parametrize(
    "files",
    [
        {"train_images.txt": "a", "test_images.txt": "b", "test_masks.txt": "b_mask.png"},
        {"lists/cfd_train.lst": "a", "lists/cfd_test.lst": "b", "train_log.txt": "epoch 1"},
        {"trainval.txt": "a", "test.txt": "b", "test_results.csv": "a.jpg,0.5"},
        {"splits.csv": "file,split\na.jpg,Train\nb.jpg,test"},
        {"split.json": '{"train": ["a.jpg"], "test": ["b.jpg"]}'},
        {"split.json": '{"a.jpg": "train", "b.jpg": "test"}'},
        {"splits.yaml": "train_ids: [a]\ntest_ids: [b]"},
        {"train.json": '["a.jpg"]', "test.json": '[\n "b.jpg"]'},
        {"train.csv": ",filename\n0,a.jpg", "test.csv": ",filename\n0,b.jpg"},
        {"trainFileList.txt": "a.jpg|a_mask.png", "holdout.flist": "b"},
        {"train.txt": "a", "eval.txt": "b", "evaluation.csv": "f1,0.5"},
        {"metadata.csv": "id,file_name,split\n1,a.jpg,train\n2,b.jpg,test"},
        {"train_test.csv": "a,train\nb,test"},
    ],
)
def test_list_file_names(tmp_path, files):
    for name in "ab":
        write_pair(tmp_path, f"{name}.jpg", f"{name}_mask.png")
    for name, text in files.items():
        write_text(tmp_path / name, text)
    assert (get_splits(tmp_path), discover_layout(tmp_path).problems) == ({"a.jpg": "train", "b.jpg": "test"}, [])


@pytest.mark.parametrize("text", ["", "a.jpg 1"])
def test_split_table_without_splits_is_refused(tmp_path, text):
    write_pair(tmp_path, "a.jpg", "a.png")
    write_text(tmp_path / "splits.csv", text)
    assert "splits.csv gives no photo a split" in get_blocking_messages(discover_layout(tmp_path))


@pytest.mark.parametrize(
    "directories", [("train", "dev", "holdout"), ("train", "eval", "test"), ("train", "val", "eval")]
)
def test_other_split_names(tmp_path, directories):
    for directory in directories:
        write_pair(tmp_path / directory, "a.jpg", "a.png")
    assert [get_splits(tmp_path)[f"{directory}/a.jpg"] for directory in directories] == ["train", "val", "test"]


@pytest.mark.parametrize(
    "files",
    [
        ("rgb/a.jpg", "BW/a.png"),
        ("a_sat.jpg", "a_mask.png"),
        ("images/a.jpg", "masks/a_crack.png"),
        ("images/a.jpg", "labels/a_L.png"),
        ("images/7.jpg", "masks/007.png"),
        ("images/test_lab/a.jpg", "masks/test_lab/a.png"),
    ],
)
def test_other_mask_names(tmp_path, files):
    write_pair(tmp_path, *files)
    write_pair(tmp_path, "images/b.jpg", "masks/b.png")
    assert files in [(sample.image, sample.mask) for sample in discover_layout(tmp_path).samples]


def test_ambiguous_list_name_and_utf16_are_refused(tmp_path):
    write_pair(tmp_path, "a.jpg", "a.png")
    write_text(tmp_path / "test_results.csv", "a.jpg,0.5")
    assert "test_results.csv" in get_blocking_messages(discover_layout(tmp_path))
    write_text(tmp_path / "train.txt", "a", "utf-16")
    with pytest.raises(UserError, match=r"train\.txt .* UTF-8"):
        discover_layout(tmp_path)
