"""Compare a survey's crack lengths and counts with public labels: `python experiments/survey_accuracy.py`.

It reports on test splits. With `--select`, it instead chooses `PREDICTION_RULES` on training and validation splits.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np
from tabulate import tabulate

import crackbench
from crackbench.config.schema import DataConfig
from crackbench.data.decoding.images import read_photo
from crackbench.data.labels import read_sample_mask
from crackbench.data.splits.checks import check_dataset
from crackbench.survey.cracks.rules import PREDICTION_RULES, Rules
from crackbench.survey.cracks.skeleton import thin_mask
from crackbench.survey.measure import Surface, measure_cracks, measure_surface
from crackbench.survey.model import Model

SELECTION_SETS = ("deepcrack", "crack500", "cfd", "shadowcrack", "uav-crackx", "cracktree-part")
UNSEEN_SETS = (*SELECTION_SETS, "cracktree-448")  # Resizing left its labels dotted, so they understate length.
CRACK_FREE_SET = "crack-free-448"  # All of it is test data.
TRUTH_GAP, MIN_TRUTH_LENGTH, LABEL_TOLERANCE = 6, 30, 8  # Pixels.
MIN_WINDOW_SIDE, WINDOW_MARGIN, CRACK_FREE_AREA = 128, 16, 448**2
LOSS_WEIGHTS = {"photo length error": 1, "photo count error": 0.2, "unlabelled": 0.5, "false alarms": 0.25}
CANDIDATES = {
    "min_evidence": (20, 40, 60),  # More would drop certain cracks of over a metre from drone photos.
    "min_confidence": (0.2, 0.3, 0.4, 0.5),
    "min_aspect_ratio": (4, 6),
    "gap_pixels": (6, 12),
    "support_gain": (1, 2),
    "lateral_cost": (2, 3),
}


@dataclass(frozen=True)
class Example:
    mask: np.ndarray
    probability: np.ndarray
    truth: np.ndarray
    true_length: float = 0
    true_count: int = 0

    def measure(self, rules: Rules) -> Surface:
        return measure_surface(self.mask, self.probability, rules=rules)


def measure_truth(truth: np.ndarray) -> tuple[float, int]:
    """Return the total length, and the crack count after closing gaps and dropping short pieces."""
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (TRUTH_GAP + 1,) * 2)
    _, groups = cv2.connectedComponents(cv2.dilate(truth.view(np.uint8), kernel))
    pieces = measure_cracks(truth)
    lengths = np.bincount([groups[piece.y, piece.x] for piece in pieces], [piece.length for piece in pieces])
    return float(lengths.sum()), int((lengths >= MIN_TRUTH_LENGTH).sum())


def predict_examples(model: Model, dataset: str, splits: tuple[str, ...], limit: int | None) -> Iterator[Example]:
    """Yield up to `limit` photos, evenly spaced within each split, and from earlier `splits` first."""
    config = DataConfig()
    manifest = check_dataset(dataset, config).manifest
    samples = sorted([*manifest.samples, *manifest.excluded], key=lambda sample: sample.image)
    if dataset != CRACK_FREE_SET:
        samples = []
        for split in map(manifest.split, splits):
            count = min(len(split), limit - len(samples) if limit else len(split))
            samples += [split[index * len(split) // count] for index in range(count)]
    for sample in samples:
        prediction = model.predict(read_photo(manifest.get_path(sample.image)))
        truth = read_sample_mask(Path(manifest.root), sample, config).crack
        yield Example(prediction.mask, prediction.probability, truth, *measure_truth(truth))


def crop_crack_free_window(example: Example) -> Example | None:
    """Return the largest square that is WINDOW_MARGIN px clear of every labelled crack."""
    clearance = cv2.distanceTransform(np.pad(~example.truth, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    radius = int(clearance.max()) - WINDOW_MARGIN
    if 2 * radius < MIN_WINDOW_SIDE:
        return None
    window = tuple(slice(index - radius, index + radius) for index in divmod(clearance.argmax(), clearance.shape[1]))
    return Example(example.mask[window], example.probability[window], example.truth[window])


def measure_label_distances(example: Example, surface: Surface) -> np.ndarray:
    """Return the distance from each centre-line pixel of the survey's mask to the nearest labelled crack."""
    distances = cv2.distanceTransform(np.pad(~example.truth, 1, "edge").view(np.uint8), cv2.DIST_L2, 5)
    return distances.ravel()[thin_mask(np.pad(surface.mask, 1))]


