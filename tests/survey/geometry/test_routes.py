import numpy as np
import pytest
import shapely
from road_drawing import convert_to_degrees, write_track

from crackbench.survey.geometry.routes import Route
from crackbench.survey.geometry.tracks import read_track


def test_gps_noise_of_a_stopped_vehicle_adds_no_distance(tmp_path):
    north = np.concatenate([np.arange(0, 100, 10), np.full(120, 100), np.arange(110, 201, 10)])
    noise = np.random.default_rng(0).normal(0, 0.8, (2, len(north)))
    track = read_track(write_track(tmp_path / "a.gpx", np.arange(len(north)), north + noise[0], noise[1]), "a")
    assert track.chainages[-1] == pytest.approx(200, rel=0.02) and (np.diff(track.chainages) >= 0).all()


def test_track_covers_a_pause_but_not_a_gap(tmp_path):
    track = read_track(write_track(tmp_path / "a.gpx", [0, 2, 100, 102, 200], [0, 20, 20, 40, 900]), "a")
    chainages = track.find_chainages(track.times[0] + np.array([-5, 1, 50, 101, 150, 205]))
    assert chainages == pytest.approx([np.nan, 10, 20, 30, np.nan, np.nan], abs=0.01, nan_ok=True)


def test_centre_line_follows_a_curved_corridor():
    angles = np.linspace(-0.6, 0.6, 50)
    sides = [convert_to_degrees(radius * np.sin(angles), radius * np.cos(angles)) for radius in (296, 304)]
    route = Route.from_area("a", shapely.Polygon([*sides[0], *sides[1][::-1]]), None)
    for angle in (-0.5, 0, 0.58):
        chainage, _ = route.locate(convert_to_degrees(300 * np.sin(angle), 300 * np.cos(angle))[0])
        assert chainage == pytest.approx(300 * (angle + 0.6), abs=4)
