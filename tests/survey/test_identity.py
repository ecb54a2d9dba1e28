import json
import os
import re
import shutil

import numpy as np
import pytest
from helpers import save_image
from PIL import ExifTags, Image
from survey_helpers import DarkPixelModel, draw_crack, draw_photo, read_pixels, read_rows, save_photo


def get_mask(tmp_path, row):
    return read_pixels(tmp_path / "survey" / row["mask"]) > 0


def build_exif(latitude, time="2026:05:04 10:20:30"):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: latitude, 3: "W", 4: (2 * latitude[0], 0.0, 0.0)}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: time}
    return exif


def test_moved_renamed_and_copied_photos_count_once(predict, tmp_path):
    photos = tmp_path / "photos"
    shutil.copy(save_photo(photos / "a.png", 0), photos / "a (1).png")
    save_photo(photos / "b.png", 1)
    assert list(predict()) == ["a.png", "b.png"]
    assert "a (1).png is a copy" in predict.output
    shutil.copytree(photos, tmp_path / "backup/2026")
    assert list(predict(photos="backup")) == ["a.png", "b.png"]
    os.renames(photos / "b.png", photos / "street/c.png")
    assert list(predict()) == ["a.png", "street/c.png"]
    assert DarkPixelModel.prediction_count == 2


def test_labels_follow_swapped_file_names(predict, tmp_path):
    for indices in ((0, 1), (1, 0)):
        for name, index in zip(("a.png", "b.png"), indices, strict=True):
            save_photo(tmp_path / "photos" / name, index)
        assert np.array_equal(get_mask(tmp_path, predict()["a.png"]), draw_crack(indices[0]))


def test_reused_path_keeps_every_photo(predict, tmp_path):
    for index in range(5):
        os.utime(save_photo(tmp_path / "photos/a.bmp", index), (0, 0))  # Equal sizes and modification times.
        rows = predict("--labels", "coco")
    assert sorted(get_mask(tmp_path, row).argmax() for row in rows.values()) == [
        draw_crack(index).argmax() for index in range(5)
    ]
    assert np.array_equal(read_pixels(tmp_path / "survey/coco/images/a.png"), draw_photo(0))


def test_geotagging_a_photo_updates_its_row(predict, tmp_path):
    path = save_photo(tmp_path / "photos/a.jpg", 0)
    predict()
    shutil.copy(path, path.with_name("a.jpg_original"))  # As ExifTool does.
    save_photo(path, 0, exif=build_exif((33.0, 51.0, 36.0)))
    for _ in range(2):
        assert [row["latitude"] for row in predict().values()] == ["-33.86"]
    assert DarkPixelModel.prediction_count == 1


