import json

import cv2
import numpy as np
import pytest
from format_helpers import TRIANGLE, save_palette, write_json, write_photos, write_text
from helpers import create_crack_mask, save_image

from crackbench.data.decoding.predictions import match_predictions
from crackbench.errors import UserError

TRUTH = create_crack_mask()
BYTES = TRUTH.astype(np.uint8)
BLANK = np.zeros_like(BYTES)
BLOCK = np.pad(np.ones((48, 20), np.uint8), ((0, 0), (44, 0)))


@pytest.fixture
def run_score(tmp_path, cli):
    """Return the scores, or the error message."""

    def run(predictions, truths, *options, suffixes=(".png", ".png")):
        for directory, images, suffix in zip(("predicted", "truth"), (predictions, truths), suffixes, strict=True):
            for index, pixels in enumerate(images):
                save_image(tmp_path / directory / f"{index}{suffix}", pixels, quality=100)
        status, output, error = cli("score", tmp_path / "predicted", tmp_path / "truth", "--json", *options)
        return " ".join(error.replace(str(tmp_path), "").split()) if status else json.loads(output)

    return run


@pytest.mark.parametrize(
    ("predictions", "suffix"),
    [
        ([BYTES * 38, BYTES * 38, BLANK], ".png"),
        ([BYTES * 76, BYTES * 76, BLANK], ".jpg"),
        ([BYTES + 1, BYTES + 1, BLANK + 1], ".png"),
        ([BYTES, BYTES * 255, BLANK], ".png"),
        ([BYTES * np.uint16(255), BYTES, BLANK], ".png"),
        ([BYTES * np.uint16(1000), BYTES * np.uint16(1000), BLANK], ".png"),
        ([np.maximum(BYTES * 38, cv2.GaussianBlur(BYTES * 38, (5, 5), 0.8))] * 2 + [BLANK], ".png"),
    ],
)
def test_dark_mask_predictions_are_rescaled(run_score, predictions, suffix):
    assert run_score(predictions, [TRUTH, TRUTH, BLANK], suffixes=(suffix, ".png"))["f1"] == 1


def test_dark_probability_maps_are_not_rescaled(run_score):
    levels = BYTES * 70 + np.random.default_rng(0).integers(0, 30, BYTES.shape, np.uint8)
    assert run_score([levels], [TRUTH])["f1"] == 0
    assert run_score([levels], [TRUTH], "--threshold", 0.2)["f1"] == 1


@pytest.mark.parametrize(
    ("prediction", "suffix", "expected"),
    [
        (~TRUTH, ".png", "inverted"),
        (np.float32(0.9 - 0.8 * TRUTH), ".tif", "inverted"),
        (BYTES, ".jpg", "0/1 mask saved as JPEG"),
        (BYTES + 2 * BLOCK, ".png", "several classes (0, 1, 2, 3)"),
        (np.dstack([BYTES, BLOCK, BLANK]) * 255, ".png", "several classes"),
    ],
)
def test_ambiguous_predictions_are_refused(run_score, prediction, suffix, expected):
    message = run_score([prediction], [TRUTH], suffixes=(suffix, ".png"))
    assert expected in message and "crack-value" not in message


def test_overprediction_is_scored(run_score):
    scores = run_score([TRUTH | (np.arange(64) < 56), BLANK + 255], [TRUTH, TRUTH])
    assert scores["recall"] == 1


def test_inverted_predictions_are_refused_without_truth(tmp_path):
    save_image(tmp_path / "a.png", ~TRUTH)
    with pytest.raises(UserError, match="inverted"):
        match_predictions(tmp_path, [tmp_path / "photos/a.jpg"]).read_probability(0, TRUTH.shape, resize=False)


@pytest.mark.parametrize(
    ("truths", "suffix", "options", "expected"),
    [
        ([BYTES, BYTES], ".jpg", (), "0/1 mask saved as JPEG"),
        ([BYTES, BYTES], ".webp", (), "0/1 mask saved as JPEG"),
        ([BYTES, BYTES], ".jpg", ("--crack-value", 1), "0/1 mask saved as JPEG"),
        ([BYTES * 255] * 2, ".png", ("--crack-value", 1), "--crack-value matches no pixel"),
        ([BYTES * 255] * 2, ".jpg", ("--crack-value", 1), "hold 0, 255"),
        ([BYTES, BYTES * 2], ".png", (), "several classes between them"),
        ([BYTES * 255, BYTES * 128], ".jpg", (), "several classes between them"),
        ([BYTES, BLOCK * 255], ".png", (), "If 255 is void"),
        ([BYTES] * 4 + [BYTES * 255], ".png", (), "If 255 is void"),
        ([TRUTH, ~TRUTH], ".png", ("--crack-value", 255), "inverted"),
    ],
)
def test_inconsistent_true_masks_are_refused(run_score, truths, suffix, options, expected):
    assert expected in run_score([BLANK] * len(truths), truths, *options, suffixes=(".png", suffix))


@pytest.mark.parametrize("truth_directory", ["voc", "voc/SegmentationClass"])
def test_class_table_selects_the_true_cracks(tmp_path, cli, truth_directory):
    write_photos(tmp_path, "voc/JPEGImages/a.jpg")
    save_palette(tmp_path / "voc/SegmentationClass/a.png", np.where(TRUTH, 2, BLOCK))
    write_text(tmp_path / "voc/class_names.txt", "_background_\npothole\ncrack")
    save_image(tmp_path / "predicted/a.png", TRUTH)
    assert json.loads(cli("score", tmp_path / "predicted", tmp_path / truth_directory, "--json")[1])["f1"] == 1


@pytest.mark.parametrize("has_photo", [False, True])
@pytest.mark.parametrize("format_name", ["labelme", "coco"])
def test_annotations_are_truth_unless_ambiguous_or_model_labelled(tmp_path, cli, format_name, has_photo):
    def score(name, is_draft=False):
        flags = {"model-labelled": is_draft}
        labelme = {"shapes": [{"label": name, "points": TRIANGLE}], "imageWidth": 64, "imageHeight": 48, "flags": flags}
        coco = {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 64, "height": 48} | flags],
            "categories": [{"id": 1, "name": name}],
            "annotations": [{"image_id": 1, "category_id": 1, "segmentation": [np.ravel(TRIANGLE).tolist()]}],
        }
        write_json(tmp_path / "truth/a.json", labelme if format_name == "labelme" else coco)
        return cli("score", tmp_path / "predicted", tmp_path / "truth", "--json")

    write_photos(tmp_path, *["truth/a.jpg"] * has_photo)
    save_image(tmp_path / "predicted/a_pred.png", cv2.fillPoly(BLANK.copy(), [np.array(TRIANGLE)], 255))
    assert json.loads(score("crack")[1])["f1"] > 0.9
    assert "may or may not mean crack" in score("defect")[2]
    assert "is model-labelled" in score("crack", is_draft=True)[2]


def test_ignored_pixels_are_not_scored(run_score):
    predictions, truths = [(BYTES | BLOCK) * 255, BLOCK * 255], [BYTES | BLOCK * 255, BLOCK * 255]
    assert run_score(predictions, truths, "--ignore-value", 255)["f1"] == 1
    assert run_score(predictions, truths, "--crack-value", 1)["precision"] < 0.5
