import json

import numpy as np
import pytest
from helpers import save_image
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from skimage.morphology import thin

from crackbench.scoring import counts, protocols
from crackbench.scoring.protocols import berkeley
from crackbench.scoring.protocols.skeletons import thin_mask

FOUND, MISSED, EMPTY = np.zeros((3, 10, 10), bool)
FOUND[:5], MISSED[0, :2] = True, True
LEVEL_MAPS = st.lists(
    st.tuples(arrays(np.uint8, (4, 5), elements=st.sampled_from([0, 3, 51, 127, 128, 255])), arrays(bool, (4, 5))),
    min_size=1,
    max_size=4,
)


def compute_scores(name, *pairs, is_model_output=False):
    maps = [(np.asarray(probability, np.float32), truth) for probability, truth in pairs]
    return protocols.compute_scores(protocols.count_images([name], maps, 0.5, is_model_output))[name]


def draw_lines(*rows, shape=(360, 640)):
    mask = np.zeros(shape, bool)
    mask[list(rows), 20:120] = True
    return mask


def test_score_command_gives_each_protocols_value_for_the_reference_images(tmp_path, cli):
    for name, predicted, truth in (("a", FOUND, FOUND), ("b", EMPTY, MISSED)):
        save_image(tmp_path / f"predictions/{name}.png", predicted)
        save_image(tmp_path / f"truth/{name}.png", truth)
    command = ("score", tmp_path / "predictions", tmp_path / "truth", "--protocol")
    result = json.loads(cli(*command, "all", "--json")[1])
    pooled, miou = {"precision": 1, "recall": 50 / 52, "f1": 100 / 102}, (50 / 52 + 148 / 150) / 2
    expected = {
        "scsegamba": pooled | {"ods": 0.5, "ois": 0.5, "miou": 0.745},
        "rift": pooled | {"ods": 0.5, "ois": 0.5, "miou": 0.745},
        "deepsegmentor": pooled | {"miou": miou},
        "crackformer": {"ods": 100 / 102, "ois": 0.5},
        "cracksam": dict.fromkeys(("precision", "recall", "f1", "iou"), 0.5),
        "crackmamba": {"f1": 100 / 102, "iou": 50 / 52, "miou": miou},
        "cldice": {"cldice": 1},
    }
    assert {name: result["protocols"][name] for name in expected} == {k: pytest.approx(v) for k, v in expected.items()}
    assert result["protocols"]["berkeley"]["aiu"] == 0.5
    assert all(
        set(protocols.PROTOCOLS[name].peeking_scores) <= set(scores) for name, scores in result["protocols"].items()
    )
    marked = [line.split()[0] for line in cli(*command, "MixerCSeg")[1].splitlines() if "chosen on these" in line]
    assert marked == ["ods", "ois", "scsegamba.ods", "scsegamba.ois", "scsegamba.miou"]
    assert {"cldice", "cldice.cldice"} <= set(cli(*command, "cldice")[1].split())
    assert "Did you mean 'berkeley'" in cli(*command, "berkley")[2]


@pytest.mark.parametrize(
    ("name", "truth", "expected"),
    [
        ("scsegamba", MISSED, {"miou": 0.49, "precision": 1}),
        ("scsegamba", EMPTY, {"ods": 0, "miou": 0}),
        ("crackformer", EMPTY, {"ods": None, "ois": None}),
        ("cracksam", EMPTY, {"precision": 1, "f1": 1}),
        ("cracksam", MISSED, {"precision": 0, "f1": 0}),
        ("berkeley", EMPTY, {"ods": 0, "ois": 0, "aiu": 0}),
        ("cldice", MISSED, {"cldice": None}),
        ("omnicrack30k", EMPTY, {"cliou": None}),
    ],
)
def test_empty_prediction_follows_each_evaluators_convention(name, truth, expected):
    scores = compute_scores(name, (EMPTY, truth))
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


