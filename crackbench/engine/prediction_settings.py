"""How a run is applied to photos. This needs no torch, so a survey that is already complete returns at once."""

from dataclasses import replace
from typing import Any

from crackbench.config import typed
from crackbench.config.resolve import validate_config
from crackbench.config.schema import Config
from crackbench.config.settings import Settings
from crackbench.config.user_code import bind_user_code
from crackbench.data.transforms.resize import compute_median_scale
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.inference.predictor import Predictor
from crackbench.storage.run_directory import RunDirectory

MIN_ZOOM, MAX_ZOOM = 0.02, 16
PREDICTION_KEYS = (
    *("seed", "precision", "compile", "window.stride", "evaluation.threshold"),
    *("evaluation.tile", "evaluation.overlap", "evaluation.flips", "evaluation.scales"),
    *(key for key in typed.FIELDS if key.startswith("sampler.")),
)


def resolve_prediction_settings(
    run: RunDirectory, zoom: float | None, threshold: float | None, settings: Settings
) -> tuple[Config, float]:
    """Return the config to predict with, and the factor by which a photo is resized."""
    validate_zoom(zoom)
    config, settings = bind_user_code(run.read_config(), {key: str(value) for key, value in settings.items()})
    for key in settings:
        if key not in PREDICTION_KEYS:
            raise make_unknown_name_error("key for predict", key, PREDICTION_KEYS)
    if config.data.size and (config.evaluation.tile > config.data.size):
        config.evaluation.tile = max(32, config.data.size)  # The network has seen nothing larger.
    config = typed.apply_settings(
        config, settings, {} if threshold is None else {"evaluation.threshold": str(threshold)}
    )
    validate_config(config)
    config.evaluation.scale_search &= zoom is None
    scale = compute_median_scale(run.read_manifest().split("train"), config.data) if config.predicts_masks else 1
    return run.apply_calibration(config), scale * (zoom or 1)


def validate_zoom(zoom: float | None) -> None:
    if zoom is not None and not MIN_ZOOM <= zoom <= MAX_ZOOM:
        raise UserError(f"The zoom is {zoom}, but must be between {MIN_ZOOM} and {MAX_ZOOM}.")


def adapt_to_photos(predictor: Predictor, run: RunDirectory, scale: float, zoom: float | None) -> Predictor:
    """With `data.size`, photos of the dataset's sizes are stretched as in testing. Others are resized by `scale`."""
    options: dict[str, Any] = {"input_size": None}
    if predictor.input_size and zoom in (None, 1):
        sides = [side for sample in run.read_manifest().samples for side in (sample.height, sample.width)]
        options = {"stretch_range": (min(sides), max(sides))}
    return replace(predictor, scale=scale, **options)
