"""Vector annotations: LabelMe, COCO, CVAT and YOLO."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from format_helpers import (
    TRIANGLE,
    get_blocking_messages,
    get_splits,
    read_masks,
    write_json,
    write_photos,
    write_text,
)
from helpers import check_directory, create_crack_mask, generate_photo, list_pairs, list_problem_kinds, save_image
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image

from crackbench.config.schema import DataConfig
from crackbench.data.formats import annotations
from crackbench.data.formats.class_names import Role, classify_name
from crackbench.data.formats.layouts import discover_layout
from crackbench.data.formats.readers import coco
from crackbench.data.labels import list_label_files, read_sample_mask
from crackbench.errors import UserError
from crackbench.survey import labels

masks = arrays(bool, st.tuples(st.integers(1, 20), st.integers(1, 20)), elements=st.booleans(), fill=st.nothing())
LOWER_TRIANGLE = [[40, 34], [60, 34], [60, 46]]
YOLO_LINE = "0 0.125 0.125 0.625 0.125 0.125 0.625\n"  # TRIANGLE, in a 64×48 photo.


def build_coco_draft(**masks_by_file):
    return labels.build_coco_document(
        (name, *mask.shape, labels.encode_coco_annotations(mask)) for name, mask in masks_by_file.items()
    )


def write_labelme(root, shapes, encoding="utf-8"):
    shapes = [{"label": name, "points": points, "shape_type": kind} for name, points, kind in shapes]
    write_json(root / "a.json", {"shapes": shapes, "imagePath": "a.png", "imageWidth": 64, "imageHeight": 48}, encoding)


def write_coco(root, segmentations, file_name="a.png"):
    content = {
        "images": [{"id": 1, "file_name": file_name, "width": 64, "height": 48}],
        "categories": [{"id": index, "name": name} for index, name in enumerate([*segmentations, "unused"])],
        "annotations": [
            {"image_id": 1, "category_id": index, "segmentation": value, "bbox": [8, 6, 32, 24], "iscrowd": 1}
            for index, value in enumerate(segmentations.values())
        ],
    }
    write_json(root / "result.json", content)


def write_cvat(root, shapes):
    write_text(
        root / "annotations.xml",
        f'<annotations><image id="0" name="a.png" width="64" height="48">{shapes}</image></annotations>',
    )


def write_polygons(root, format_name, polygons):
    write_photos(root, "a.png")
    if format_name == "labelme":
        write_labelme(root, [(name, points, "polygon") for name, points in polygons.items()])
    elif format_name == "coco":
        write_coco(root, {name: [np.ravel(points).tolist()] for name, points in polygons.items()})
    elif format_name == "cvat":
        texts = {name: ";".join(f"{x},{y}" for x, y in points) for name, points in polygons.items()}
        write_cvat(root, "".join(f'<polygon label="{name}" points="{text}"/>' for name, text in texts.items()))
    else:
        rows = [[index, *np.divide(points, (64, 48)).ravel()] for index, points in enumerate(polygons.values())]
        write_text(root / "a.txt", "".join(" ".join(map(str, row)) + "\n" for row in rows))
        write_text(root / "data.yaml", f"names: {json.dumps(list(polygons))}")


@given(masks, st.integers(1, 3))
def test_draft_round_trip_preserves_mask(tmp_path_factory, mask, scale):
    mask, root = mask.repeat(scale, 0).repeat(scale, 1), tmp_path_factory.mktemp("labels")
    write_json(root / "labelme.json", draft := labels.build_labelme_document(mask, "a.png"))
    write_json(root / "coco.json", build_coco_draft(a=mask))
    for reference, expected in (("labelme.json", labels.rasterize_labelme_document(draft)), ("coco.json#1", mask)):
        result = annotations.read_annotation(root, reference, None, None)
        assert np.array_equal(result.crack, expected) and result.model_labelled


@pytest.mark.parametrize(
    ("role", "names"),
    [
        (Role.CRACK, "Crack,cracks,crack-2,LongitudinalCrack,alligator cracking,unsealed crack,road_crack,裂缝"),
        (Role.CRACK, "Längsriss,трещина,横向裂缝,map cracking"),
        (Role.OTHER, "CrackSeal,crackless,bleeding"),
        (Role.OTHER, "sealed crack,not a crack,no_crack,Non-Crack,uncracked,crack-free,crack repair,pothole,road"),
        (Role.AMBIGUOUS, "D00,defect,longitudinal,crak,crack or joint,not sealed crack,road damage"),
        (Role.GENERIC, "0,object,class_1"),
        (Role.BACKGROUND, "_background_,Background"),
        (Role.IGNORED, "__ignore__,void"),
    ],
)
def test_classify_name(role, names):
    assert {name: classify_name(name) for name in names.split(",")} == dict.fromkeys(names.split(","), role)


@pytest.mark.parametrize("format_name", ["labelme", "coco", "cvat", "yolo"])
def test_only_crack_classes_are_rasterized(tmp_path, format_name):
    write_polygons(tmp_path, format_name, {"sealed crack": LOWER_TRIANGLE, "Crack": TRIANGLE})
    report = check_directory(tmp_path)
    assert (discover_layout(tmp_path).format, list_problem_kinds(report)) == (format_name, ["other classes"])
    mask = read_masks(tmp_path)["a.png"]
    assert mask.crack[:31, :41].sum() == mask.crack.sum() == (384 if format_name in ("coco", "cvat") else 433)
    assert not mask.model_labelled
    selected = read_masks(tmp_path, crack_value="sealed_crack", ignore_value="crack")["a.png"]
    assert selected.crack[36, 57] and np.array_equal(selected.ignored, mask.crack)


@pytest.mark.parametrize(("names", "blocks"), [(["crack", "D00"], True), (["0", "1"], True), (["0"], False)])
def test_ambiguous_class_name_requires_crack_value(tmp_path, names, blocks):
    write_polygons(tmp_path, "coco", dict.fromkeys(names, TRIANGLE))
    assert (f"'{names[-1]}'" in get_blocking_messages(check_directory(tmp_path))) == blocks
    assert check_directory(tmp_path, crack_value=names[0]).require_manifest().samples[0].crack_pixels == 384


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (lambda root: write_labelme(root, [("crack", [[4, 4], [50, 40]], "rectangle")]), "bounding box"),
        (lambda root: write_labelme(root, [("crack", [], "polygon")]), "outline is empty"),
        (lambda root: write_labelme(root, [("crack", [[0, 0], [1e9, 0], [0, 9]], "polygon")]), "far outside"),
        (lambda root: write_labelme(root, [("Straße", TRIANGLE, "polygon")], "cp1252"), "not UTF-8"),
        (lambda root: write_labelme(root, [("crack", TRIANGLE, "polygon")], "utf-16"), "not UTF-8"),
        (lambda root: write_text(root / "a.json", '{"shapes": ' + "[" * 10**5), "nested too deeply"),
        (lambda root: write_text(root / "a.json", '{"images": [' + "[" * 10**5), "nested too deeply"),
        (lambda root: write_coco(root, {"crack": []}), "bounding box"),
        (lambda root: write_coco(root, {"crack": [[6, 6, 56, 14]]}), "bounding box"),
        (lambda root: write_coco(root, {"crack": [[8, 6, 40, 6, 40, 30, 8, 30]]}), "bounding box"),
        (lambda root: write_coco(root, {"crack": [[0.1, 0.1, 0.9, 0.1, 0.1, 0.9]]}), "fractions"),
        (lambda root: write_coco(root, {"crack": {"size": [48, 64], "counts": [5, 5]}}), "run lengths"),
        (lambda root: write_coco(root, {"crack": {"size": [48, 64], "counts": "55"}}), "run lengths"),
        (lambda root: write_cvat(root, '<box label="crack" xtl="1" ytl="1" xbr="9" ybr="9"/>'), "bounding box"),
        (lambda root: write_cvat(root, '<tag label="crack"/>'), "outline is empty"),
        (lambda root: write_cvat(root, "<polygon>"), "mismatched tag"),
        (lambda root: write_text(root / "a.xml", "<annotations><track/></annotations>"), "CVAT for images"),
        (lambda root: write_text(root / "a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations />'), "entities"),
        (lambda root: write_text(root / "a.txt", "0 0.5 0.5 0.2 0.2\n"), "bounding box"),
        (lambda root: write_text(root / "a.txt", YOLO_LINE + "0 8 6 40 6 8 30\n"), "line 2"),
        (lambda root: write_text(root / "a.txt", "0 0.1 0.1 0.9 0.1 0.9 0.9 0.1 0.9"), "bounding box"),
    ],
)
def test_invalid_crack_label_is_refused_with_cause(tmp_path, write, expected):
    write_photos(tmp_path, "a.png")
    write(tmp_path)
    assert expected in get_blocking_messages(check_directory(tmp_path))


def test_labelme_paths_bom_and_unrelated_json(tmp_path):
    for name, encoding in (("a", "utf-8"), ("b#1", "utf-8-sig")):
        write_photos(tmp_path, f"images/{name}.JPG")
        write_json(
            tmp_path / f"labels/{name}.json",
            labels.build_labelme_document(create_crack_mask(), f"..\\images\\{name}.JPG"),
            encoding,
        )
    write_photos(tmp_path, "images/unlabelled.jpg")
    write_json(tmp_path / "notes.json", [1, 2])
    report = check_directory(tmp_path)
    assert list_pairs(report) == {"images/a.JPG": "labels/a.json", "images/b#1.JPG": "labels/b#1.json"}
    assert {sample.crack_pixels for sample in report.manifest.samples} == {create_crack_mask().sum()}
    assert list_problem_kinds(report) == ["orphan"]


def test_labelme_ignore_background_and_stray_click(tmp_path):
    write_photos(tmp_path, "a.png")
    regions = [("__ignore__", [[0, 0], [9, 47]], "rectangle"), ("_background_", [[20, 0], [63, 47]], "rectangle")]
    write_labelme(tmp_path, [("crack", TRIANGLE, "polygon"), *regions, ("crack", [[50, 40]], "polygon")])
    mask = read_masks(tmp_path)["a.png"]
    assert np.flatnonzero(mask.crack.any(axis=0)).tolist() == list(range(10, 20))
    assert mask.ignored.sum() == mask.ignored[:, :10].sum() == 480


@pytest.mark.parametrize("pattern", ["{split}/_annotations.coco.json", "annotations/instances_{split}2017.json"])
def test_coco_keeps_splits_and_crack_free_photos(pattern, tmp_path):
    for split in ("train", "test"):
        content = build_coco_draft(**{"1.png": create_crack_mask(), "2.png": np.zeros((48, 64), bool)})
        if split == "test":
            content["annotations"] = [{"image_id": 1, "category_id": 1, "segmentation": [[4, 4, 14, 4, 14, 9, 4, 9]]}]
        write_json(tmp_path / pattern.format(split=split), content)
        write_photos(tmp_path / split, "1.png", "2.png")
    splits = get_splits(tmp_path)
    assert {image: (splits[image], mask.crack.sum()) for image, mask in read_masks(tmp_path).items()} == {
        "train/1.png": ("train", create_crack_mask().sum()),
        "train/2.png": ("train", 0),
        "test/1.png": ("test", 50),
        "test/2.png": ("test", 0),
    }


def test_coco_label_studio_name_and_hairline(tmp_path):
    write_photos(tmp_path, "images/a b.png")
    write_coco(tmp_path, {"crack": [[4, 9.1, 40, 9.1, 40, 9.2]]}, "/data/upload/1/0a1b2c3d-a%20b.png")
    assert read_masks(tmp_path)["images/a b.png"].crack[9, 4:41].all()


def test_coco_file_is_parsed_once_for_all_threads(tmp_path, monkeypatch):
    calls, read_json = [], coco.read_json
    monkeypatch.setattr(coco, "read_json", lambda path: calls.append(path) or read_json(path))
    for name in "abcdef":
        write_json(tmp_path / f"{name}.json", build_coco_draft(a=create_crack_mask()))
    references = [f"{name}.json#1" for name in "abcdef" * 5]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: annotations.read_annotation(tmp_path, name, None, None), references))
    assert len(calls) == 6 and all(np.array_equal(result.crack, create_crack_mask()) for result in results)
    write_json(tmp_path / "a.json", build_coco_draft(a=np.zeros((2, 2), bool)))
    assert not annotations.read_annotation(tmp_path, "a.json#1", None, None).crack.any()


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ('<mask label="crack" rle="1, 3, 1, 1" left="5" top="7" width="3" height="2"/>', (4, 7, 5, 8, 7)),
        ('<polyline label="crack" points="10,20;29,20"/>', (60, 19, 10, 21, 29)),
        ('<ellipse label="crack" cx="30" cy="24" rx="20" ry="4" rotation="90"/>', (251, 4, 26, 43, 33)),
    ],
)
def test_cvat_shape_area_and_bounds(tmp_path, shape, expected):
    write_photos(tmp_path, "images/a.png")
    write_cvat(tmp_path, shape + '<tag label="night"/><box label="pothole" xtl="1" ytl="1" xbr="9" ybr="9"/>')
    pixels = np.argwhere(read_masks(tmp_path)["images/a.png"].crack)
    assert len(pixels) == pytest.approx(expected[0], rel=0.05)
    assert [*pixels.min(axis=0), *pixels.max(axis=0)] == pytest.approx(expected[1:], abs=len(pixels) > 100)


def test_cvat_project_subsets_are_splits(tmp_path):
    subsets = {"Train": "train", "Validation": "val", "Test": "test"}
    images = [f'<image id="0" name="a.png" subset="{subset}" width="64" height="48"/>' for subset in subsets]
    write_text(tmp_path / "annotations.xml", f"<annotations>{''.join(images)}</annotations>")
    write_photos(tmp_path, *(f"images/{subset}/a.png" for subset in subsets))
    assert get_splits(tmp_path) == {f"images/{subset}/a.png": split for subset, split in subsets.items()}


@pytest.mark.parametrize(
    ("pattern", "config"),
    [
        ("{kind}/{group}", "path: /content/gone\ntrain: images/x\nval: images/y\ntest: images/z\nnames: {0: crack}"),
        ("{group}/{kind}", "train: ../x/images\nval: ../y/images\ntest: ../z/images\nnc: 1\nnames: ['crack']"),
        ("{group}/{kind}", "train: ['D:\\set\\x\\images']\nval: y\ntest: [z/images]\nnames:\n- crack"),
        ("{kind}/{group}", "path: .\rTrain: x.txt\rValidation: y.txt\rtest: z.txt\rnames: [crack]"),
    ],
)
def test_yolo_config_assigns_splits(tmp_path, pattern, config):
    expected = {}
    for group, split in zip("xyz", ("train", "val", "test"), strict=True):
        images = [f"{pattern.format(kind='images', group=group)}/{name}.jpg" for name in ("a", "clean")]
        write_photos(tmp_path, *images)
        write_text(tmp_path / pattern.format(kind="labels", group=group) / "a.txt", YOLO_LINE)
        write_text(tmp_path / f"{group}.txt", "".join(f"data/{image}\n" for image in images))
        expected |= dict.fromkeys(images, split)
    write_text(tmp_path / "data.yaml", config)
    assert get_splits(tmp_path) == expected
    assert [mask.crack.any() for mask in read_masks(tmp_path).values()] == [True] * 3 + [False] * 3
    samples = discover_layout(tmp_path).samples
    assert [[path.name for path in list_label_files(tmp_path, s)] for s in samples[2:4]] == [
        ["a.txt", "data.yaml"],
        [],
    ]


def test_yolo_reused_validation_path_and_unlabelled_directory(tmp_path):
    write_photos(tmp_path, "images/train/a.jpg", "images/test/b.jpg")
    write_text(tmp_path / "labels/train/a.txt", YOLO_LINE)
    write_text(tmp_path / "data.yaml", "train: images/train\nval: images/train\ntest: images/test\nnames: [crack]")
    assert get_splits(tmp_path) == {"images/train/a.jpg": "train"}
    assert [problem.files for problem in discover_layout(tmp_path).problems] == [["images/test/b.jpg"]]
    write_text(tmp_path / "data.yaml", "names:\n" + "- " * 2000)
    with pytest.raises(UserError, match=r"data\.yaml .* nested too deeply"):
        discover_layout(tmp_path)


def test_yolo_uses_upright_size_and_ignores_no_data(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save_image(tmp_path / "images/rotated.jpg", generate_photo((64, 48)), exif=exif)
    alpha = np.full((48, 64), 255, np.uint8)
    alpha[:, :20] = 0
    save_image(tmp_path / "images/clipped.png", np.dstack([generate_photo(), alpha]))
    for name in ("rotated", "clipped"):
        write_text(tmp_path / f"labels/{name}.txt", YOLO_LINE)
    clipped, rotated = (read_sample_mask(tmp_path, s, DataConfig()) for s in discover_layout(tmp_path).samples)
    assert np.array_equal(clipped.ignored, alpha == 0) and np.array_equal(clipped.crack, rotated.crack & (alpha > 0))
