import numpy as np
import pytest

from crackbench.data.decoding.masks import Mask
from crackbench.data.manifest import Manifest, Sample
from crackbench.data.transforms.patches import choose_window_size, extract_balanced_patches, find_largest_clean_window


@pytest.mark.parametrize(("val_window", "test_window"), [(224, 0), (224, 224), (112, 28)])
def test_window_size_does_not_depend_on_test_labels(val_window, test_window):
    windows = {"train": 224, "val": val_window, "test": test_window}
    samples = [Sample(split, split=split, clean_window=size) for split, size in windows.items()]
    assert choose_window_size(Manifest("", "", samples)) == val_window


def test_window_with_ignored_pixels_is_not_clean():
    crack, ignored = np.zeros((2, 56, 280), bool)
    crack[26:30, :112] = ignored[:, 112:224] = True
    patches = extract_balanced_patches([Sample("a")], lambda _: Mask(crack, ignored=ignored), 56, 0)
    assert [patch.corner for patch in patches if not patch.label] == [(0, 224)]
    assert find_largest_clean_window(Mask(crack, ignored=~crack)) == 0
