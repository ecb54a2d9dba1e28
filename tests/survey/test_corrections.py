import base64
import errno
import itertools
import json
import os
import shutil

import numpy as np
import pytest
from helpers import QUIET, save_image
from PIL import Image
from survey_helpers import SHAPE, DarkPixelModel, draw_crack, read_pixels, read_rows, save_photo

from crackbench.data.formats.annotations import read_annotation
from crackbench.survey import labels, rendering

CORRECTION = np.zeros(SHAPE, bool)
CORRECTION[30:38, 10:50] = True
OTHER_MODEL = ("--threshold", 0.9, "--overwrite")


def edit_json(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))
    return path


def correct_mask(survey, mask=CORRECTION):
    return save_image(survey / "masks/a.png", mask)


def correct_labelme(survey, mask=CORRECTION):
    shapes = labels.build_labelme_document(mask, "a.png")["shapes"]
    return edit_json(survey / "labelme/a.json", lambda content: content.update(shapes=shapes))


def correct_coco(survey, mask=CORRECTION):
    def edit(content):
        content["annotations"][0].update(labels.encode_coco_annotations(mask)[0])
        content["images"][0]["file_name"] = "images\\a.png"

    return edit_json(survey / "coco/annotations.json", edit)


def assert_outputs_describe(survey, mask, label="a.png", name="a"):
    (row,) = (row for row in read_rows(survey / "photos.csv") if row["photo"] == label)
    assert float(row["cracked_share"]) == pytest.approx(mask.mean(), abs=1e-6)
    assert sum(float(row["area"]) for row in read_rows(survey / "cracks.csv") if row["photo"] == label) == mask.sum()
    overlay = read_pixels(survey / f"overlays/{name}.jpg").astype(int)
    assert np.count_nonzero((overlay[..., 0] - overlay[..., 1] > 60) != mask) <= 0.4 * mask.sum()
    assert base64.b64encode((survey / f"records/{name}.jpg").read_bytes()) in (survey / "survey.html").read_bytes()


@pytest.fixture
def survey(predict, tmp_path):
    save_photo(tmp_path / "photos/a.png", 0)
    save_photo(tmp_path / "photos/b.png", 1)
    predict("--labels", "labelme,coco")
    return tmp_path / "survey"


@pytest.mark.parametrize("correct", [correct_mask, correct_labelme, correct_coco])
def test_correction_survives_every_later_call(correct, survey, predict, tmp_path):
    path = correct(survey)
    content = path.read_bytes()
    for options in ((), ("--probabilities",), ("--overwrite",), OTHER_MODEL):
        rows = predict(*options)
        assert_outputs_describe(survey, CORRECTION)
        assert [row["corrected_in"] for row in rows.values()] == [path.relative_to(survey).as_posix(), ""]
    assert_outputs_describe(survey, draw_crack(1) & (np.arange(64) < 32), "b.png", "b")

    os.renames(tmp_path / "photos/a.png", tmp_path / "photos/street/renamed.png")
    save_photo(tmp_path / "photos/a.png", 2)
    assert set(predict("--overwrite")) == {"street/renamed.png", "a.png", "b.png"}
    assert_outputs_describe(survey, CORRECTION, "street/renamed.png")
    assert path.read_bytes() == content
    assert np.array_equal(read_pixels(survey / "masks/a.png") > 0, CORRECTION)
    assert np.array_equal(read_annotation(survey, "labelme/a.json", None, None).crack, CORRECTION)
    assert np.array_equal(read_annotation(survey, "coco/annotations.json#1", None, None).crack, CORRECTION)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGB", ".png"), ("RGBA", ".png"), ("P", ".png"), ("L", ".tif"), ("RGB", ".JPG")]
)
def test_mask_is_read_in_any_editor_encoding(mode, suffix, survey, predict):
    save_image(survey / f"masks/a{suffix}", Image.fromarray(CORRECTION).convert(mode))
    predict()
    assert_outputs_describe(survey, CORRECTION)
    assert DarkPixelModel.prediction_count == 2


def test_resaved_mask_with_equal_pixels_is_not_a_correction(survey, predict):
    save_image(survey / "masks/a.png", Image.fromarray(draw_crack(0)).convert("RGB"))
    assert predict(*OTHER_MODEL)["a.png"]["corrected_in"] == ""
    assert read_pixels(survey / "masks/a.png")[:, 32:].max() == 0


