import json

import numpy as np
import pytest
from helpers import save_image
from road_drawing import (
    create_exif,
    read_crack_points,
    read_sections,
    read_totals,
    save_drone_photo,
    write_raster,
    write_track,
)
from survey_helpers import DarkPixelModel, draw_photo, read_pixels, read_rows, save_photo


def test_totals_name_the_model_and_keep_pixels_apart_from_metres(predict, tmp_path):
    for index in range(2):
        save_photo(tmp_path / f"photos/{index}.png", index)
    predict("--mm-per-px", 2.5, "--travel", "up", "--threshold", 0.4)
    save_photo(tmp_path / "photos/2.png", 2)
    predict("--threshold", 0.4)
    metres, pixels = read_rows(tmp_path / "survey/totals.csv")
    expected = {"unit": "m", "photos": "2", "area": "0.038", "transverse_moderate": "0.28", "total_length": "0.28"}
    assert metres.items() >= (expected | {"run": "run", "method": "unet", "threshold": "0.4"}).items()
    assert (pixels["unit"], pixels["untyped_ungraded"]) == ("px", "56.0")
    for text in (predict.output, (tmp_path / "survey/survey.html").read_text()):
        assert "0.28 m long" in text and "mm-per-px 2.5" in text and metres["weights_sha256"][:12] in text
    assert not (tmp_path / "survey/sections.csv").exists()


def test_flagged_photo_has_no_grade_and_is_left_out_until_it_is_corrected(predict, tmp_path, monkeypatch):
    save_photo(tmp_path / "photos/a.png", 0)
    predict("--mm-per-px", 2.5)
    monkeypatch.setattr(DarkPixelModel, "flag", "blurred")
    save_photo(tmp_path / "photos/b.png", 1)
    row = predict("--mm-per-px", 2.5)["b.png"]
    totals = read_totals(tmp_path / "survey")
    assert (row["flag"], row["severity"], totals["photos"], totals["total_length"]) == ("blurred", "", 1, 0.14)
    assert "flagged as blurred" in predict.output and totals["flagged_photos"] == "1"
    save_image(tmp_path / "survey/masks/b.png", np.zeros((48, 64), bool))
    assert predict()["b.png"]["flag"] == "" and read_totals(tmp_path / "survey")["photos"] == 2


def test_specks_are_in_neither_the_mask_nor_the_figures(predict, tmp_path):
    photo = draw_photo(0)
    photo[6:9, 30:33], photo[30:33, 30:33] = 150, 30
    save_image(tmp_path / "photos/a.png", photo)
    assert predict()["a.png"]["cracks"] == "1" and not read_pixels(tmp_path / "survey/masks/a.png")[20:].any()


def test_overlapping_drone_photos_count_the_ground_once(predict, tmp_path):
    for index, (north, yaw) in enumerate(
        [(3, 0), (6, 180), (9, 0), (9, 180), (12, 0), (15, 0), (18, 0), (21, 0), (24, 0), (26, 0)]
    ):
        save_drone_photo(tmp_path / f"photos/{index}.jpg", north, yaw)
    rows = predict("--gpx", write_track(tmp_path / "centre.gpx", None, [0, 30]))
    assert sum(float(row["total_length"]) for row in rows.values()) > 25_000
    totals, sections = read_totals(tmp_path / "survey"), read_sections(tmp_path / "survey").values()
    figures = [totals[key] for key in ("longitudinal", "transverse", "area")]
    assert figures == pytest.approx([12, 2, 6.92 * 28.2], rel=0.02)
    assert [section["total_length"] for section in sections] == pytest.approx([6, 6, 2], rel=0.02)
    assert sum(np.ptp(points, axis=0).max() for points in read_crack_points(tmp_path / "survey")) == pytest.approx(
        14, rel=0.02
    )


def test_photos_with_no_heading_are_points_in_sections_along_their_path(predict, tmp_path):
    for second, (east, north) in enumerate([(0, 0), (0, 0), (0, 12), (9, 12)]):
        save_photo(tmp_path / f"photos/{9 - second}.jpg", second, exif=create_exif(east, north, second))
    predict("--mm-per-px", 1, "--gpx", write_track(tmp_path / "elsewhere.gpx", None, [900, 990]))
    assert "4 photo(s), such as 6.jpg, are over 200 m from their track" in predict.output
    assert {start: row["photos"] for start, row in read_sections(tmp_path / "survey").items()} == {0: 2, 10: 1, 20: 1}
    features = json.loads((tmp_path / "survey/cracks.geojson").read_text())["features"]
    assert [feature["geometry"]["type"] for feature in features] == ["Point"] * 4


def test_alligator_area_is_divided_among_sections_and_its_lines_have_no_type(predict, tmp_path):
    road = np.full((1000, 200, 3), 150, np.uint8)
    for offset in range(0, 121, 30):
        road[439 + offset : 442 + offset, 39:162] = road[439:562, 39 + offset : 42 + offset] = 30
    write_raster(tmp_path / "photos/road.tif", road)
    assert float(predict()["road.tif"]["alligator_area"]) == pytest.approx(2400**2, rel=0.15)
    first, second = read_sections(tmp_path / "survey").values()
    assert first["alligator_area"] == pytest.approx(second["alligator_area"], rel=0.1)
    assert first["total_length"] == float(first["alligator_length"]) == pytest.approx(5 * 2.4, rel=0.15)
    assert float(first["cracked_share"]) == pytest.approx((road < 90).mean(), rel=0.1)
    assert len(json.loads((tmp_path / "survey/alligator.geojson").read_text())["features"]) == 1
