"""Reader selection, and the formats whose labels are mask images."""

import numpy as np
import pytest
from format_helpers import (
    get_blocking_messages,
    get_splits,
    read_masks,
    save_palette,
    write_json,
    write_photos,
    write_text,
)
from helpers import check_directory, create_crack_mask, save_image, write_pair

from crackbench.data.formats.layouts import discover_layout
from crackbench.data.formats.names import walk_files
from crackbench.errors import UserError


def build_indices(crack_index, pothole_index, void_index=0):
    indices = create_crack_mask() * np.uint8(crack_index)
    indices[40:, :8], indices[40:, 50:] = pothole_index, void_index
    return indices


def assert_read_as(root, format_name, splits, ignored_count=0):
    layout = discover_layout(root)
    assert (layout.format, layout.problems, get_splits(root)) == (format_name, [], splits)
    for mask in read_masks(root).values():
        assert np.array_equal(mask.crack, create_crack_mask()) and np.count_nonzero(mask.ignored) == ignored_count


@pytest.mark.parametrize(
    "labels", [{"background": 0, "pothole": 1, "crack": 2}, {"0": "background", "1": "pothole", "2": "crack"}]
)
def test_nnunet_class_names_select_crack(tmp_path, labels):
    for part in ("Tr", "Ts"):
        write_photos(tmp_path, f"Dataset001/images{part}/road_1_0000.png")
        save_image(tmp_path / f"Dataset001/labels{part}/road_1.png", build_indices(2, 1))
    write_json(tmp_path / "Dataset001/dataset.json", {"labels": labels})
    splits = {"Dataset001/imagesTr/road_1_0000.png": "train", "Dataset001/imagesTs/road_1_0000.png": "test"}
    assert_read_as(tmp_path, "nnunet", splits)
    for crack_value in ("pothole", "1"):
        assert {mask.crack.sum() for mask in read_masks(tmp_path, crack_value=crack_value).values()} == {64}
    save_image(tmp_path / "Dataset001/labelsTs/road_1.png", build_indices(2, 7))
    assert "dataset.json does not define" in get_blocking_messages(check_directory(tmp_path))
    masks = read_masks(tmp_path, ignore_value="7").values()
    assert [(mask.crack.sum(), np.count_nonzero(mask.ignored)) for mask in masks] == [
        (create_crack_mask().sum(), 0),
        (create_crack_mask().sum(), 64),
    ]


def test_labelme_export_numbers_classes_per_directory(tmp_path):
    for name, classes in (("test_1_json", ["crack", "pothole"]), ("test_2_json", ["pothole", "crack"])):
        write_photos(tmp_path / name, "img.png", "label_viz.png")
        save_palette(
            tmp_path / name / "label.png", build_indices(classes.index("crack") + 1, classes.index("pothole") + 1)
        )
        write_text(tmp_path / name / "label_names.txt", "\n".join(["_background_", *classes]))
    assert_read_as(tmp_path, "labelme-export", {"test_1_json/img.png": None, "test_2_json/img.png": None})


@pytest.mark.parametrize("tool", ["labelme2voc", "cvat"])
def test_voc_class_names_void_and_lists(tmp_path, tool):
    colors = np.zeros((256, 3), np.uint8)
    colors[[1, 2, 255]] = (250, 50, 83), (9, 9, 200), (224, 224, 192)
    for name in "abc":
        write_photos(tmp_path, f"JPEGImages/{name}.jpg", f"SegmentationClassVisualization/{name}.jpg")
        save_image(tmp_path / f"SegmentationObject/{name}.png", build_indices(1, 2))
        if tool == "cvat":
            save_image(tmp_path / f"SegmentationClass/{name}.png", colors[build_indices(2, 1, 255)])
        else:
            save_palette(tmp_path / f"SegmentationClassPNG/{name}.png", build_indices(2, 1, 255))
    if tool == "cvat":
        write_text(tmp_path / "labelmap.txt", "# label:color\nbackground:0,0,0::\ncrack:9,9,200::\npothole:250,50,83::")
    else:
        write_text(tmp_path / "class_names.txt", "_background_\npothole\ncrack")
    lists = {"Segmentation/trainval": "a\nb", "Segmentation/val": "b", "Segmentation/test": "c", "Main/train": "c"}
    for name, text in lists.items():
        write_text(tmp_path / f"ImageSets/{name}.txt", text)
    splits = {"JPEGImages/a.jpg": "train", "JPEGImages/b.jpg": "val", "JPEGImages/c.jpg": "test"}
    assert_read_as(tmp_path, "voc", splits, ignored_count=8 * 14)


