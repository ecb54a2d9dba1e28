"""Pair a directory of predictions with the true masks, and check both as sets."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from crackbench.config.schema import DataConfig
from crackbench.data.decoding.mask_checks import MaskSummary
from crackbench.data.decoding.masks import MAX_CRACK_FRACTION, Mask
from crackbench.data.decoding.probability_maps import SAVE_AS_MASK, ProbabilityMaps
from crackbench.data.formats import names
from crackbench.data.formats.pairing import pair_files
from crackbench.data.formats.truths import list_truths
from crackbench.data.labels import find_label_conflicts, read_sample_mask
from crackbench.data.splits.leaks import REVIEW_REMEDY
from crackbench.data.transforms.resize import resize_photo
from crackbench.errors import UserError

logger = logging.getLogger(__name__)

MIN_CONFIDENCE = 0.75


@dataclass(frozen=True)
class PredictionFiles:
    pairs: list[tuple[Path, Path]]  # Each prediction with its true mask, or with its photo.

    def read_probability(
        self, index: int, shape: tuple[int, ...], resize: bool, truth: np.ndarray | None = None
    ) -> np.ndarray:
        """Return a prediction at `shape`. `truth` distinguishes an inverted prediction from an inaccurate one."""
        path, truth_path = self.pairs[index]
        probability = self._maps.read(path)
        if probability.shape != shape and not resize:
            raise UserError(
                "{} is {}×{}, but {} is {}×{}. Add --resize to score it at the label's size.".format(
                    path, *probability.shape[::-1], truth_path, *shape[::-1]
                )
            )
        probability = resize_photo(probability, (shape[0], shape[1])).clip(0, 1)
        if _is_mostly_crack(probability) and (
            self._are_most_inverted if truth is None else truth.any() and probability[truth].mean() < 0.5
        ):
            fraction = np.mean(probability > 0.5)
            raise UserError(f"The prediction {path} looks inverted: {fraction:.0%} of it is crack. {SAVE_AS_MASK}")
        return probability

    @cached_property
    def _maps(self) -> ProbabilityMaps:
        return ProbabilityMaps([path for path, _ in self.pairs])

    @cached_property
    def _are_most_inverted(self) -> bool:
        votes = [_is_mostly_crack(item) for item in map(self._maps.read, self._maps.paths) if np.ptp(item) > 0.5]
        return 2 * sum(votes) > len(votes)


def read_predictions(
    prediction_directory: Path, truth_directory: Path, config: DataConfig, resize: bool
) -> Iterator[tuple[np.ndarray, Mask]]:
    """Yield each probability map with its true mask. After the last, refuse masks that are inconsistent."""
    _require_directory(truth_directory)
    root, summaries = truth_directory.resolve(), []
    samples = list_truths(root)
    pairs = _pair_predictions(prediction_directory, list(samples), f"masks in {truth_directory}", warn_unused=True)
    files = PredictionFiles([(prediction, truth_directory / str(samples[entry].mask)) for prediction, entry in pairs])
    for index, (_, entry) in enumerate(pairs):
        truth, name = read_sample_mask(root, samples[entry], config), files.pairs[index][1]
        if truth.model_labelled:
            raise UserError(f"{name} is model-labelled, and predictions are not ground truth. {REVIEW_REMEDY}")
        summaries.append(MaskSummary.from_mask(name, truth))
        yield files.read_probability(index, truth.crack.shape, resize, truth.crack), truth
    for problem in find_label_conflicts(summaries):
        if problem.blocks:
            raise UserError(problem.message)
        logger.warning(problem.message)


def match_predictions(prediction_directory: Path, photos: list[Path]) -> PredictionFiles:
    """Return pairs in the order of `photos`, after which the predictions are named."""
    pairs = _pair_predictions(prediction_directory, names.build_file_entries(photos), "test images")
    by_photo = {photo.path: prediction for prediction, photo in pairs}
    return PredictionFiles([(by_photo[photo], photo) for photo in photos])


def _is_mostly_crack(probability: np.ndarray) -> bool:
    """A constant prediction is a baseline, and one near 0.5 is an untrained model; neither is inverted."""
    confident_count = np.count_nonzero(probability > MIN_CONFIDENCE)
    return bool(confident_count > MAX_CRACK_FRACTION * probability.size and probability.min() < 0.5)


def _pair_predictions(
    directory: Path, truths: list[names.FileEntry], description: str, warn_unused: bool = False
) -> list[tuple[Path, names.FileEntry]]:
    _require_directory(directory)
    if not (paths := [p for p in names.walk_files(directory) if p.suffix.lower() in (*names.EXTENSIONS, ".npy")]):
        raise UserError(f"{directory} holds no images. Check the path.")
    entries = [replace(entry, stem=entry.stem.removesuffix(".npy")) for entry in names.build_file_entries(paths)]
    pairing = pair_files(entries, truths, names.PREDICTION_AFFIX)
    if pairing.ambiguous:
        listed = ", ".join(str(entry.path) for entry in pairing.ambiguous[0])
        raise UserError(f"{listed} share a name, so they cannot be paired. Keep one prediction for each mask.")
    if pairing.unpaired_masks:
        raise UserError(
            f"{len(pairing.unpaired_masks)} of the {len(truths)} {description} have no prediction in {directory}, such "
            f"as {pairing.unpaired_masks[0].path}. Add one of the same name for each: omitting some changes the score."
        )
    if warn_unused and (unused := pairing.unpaired_photos):
        logger.warning("%d predictions have no mask and are not scored, such as %s.", len(unused), unused[0].path)
    return [(prediction.path, truth) for prediction, truth in pairing.pairs]


def _require_directory(directory: Path) -> None:
    if not directory.is_dir():
        raise UserError(f"{directory} is not a directory. Check the path.")
