"""Identify the model and the settings that make a survey's masks, without loading the model."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crackbench.config.schema import Config, EvaluationConfig
from crackbench.config.settings import Settings
from crackbench.engine.prediction_settings import resolve_prediction_settings
from crackbench.errors import UserError
from crackbench.storage.run_directory import RunDirectory
from crackbench.survey.directory import hash_file
from crackbench.survey.records import SurveyState

# Stored surveys hold a hash of these keys in this order. A later key is hashed only where it is not at its default.
SAMPLER_KEYS = ("name", "head", "steps", "runs", "variance", "clip")
EVALUATION_KEYS = ("threshold", "size", "tile", "overlap", "flips")
LATER_EVALUATION_KEYS = ("scales", "scale_search")


@dataclass(frozen=True)
class ModelRequest:
    run: Path  # A run directory or an exported ONNX file.
    zoom: float | None = None
    threshold: float | None = None
    settings: Settings = field(default_factory=dict)

    def create_state(self) -> SurveyState:
        """Return the state of a new survey by this model."""
        settings = {key: str(value) for key, value in self.settings.items()}
        shared: dict[str, Any] = {"run": self.run.resolve().name, "zoom": self.zoom, "settings": settings}
        if self.run.suffix.lower() == ".onnx" and not self.run.is_dir():
            if not self.run.is_file():
                raise UserError(f"{self.run} does not exist. Give a file that `crackbench export` wrote.")
            digest = hash_file(self.run)
            model_hash = _hash_values(digest, self.zoom, self.threshold)
            return SurveyState(model=model_hash, method="ONNX", weights=digest, threshold=self.threshold, **shared)
        run = RunDirectory.open(self.run)
        config, scale = resolve_prediction_settings(run, self.zoom, self.threshold, self.settings)
        digest = hash_file(run.weights)
        return SurveyState(
            model=compute_model_hash(digest, scale, config),
            method=config.method,
            measures=config.predicts_masks,
            samples=config.samples_masks,
            weights=digest,
            threshold=config.evaluation.threshold,
            **shared,
        )


def compute_model_hash(weights_digest: str, scale: float, config: Config) -> str:
    """Return a hash of everything that determines the masks."""
    later = {key: getattr(config.evaluation, key) for key in LATER_EVALUATION_KEYS}
    defaults = EvaluationConfig()
    return _hash_values(
        *(weights_digest, scale, config.seed, config.window.stride),
        {key: getattr(config.sampler, key) for key in SAMPLER_KEYS},
        {key: getattr(config.evaluation, key) for key in EVALUATION_KEYS}
        | {key: value for key, value in later.items() if value != getattr(defaults, key)},
    )


def _hash_values(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