def score_set(examples: list[Example], rules: Rules) -> dict[str, float]:
    """An alligator area counts as one crack, and its lines count in the length, as they do in the truth."""
    surfaces = [example.measure(rules) for example in examples]
    found = [[*surface.cracks, *surface.alligator_areas] for surface in surfaces]
    distances = np.concatenate(list(map(measure_label_distances, examples, surfaces)))
    true_lengths, true_counts = np.array([(item.true_length, item.true_count) for item in examples]).T
    length_errors = np.array([sum(crack.length for crack in cracks) for cracks in found]) - true_lengths
    counts = np.array(list(map(len, found)))
    return {
        "length error": length_errors.sum() / true_lengths.sum(),
        "count ratio": counts.sum() / true_counts.sum(),
        # Errors of opposite sign cancel in a set's total, but not in these.
        "photo length error": np.abs(length_errors).sum() / true_lengths.sum(),
        "photo count error": np.abs(counts - true_counts).sum() / true_counts.sum(),
        "unlabelled": np.count_nonzero(distances > LABEL_TOLERANCE) / max(1, len(distances)),
    }


def count_cracked(examples: list[Example], rules: Rules) -> int:
    return sum(example.measure(rules).mask.any() for example in examples)


def select_rules(sets: list[list[Example]]) -> Rules:
    """Minimise the errors for each photo and the false alarms on crack-free windows, by coordinate descent."""
    windows = [window for examples in sets for window in map(crop_crack_free_window, examples) if window]
    photo_equivalents = sum(window.mask.size for window in windows) / CRACK_FREE_AREA
    losses: dict[Rules, float] = {}

    def compute_loss(rules: Rules) -> float:
        if rules not in losses:
            scores = [score_set(examples, rules) for examples in sets]
            terms = {name: mean(score[name] for score in scores) for name in scores[0]}
            terms["false alarms"] = count_cracked(windows, rules) / photo_equivalents
            losses[rules] = sum(weight * terms[name] for name, weight in LOSS_WEIGHTS.items())
            print(f"{losses[rules]:.4f}", *(f"{name} {terms[name]:.3f}," for name in LOSS_WEIGHTS), rules, flush=True)
        return losses[rules]

    best, previous = PREDICTION_RULES, None
    while best != previous:
        previous = best
        for name, values in CANDIDATES.items():
            best = min([best, *(replace(best, **{name: value}) for value in values)], key=compute_loss)
    return best


def report_accuracy(model: Model, limit: int | None) -> None:
    rows = []
    for dataset in UNSEEN_SETS:
        examples = list(predict_examples(model, dataset, ("test",), limit))
        rows.append({"set": dataset, "photos": len(examples), **score_set(examples, PREDICTION_RULES)})
    print(tabulate(rows, "keys", "github", floatfmt=("", "", "+.1%", ".2f", ".0%", ".0%", ".0%")))
    print(f"Median absolute length error: {median(abs(row['length error']) for row in rows):.1%}")
    print(f"Median count ratio: {median(row['count ratio'] for row in rows):.2f}")
    crack_free = list(predict_examples(model, CRACK_FREE_SET, (), None))
    print(
        f"Photos of {CRACK_FREE_SET} with a crack: {count_cracked(crack_free, PREDICTION_RULES)} of {len(crack_free)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="pretrained", help="a run or an ONNX file that saw none of the sets")
    parser.add_argument("--limit", type=int, help="photos of each set (default: all, and 30 with --select)")
    parser.add_argument("--select", action="store_true", help="choose the rules on training and validation photos")
    arguments = parser.parse_args()
    model = crackbench.load(arguments.model)
    if arguments.select:
        sets = [list(predict_examples(model, name, ("val", "train"), arguments.limit or 30)) for name in SELECTION_SETS]
        print(f"PREDICTION_RULES = {select_rules(sets)}")
    else:
        report_accuracy(model, arguments.limit)


if __name__ == "__main__":
    main()
