import numpy as np
import pytest
from crack_drawing import COLUMNS, ROWS, draw_line, render_photo, rotate_axes
from hypothesis import given
from hypothesis import strategies as st

from crackbench.survey.measure import measure_surface

blurs, noises, depths = st.floats(0.5, 1.5), st.floats(0, 8), st.floats(0.45, 0.8)


def measure_crack(mask, photo):
    (crack,) = measure_surface(mask, photo=photo).cracks
    return crack


@given(st.floats(2, 20), st.floats(1, 3), st.floats(0, 180), blurs, noises, depths)
def test_width_is_within_half_a_pixel_under_a_wider_mask(width, mask_ratio, degrees, blur, noise, depth):
    photo = render_photo(rotate_axes(degrees)[1], width, blur, noise, depth)
    crack = measure_crack(draw_line(400, width * mask_ratio, degrees), photo)
    assert crack.mean_width == pytest.approx(width, abs=0.5)
    assert crack.mean_width <= crack.max_width <= 1.2 * width + 1


@pytest.mark.parametrize(("width", "mask_width", "offset"), [(2, 7, 2), (4, 12, -3), (12, 2, 3), (30, 3, 0)])
def test_width_of_a_curved_crack_does_not_depend_on_the_mask(width, mask_width, offset):
    distances = np.hypot(ROWS, COLUMNS) - 120
    mask = np.abs(distances - offset) < mask_width / 2
    assert measure_crack(mask, render_photo(distances, width, 1, 5)).mean_width == pytest.approx(width, abs=0.5)


def test_tapering_crack_has_its_mean_and_maximum_width():
    axial, lateral = rotate_axes(20)
    crack = measure_crack(draw_line(400, 14, 20), render_photo(lateral, 6 + axial / 70, 1, 3))
    assert (crack.mean_width, crack.max_width) == (pytest.approx(6, abs=0.5), pytest.approx(8.9, abs=1))


@pytest.mark.parametrize("depth", [0, -0.5])
def test_width_is_that_of_the_mask_where_the_photo_has_no_dark_line(depth):
    photo = render_photo(rotate_axes(30)[1], 4, 1, 5, depth)
    assert measure_crack(draw_line(400, 8, 30), photo).mean_width == pytest.approx(8, abs=0.1)
