"""Photos that cannot be graded."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackbench.data.sources.synthetic import generate_pavement
from crackbench.inference.quality import find_quality_flag

RNG = np.random.default_rng(0)
PAVEMENT = generate_pavement(RNG)[0]


@given(st.integers(0, 10**6))
def test_pavement_is_not_flagged(seed):
    assert find_quality_flag(generate_pavement(np.random.default_rng(seed), (160, 224))[0]) is None


@pytest.mark.parametrize(
    ("photo", "expected"),
    [
        (PAVEMENT // 4, None),
        (PAVEMENT // 3 + 150, None),
        (cv2.resize(PAVEMENT, None, fx=4, fy=4), None),
        (np.full((300, 400, 3), 255, np.uint8), "blank"),
        (RNG.normal(12, 3, (300, 400, 3)).clip(0).astype(np.uint8), "blank"),
        (cv2.GaussianBlur(PAVEMENT, (0, 0), 8), "blurred"),
        (np.kron(RNG.integers(256, size=(8, 10, 3)), np.ones((40, 40, 1))).astype(np.uint8), "no pavement"),
        ((PAVEMENT * [0.5, 1, 0.3]).astype(np.uint8), "no pavement"),
    ],
    ids=["dark", "washed out", "enlarged", "white", "lens cap", "blurred", "colourful scene", "foliage"],
)
def test_flag_names_the_cause(photo, expected):
    assert find_quality_flag(photo) == expected
