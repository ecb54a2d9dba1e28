import json

import numpy as np
import pytest
import rasterio
from helpers import save_image
from rasterio import Affine
from rasterio.warp import transform
from road_drawing import (
    LOCAL_CRS,
    convert_to_degrees,
    draw_road,
    read_crack_points,
    read_sections,
    read_totals,
    write_raster,
)
from survey_helpers import DarkPixelModel, read_rows, save_photo

from crackbench.survey.sources import rasters


@pytest.fixture(autouse=True)
def use_small_windows(monkeypatch):
    monkeypatch.setattr(rasters, "WINDOW_SIZE", 512)


def test_crack_across_windows_is_one_crack_in_a_georeferenced_mask(predict, tmp_path):
    source, survey = write_raster(tmp_path / "photos/road.tif", draw_road()), tmp_path / "survey"
    (row,) = predict("--travel", "up").values()
    assert DarkPixelModel.prediction_count == 3
    expected = {"photo": "road.tif", "height": "1500", "mm_per_px": "20.0", "scale_source": "geotiff", "cracks": "2"}
    assert row.items() >= expected.items() and float(row["total_length"]) == pytest.approx(14_000, rel=0.01)
    with rasterio.open(survey / row["mask"]) as mask, rasterio.open(source) as raster:
        assert (mask.crs, mask.transform) == (raster.crs, raster.transform)
        assert np.array_equal(mask.read(1) > 0, draw_road()[..., 0] < 90)
        assert float(row["cracked_share"]) == pytest.approx((mask.read(1) > 0).mean())
    assert [int(crack["y"]) for crack in read_rows(survey / "cracks.csv")] == [700, 249]
    along, across = read_crack_points(survey)
    assert [*along.min(axis=0), *along.max(axis=0)] == pytest.approx([-0.79, 4, -0.79, 16], abs=0.05)
    assert across[:, 1] == pytest.approx(24.99, abs=0.05)
    figures = [
        [section[key] for key in ("longitudinal", "transverse", "area")] for section in read_sections(survey).values()
    ]
    assert np.array(figures) == pytest.approx(np.array([[6, 0, 40], [6, 0, 40], [0, 2, 40]]), rel=0.01)

    predict("--section-length", 15)
    assert list(read_sections(survey)) == [0, 15] and DarkPixelModel.prediction_count == 3
    assert "Not read" not in predict.output


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:32630", f"{LOCAL_CRS} +units=us-ft"])
def test_lengths_are_metres_on_the_ground_in_any_coordinate_system(crs, predict, tmp_path):
    """The raster in degrees has pixels that are twice as wide as high."""
    step = 2 if crs == "EPSG:4326" else 1
    corners = convert_to_degrees([-2, -2 + 0.02 * step, -2], [30, 30, 29.98])
    (x, right, _), (y, _, below) = transform("EPSG:4326", crs, *corners.T)
    write_raster(tmp_path / "photos/road.tif", draw_road()[:, ::step], crs, Affine(right - x, 0, x, 0, below - y, y))
    predict("--travel", "up")
    totals = read_totals(tmp_path / "survey")
    figures = [totals[key] for key in ("cracks", "longitudinal", "transverse", "area")]
    assert figures == pytest.approx([2, 12, 2, 120], rel=0.03)
    assert read_crack_points(tmp_path / "survey")[1][:, 1] == pytest.approx(25, abs=0.05)


@pytest.mark.parametrize("encoding", ["no-data value", "alpha", "infrared"])
def test_deep_bands_and_missing_data(encoding, predict, tmp_path):
    bands = draw_road().astype(np.uint16) * 16
    if encoding == "infrared":
        write_raster(tmp_path / "photos/road.tif", np.dstack([bands, bands[..., 0] * 0]), photometric="RGB")
    else:
        bands[:600] = 0
        alpha = np.dstack([bands, (bands[..., 0] > 0) * np.uint16(65535)])
        options = {"photometric": "RGB", "alpha": "YES"} if encoding == "alpha" else {"nodata": 0}
        write_raster(tmp_path / "photos/road.tif", alpha if encoding == "alpha" else bands, **options)
    predict()
    totals = read_totals(tmp_path / "survey")
    expected = (14, 120, 3) if encoding == "infrared" else (12, 72, 2)
    assert (totals["total_length"], totals["area"], DarkPixelModel.prediction_count) == pytest.approx(
        expected, rel=0.01
    )


@pytest.mark.parametrize("kind", ["mask", "GeoJSON"])
def test_region_applies_across_windows(kind, predict, tmp_path):
    write_raster(tmp_path / "photos/road.tif", draw_road())
    if kind == "mask":
        region = save_image(tmp_path / "road.png", np.repeat(np.arange(750)[:, None] >= 500, 100, axis=1))
    else:
        ring = convert_to_degrees([-9, 9, 9, -9, -9], [-1, -1, 10, 10, -1]).tolist()
        region = tmp_path / "road.geojson"
        region.write_text(json.dumps({"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}))
    predict("--region", region)
    totals = read_totals(tmp_path / "survey")
    assert (totals["total_length"], totals["area"]) == pytest.approx((6, 40), rel=0.01)
    assert DarkPixelModel.prediction_count == 2


def test_corrected_window_reaches_the_tables_and_the_georeferenced_mask(predict, tmp_path):
    write_raster(tmp_path / "photos/road.tif", draw_road())
    predict()
    save_image(tmp_path / "survey/masks/road.windows/0-0.png", np.zeros((608, 200), bool))
    (row,) = predict().values()
    assert (row["cracks"], row["corrected_in"]) == ("1", "masks/road.windows/0-0.png")
    with rasterio.open(tmp_path / "survey/masks/road.tif") as mask:
        assert np.count_nonzero(mask.read(1)) == 600 * 3


def test_invalid_rasters_are_named_and_other_work_is_kept(predict, tmp_path):
    save_photo(tmp_path / "photos/plain.tif", 0)
    write_raster(tmp_path / "photos/unknown.tif", draw_road()[:500], crs=None)
    write_raster(tmp_path / "photos/wrong.tif", draw_road()[:500], crs="EPSG:4326")
    cut = write_raster(tmp_path / "photos/cut.tif", draw_road())
    cut.write_bytes(cut.read_bytes()[:500_000])
    rows = predict(expected_status=1)
    assert set(rows) == {"plain.tif", "cut.tif"} and rows["cut.tif"]["cracks"] == "1"
    for text in ("unknown.tif has no coordinate system", "wrong.tif has pixels over", "cut.tif cannot be read"):
        assert predict.output.count(text) == 1
    assert "no coordinate system was read from the TIFF" in predict.output
    row = predict("--mm-per-px", 20, photos="photos/unknown.tif")["unknown.tif"]
    assert (float(row["total_length"]), row["latitude"]) == (pytest.approx(2000, rel=0.02), "")


def test_missing_extra_gives_the_remedy(predict, tmp_path, monkeypatch):
    write_raster(tmp_path / "photos/road.tif", draw_road())
    save_photo(tmp_path / "photos/a.png", 0)
    monkeypatch.setattr("crackbench.survey.geo_extra.GEO_MODULES", ("not_installed",))
    assert list(predict(expected_status=1)) == ["a.png"]
    assert predict.output.count("pip install 'crackbench[geo]'") == 1