def test_resaved_draft_with_equal_polygons_is_not_a_correction(predict, tmp_path):
    """A draft's polygons only approximate a curved crack."""
    rows, columns = np.indices(SHAPE)
    save_image(tmp_path / "photos/a.png", np.where(abs(np.hypot(rows, columns) - 40) < 2, 30, 150).astype(np.uint8))
    predict("--labels", "labelme")
    edit_json(tmp_path / "survey/labelme/a.json", lambda content: None)
    assert predict()["a.png"]["corrected_in"] == ""


def test_erased_mask_is_a_correction(survey, predict):
    correct_mask(survey, np.zeros(SHAPE, bool))
    assert predict(*OTHER_MODEL)["a.png"]["cracks"] == "0"


def test_draft_with_cleared_flag_is_kept_under_another_model(survey, predict):
    edit_json(survey / "labelme/a.json", lambda content: content.update(flags={}))
    edit_json(survey / "coco/annotations.json", lambda content: content["images"][1].pop("model-labelled"))
    predict(*OTHER_MODEL)
    assert_outputs_describe(survey, draw_crack(0))
    assert_outputs_describe(survey, draw_crack(1), "b.png", "b")


@pytest.mark.parametrize(("label", "status"), [("pothole", 0), ("not crack", 0), ("damage", 1)])
def test_other_classes_in_a_draft_are_not_cracks(label, status, survey, predict):
    shape = {"label": label, "shape_type": "rectangle", "points": [[10, 30], [30, 40]]}
    edit_json(survey / "labelme/a.json", lambda content: content["shapes"].append(shape))
    predict(expected_status=status)
    assert_outputs_describe(survey, draw_crack(0))


@pytest.mark.parametrize("keep_copies", [True, False])
def test_correction_applies_when_the_photo_is_gone(keep_copies, survey, predict, tmp_path):
    (tmp_path / "photos/a.png").unlink()
    for name in () if keep_copies else ("labelme", "coco"):
        shutil.rmtree(survey / name)
    correct_mask(survey)
    predict(*OTHER_MODEL)
    assert_outputs_describe(survey, CORRECTION)
    assert (survey / "labelme/a.png").exists() == keep_copies


def test_latest_of_two_corrections_applies_and_both_are_kept(survey, predict):
    os.utime(correct_mask(survey, draw_crack(3)), (0, 0))
    correct_labelme(survey)
    assert predict()["a.png"]["corrected_in"] == "labelme/a.json"
    assert "earlier one in masks/a.png" in predict.output
    assert_outputs_describe(survey, CORRECTION)
    assert np.array_equal(read_pixels(survey / "masks/a.png"), draw_crack(3))
    correct_mask(survey, draw_crack(4))
    predict("--overwrite")
    assert_outputs_describe(survey, draw_crack(4))


def test_correction_is_discarded_by_deleting_the_mask_and_the_edited_draft(survey, predict):
    correct_labelme(survey)
    predict()
    for deleted, expected in (
        (["masks/a.png"], CORRECTION),
        (["labelme/a.json"], CORRECTION),
        (["masks/a.png"], draw_crack(0)),
    ):
        for name in deleted:
            (survey / name).unlink()
        predict()
        assert_outputs_describe(survey, expected)


def test_new_drafts_go_beside_an_edited_coco_file(survey, predict, tmp_path):
    content = correct_coco(survey).read_bytes()
    save_photo(tmp_path / "photos/c.png", 2)
    predict("--labels", "coco")
    assert (survey / "coco/annotations.json").read_bytes() == content
    images = json.loads((survey / "coco/annotations-2.json").read_text())["images"]
    assert [image["file_name"] for image in images] == ["c.png"]


@pytest.mark.parametrize("name", ["masks/a.png", "labelme/a.json", "coco/annotations.json"])
def test_invalid_edit_is_reported_and_kept(name, survey, predict):
    (survey / name).write_text("truncated")
    assert len(predict("--overwrite", expected_status=1)) == 2
    assert f"{name} has been edited and is kept" in predict.output
    assert (survey / name).read_text() == "truncated"


def test_resized_mask_is_reported(survey, predict):
    correct_mask(survey, CORRECTION[:40])
    predict(expected_status=1)
    assert "Save it at 64×48 px" in predict.output


def test_correction_survives_the_loss_of_its_record(survey, predict):
    correct_mask(survey)
    shutil.rmtree(survey / "records")
    assert predict()["b.png"]["corrected_in"] == ""
    assert_outputs_describe(survey, CORRECTION)


