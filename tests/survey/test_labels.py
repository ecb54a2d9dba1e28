import cv2
import numpy as np
from crack_drawing import draw_arc, draw_line
from hypothesis import given, settings
from hypothesis import strategies as st

from crackbench.data.sources.synthetic import generate_pavement
from crackbench.survey import labels


def compute_max_distance(source, target):
    return cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[source].max(initial=0)


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_labelme_polygons_are_small_and_close_to_the_mask(seed):
    mask = generate_pavement(np.random.default_rng(seed))[1] > 0
    document = labels.build_labelme_document(mask, "a.png")
    assert all(3 <= len(shape["points"]) <= labels.MAX_VERTICES for shape in document["shapes"])
    draft = labels.rasterize_labelme_document(document)
    assert max(compute_max_distance(mask, draft), compute_max_distance(draft, mask)) <= 3


def test_enclosed_pavement_stays_outside_the_polygons_of_one_group():
    mask = draw_arc(100, 6, 0, 360) | draw_line(60, 4, 30)
    document = labels.build_labelme_document(mask, "a.png")
    draft = labels.rasterize_labelme_document(document)
    assert (draft & mask).sum() / (draft | mask).sum() > 0.85
    assert len({shape["group_id"] for shape in document["shapes"]}) == 2
    assert cv2.connectedComponents(draft.view(np.uint8))[0] == 3
