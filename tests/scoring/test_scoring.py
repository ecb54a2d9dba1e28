import json

import numpy as np
import pytest
import torch
from helpers import create_crack_mask, generate_photo, save_image
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.morphology import skeletonize
from torchmetrics.functional import classification as reference

from crackbench.config.typed import flatten_mapping
from crackbench.scoring import classification
from crackbench.scoring.counts import WIDTH_CLASSES, count_pixels
from crackbench.scoring.metrics import ClassificationScores, SegmentationScores


def compute_scores(probabilities, truths, threshold=0.5, batch_size=100):
    metric = SegmentationScores(threshold)
    for start in range(0, len(truths), batch_size):
        metric.update(
            *(
                [torch.as_tensor(array) for array in sequence[start : start + batch_size]]
                for sequence in (probabilities, truths)
            )
        )
    return {name: None if value.isnan() else float(value) for name, value in metric.compute().items()}


def compute_reference_scores(probabilities, truths, threshold):
    """Return the scores by their definitions, over sets of (image, row, column)."""

    def get_points(masks):
        return {(image, *point) for image, mask in enumerate(masks) for point in zip(*mask.nonzero(), strict=True)}

    def binarize(level):
        return [probability > np.float32(level) for probability in probabilities]

    def select_within(candidates, targets, radius):
        return {
            p for p in candidates if any(p[0] == q[0] and np.hypot(p[1] - q[1], p[2] - q[2]) <= radius for q in targets)
        }

    def compute_f1(predicted, true, image=None):
        predicted, true = ({p for p in points if image in (None, p[0])} for points in (predicted, true))
        return 2 * len(predicted & true) / (len(predicted) + len(true)) if predicted or true else 1

    def compute_fraction(subset, superset):
        return len(subset) / len(superset) if superset else float(not (predicted or true))

    def compute_harmonic_mean(a, b):
        return 2 * a * b / (a + b) if a + b else 0

    predicted, true, all_points = (
        get_points(binarize(threshold)),
        get_points(truths),
        get_points(np.ones_like(t) for t in truths),
    )
    predicted_skeleton, true_skeleton = (
        get_points(map(skeletonize, binarize(threshold))),
        get_points(map(skeletonize, truths)),
    )
    predicted_by_threshold, images = [get_points(binarize(level / 100)) for level in range(1, 100)], range(len(truths))
    background = all_points - (predicted & true)
    background_iou = len(all_points - predicted - true) / len(background) if background else 1
    false_skeleton = predicted_skeleton - select_within(predicted_skeleton, true_skeleton, 4)
    return {
        "images": len(truths),
        "precision": compute_fraction(predicted & true, predicted),
        "recall": compute_fraction(predicted & true, true),
        "f1": compute_f1(predicted, true),
        "iou": compute_fraction(predicted & true, predicted | true),
        "miou": (compute_fraction(predicted & true, predicted | true) + background_iou) / 2,
        "f1_per_image": np.mean([compute_f1(predicted, true, image) for image in images]),
        "ods": max(compute_f1(level, true) for level in predicted_by_threshold),
        "ois": np.mean([max(compute_f1(level, true, image) for level in predicted_by_threshold) for image in images]),
        "f1_tolerant": compute_harmonic_mean(
            compute_fraction(select_within(predicted, true, 2), predicted),
            compute_fraction(select_within(true, predicted, 2), true),
        ),
        "cldice": compute_harmonic_mean(
            compute_fraction(predicted_skeleton & true, predicted_skeleton),
            compute_fraction(true_skeleton & predicted, true_skeleton),
        ),
        "cliou": compute_fraction(select_within(true_skeleton, predicted_skeleton, 4), true_skeleton | false_skeleton),
        "false_pixel_share": len(predicted - true) / max(1, len(all_points - true)),
    }


@st.composite
def draw_prediction_and_truth(draw):
    shape = draw(st.tuples(st.integers(1, 12), st.integers(1, 12)))
    levels = st.sampled_from([0, 0.01, 0.2, 0.29, 0.5, 0.505, 0.99, 1]).map(np.float32)
    return draw(arrays(np.float32, shape, elements=levels)), draw(arrays(bool, shape))


@given(
    st.lists(draw_prediction_and_truth(), min_size=1, max_size=4), st.sampled_from([0.2, 0.5, 0.503]), st.integers(1, 4)
)
def test_scores_match_brute_force_at_any_batch_size(images, threshold, batch_size):
    probabilities, truths = zip(*images, strict=True)
    scores, expected = (
        compute_scores(probabilities, truths, threshold, batch_size),
        compute_reference_scores(probabilities, truths, threshold),
    )
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


@given(draw_prediction_and_truth())
def test_width_classes_partition_true_pixels_and_true_positives(image):
    (row,) = count_pixels(*image, 0.5)
    assert (row["true_by_width"].sum(), row["hits_by_width"].sum()) == (row["true"], row["hits"])


@given(st.integers(1, 20), st.integers(0, 8), st.booleans())
def test_bar_is_in_one_width_class(width, offset, is_vertical):
    truth = np.zeros((30, 40), bool)
    truth[offset : offset + width, offset:] = True
    truth = truth.T if is_vertical else truth
    scores, expected = compute_scores([truth], [truth]), "thin" if width < 3 else "medium" if width <= 10 else "wide"
    assert {name: scores[f"recall_by_width.{name}"] for name in WIDTH_CLASSES} == dict.fromkeys(WIDTH_CLASSES) | {
        expected: 1
    }


