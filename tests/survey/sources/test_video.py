import numpy as np
import pytest
from road_drawing import (
    FRAME_RATE,
    MM_PER_PX,
    ROAD_POINTS,
    crop_road,
    draw_road,
    read_crack_points,
    read_sections,
    read_totals,
    view_from_vehicle,
    write_track,
    write_video,
)
from survey_helpers import DarkPixelModel, save_photo

SCALE = ("--mm-per-px", MM_PER_PX)
# The vehicle drives 11 m, stops for 2 s, and drives 16 m faster.
SECONDS, DISTANCES = np.arange(7), np.array([0, 5, 11, 11, 11, 19, 27])
FRAME_DISTANCES = np.interp(np.arange(6 * FRAME_RATE + 1) / FRAME_RATE, SECONDS, DISTANCES)


@pytest.fixture(scope="module")
def frames():
    road = draw_road()
    return [crop_road(road, distance) for distance in FRAME_DISTANCES]


def assert_road_is_counted_once(survey, tolerance=0.02):
    totals = read_totals(survey)
    assert [totals[key] for key in ("longitudinal", "transverse", "area")] == pytest.approx([12, 2, 120], rel=tolerance)


@pytest.mark.parametrize("turns", [0, 1])
def test_frames_along_a_track_count_the_road_once(turns, frames, predict, tmp_path):
    """The second camera is mounted sideways."""
    write_video(tmp_path / "photos/drive.mp4", [np.rot90(frame, turns) for frame in frames], rotation=90)
    track, survey = write_track(tmp_path / "track.gpx", SECONDS, DISTANCES + 1.5), tmp_path / "survey"
    rows = predict("--gpx", track, *SCALE)
    assert_road_is_counted_once(survey)
    assert len(rows) <= 13 and rows["drive.mp4 (frame 0)"]["time"] == "2026-05-04T10:00:00+00:00"
    points = np.concatenate(read_crack_points(survey))
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([-1, 4, 1, 25], abs=0.1)
    lengths = [section["total_length"] for section in read_sections(survey).values()]
    assert lengths == pytest.approx([0, 7.5, 4.5, 2], abs=0.25)  # A tip at a frame's edge looks like a speck.

    track.unlink()
    assert predict() == rows and DarkPixelModel.prediction_count == len(rows)


def test_region_shortens_the_spacing_of_frames(frames, predict, tmp_path):
    write_video(tmp_path / "photos/drive.mp4", frames)
    write_track(tmp_path / "photos/drive.gpx", SECONDS, DISTANCES)
    predict(*SCALE, "--region", "0,0 199,0 199,99 0,99")
    totals = read_totals(tmp_path / "survey")
    assert (totals["area"], totals["total_length"]) == pytest.approx((29 * 4, 14), rel=0.03)
    assert "not surveyed" not in predict.output
    predict("--region", "0,0 199,0 199,29 0,29")
    assert "pair(s) of frames is not surveyed" in predict.output


def test_view_ahead_is_measured_on_the_road_plane(predict, tmp_path):
    road = draw_road()
    write_video(tmp_path / "photos/drive.mp4", [view_from_vehicle(road, distance) for distance in FRAME_DISTANCES])
    write_track(tmp_path / "photos/drive.gpx", SECONDS, DISTANCES)
    predict(*ROAD_POINTS)
    assert_road_is_counted_once(tmp_path / "survey", tolerance=0.04)
    lengths = [section["total_length"] for section in read_sections(tmp_path / "survey").values()]
    assert lengths == pytest.approx([6, 6, 2], rel=0.04) and "Not surveyed" not in predict.output


def test_view_ahead_with_no_road_points_is_sampled_with_a_warning(predict, tmp_path):
    road = draw_road()
    write_video(tmp_path / "photos/drive.mp4", [view_from_vehicle(road, distance) for distance in FRAME_DISTANCES])
    assert len(predict()) == 5 and "one a second" in predict.output  # It moves for 4 s.
    track = write_track(tmp_path / "track.gpx", SECONDS, DISTANCES)
    assert len(predict(track)) == 3 and "every 10 m" in predict.output


@pytest.mark.parametrize("name", ["drive.avi", "drive.ts"])
def test_video_without_a_track_is_spaced_by_its_motion(name, frames, predict, tmp_path):
    write_video(tmp_path / "photos" / name, frames)
    predict(*SCALE)
    assert_road_is_counted_once(tmp_path / "survey")
    assert "has no GPX track" in predict.output and not (tmp_path / "survey/sections.csv").exists()
    predict("--gpx", write_track(tmp_path / "track.gpx", SECONDS, DISTANCES))  # This chooses other frames.
    assert_road_is_counted_once(tmp_path / "survey")


@pytest.mark.parametrize(
    ("metadata", "options"),
    [
        ({"creation_time": "2026-05-04T10:00:06Z", "com.android.version": "14"}, ()),
        ({"creation_time": "2026-06-01T00:00:00Z", "com.apple.quicktime.creationdate": "2026-05-04T04:00:00-0600"}, ()),
        ({"creation_time": "2026-05-04T12:00:00Z"}, ("--video-offset", -7200)),
        ({}, ("--video-offset", 20)),
    ],
)
def test_video_is_aligned_with_a_longer_track(metadata, options, frames, predict, tmp_path):
    write_video(tmp_path / "photos/drive.mp4", frames, metadata)
    write_track(tmp_path / "photos/drive.gpx", [-20, *SECONDS, 20], np.array([-100, *DISTANCES, 100]) + 1.5)
    if options:
        assert not predict(*SCALE, expected_status=1)
        assert ("SECONDS (-7220 starts" if metadata else "does not say when it was recorded") in predict.output
    predict(*SCALE, *options)
    assert read_crack_points(tmp_path / "survey")[-1][:, 1] == pytest.approx(25, abs=0.9)


def test_stretch_that_the_track_does_not_cover_is_named_and_the_rest_kept(frames, predict, tmp_path):
    write_video(tmp_path / "photos/drive.mp4", frames)
    write_track(tmp_path / "photos/drive.gpx", [*SECONDS[:4], 100], [*DISTANCES[:4], 900])
    for _ in range(2):
        predict(*SCALE, expected_status=1)
        assert "drive.gpx does not cover 3.1 to 6.0 s" in predict.output
        assert read_totals(tmp_path / "survey")["area"] == pytest.approx(14 * 4, rel=0.02)


def test_damaged_videos_are_named_and_finished_work_is_kept(frames, predict, tmp_path):
    path = write_video(tmp_path / "photos/cut.mp4", frames)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])
    path.with_name("empty.mp4").write_bytes(b"not a video")
    save_photo(tmp_path / "photos/a.png", 0)
    rows = predict(*SCALE, expected_status=1)
    assert {"a.png", "cut.mp4 (frame 0)"} < set(rows)
    assert "cut.mp4 is truncated" in predict.output and "empty.mp4 cannot be read: it is not a video" in predict.output


@pytest.mark.parametrize(
    ("content", "expected"), [("<gpx", "is not valid GPX"), ('<gpx version="1.1"/>', "fewer than two track points")]
)
def test_invalid_track_is_refused_before_anything_is_written(content, expected, predict, tmp_path):
    (tmp_path / "track.gpx").write_text(content)
    predict("--gpx", tmp_path / "track.gpx", expected_status=1)
    assert expected in predict.output and not (tmp_path / "survey").exists()
