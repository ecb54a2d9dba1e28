"""TuFF as a module, alone and behind a sliding-window classifier (Ali et al., Buildings 13, 55)."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, astuple, fields, replace
from itertools import product
from typing import Any, ClassVar, NoReturn

import cv2
import numpy as np
import torch

from crackbench.data.transforms.resize import resize_photo
from crackbench.errors import UserError
from crackbench.inference.predictor import Predictor
from crackbench.inference.tiling import Backend
from crackbench.inference.torch_backend import convert_to_photo
from crackbench.models.base import BaseCrackModule, Batch, CalibrationPlan, Network
from crackbench.models.classifier import WindowModule
from crackbench.tuff.segment import LevelSetSettings, segment_candidates, segment_image

TILE_SIZE, TILE_OVERLAP = 4096, 0.05  # TuFF takes its thresholds from the whole image, so only a huge one is tiled.
CALIBRATION_BATCH_SIZE = 8  # The images of a batch are segmented in parallel threads.
GREY_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
WINDOW_MARGIN = np.ones((17, 17), np.uint8)  # Evolving past a window keeps its edge from shaping the contour.
CLOSING_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


def convert_to_grey(photo: np.ndarray) -> np.ndarray:
    return (photo.astype(np.float32) / 255 if photo.dtype == np.uint8 else photo) @ GREY_WEIGHTS


class LevelSetModule(BaseCrackModule):
    """Its level-set settings are chosen on validation data, and stored with the weights."""

    constructor_settings: ClassVar[tuple[str, ...]] = ("level_set",)

    def __init__(self, network: Network, subclass_arguments: Mapping[str, Any], **options: Any) -> None:
        super().__init__(network, subclass_arguments, **options)
        self.network.register_buffer("tuff", torch.tensor(astuple(self.list_candidates()[0]), dtype=torch.float64))

    @property
    def settings(self) -> LevelSetSettings:
        return LevelSetSettings(*self.network.tuff.tolist())

    def list_candidates(self) -> list[LevelSetSettings]:
        grid = (self.hparams.level_set[field.name] for field in fields(LevelSetSettings))
        return [LevelSetSettings(*values) for values in product(*grid)]

    def segment_tile(self, tile: np.ndarray, bfloat16: bool) -> np.ndarray:
        return segment_image(convert_to_grey(tile), self.settings).astype(np.float32)

    def list_regions(self, photo: np.ndarray) -> Sequence[np.ndarray]:
        """Return the candidate regions within which cracks are kept."""
        return [np.ones(photo.shape[:2], bool)]

    def create_backend(self, bfloat16: bool = False) -> Backend:
        return lambda tiles, _: np.stack([self.segment_tile(tile, bfloat16) for tile in tiles])

    def create_predictor(self, bfloat16: bool = False) -> Predictor:
        return replace(super().create_predictor(bfloat16), tile_size=TILE_SIZE, tile_overlap=TILE_OVERLAP, flips=False)

    def create_export_network(self) -> NoReturn:
        raise UserError("its level set is not a network. Use `crackbench predict`.")

    def get_details(self) -> dict[str, Any]:
        return {"tuff": asdict(self.settings)}

    def plan_calibration(self) -> CalibrationPlan:
        return CalibrationPlan(self.hparams.level_set["images"], CALIBRATION_BATCH_SIZE)

    def count_calibration_scores(self, examples: Sequence[Batch]) -> np.ndarray:
        predictor, candidates = self.create_predictor(), self.list_candidates()
        photos = [predictor.resize_input(convert_to_photo(image)) for image, _ in examples]

        def count_scores(photo: np.ndarray, regions: Sequence[np.ndarray], example: Batch) -> np.ndarray:
            target = example[1].reshape(example[1].shape[-2:]).float().cpu().numpy()
            truth, scored = (
                resize_photo(part.astype(np.float32), photo.shape[:2]) for part in (target > 0, target >= 0)
            )
            regions, true_pixels, counts = [region & (scored > 0.5) for region in regions], truth.sum(), {}
            for settings, mask in segment_candidates(convert_to_grey(photo), candidates):
                kept = (mask & region for region in regions)
                counts[settings] = [(2 * truth[found].sum(), np.count_nonzero(found) + true_pixels) for found in kept]
            return np.array([counts[settings] for settings in candidates]).transpose(2, 0, 1)

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return np.stack(list(pool.map(count_scores, photos, map(self.list_regions, photos), examples)))

    def apply_calibration(self, f1_scores: np.ndarray) -> None:
        settings = self.list_candidates()[f1_scores.max(axis=1).argmax()]
        self.network.tuff = self.network.tuff.new_tensor(astuple(settings))


class Tuff(LevelSetModule):
    """The tubularity flow field level set. It has no weights: call `calibrate` in place of `fit`."""

    family = default_method = "tuff"
    training_task = None

    def __init__(self, *, level_set: Mapping[str, Any] | None = None, **options: Any) -> None:
        super().__init__(None, {"level_set": level_set}, **options)


class VitTuff(LevelSetModule, WindowModule):
    """TuFF's mask within the classifier's crack windows, then a bilateral filter and a closing."""

    family = "window-tuff"
    default_method = "vit-tuff"
    constructor_settings = ("level_set", "window_thresholds")

    def __init__(
        self,
        network: Network = None,
        *,
        level_set: Mapping[str, Any] | None = None,
        window_size: int | None = None,
        window_stride: int | None = None,
        window_thresholds: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        windows = {"window_size": window_size, "window_stride": window_stride, "window_thresholds": window_thresholds}
        super().__init__(network, {"level_set": level_set, **windows}, **options)
        threshold = torch.tensor(self.hparams.window_thresholds[0], dtype=torch.float64)
        self.network.register_buffer("window_threshold", threshold)

    def find_crack_windows(self, photo: np.ndarray, bfloat16: bool = False) -> np.ndarray:
        return self.predict_windows(photo, bfloat16).compute_pixel_map() > self.network.window_threshold.item()

    def segment_tile(self, tile: np.ndarray, bfloat16: bool) -> np.ndarray:
        windows = self.find_crack_windows(tile, bfloat16)
        region = cv2.dilate(windows.view(np.uint8), WINDOW_MARGIN).view(bool)
        kept = (segment_image(convert_to_grey(tile), self.settings, region) & windows).astype(np.float32)
        smoothed = cv2.bilateralFilter(kept, 5, sigmaColor=1, sigmaSpace=math.sqrt(2))
        return cv2.morphologyEx(smoothed, cv2.MORPH_CLOSE, CLOSING_KERNEL).clip(0, 1)

    def list_regions(self, photo: np.ndarray) -> Sequence[np.ndarray]:
        probability = self.predict_windows(photo).compute_pixel_map()
        return [probability > threshold for threshold in self.hparams.window_thresholds]

    def get_details(self) -> dict[str, Any]:
        return super().get_details() | {"window_threshold": self.network.window_threshold.item()}

    def apply_calibration(self, f1_scores: np.ndarray) -> None:
        super().apply_calibration(f1_scores)
        threshold = self.hparams.window_thresholds[f1_scores.argmax() % f1_scores.shape[1]]
        self.network.window_threshold = self.network.window_threshold.new_tensor(threshold)
