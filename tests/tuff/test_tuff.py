import cv2
import numpy as np
import pytest

from crackbench.tuff.segment import LevelSetSettings, segment_candidates, segment_image
from crackbench.tuff.tubularity import compute_tubularity


def draw_lines(*regions):
    grey = np.full((128, 128), 0.8, np.float32)
    for region in regions:
        grey[region] = 0.2
    return grey


def draw_gap(kind, gap_width):
    """Type A lies between two tips, and type B between a tip and the side of a line."""
    if kind == "A":
        return draw_lines(np.s_[63:66, 10:55], np.s_[63:66, 55 + gap_width : 120])
    return draw_lines(np.s_[63:66, 10 : 90 - gap_width], np.s_[15:115, 90:93])


def count_components(mask):
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1


@pytest.mark.parametrize("kind", "AB")
@pytest.mark.parametrize("gap_width", [10, 14, 20])
def test_attraction_closes_a_gap_that_stays_open_without_it(kind, gap_width):
    segmented = [
        segment_image(draw_gap(kind, gap_width), LevelSetSettings(min_area=10, attraction=attraction, iterations=40))
        for attraction in (0.8, 0)
    ]
    assert [count_components(mask) for mask in segmented] == [1, 2]


@pytest.mark.parametrize("kind", "AB")
def test_attraction_does_not_close_a_40_px_gap(kind):
    assert count_components(segment_image(draw_gap(kind, 40), LevelSetSettings(min_area=10, iterations=40))) == 2


def test_tubularity_gives_the_orientation_of_dark_lines_and_ignores_bright_lines():
    grey = np.full((96, 96), 0.5, np.float32)
    cv2.line(grey, (10, 10), (60, 60), 0.1, 2)
    grey[80:83] = 0.9
    field = compute_tubularity(grey, [1, 2, 3])
    assert field.strength[35, 35] > 0.9 and field.strength[81, 48] == 0
    assert (field.across_cos[35, 35], field.across_sin[35, 35]) == pytest.approx((0, -1), abs=0.01)


def test_axial_growth_follows_a_fading_crack_and_normal_growth_widens_it():
    grey = draw_lines()
    grey[63:66, 10:118] = np.linspace(0.2, 0.65, 108)
    initial, axial, both = (
        segment_image(grey, LevelSetSettings(otsu_factor=1.5, normal_growth=normal, iterations=iterations))
        for normal, iterations in ((0, 0), (0, 30), (1, 30))
    )
    assert axial.any(axis=0).sum() > initial.any(axis=0).sum() + 10
    assert both[:, 30].sum() > axial[:, 30].sum()


def test_blank_images_and_components_below_min_area_give_empty_masks():
    assert not segment_image(draw_lines(), LevelSetSettings()).any()
    assert not segment_image(draw_lines(np.s_[63:66, 10:118], np.s_[20:22, 20:22]), LevelSetSettings())[:40].any()


def test_mask_is_empty_outside_the_region():
    region = np.zeros((128, 128), bool)
    region[:64] = True
    segmented = segment_image(draw_lines(np.s_[30:33], np.s_[90:93]), LevelSetSettings(), region)
    assert segmented[31].all() and not segmented[64:].any()


def test_segment_candidates_equals_segment_image_for_each_candidate():
    candidates = [LevelSetSettings(sigma=sigma, iterations=iterations) for iterations in (9, 2) for sigma in (2, 1)]
    segmented = dict(segment_candidates(draw_gap("B", 10), candidates))
    assert all(
        np.array_equal(segmented[settings], segment_image(draw_gap("B", 10), settings)) for settings in candidates
    )
