import json

import numpy as np
import pytest
from helpers import save_image
from road_drawing import (
    ROAD_POINTS,
    create_exif,
    draw_road,
    read_crack_points,
    read_sections,
    read_totals,
    save_drone_photo,
    view_from_vehicle,
)
from survey_helpers import DarkPixelModel, read_pixels, read_rows


@pytest.mark.parametrize(("north", "yaw", "pitch"), [(25, 0, -90), (25, 130, -90), (19, 0, -60), (29, 190, -70)])
def test_drone_photo_gives_scale_and_position(north, yaw, pitch, predict, tmp_path):
    save_drone_photo(tmp_path / "photos/a.jpg", north, yaw, pitch)
    row = predict()["a.jpg"]
    assert (row["scale_source"], float(row["total_length"])) == ("exif", pytest.approx(2000, rel=0.03))
    (points,) = read_crack_points(tmp_path / "survey")
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([-1, 25, 1, 25], abs=0.07)


def test_laser_range_and_the_users_scale_take_precedence(predict, tmp_path):
    save_drone_photo(tmp_path / "photos/a.jpg", 25, fields={"LRFStatus": "Normal", "LRFTargetDistance": 15})
    assert predict()["a.jpg"]["mm_per_px"] == "30.0"
    row = predict("--mm-per-px", 10)["a.jpg"]
    assert (row["mm_per_px"], row["scale_source"], DarkPixelModel.prediction_count) == ("10.0", "mm-per-px", 1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"fields": {"GimbalPitchDegree": 0}}, "GimbalPitchDegree"),
        ({"fields": {"RelativeAltitude": -3}}, "RelativeAltitude"),
        ({"FocalLengthIn35mmFilm": 0}, "FocalLengthIn35mmFilm"),
        ({"DigitalZoomRatio": 2}, "digital zoom"),
        ({"ExifImageWidth": 4000, "ExifImageHeight": 2250}, "cropped"),
    ],
)
def test_drone_photo_with_ambiguous_metadata_has_no_scale(options, expected, predict, tmp_path):
    save_drone_photo(tmp_path / "photos/a.jpg", 25, **options)
    assert predict()["a.jpg"]["unit"] == "px" and expected in predict.output


def test_vehicle_photos_are_measured_inside_the_rectangle_and_once(predict, tmp_path):
    """Consecutive photos overlap by a third, and the vehicle stands still for two of them."""
    road = draw_road()
    for second, distance in enumerate([3, 5, 7, 7, 9, 11, 13, 15]):
        photo = view_from_vehicle(road, distance)
        save_image(tmp_path / f"photos/{second}.jpg", photo, exif=create_exif(0, distance, second), quality=95)
    row = predict(*ROAD_POINTS)["1.jpg"]
    assert (row["scale_source"], row["cracks"]) == ("road-points", "1")
    assert (float(row["total_length"]), float(row["area"])) == pytest.approx((3000, 12e6), rel=0.03)
    assert not read_pixels(tmp_path / "survey/masks/1.png")[222:].any()
    totals = read_totals(tmp_path / "survey")
    assert (totals["longitudinal"], totals["area"]) == pytest.approx((12, 60), rel=0.03)
    assert [section["total_length"] for section in read_sections(tmp_path / "survey").values()] == pytest.approx(
        [9, 3], rel=0.04
    )


def test_distant_crack_is_graded_by_the_photos_own_resolution(predict, tmp_path):
    for name, row in (("far", 66), ("near", 205)):
        photo = np.full((240, 320, 3), 150, np.uint8)
        photo[row : row + (1 if name == "far" else 10), 125:195] = 30
        save_image(tmp_path / f"photos/{name}.png", photo)
    predict(*ROAD_POINTS)
    cracks = read_rows(tmp_path / "survey/cracks.csv")
    assert [(crack["severity"], crack["type"]) for crack in cracks] == [
        ("too thin to grade", "transverse"),
        ("high", "transverse"),
    ]
    assert int(cracks[1]["y"]) == pytest.approx(205, abs=2)


def test_measure_command_takes_road_points_and_a_region(cli, tmp_path):
    path = save_image(tmp_path / "mask.png", view_from_vehicle(draw_road(), 5)[..., 0] < 90)
    result = json.loads(cli("measure", path, *ROAD_POINTS, "--json")[1])
    assert result["total_length"] == pytest.approx(3000, rel=0.03)
    result = json.loads(cli("measure", path, "--region", "0,225 100,225 100,239 0,239", "--json")[1])
    assert result["total_length"] == pytest.approx(101, abs=2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (ROAD_POINTS[:2], "Give both"),
        (("--road-points", "0,0 9,9 20,20 30,30", *ROAD_POINTS[2:]), "four corners"),
        (("--road-points", "1,2 3", *ROAD_POINTS[2:]), "not a list of points"),
        ((*ROAD_POINTS[:3], 3500, 6000), "in metres"),
        (("--road-points", "0,900 900,900 600,500 300,500", *ROAD_POINTS[2:]), "mostly outside its 320×240 px"),
    ],
)
def test_invalid_road_rectangle_is_refused(options, expected, predict, tmp_path):
    save_image(tmp_path / "photos/a.png", view_from_vehicle(draw_road(), 5))
    assert not predict(*options, expected_status=1) and expected in predict.output
