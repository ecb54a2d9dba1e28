"""Train and compare pavement crack detectors under one protocol. `docs/api.md` describes the names exported here."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crackbench.data.module import CrackDataModule
    from crackbench.errors import UserError
    from crackbench.inference.predictor import Predictor
    from crackbench.models.classifier import PatchClassifier
    from crackbench.models.diffusion import CrackDiff
    from crackbench.models.segmenter import Segmenter
    from crackbench.models.tuff import Tuff, VitTuff
    from crackbench.survey.model import Model

__version__ = "0.4.0"
__all__ = [
    "CrackDataModule",
    "CrackDiff",
    "PatchClassifier",
    "Predictor",
    "Segmenter",
    "Tuff",
    "UserError",
    "VitTuff",
    "load",
]

# Each is imported on first access, so that `import crackbench` loads no torch.
_LAZY_MODULES = {
    "CrackDataModule": "data.module",
    "CrackDiff": "models.diffusion",
    "PatchClassifier": "models.classifier",
    "Predictor": "inference.predictor",
    "Segmenter": "models.segmenter",
    "Tuff": "models.tuff",
    "UserError": "errors",
    "VitTuff": "models.tuff",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load(run: str | os.PathLike[str] = "pretrained", **options: Any) -> "Model":
    """Load the pretrained model, a run directory or an ONNX file, for `.predict(photo)`. `options` are `Model`'s."""
    from crackbench.survey.model import Model

    return Model(run, **options)
