import io

import cv2
import numpy as np
import pytest
import tifffile
from helpers import check_directory, create_crack_mask, generate_photo, list_problem_kinds, save_image, write_pair
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

from crackbench.data.decoding.images import read_photo
from crackbench.data.decoding.masks import read_mask
from crackbench.data.transforms.resize import resize_mask
from crackbench.errors import UserError

TRUTH = create_crack_mask()
BYTES = TRUTH.astype(np.uint8)


def colorize(crack_color, background):
    return np.where(TRUTH[..., None], crack_color, background).astype(np.uint8)


def make_palette_image(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    return image


def round_trip_jpeg(pixels, quality=95):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return Image.open(buffer)


ENCODINGS = {
    "0-1.png": BYTES,
    "0-255.png": BYTES * 255,
    "0-38.png": BYTES * 38,
    "1-2.png": BYTES + 1,
    "1-bit.png": TRUTH,
    "1-bit.tif": TRUTH,
    "grey.bmp": BYTES * 255,
    "grey.gif": BYTES * 255,
    "16-bit-1.png": BYTES.astype(np.uint16),
    "16-bit-255.png": BYTES.astype(np.uint16) * 255,
    "16-bit-full.png": BYTES.astype(np.uint16) * 65535,
    "32-bit.tif": BYTES.astype(np.int32),
    "float.tif": BYTES.astype(np.float32),
    "palette.png": make_palette_image(BYTES, [0, 0, 0, 128, 0, 0]),
    "palette-reordered.png": make_palette_image(1 - BYTES, [255, 255, 255, 0, 0, 0]),
    "palette-blank.png": make_palette_image(BYTES, [0] * 6),
    "palette-on-white.png": make_palette_image(BYTES, [255, 255, 255, 255, 0, 0]),
    "white.png": colorize((255, 255, 255), (0, 0, 0)),
    "rgb-0-1.png": colorize((1, 1, 1), (0, 0, 0)),
    "blue.png": colorize((0, 0, 128), (0, 0, 0)),
    "viridis.png": colorize((253, 231, 36, 255), (68, 1, 84, 255)),
    "alpha-black.png": colorize((0, 0, 0, 255), (0, 0, 0, 0)),
    "alpha-on-white.png": colorize((255, 0, 0, 128), (255, 255, 255, 0)),
    "grey-alpha.png": colorize((255, 255), (255, 0)),
    "grey.jpg": BYTES * 255,
    "white.jpg": colorize((255, 255, 255), (0, 0, 0)),
    "red.jpg": colorize((255, 0, 0), (0, 0, 0)),
    "from-jpeg.png": round_trip_jpeg(BYTES * 255),
    "16-bit-1000.png": BYTES.astype(np.uint16) * 1000,
    "16-bit-256-257.png": BYTES.astype(np.uint16) + 256,
    "float-255.tif": BYTES.astype(np.float32) * 255,
    "lossy.webp": BYTES * 255,
    "lossy.avif": BYTES * 255,
    "from-jpeg-100.png": round_trip_jpeg(BYTES * 255, 100),
    "smoothed-dark.png": np.maximum(BYTES * 38, cv2.GaussianBlur(BYTES * 38, (5, 5), 0.8)),
    "smoothed-16-bit.png": np.maximum(BYTES * 255, cv2.GaussianBlur(BYTES * 255, (3, 3), 0.6)) * np.uint16(257),
    "smoothed.png": np.maximum(BYTES * 255, cv2.GaussianBlur(BYTES * 255, (3, 3), 0.6)),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_crack_pixels(tmp_path, name):
    np.testing.assert_array_equal(read_mask(save_image(tmp_path / name, ENCODINGS[name])).crack, TRUTH)


@pytest.mark.parametrize(("name", "channels"), [("a.png", ()), ("a.jpg", (3,)), ("clear.png", (4,))])
def test_empty_mask_has_no_crack_pixels(tmp_path, name, channels):
    assert not read_mask(save_image(tmp_path / name, np.zeros((48, 64, *channels), np.uint8))).crack.any()


def test_cfd_crack_values_are_2_and_4(tmp_path):
    savemat(tmp_path / "a.mat", {"groundTruth": {"Segmentation": np.array([[1, 2], [3, 4]], np.uint8)}})
    assert read_mask(tmp_path / "a.mat").crack.tolist() == [[False, True], [False, True]]


def add_second_class(pixels, value):
    pixels = pixels.copy()
    pixels[34:46, 20:50] = value
    return pixels


AMBIGUOUS = {
    "classes.png": (add_second_class(BYTES, 2), "several classes", "1"),
    "void.png": (add_second_class(BYTES, 255), "several classes", "1"),
    "greys.png": (add_second_class(BYTES * 255, 128), "several classes", "255"),
    "greys.jpg": (add_second_class(BYTES * 255, 128), "several classes", "255"),
    "colours.png": (add_second_class(colorize((255, 0, 0), (0, 0, 0)), (0, 255, 0)), "several classes", "red"),
    "palette.png": (
        make_palette_image(add_second_class(BYTES, 2), [0, 0, 0, 128, 0, 0, 0, 128, 0]),
        "several classes",
        "1",
    ),
    "16-bit-ids.png": (add_second_class(BYTES.astype(np.uint16) * 1000, 1001), "0, 1000, 1001", "1000"),
    "negative.tif": (add_second_class(BYTES.astype(np.int32), -1), "-1, 0, 1", "1"),
    "instances.png": ((cv2.connectedComponents(BYTES)[1] * 80).astype(np.uint8), "0, 80, 160, 240", "1-255"),
    "erased.png": (colorize((0, 0, 0, 0), (0, 0, 0, 255)), "inverted", "0"),
    "inverted.png": (255 - BYTES * 255, "inverted", "0"),
    "inverted.jpg": (255 - BYTES * 255, "inverted", "0"),
    "inverted-1-bit.png": (~TRUTH, "inverted", "0"),
    "red-on-white.png": (colorize((255, 0, 0), (255, 255, 255)), "inverted", "#ff0000"),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_ambiguous_mask_requires_crack_value(tmp_path, name):
    pixels, cause, value = AMBIGUOUS[name]
    path = save_image(tmp_path / name, pixels)
    with pytest.raises(UserError, match=f"{cause}.*data.crack_value"):
        read_mask(path)
    np.testing.assert_array_equal(read_mask(path, value).crack, TRUTH)


def test_different_markings_across_masks_are_refused(tmp_path):
    for name, value in (("a", 1), ("b", 2), ("c", 1)):
        save_image(tmp_path / "images" / f"{name}.png", generate_photo())
        save_image(tmp_path / "masks" / f"{name}.png", BYTES * value)
    assert [problem.kind for problem in check_directory(tmp_path).blockers] == ["ambiguous mask"]
    chosen = check_directory(tmp_path, crack_value="2")
    assert not chosen.blockers
    assert [sample.crack_pixels for sample in chosen.manifest.samples] == [0, TRUTH.sum(), 0]


def test_dataset_may_mix_encodings(tmp_path):
    for name in ("0-1.png", "0-255.png", "1-bit.tif", "palette.png", "grey.jpg"):
        save_image(tmp_path / "images" / f"{name.partition('.')[0]}.png", generate_photo())
        save_image(tmp_path / "masks" / name, ENCODINGS[name])
    report = check_directory(tmp_path)
    assert list_problem_kinds(report) == []
    assert [sample.crack_pixels for sample in report.manifest.samples] == [TRUTH.sum()] * 5


def test_mixed_polarity_is_refused_despite_crack_value(tmp_path):
    for name in "abc":
        write_pair(tmp_path, f"images/{name}.png", f"masks/{name}.png")
    save_image(tmp_path / "masks/c.png", ~TRUTH)
    assert [problem.files for problem in check_directory(tmp_path, crack_value="255").blockers] == [["masks/c.png"]]


def test_0_1_jpeg_is_refused(tmp_path):
    save_image(tmp_path / "images/a.png", generate_photo())
    save_image(tmp_path / "masks/a.jpg", BYTES, quality=100)
    assert "JPEG" in check_directory(tmp_path).blockers[0].message


def store_rotated(pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    return np.ascontiguousarray(np.rot90(pixels)), exif


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_photos_and_masks_are_read_upright(tmp_path, suffix):
    upright = generate_photo()
    for original, read in ((upright, read_photo), (BYTES * 255, lambda path: read_mask(path).crack * 255)):
        stored, exif = store_rotated(original)
        np.testing.assert_array_equal(
            read(save_image(tmp_path / f"a{suffix}", stored, exif=exif, lossless=True)), original
        )


def test_masks_follow_exif_aligns_an_unrotated_mask(tmp_path):
    stored, exif = store_rotated(generate_photo())
    save_image(tmp_path / "a/images/x.jpg", stored, exif=exif)
    save_image(tmp_path / "a/masks/x.png", store_rotated(TRUTH)[0])
    write_pair(tmp_path / "b", "images/x.jpg", "masks/x.png")
    assert "data.masks_follow_exif" in check_directory(tmp_path / "a").blockers[0].message
    aligned, clean = check_directory(tmp_path / "a", masks_follow_exif=True), check_directory(tmp_path / "b")
    assert aligned.manifest.samples[0].mask_digest == clean.manifest.samples[0].mask_digest


@given(st.floats(0, np.pi), st.integers(8, 120), st.integers(8, 120))
def test_resized_hairline_stays_connected(angle, height, width):
    mask = np.zeros((200, 300), np.uint8)
    offset = 90 * np.array([np.cos(angle), np.sin(angle)])
    cv2.line(mask, *(np.round((150, 100) + sign * offset).astype(int).tolist() for sign in (1, -1)), 1)
    label_count, _ = cv2.connectedComponents(resize_mask(mask > 0, (height, width)).astype(np.uint8))
    assert label_count - 1 == 1


def test_resize_preserves_the_area_of_a_wide_crack():
    mask = cv2.line(np.zeros((400, 400), np.uint8), (10, 30), (390, 350), 1, 21) > 0
    assert resize_mask(mask, (100, 100)).mean() == pytest.approx(mask.mean(), rel=0.03)


def draw_strokes(values, thickness=3):
    """Return a mask with one separate slanted stroke for each value."""
    mask = np.zeros((14 * len(values) + 16, 96, *np.shape(values)[1:]), np.uint16)
    for index, value in enumerate(values):
        top = 4 + 14 * index
        for column in range(4, 92):
            mask[top + column // 12 : top + column // 12 + thickness, column] = value
    return mask


@given(
    st.lists(st.integers(1, 255) | st.integers(1, 65535), min_size=2, max_size=20, unique=True),
    st.integers(1, 5),
    st.sampled_from([".png", ".tif"]),
)
def test_class_ids_are_listed_and_selected_exactly(tmp_path_factory, ids, thickness, suffix):
    labels = draw_strokes(ids, thickness)
    path = save_image(tmp_path_factory.getbasetemp() / f"ids{suffix}", labels.astype(np.min_scalar_type(max(ids))))
    with pytest.raises(UserError, match=rf"\(0, {min(ids)}, .*{max(ids)}\).*data.crack_value"):
        read_mask(path)
    mask = read_mask(path, str(ids[0]), ignore_value=str(ids[1]))
    np.testing.assert_array_equal(mask.crack, labels == ids[0])
    np.testing.assert_array_equal(mask.ignored, labels == ids[1])
    np.testing.assert_array_equal(read_mask(path, "1-65535").crack, labels > 0)


def compute_iou(first, second):
    return (first & second).sum() / (first | second).sum()


STROKE_COLORS = {"255": 255, "160": 160, "80": 80, "red": (255, 0, 0), "lime": (0, 255, 0), "yellow": (255, 255, 0)}


@given(st.sampled_from(list(STROKE_COLORS)), st.integers(1, 6), st.integers(75, 100))
def test_one_jpeg_class_is_not_split(tmp_path_factory, name, thickness, quality):
    color = STROKE_COLORS[name]
    labels = draw_strokes([color, color], thickness).astype(np.uint8)
    labels[-7:-1, 4:30] = color
    path = save_image(tmp_path_factory.getbasetemp() / "one.jpg", labels, quality=quality)
    for crack_value in (None, name):
        assert compute_iou(read_mask(path, crack_value).crack, np.atleast_3d(labels).any(axis=2)) > 0.95


@given(
    st.sampled_from([("255", "160"), ("80", "255"), ("160", "80"), ("red", "lime"), ("yellow", "red")]),
    st.integers(2, 5),
    st.integers(80, 100),
)
def test_thin_jpeg_classes_are_separated(tmp_path_factory, names, thickness, quality):
    labels = draw_strokes([STROKE_COLORS[name] for name in names], thickness).astype(np.uint8)
    path = save_image(tmp_path_factory.getbasetemp() / "two.jpg", labels, quality=quality)
    with pytest.raises(UserError, match="several classes"):
        read_mask(path)
    assert compute_iou(read_mask(path, names[0]).crack, draw_strokes([1, 0], thickness) > 0) > 0.85


@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([".png", ".jpg"]), st.booleans())
def test_anti_aliased_strokes_are_one_class(tmp_path_factory, seed, thickness, suffix, is_resized):
    points = np.random.default_rng(seed).integers(0, 128, (2, 3, 2)).astype(np.int32)
    labels = cv2.polylines(np.zeros((128, 128), np.uint8), list(points), False, 255, thickness, cv2.LINE_AA)
    labels = cv2.resize(labels, (150, 110)) if is_resized else labels
    path = save_image(tmp_path_factory.getbasetemp() / f"smooth{suffix}", labels, quality=95)
    assert compute_iou(read_mask(path).crack, labels > labels.max() / 2) > 0.9


def test_dark_and_similar_jpeg_classes_are_separated(tmp_path):
    assert compute_iou(read_mask(save_image(tmp_path / "a.jpg", BYTES * 38)).crack, TRUTH) > 0.95
    path = save_image(tmp_path / "b.jpg", add_second_class(BYTES * 120, 90), quality=95)
    with pytest.raises(UserError, match="several classes"):
        read_mask(path)
    assert compute_iou(read_mask(path, "120").crack, TRUTH) > 0.95


BORDER = np.zeros_like(TRUTH)
BORDER[:, 36:] = True


@pytest.mark.parametrize("truth", [TRUTH, np.zeros_like(TRUTH)], ids=["cracked", "crack-free"])
@pytest.mark.parametrize(("color", "hidden"), [((255, 255, 255), 0), ((255, 0, 0), 255), ((1,), 7)])
def test_transparent_border_is_ignored(tmp_path, truth, color, hidden):
    pixels = np.dstack([truth[..., None] * color, ~BORDER * 255]).astype(np.uint8)
    pixels[BORDER, :-1] = hidden
    mask = read_mask(save_image(tmp_path / "a.png", pixels))
    np.testing.assert_array_equal(mask.crack, truth & ~BORDER)
    np.testing.assert_array_equal(mask.ignored, BORDER)


@pytest.mark.parametrize(("no_data_value", "ignored"), [(0, None), (255, BORDER), (np.nan, BORDER)])
def test_declared_no_data_is_ignored_unless_it_is_the_background(tmp_path, no_data_value, ignored):
    labels = np.where(BORDER, no_data_value, BYTES)
    tifffile.imwrite(tmp_path / "a.tif", labels, extratags=[(42113, "s", 0, str(no_data_value))])
    mask = read_mask(tmp_path / "a.tif")
    np.testing.assert_array_equal(mask.crack, TRUTH & ~BORDER)
    np.testing.assert_array_equal(mask.ignored, ignored)


@pytest.mark.parametrize(("crack_value", "ignore_value"), [(None, "2"), ("maroon", "2"), ("1", "white")])
def test_palette_values_are_named_by_index_or_color(tmp_path, crack_value, ignore_value):
    image = make_palette_image(np.where(BORDER, 2, BYTES), [0, 0, 0, 128, 0, 0, 255, 255, 255])
    mask = read_mask(save_image(tmp_path / "a.png", image), crack_value, ignore_value=ignore_value)
    np.testing.assert_array_equal(mask.crack, TRUTH & ~BORDER)
    np.testing.assert_array_equal(mask.ignored, BORDER)


@pytest.mark.parametrize(
    ("name", "crack_value"),
    [
        *(("1-bit.png", "1"), ("float.tif", "1"), ("float.tif", "255"), ("16-bit-full.png", "255")),
        *(("16-bit-full.png", "65535"), ("alpha-on-white.png", "red"), ("grey.jpg", "1-255"), ("white.png", "white")),
    ],
)
def test_crack_value_matches_equivalent_values(tmp_path, name, crack_value):
    np.testing.assert_array_equal(read_mask(save_image(tmp_path / name, ENCODINGS[name]), crack_value).crack, TRUTH)


def test_invalid_value_names_its_key(tmp_path):
    with pytest.raises(UserError, match=r"data\.ignore_value holds '9-1'"):
        read_mask(save_image(tmp_path / "a.png", TRUTH), ignore_value="9-1")