@pytest.mark.parametrize("angle", [20, 45, 75])
def test_recall_by_width_separates_oblique_cracks(angle):
    rows, columns = np.indices((200, 200)) - 100
    distance = rows * np.cos(np.radians(angle)) + columns * np.sin(np.radians(angle))
    thin, medium, wide = (abs(distance - offset) < width / 2 for offset, width in ((-30, 2), (0, 6), (30, 14)))
    scores = compute_scores([medium | (wide & (distance > 30))], [thin | medium | wide])
    assert [scores[f"recall_by_width.{name}"] for name in WIDTH_CLASSES] == pytest.approx([0, 1, 0.5], abs=0.05)


def test_pooled_and_per_image_scores_differ():
    predicted, missed = np.zeros((2, 10, 10), bool)
    predicted[:5], missed[0, :2] = True, True
    both = compute_scores([predicted, np.zeros((10, 10))], [predicted, missed])
    assert (both["f1"], both["f1_per_image"]) == pytest.approx((100 / 102, 0.5))
    second = compute_scores([np.zeros((10, 10))], [missed])
    assert (second["iou"], second["miou"]) == pytest.approx((0, 0.49))


@pytest.mark.parametrize(("shift", "tolerant", "cliou"), [(2, 1, 1), (3, 0, 1), (4, 0, 1), (5, 0, 0)])
def test_tolerant_scores_depend_on_line_offset(shift, tolerant, cliou):
    line = np.zeros((20, 30), bool)
    line[5] = True
    scores = compute_scores([np.roll(line, shift, axis=0)], [line])
    assert (scores["f1"], scores["f1_tolerant"], scores["cliou"]) == (0, tolerant, cliou)


@given(st.lists(st.tuples(st.sampled_from([0.0, 0.3, 0.5, 0.7, 0.9]), st.integers(0, 1)), max_size=30))
def test_classification_scores_match_torchmetrics(patches):
    probabilities, labels = map(torch.tensor, zip((0.8, 1), (0.4, 0), *patches, strict=True))
    metric = ClassificationScores()
    for batch in zip(probabilities.split(7), labels.split(7), strict=True):
        metric.update(*batch)
    names = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "f1": "f1_score", "auc": "auroc"}
    for name, reference_name in names.items():
        expected = getattr(reference, f"binary_{reference_name}")(probabilities, labels)
        assert float(metric.compute()[name]) == pytest.approx(float(expected), abs=1e-6)
    (tn, fp), (fn, tp) = reference.binary_confusion_matrix(probabilities, labels).tolist()
    assert metric.compute_confusion(metric.gather_rows()) == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [([(0.9, 1), (0.2, 1)], 0.5), ([(0.9, 0)], 0.5), ([(0.4, 1), (0.4, 0)], 0.5), ([(0.1, 1), (0.4, 0)], 0)],
)
def test_auroc_handles_one_class_ties_and_inverted_order(outcomes, expected):
    assert classification.compute_auroc(np.array(outcomes, classification.OUTCOMES)) == expected


LEVELS = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)
PREDICTED = LEVELS > 200
PREDICTIONS = {
    "a.png": (LEVELS, LEVELS / 255),
    "A_pred.PNG": (np.dstack([LEVELS] * 3), LEVELS / 255),
    "a_prob.png": (LEVELS.astype(np.uint16) * 257, LEVELS / 255),
    "a.tif": ((LEVELS / 255).astype(np.float32), LEVELS / 255),
    "a.npy": (LEVELS / 255, LEVELS / 255),
    "a.bmp": (PREDICTED, PREDICTED),
    "a_mask.png": (PREDICTED.astype(np.uint8), PREDICTED),
    "a-out.png": (PREDICTED[..., None] * np.array([128, 0, 0], np.uint8), PREDICTED),
}


@pytest.mark.parametrize("name", PREDICTIONS)
def test_score_command_is_independent_of_prediction_encoding(tmp_path, cli, name):
    stored, probability = PREDICTIONS[name]
    save_image(tmp_path / "truth/a.png", create_crack_mask())
    save_image(tmp_path / "truth/a.jpg", generate_photo())
    (tmp_path / "predictions").mkdir()
    (np.save if name.endswith(".npy") else save_image)(tmp_path / "predictions" / name, stored)
    status, output, _ = cli("score", tmp_path / "predictions", tmp_path / "truth", "--json")
    assert (status, flatten_mapping(json.loads(output))) == (
        0,
        pytest.approx(compute_scores([probability], [create_crack_mask()])),
    )


def test_low_valued_probability_map_is_not_read_as_binary_mask(tmp_path, cli):
    for name, levels in (("a", LEVELS), ("b", PREDICTED.astype(np.uint8))):
        save_image(tmp_path / f"predictions/{name}.png", levels)
        save_image(tmp_path / f"truth/{name}.png", create_crack_mask())
    output = cli("score", tmp_path / "predictions", tmp_path / "truth", "--json")[1]
    assert flatten_mapping(json.loads(output)) == pytest.approx(
        compute_scores([LEVELS / 255, PREDICTED / 255], [create_crack_mask()] * 2)
    )


def test_missing_or_wrongly_sized_prediction_is_an_error(tmp_path, cli):
    save_image(tmp_path / "predictions/a.png", create_crack_mask().repeat(2, axis=0))
    save_image(tmp_path / "truth/a.png", create_crack_mask())
    directories = (tmp_path / "predictions", tmp_path / "truth")
    assert "64×96, but" in cli("score", *directories)[2]
    assert json.loads(cli("score", *directories, "--resize", "--json")[1])["f1"] == 1
    save_image(tmp_path / "truth/b.png", create_crack_mask())
    status, output, error = cli("score", *directories, "--json")
    assert (status, output, "b.png" in error) == (1, "", True)