@given(LEVEL_MAPS)
def test_threshold_sweeps_match_brute_force(images):
    def compute_f1(threshold, pairs):
        tp = sum(np.sum((levels / 255 > threshold) & truth) for levels, truth in pairs)
        return 2 * tp / max(1, sum(np.sum(levels / 255 > threshold) + np.sum(truth) for levels, truth in pairs))

    thresholds, maps = np.arange(0, 1, 0.01), [(levels / 255, truth) for levels, truth in images]
    by_image = np.array([[compute_f1(threshold, [pair]) for threshold in thresholds] for pair in images])
    scsegamba, best_f1 = compute_scores("scsegamba", *maps), max(compute_f1(level, images) for level in thresholds)
    expected = [compute_f1(0, images), by_image.mean(axis=0).max(), by_image.max(axis=1).mean()]
    assert [scsegamba[key] for key in ("f1", "ods", "ois")] == pytest.approx(expected)
    assert [compute_scores(name, *maps)["f1"] for name in ("rift", "deepsegmentor")] == pytest.approx([best_f1] * 2)


@given(LEVEL_MAPS)
def test_run_counts_give_the_same_scores_as_maps(images):
    maps = [(np.float32(levels / 255), truth) for levels, truth in images]
    rows = np.concatenate([counts.count_pixels(*pair, 0.5) for pair in maps])
    for name, protocol in protocols.PROTOCOLS.items():
        if protocol.accepts_run_counts:
            assert protocol.compute_scores(rows) == pytest.approx(compute_scores(name, *maps))


def test_logit_export_cuts_at_one_half_and_turns_all_negative_logits_white():
    truth = np.kron(FOUND, np.ones((20, 20), bool))
    assert compute_scores("scsegamba", (0.2 + 0.6 * truth, truth), is_model_output=True)["f1"] > 0.999
    scores = compute_scores("scsegamba", (0.1 + 0.3 * truth, truth), is_model_output=True)
    assert (scores["precision"], scores["recall"]) == (0.5, 1)


@pytest.mark.parametrize(("rows", "expected"), [([54], 1), ([55], 0), ([48, 52], 1), ([50, 90], 0.5)])
def test_cliou_tolerates_four_pixels_and_counts_false_lines(rows, expected):
    pairs = (draw_lines(*rows), draw_lines(50)), (EMPTY, EMPTY)
    assert compute_scores("omnicrack30k", *pairs)["cliou"] == expected


@pytest.mark.parametrize(("rows", "expected"), [([55], 1), ([56], 0), ([46, 54], 2 / 3)])
def test_berkeley_matches_one_to_one_within_its_tolerance(rows, expected):
    assert compute_scores("berkeley", (draw_lines(*rows), draw_lines(50)))["ods"] == pytest.approx(expected)


@given(arrays(bool, (2, 6, 7)), st.sampled_from([0.5, 1.5, 3]))
def test_berkeley_matching_is_maximum(masks, tolerance):
    first, second = map(np.argwhere, masks)
    is_near = cdist(first, second) <= tolerance
    expected = is_near[linear_sum_assignment(is_near, maximize=True)].sum()
    assert berkeley.count_pairs(KDTree(first), KDTree(second), tolerance) == expected


def test_berkeley_ois_pools_the_counts_at_each_images_best_threshold():
    rows = np.zeros(2, berkeley.MATCH_COUNTS)
    rows["true"], rows["predicted"] = [[90], [10]], [[90], [30]]
    rows["matched"][0, 10], rows["matched"][1, 70] = 90, 10
    scores = berkeley.compute_scores(rows)
    assert (scores["ods"], scores["ois"]) == pytest.approx((180 / 220, 200 / 220))


@pytest.mark.parametrize("slope", [-2, -0.5, 1])
def test_suppression_keeps_the_crest_of_a_ridge(slope):
    rows, columns = np.indices((61, 61)) - 30
    distance = abs(rows - slope * columns) / np.hypot(1, slope)
    kept = (berkeley.suppress_non_maxima(np.exp(-(distance**2) / 8)) > 0.1)[10:-10, 10:-10]
    assert kept[distance[10:-10, 10:-10] == 0].all() and distance[10:-10, 10:-10][kept].max() < 1


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=16)), st.booleans())
def test_thinning_matches_scikit_image(mask, is_transposed):
    mask = mask.T if is_transposed else mask
    assert np.array_equal(thin_mask(mask), thin(mask))
