import cv2
import numpy as np
import pytest
from crack_drawing import SIDE, draw_arc, draw_line
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import morphology

from crackbench.survey.cracks.components import measure_cracks
from crackbench.survey.cracks.skeleton import compute_radii, thin_mask

angles, widths = st.floats(0, 180), st.integers(3, 25)
masks = arrays(bool, st.tuples(st.integers(1, 24), st.integers(1, 24)), elements=st.booleans(), fill=st.nothing())
# Each seed gives hundreds of small components, among them loops.
noise_masks = st.builds(
    lambda seed, density: np.random.default_rng(seed).random((64, 64)) < density,
    st.integers(0, 999),
    st.floats(0.1, 0.9),
)


@given(st.integers(150, 400), widths, angles, st.booleans())
def test_line_measurements_hold_at_any_angle(length, width, degrees, round_ends):
    (crack,) = measure_cracks(draw_line(length, width, degrees, round_ends))
    assert crack.length == pytest.approx(length, rel=0.02)
    assert crack.mean_width == pytest.approx(width, abs=0.5)
    assert crack.max_width == pytest.approx(width, abs=1.6)
    assert abs((crack.orientation - degrees + 90) % 180 - 90) < 2
    assert crack.branches == 0


@given(st.integers(100, 200), widths, angles, st.sampled_from([90, 180, 270, 360]))
def test_arc_length_and_width(radius, width, start, sweep):
    (crack,) = measure_cracks(draw_arc(radius, width, start, sweep))
    assert crack.length == pytest.approx(radius * np.radians(sweep), rel=0.02)
    assert crack.mean_width == pytest.approx(width, abs=0.5)


@given(masks | noise_masks)
@example(np.array([[0, 1, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0]], bool))
@example(np.ones((9, 9), bool))
def test_any_mask_gives_one_crack_per_component(mask):
    cracks = measure_cracks(mask)
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    assert len(cracks) == count - 1 and sum(crack.area for crack in cracks) == mask.sum()
    assert all(crack.length > 0 and 0 < crack.mean_width <= crack.max_width for crack in cracks)
    assert sorted(labels[crack.y, crack.x] for crack in cracks) == list(range(1, count))


@given(masks, st.integers(1, 5))
def test_thinning_agrees_with_scikit_image(mask, factor):
    padded = np.pad(mask.repeat(factor, 0).repeat(factor, 1), 1)
    assert thin_mask(padded).tolist() == np.flatnonzero(morphology.thin(padded)).tolist()


@given(masks.filter(np.any), st.integers(1, 3))
def test_radii_agree_with_opencv(mask, factor):
    padded = np.pad(mask.repeat(factor, 0).repeat(factor, 1), 1).view(np.uint8)
    expected = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[padded > 0]
    np.testing.assert_allclose(compute_radii(padded, np.flatnonzero(padded)), expected, rtol=1e-5)


def test_branch_count_excludes_spurs_and_pinholes():
    (crossing,) = measure_cracks(draw_line(300, 7, 10) | draw_line(200, 7, 80))
    assert (crossing.branches, crossing.length) == (2, pytest.approx(500, rel=0.02))
    rough = draw_line(300, 15, 0)
    rough[219:223, 100:360:30] = True
    rough[229:232, 110:360:30] = False
    (crack,) = measure_cracks(rough)
    assert (crack.branches, crack.length) == (0, pytest.approx(300, rel=0.02))


def test_crack_crossing_the_border_is_measured_to_the_border():
    (crack,) = measure_cracks(draw_line(2000, 12, 0))
    assert (crack.length, crack.mean_width) == (pytest.approx(SIDE, abs=2), pytest.approx(12, abs=0.1))
