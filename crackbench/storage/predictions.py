"""A run's test predictions with their labels and photos, so that reports need neither the network nor the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from crackbench.colors import FALSE_NEGATIVE_COLOR, FALSE_POSITIVE_COLOR, TRUE_POSITIVE_COLOR
from crackbench.errors import UserError
from crackbench.files import write_atomically
from crackbench.progress import end_progress, log_progress

PROGRESS_TITLE = "Scoring predictions"
MAX_LEVEL = 65535
TRUTH_LEVELS = np.array([0, 255, 128], np.uint8)  # Indexed by the target: background, crack, and -1 for ignored.
SAVE_REMEDY = "Repeat the run's command with evaluation.save_predictions=true, which trains nothing again."


def render_error_overlay(photo: np.ndarray, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    overlay = photo.copy()
    overlay[predicted & truth] = TRUE_POSITIVE_COLOR
    overlay[predicted & ~truth] = FALSE_POSITIVE_COLOR
    overlay[~predicted & truth] = FALSE_NEGATIVE_COLOR
    return overlay


@dataclass(frozen=True)
class PredictionStore:
    directory: Path
    names: Sequence[str]  # Of the test images, in the order of `counts.npz`.

    def exists(self) -> bool:
        return all(self._get_path("probabilities", index).is_file() for index in range(len(self.names)))

    def write_image(self, index: int, photo: np.ndarray, probability: np.ndarray, target: np.ndarray) -> None:
        """`photo` is RGB, and `target` holds 1, 0 and -1. All three have the resolution of scoring."""
        # Rounding down keeps a probability that equals the threshold, as when runs split evenly, from exceeding it.
        levels = (probability * MAX_LEVEL).astype(np.uint16)
        for kind, pixels in (
            ("photos", photo),
            ("truths", TRUTH_LEVELS[target.astype(int)]),
            ("probabilities", levels),
        ):
            (path := self._get_path(kind, index)).parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(path) as partial:
                Image.fromarray(pixels).save(partial, "JPEG" if kind == "photos" else "PNG", quality=92)

    def read_photo(self, index: int) -> np.ndarray:
        return self._read_pixels("photos", index)

    def read_maps(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability map and the true mask. Ignored pixels are background in both."""
        levels, truth = self._read_pixels("probabilities", index), self._read_pixels("truths", index)
        return levels * (truth != TRUTH_LEVELS[-1]) / np.float32(MAX_LEVEL), truth == TRUTH_LEVELS[1]

    def iterate_maps(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        try:
            for index in range(len(self.names)):
                log_progress(PROGRESS_TITLE, index, len(self.names))
                yield self.read_maps(index)
        finally:
            end_progress(PROGRESS_TITLE)

    @cached_property
    def _stems(self) -> list[str]:
        """The images' own stems, so that `score` pairs them with labels. If any repeats, each gets its index."""
        stems = [PurePosixPath(name).stem for name in self.names]
        are_unique = len({stem.casefold() for stem in stems}) == len(stems)
        return stems if are_unique else [f"{index}-{stem}" for index, stem in enumerate(stems)]

    def _get_path(self, kind: str, index: int) -> Path:
        return self.directory / kind / f"{self._stems[index]}.{'jpg' if kind == 'photos' else 'png'}"

    def _read_pixels(self, kind: str, index: int) -> np.ndarray:
        path = self._get_path(kind, index)
        try:
            with Image.open(path, formats=("PNG", "JPEG")) as image:
                return np.asarray(image)
        except OSError as error:
            raise UserError(f"{path} is missing or damaged. Delete {self.directory}. {SAVE_REMEDY}") from error
