"""What `crackbench.load` returns: a finished run or an exported file as a predictor of photos."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from crackbench.config.settings import Settings
from crackbench.data.decoding.images import DecodedPhoto, convert_photo, decode_photo
from crackbench.engine.prediction_settings import adapt_to_photos, resolve_prediction_settings, validate_zoom
from crackbench.errors import UserError
from crackbench.inference.predictor import Predictor, apply_threshold
from crackbench.inference.quality import find_quality_flag
from crackbench.storage.pretrained import PRETRAINED, PRETRAINED_DIRECTORY, PRETRAINED_ONNX_FILE, resolve_run_path
from crackbench.storage.run_directory import RunDirectory
from crackbench.survey.measure import measure_surface
from crackbench.survey.units import Units

Photo = str | os.PathLike[str] | np.ndarray | Image.Image | DecodedPhoto


@dataclass(frozen=True)
class Prediction:
    """Maps of the upright photo's size."""

    probability: np.ndarray
    threshold: float
    disagreement: np.ndarray | None = None
    flag: str | None = None  # Why the photo cannot be graded: "blank", "blurred" or "no pavement".
    photo: np.ndarray | None = field(default=None, repr=False)  # From which widths are measured.

    @cached_property
    def mask(self) -> np.ndarray:
        return apply_threshold(self.probability, self.threshold)

    def cracks(self, **units: Any) -> list[dict[str, Any]]:
        """Return the rows of `cracks.csv`, longest first. Takes `mm_per_px`, `travel` and `grades`."""
        return list(map(Units(**units).describe, measure_surface(self.mask, self.probability, self.photo).cracks))


class Model:
    def __init__(
        self,
        run: str | os.PathLike[str] = PRETRAINED,
        zoom: float | None = None,
        threshold: float | None = None,
        settings: Settings | None = None,
    ) -> None:
        """`zoom` enlarges photos that were taken from farther away than the training photos, or shrinks closer ones.

        It replaces the search for a scale, if the model has one.
        """
        self.path = resolve_run_path(run)
        if self.path == PRETRAINED_DIRECTORY and not settings:
            self.path = PRETRAINED_ONNX_FILE
        self.disagreement_predictor: Predictor | None = None
        load = self._load_onnx if self.path.suffix.lower() == ".onnx" and not self.path.is_dir() else self._load_run
        self.predictor = load(zoom, threshold, settings or {})
        self.threshold, self.scale = self.predictor.threshold, self.predictor.scale

    def predict(self, photo: Photo, disagreement: bool = False) -> Prediction:
        """Takes a path, a Pillow image, or an array: grey, RGB or RGBA, and 8-bit, 16-bit or in [0, 1]."""
        if disagreement and not self.disagreement_predictor:
            raise UserError(f"{self.path} does not sample, so it has no disagreement between runs.")
        if isinstance(photo, str | os.PathLike):
            photo = decode_photo(Path(photo).expanduser())
        decoded = photo if isinstance(photo, DecodedPhoto) else convert_photo(photo)

        def predict_map(predictor: Predictor) -> np.ndarray:
            values = predictor.predict_probability(decoded.pixels)
            if decoded.no_data is not None:
                values[decoded.no_data] = 0
            return values

        deviation = predict_map(self.disagreement_predictor) if disagreement and self.disagreement_predictor else None
        flag = find_quality_flag(decoded.pixels, decoded.no_data)
        return Prediction(predict_map(self.predictor), self.threshold, deviation, flag, decoded.pixels)

    def _load_run(self, zoom: float | None, threshold: float | None, settings: Settings) -> Predictor:
        from crackbench.engine.factory import uses_bfloat16
        from crackbench.engine.loading import load_module

        run = RunDirectory.open(self.path)
        config, scale = resolve_prediction_settings(run, zoom, threshold, settings)
        module, bfloat16 = load_module(run, config), uses_bfloat16(config)
        predictor = adapt_to_photos(module.create_predictor(bfloat16), run, scale, zoom)
        if module.stochastic:
            self.disagreement_predictor = replace(predictor, backend=module.create_disagreement_backend(bfloat16))  # type: ignore[operator]
        return predictor

    def _load_onnx(self, zoom: float | None, threshold: float | None, settings: Settings) -> Predictor:
        from crackbench.inference.onnx_backend import load_onnx_predictor

        validate_zoom(zoom)
        if settings or not 0 <= (threshold or 0) <= 1:
            raise UserError(
                "An ONNX file takes only a zoom, and a threshold from 0 to 1. Export it with other settings."
            )
        stored = load_onnx_predictor(self.path)
        stored = replace(stored, threshold=stored.threshold if threshold is None else threshold)
        if zoom is None:
            return stored
        input_size = stored.input_size if zoom == 1 else None
        return replace(stored, scale=stored.scale * zoom, input_size=input_size, scale_search=False)