def test_full_disk_at_any_write_neither_loses_nor_invents_a_correction(survey, predict, tmp_path, monkeypatch):
    correct_mask(survey)
    backup, replace = shutil.copytree(survey, tmp_path / "backup"), os.replace
    for failing_index in range(16):
        shutil.rmtree(survey)
        shutil.copytree(backup, survey)

        def replace_until_full(source, target, counter=itertools.count(-failing_index)):  # noqa: B008
            if next(counter) >= 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace_until_full)
            predict(*OTHER_MODEL, expected_status=1)
        assert predict("--overwrite")["b.png"]["corrected_in"] == ""
        assert_outputs_describe(survey, CORRECTION)
        assert np.array_equal(read_annotation(survey, "labelme/b.json", None, None).crack, draw_crack(1))


@pytest.mark.parametrize("keep_root", [False, True])
def test_survey_deleted_during_a_call_is_finished_by_the_next(keep_root, survey, predict, monkeypatch):
    encode_map, counter = rendering.encode_map, itertools.count()

    def delete_survey_once(values):
        if next(counter) == 0:
            shutil.rmtree(survey)
            if keep_root:
                survey.mkdir()
        return encode_map(values)

    monkeypatch.setattr(rendering, "encode_map", delete_survey_once)
    monkeypatch.setattr("crackbench.survey.pipeline.WORKER_COUNT", 1)  # Another would write during the deletion.
    predict("--overwrite", expected_status=0 if keep_root else 1)
    assert keep_root or "deleted or moved" in predict.output
    assert set(predict()) == {"a.png", "b.png"}


@pytest.mark.parametrize(
    ("brush", "eraser", "status"), [(250, 0, 0), (200, 20, 0), (255, 12, 0), (1, 0, 1), (128, 0, 1)]
)
def test_inexact_black_and_white_brushes_are_followed(brush, eraser, status, survey, predict):
    pixels = draw_crack(0) * np.uint8(255)
    pixels[6:9, 32:60], pixels[CORRECTION] = eraser, brush
    correct_mask(survey, np.dstack([pixels] * 3))
    predict(expected_status=status)
    assert_outputs_describe(survey, draw_crack(0) if status else pixels > 127)


def test_inverted_mask_is_reported(survey, predict):
    correct_mask(survey, ~CORRECTION)
    assert predict(expected_status=1)["a.png"]["corrected_in"] == ""


@pytest.mark.parametrize("name", ["masks/a copy.png", "masks/a.png.png", "masks/a.xcf", "labelme/a_fixed.json"])
def test_edit_saved_under_another_name_is_reported(name, survey, predict):
    assert "Not read" not in predict.output
    (survey / name).write_text("edited")
    predict()
    assert f"Not read: {survey / name}." in predict.output


def test_outdated_entry_in_an_exported_coco_file_is_not_a_correction(survey, predict):
    """The labelling tool imported the file before the mask of a.png was corrected, and only b.png was edited in it."""
    imported = json.loads((survey / "coco/annotations.json").read_text())
    correct_mask(survey)
    predict()
    predict(*OTHER_MODEL)
    imported["annotations"][1].update(labels.encode_coco_annotations(draw_crack(3))[0])
    (survey / "coco/annotations.json").write_text(json.dumps(imported))
    predict(*OTHER_MODEL)
    assert_outputs_describe(survey, CORRECTION)
    assert_outputs_describe(survey, draw_crack(3), "b.png", "b")


@pytest.mark.parametrize("deleted", ["records", "coco/images"])
def test_coco_correction_survives_the_loss_of_other_files(deleted, survey, predict):
    correct_coco(survey)
    shutil.rmtree(survey / deleted)
    assert predict()["b.png"]["corrected_in"] == ""
    assert_outputs_describe(survey, CORRECTION)


@pytest.mark.parametrize("name", ["street/tagged.png", "a.tif"])
def test_correction_follows_a_photo_that_is_moved_and_reencoded(name, survey, predict, tmp_path):
    correct_mask(survey)
    (tmp_path / "photos/a.png").unlink()
    save_photo(tmp_path / "photos" / name, 0, dpi=(300, 300))
    assert set(predict()) == {name, "b.png"}
    assert_outputs_describe(survey, CORRECTION, name)


@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_text("")])
def test_correction_applies_with_neither_photo_nor_overlay(damage, predict, tmp_path):
    path = save_photo(tmp_path / "photos/a.png", 0)
    predict()
    path.unlink()
    damage(tmp_path / "survey/overlays/a.jpg")
    correct_mask(tmp_path / "survey")
    predict()
    assert_outputs_describe(tmp_path / "survey", CORRECTION)


def test_training_on_unreviewed_drafts_is_refused_with_the_remedy(survey, cli, tmp_path):
    status, _, error = cli("train", f"dataset={survey / 'labelme'}", "method=unet", *QUIET, f"out={tmp_path / 'run'}")
    assert status == 1 and 'clear its "model-labelled" flag' in error