def test_position_and_time_come_from_exif(predict, tmp_path):
    save_photo(tmp_path / "photos/fix.jpg", 0, exif=build_exif((33.0, 51.0, 36.0)))
    save_photo(tmp_path / "photos/none.jpg", 1, exif=build_exif((0.0, 0.0, 0.0), "0000:00:00 00:00:00"))
    values = [(row["latitude"], row["longitude"], row["time"]) for row in predict().values()]
    assert values == [("-33.86", "-66.0", "2026-05-04T10:20:30"), ("", "", "")]
    (feature,) = json.loads((tmp_path / "survey/photos.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"] == [-66, -33.86]


def test_output_names_are_unique_and_escaped(predict, tmp_path):
    names = ["a.jpg", "a.png", "A.bmp", "day 2/a.jpg", "=1+1 <i>#é%.jpg", f"{'x' * 251}.jpg", os.fsdecode(b"\xff.jpg")]
    for index, name in enumerate(names):
        save_photo(tmp_path / "photos" / name, index)
    rows = predict()
    assert len({row["mask"].lower() for row in rows.values()}) == len(names)
    assert rows["day 2/a.jpg"]["mask"] == "masks/day 2/a.png" and "'=1+1 <i>#é%.jpg" in rows
    page = (tmp_path / "survey/survey.html").read_text()
    assert "<i>" not in page and "%23%C3%A9%25.jpg" in page and "http" not in re.sub('base64,[^"]*', "", page)

    save_photo(tmp_path / "elsewhere/day 2/a.jpg", 7)
    assert predict(photos="elsewhere").keys() - rows.keys() == {"elsewhere/day 2/a.jpg"}
    assert DarkPixelModel.prediction_count == len(names) + 1


def test_scale_travel_and_grades_persist_independently(predict, tmp_path):
    save_photo(tmp_path / "photos/a.png", 0)
    predict("--mm-per-px", 2, "--travel", "up", "--grades", 1, 2)
    save_photo(tmp_path / "photos/b.png", 1)
    for options in ((), ("--overwrite", "--threshold", 0.4), ("--overwrite", "--travel", "right")):
        rows = predict(*options)
        assert [(row["mm_per_px"], row["severity"]) for row in rows.values()] == [("2.0", "high"), ("", "")]
        assert float(rows["a.png"]["total_length"]) == pytest.approx(112, abs=2) and "no scale" in predict.output
        crack_type = read_rows(tmp_path / "survey/cracks.csv")[0]["type"]
        assert crack_type == ("longitudinal" if "right" in options else "transverse")
    assert predict("--mm-per-px", 1)["b.png"]["severity"] == "high"


def test_another_model_requires_overwrite_and_is_not_mixed_with_the_first(predict, tmp_path):
    for index in range(2):
        save_photo(tmp_path / f"photos/{index}.png", index)
    predict()
    predict("--threshold", 0.9, expected_status=1)
    assert "--overwrite" in predict.output
    assert list(predict("--threshold", 0.9, "--overwrite", photos="photos/0.png")) == ["0.png"]
    assert "1 photo(s) have masks by another model" in predict.output


def test_failed_overwrite_keeps_the_earlier_rows(predict, tmp_path):
    content = save_photo(tmp_path / "photos/a.png", 0).read_bytes()
    expected = predict()
    (tmp_path / "photos/a.png").write_bytes(content[:-60])
    assert predict("--threshold", 0.9, "--overwrite", expected_status=1) == expected


def test_photo_is_dropped_by_deleting_it_and_its_mask(predict, tmp_path):
    for index in range(2):
        save_photo(tmp_path / f"photos/{index}.png", index)
    predict()
    (tmp_path / "photos/0.png").unlink()
    assert len(predict()) == 2
    (tmp_path / "survey/masks/0.png").unlink()
    assert list(predict()) == ["1.png"]


def test_every_file_is_surveyed_or_named(predict, tmp_path):
    photos = tmp_path / "photos"
    save_photo(photos / "stack.tif", 0, save_all=True, append_images=[Image.fromarray(draw_photo(1))])
    surveyed = ["a.avif", "b.jp2", "c.mpo", "d.tga", "e.jpg"]
    for index, name in enumerate(surveyed, 2):
        save_photo(photos / name, index)
    save_photo(photos / "no-extension", 7, format="PNG")
    skipped = ["e.NEF", "e.MOV", "f.jxl", "notes.txt"]
    for name in skipped:
        (photos / name).write_bytes(b"unknown content")
    rows = predict()
    assert set(rows) == {*surveyed, "no-extension", "stack.tif", "stack.tif (page 2)"}
    assert np.array_equal(get_mask(tmp_path, rows["stack.tif (page 2)"]), draw_crack(1))
    assert all(name in predict.output and name in (tmp_path / "survey/survey.html").read_text() for name in skipped)


def test_unreadable_photos_are_named_and_the_others_finished(predict, tmp_path):
    content = save_photo(tmp_path / "photos/good.jpg", 0).read_bytes()
    unreadable = {"cut.jpg": content[:-40], "empty.png": b"", "raw.dng": b"", "huge.pgm": b"P5 20000 20000 255 "}
    for name, content in unreadable.items():
        (tmp_path / "photos" / name).write_bytes(content)
    assert list(predict(expected_status=1)) == ["good.jpg"]
    assert all(text in predict.output for text in (*unreadable, "300 megapixels"))


def test_cracked_fraction_excludes_no_data(predict, tmp_path):
    has_data = np.broadcast_to(np.arange(64) < 32, (48, 64))
    save_image(
        tmp_path / "photos/a.png", np.dstack([draw_photo(0), np.full((48, 64), 255, np.uint8)]) * has_data[..., None]
    )
    row = predict("--labels", "labelme")["a.png"]
    assert float(row["cracked_share"]) == pytest.approx(draw_crack(0)[has_data].mean())
    assert np.array_equal(get_mask(tmp_path, row), draw_crack(0) & has_data)
    assert np.array_equal(read_pixels(tmp_path / "survey/labelme/a.png")[..., 3] > 0, has_data)


def test_files_outside_a_survey_are_never_replaced(predict, tmp_path):
    save_photo(tmp_path / "photos/a.png", 0)
    mask = save_photo(tmp_path / "survey/masks/a.png", 1)
    predict("--overwrite", expected_status=1)
    assert "belongs to no survey" in predict.output
    predict(photos=mask, expected_status=1)
    assert "where results are written" in predict.output
    assert np.array_equal(read_pixels(mask), draw_photo(1))


def test_survey_inside_the_input_directory_is_not_an_input(predict, tmp_path):
    save_photo(tmp_path / "a.png", 0)
    predict(photos=".")
    assert list(predict(photos=".")) == ["a.png"] and "Not surveyed" not in predict.output
