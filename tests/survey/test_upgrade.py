"""Surveys of `save_photo(…, 0)` and `save_photo(…, 1)` by DarkPixelModel.

Commit 2951060 wrote `format1/`.
Commit b328de5 wrote `format2/`, with a gap and a speck in a.png and a corrected b.png.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import save_image
from survey_helpers import DarkPixelModel, draw_crack, read_pixels, read_rows

OPTIONS = ("--threshold", 0.5)


@pytest.fixture
def survey(tmp_path):
    survey = shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "survey")
    shutil.copytree(survey / "coco/images", tmp_path / "photos")
    return survey


def test_format_1_survey_opens_without_prediction(survey, predict):
    expected_photos, expected_cracks = (read_rows(survey / name) for name in ("photos.csv", "cracks.csv"))
    for rows, expected_rows in (
        (predict(*OPTIONS).values(), expected_photos),
        (read_rows(survey / "cracks.csv"), expected_cracks),
    ):
        for row, expected in zip(rows, expected_rows, strict=True):
            for key in expected.keys() & {"mean_width", "max_width"}:  # They are now measured in the photo.
                assert float(row[key]) == pytest.approx(float(expected.pop(key)), abs=0.3)
            assert row.items() >= expected.items()
    assert DarkPixelModel.prediction_count == 0 and read_rows(survey / "totals.csv")[0]["total_length"] == "0.056"

    rows = predict("--threshold", 0.9, "--overwrite")
    assert "edited" not in predict.output and rows["a.png"]["mm_per_px"] == "0.5"
    assert read_pixels(survey / "masks/a.png")[:, 32:].max() == 0


def test_format_1_mask_correction_with_equal_area_is_kept(survey, predict):
    save_image(survey / "masks/a.png", draw_crack(5))
    rows = predict("--threshold", 0.9, "--overwrite")
    assert [row["corrected_in"] for row in rows.values()] == ["masks/a.png", ""]
    assert np.array_equal(read_pixels(survey / "masks/a.png"), draw_crack(5))
    assert read_rows(survey / "cracks.csv")[0]["y"] == "31"


@pytest.mark.parametrize(("name", "key"), [("labelme/a.json", "shapes"), ("coco/annotations.json", "annotations")])
def test_format_1_draft_correction_reaches_the_tables(name, key, survey, predict):
    content = json.loads((survey / name).read_text())
    del content[key][0]
    (survey / name).write_text(json.dumps(content))
    assert [(row["cracks"], row["corrected_in"]) for row in predict(*OPTIONS).values()] == [("0", name), ("1", "")]


def test_format_1_duplicate_record_counts_once(survey, predict):
    record = json.loads((survey / "records/a.json").read_text()) | {"name": "moved", "extras": []}
    del record["coco"]
    (survey / "records/moved.json").write_text(json.dumps(record))
    shutil.copy(survey / "masks/a.png", survey / "masks/moved.png")
    assert len(predict(*OPTIONS)) == 2


def test_format_2_survey_counts_whole_cracks_without_its_photos(predict, tmp_path):
    survey = shutil.copytree(Path(__file__).with_name("format2"), tmp_path / "survey")
    (tmp_path / "photos").mkdir()
    stored = read_rows(survey / "photos.csv")
    images = {path: path.read_bytes() for name in ("masks", "overlays") for path in (survey / name).iterdir()}
    rows = list(predict(*OPTIONS).values())
    assert [[row["cracks"] for row in table] for table in (stored, rows)] == [["3", "1"], ["1", "1"]]
    for key in ("photo", "mm_per_px", "cracked_share", "mask", "corrected_in"):
        assert [row[key] for row in rows] == [row[key] for row in stored]
    assert all(path.read_bytes() == content for path, content in images.items())
    assert list(predict(*OPTIONS).values()) == rows and DarkPixelModel.prediction_count == 0
