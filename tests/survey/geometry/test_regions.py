import json

import numpy as np
import pytest
from helpers import save_image
from survey_helpers import SHAPE, DarkPixelModel, draw_crack, read_pixels, save_photo

LEFT = np.broadcast_to(np.arange(64) < 40, SHAPE)
POINTS = [[0, 0], [39, 0], [39, 47], [0, 47]]
LABELME = {
    "shapes": [
        {"label": "Road", "shape_type": "rectangle", "points": POINTS[::2]},
        {"label": "car", "shape_type": "polygon", "points": [[40, 0], [63, 0], [63, 47]]},
    ]
}


@pytest.mark.parametrize("region", [LEFT, LEFT[::2, ::2].astype(np.uint8), POINTS, LABELME, "0,0 39,0 39,47 0,47"])
def test_region_limits_the_mask_and_the_area(region, predict, tmp_path):
    save_photo(tmp_path / "photos/a.png", 0)
    if isinstance(region, np.ndarray):
        region = save_image(tmp_path / "photos/road.png", region)
    elif not isinstance(region, str):
        (tmp_path / "road.json").write_text(json.dumps(region))
        region = tmp_path / "road.json"
    (row,) = predict("--region", region, "--probabilities").values()
    assert float(row["area"]) == LEFT.sum() and float(row["cracked_share"]) == pytest.approx(draw_crack(0)[LEFT].mean())
    for kind in ("masks", "probabilities"):
        assert np.array_equal(read_pixels(tmp_path / f"survey/{kind}/a.png"), draw_crack(0) * LEFT * 255)


def test_region_persists_until_it_is_replaced_and_leaves_a_correction_whole(predict, tmp_path):
    save_photo(tmp_path / "photos/a.png", 0)
    region = save_image(tmp_path / "road.png", LEFT)
    expected = predict("--region", region)
    region.unlink()
    assert predict() == predict("--overwrite") == expected
    assert predict("--region", "none")["a.png"]["total_length"] == "56.0" and DarkPixelModel.prediction_count == 3
    save_image(tmp_path / "survey/masks/a.png", draw_crack(3))
    assert predict("--region", "0,0 39,0 39,47 0,47")["a.png"]["total_length"] == "36.0"
    row = predict("--region", "none")["a.png"]
    assert (row["total_length"], row["corrected_in"]) == ("56.0", "masks/a.png")


def test_each_photo_finds_its_own_region(predict, tmp_path):
    for index, name in enumerate(["1/a_RAW.jpg", "1/b.jpg", "2/b.jpg", "2/c.jpg"]):
        save_photo(tmp_path / "photos" / name, index)
    for name, region in {"1/a_LANE.png": LEFT, "1/b.png": ~LEFT, "2/b.png": LEFT & ~LEFT}.items():
        save_image(tmp_path / "photos" / name, region)
    rows = predict("--region", tmp_path / "photos", expected_status=1)
    assert {name: float(row["area"]) for name, row in rows.items()} == {
        "1/a_RAW.jpg": 1920,
        "1/b.jpg": 1152,
        "2/b.jpg": 0,
    }
    assert "c.jpg has no region" in predict.output and "no pixel in their region" in predict.output


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (np.ones((64, 48), bool), "is 48×64 px"),
        ("[[1, 2], [3, 4]]", "holds no polygon"),
        ('{"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1]]]}', "needs a GeoTIFF or a drone photo"),
        ("text", "The region road.png cannot be read"),
        (None, "does not exist"),
    ],
)
def test_invalid_region_is_named(content, expected, predict, tmp_path):
    save_photo(tmp_path / "photos/a.png", 0)
    if content is not None:
        (tmp_path / "road.png").write_text(content) if isinstance(content, str) else save_image(
            tmp_path / "road.png", content
        )
    assert not predict("--region", tmp_path / "road.png", expected_status=1) and expected in predict.output