def test_binary_mask_beside_single_class_table(tmp_path):
    write_pair(tmp_path, "JPEGImages/a.jpg", "SegmentationClass/a.png")
    save_image(tmp_path / "SegmentationClass/a.png", create_crack_mask() * np.uint8(255))
    write_text(tmp_path / "class_names.txt", "_background_\ncrack")
    assert_read_as(tmp_path, "voc", {"JPEGImages/a.jpg": None})


def test_roboflow_classes_csv_selects_crack(tmp_path):
    write_photos(tmp_path, "a.jpg")
    save_image(tmp_path / "a_mask.png", build_indices(1, 2))
    write_text(tmp_path / "_classes.csv", "Pixel Value, Class\n0, background\n1, crack\n2, pothole")
    assert_read_as(tmp_path, "masks", {"a.jpg": None})


@pytest.mark.parametrize("prefix", ["", "imgsFine/"])
def test_cityscapes_uses_label_ids(tmp_path, prefix):
    splits = {f"{prefix}leftImg8bit/{split}/ulm/ulm_1_leftImg8bit.png": split for split in ("train", "val")}
    write_photos(tmp_path, *splits)
    for split in splits.values():
        write_photos(tmp_path / f"gtFine/{split}/ulm", "ulm_1_gtFine_color.png", "ulm_1_gtFine_instanceIds.png")
        save_image(tmp_path / f"gtFine/{split}/ulm/ulm_1_gtFine_labelIds.png", build_indices(1, 2 * bool(prefix)))
    if prefix:
        write_text(tmp_path / "label_colors.txt", "0 0 0 background\n1 2 3 crack\n4 5 6 lane marking")
    assert_read_as(tmp_path, "cityscapes", splits)


@pytest.mark.parametrize(
    "names",
    [
        ("{0}/{0}_RAW.jpg", "{0}/{0}_CRACK.png", "{0}/{0}_LANE.png"),
        ("{0}/image.png", "{0}/mask.png"),
        ("{0}/DSC1.jpg", "{0}/crack_mask.png", "{0}/pothole_mask.png"),
        ("{0}.jpg", "{0}_crack.png", "{0}_pothole.png"),
    ],
)
def test_per_photo_masks_select_crack(tmp_path, names):
    for identifier in ("test_1", "road_2"):
        photo_name, mask_name, *other_names = (name.format(identifier) for name in names)
        write_pair(tmp_path, photo_name, mask_name)
        write_photos(tmp_path, *other_names)
    assert_read_as(tmp_path, "per-photo", {names[0].format(identifier): None for identifier in ("test_1", "road_2")})


def test_format_setting_overrides_detection(tmp_path):
    write_pair(tmp_path, "images/a.jpg", "masks/a.png")
    write_text(tmp_path / "labels/a.txt", "0 0.1 0.1 0.9 0.1 0.1 0.9")
    layout = discover_layout(tmp_path)
    assert layout.format == "masks" and "data.format=yolo" in layout.problems[0].message
    assert discover_layout(tmp_path, "yolo").samples[0].mask == "labels/a.txt"
    with pytest.raises(UserError, match="Choose from: cityscapes"):
        discover_layout(tmp_path, "kitti")
    with pytest.raises(UserError, match="format=coco finds no"):
        discover_layout(tmp_path, "coco")


def test_unused_photos_and_videos_are_named(tmp_path):
    write_pair(tmp_path, "images/a.jp2", "masks/a.png")
    for name in ("drive.MP4", "images/b.dng", "images/c.avif"):
        write_text(tmp_path / name, "")
    layout = discover_layout(tmp_path)
    assert [sample.image for sample in layout.samples] == ["images/a.jp2"]
    assert sorted(problem.files[0] for problem in layout.problems) == ["drive.MP4", "images/b.dng", "images/c.avif"]


def test_walk_skips_only_crackbench_run_directories(tmp_path):
    write_json(tmp_path / "run/run.json", {"format_version": 1, "versions": {"crackbench": "0.1.0"}})
    for name, text in (("van", '{"format_version": 1}'), ("list", "[1]"), ("deep", "[" * 5000)):
        write_text(tmp_path / name / "run.json", text)
    assert [path.parent.name for path in walk_files(tmp_path)] == ["deep", "list", "van"]
