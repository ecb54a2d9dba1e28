import numpy as np

from crackbench.engine.gallery import select_gallery_images
from crackbench.scoring import counts


def test_gallery_selects_median_and_lowest_scoring_images():
    rows = np.zeros(12, counts.COUNTS)
    rows["hits"][:11], rows["true"][:11], rows["predicted"] = 1000 - 90 * np.arange(11), 1000, [1000] * 11 + [3]
    selected = select_gallery_images(rows, list("abcdefghijkl"))
    names = {kind: "".join(image.image for image in selected if image.kind == kind) for kind in ("typical", "worst")}
    assert names == {"typical": "gfe", "worst": "kji"}
