import cv2
import numpy as np
import pytest
from crack_drawing import COLUMNS, ROWS, SIDE, draw_line, rotate_axes
from hypothesis import given, settings
from hypothesis import strategies as st

from crackbench.survey.cracks.rules import Rules
from crackbench.survey.measure import measure_surface

angles, widths = st.floats(0, 180), st.integers(2, 10)


def draw_dashes(width, degrees, gap):
    """Return a line of 400 px with four gaps."""
    distances = np.abs(rotate_axes(degrees)[0])
    return draw_line(400, width, degrees) & (np.abs(np.abs(distances - 80) - 40) > gap / 2)


def draw_grid(piece_size, piece_count, width=3, degrees=0):
    axes = np.array(rotate_axes(degrees)) + piece_size * piece_count / 2 + width / 2
    return ((axes >= 0) & (axes < piece_size * piece_count + width)).all(0) & (axes % piece_size < width).any(0)


def blur_map(values):
    return cv2.GaussianBlur(values.astype(np.float32), (0, 0), 1)


def measure_polyline(line):
    return np.hypot(*np.diff(line, axis=0).T).sum()


@settings(max_examples=20)
@given(widths, angles, st.integers(2, 6))
def test_fragments_become_one_crack_of_the_whole_length(width, degrees, gap):
    surface = measure_surface(draw_dashes(width, degrees, gap))
    (crack,) = surface.cracks
    assert (crack.length, crack.branches) == (pytest.approx(400, rel=0.03), 0)
    assert crack.mean_width == pytest.approx(width, abs=0.5)
    assert measure_surface(surface.mask).cracks == [crack]


@given(widths, angles, st.integers(6, 30), st.integers(0, 100))
def test_parallel_cracks_stay_separate(width, degrees, spacing, stagger):
    other = draw_line(200, width, degrees, axial_offset=stagger, lateral_offset=width + spacing)
    mask = draw_line(300, width, degrees) | other
    surface = measure_surface(mask)
    assert [crack.length for crack in surface.cracks] == pytest.approx([300, 200], rel=0.03)
    assert np.array_equal(surface.mask, mask)


@pytest.mark.parametrize(("gap_probability", "expected_count"), [(0.4, 1), (0, 5)])
def test_long_gap_is_linked_only_where_the_probability_supports_it(gap_probability, expected_count):
    probability = blur_map(np.maximum(draw_dashes(5, 30, 30), gap_probability * draw_line(400, 5, 30)))
    rules = Rules(gap_pixels=15, support_gain=2)
    assert len(measure_surface(probability > 0.5, probability, rules=rules).cracks) == expected_count


def test_specks_and_blobs_are_dropped():
    crack = draw_line(300, 4, 0)
    mask = crack | (np.hypot(ROWS - 120, COLUMNS) < 40)
    mask[20:150:25, 20:400:25] = mask[21:150:25, 20:400:25] = True
    for surface in (measure_surface(mask), measure_surface(mask, mask.astype(np.float32))):
        assert len(surface.cracks) == 1 and np.array_equal(surface.mask, crack)


def test_crack_barely_above_the_threshold_is_dropped():
    certain, doubtful = draw_line(300, 4, 0), draw_line(60, 4, 0, lateral_offset=90)
    probability = blur_map(certain + 0.56 * doubtful)
    assert len(measure_surface(probability > 0.5).cracks) == 2
    (crack,) = measure_surface(probability > 0.5, probability).cracks
    assert crack.length > 290


@settings(max_examples=10)
@given(st.integers(40, 70), st.integers(3, 6), angles)
def test_network_is_an_alligator_area_and_not_a_crack(piece_size, width, degrees):
    surface = measure_surface(draw_grid(piece_size, 4, width, degrees))
    (area,) = surface.alligator_areas
    assert surface.cracks == []
    assert area.area == pytest.approx((4 * piece_size + 2 * width) ** 2, rel=0.1)
    assert area.length == pytest.approx(40 * piece_size, rel=0.05)


def test_crack_that_leaves_an_alligator_area_counts_from_one_piece_beyond_it():
    surface = measure_surface(draw_grid(40, 4) | draw_line(200, 3, 0, axial_offset=100))
    (crack,), (area,) = surface.cracks, surface.alligator_areas
    assert crack.length == pytest.approx(120 - 40, abs=10)
    assert cv2.pointPolygonTest(area.polygon, (SIDE / 2, SIDE / 2), False) > 0


def test_open_pieces_at_the_rim_belong_to_the_alligator_area():
    mask = draw_grid(40, 6) & (np.maximum(np.abs(ROWS), np.abs(COLUMNS)) < 110)
    surface = measure_surface(mask)
    assert (len(surface.alligator_areas), surface.cracks) == (1, [])


@pytest.mark.parametrize(("piece_size", "piece_count"), [(60, 1), (220, 2)])
def test_single_loop_or_large_blocks_are_no_alligator_area(piece_size, piece_count):
    surface = measure_surface(draw_grid(piece_size, piece_count))
    assert (len(surface.cracks), surface.alligator_areas) == (1, [])


@given(st.integers(0, 999), st.integers(1, 64), st.integers(1, 64), st.floats(0, 1), st.booleans())
def test_any_mask_gives_consistent_cracks(seed, rows, columns, threshold, is_predicted):
    rng = np.random.default_rng(seed)
    probability, photo = rng.random((rows, columns)), rng.integers(0, 256, (rows, columns, 3), np.uint8)
    surface = measure_surface(probability > threshold, probability if is_predicted else None, photo)
    assert surface.mask.shape == (rows, columns)
    assert surface.alligator_areas or sum(crack.area for crack in surface.cracks) == surface.mask.sum()
    for crack in surface.cracks:
        assert 0 < crack.mean_width <= crack.max_width and surface.mask[crack.y, crack.x]
        assert sum(map(measure_polyline, crack.centre_lines)) == pytest.approx(crack.length)
