"""The model that ships with the package: a run directory that also holds its ONNX export."""

import os
from pathlib import Path

PRETRAINED = "pretrained"
PRETRAINED_DIRECTORY = Path(__file__).resolve().parents[1] / PRETRAINED
PRETRAINED_ONNX_FILE = PRETRAINED_DIRECTORY / "model.onnx"


def resolve_run_path(run: str | os.PathLike[str]) -> Path:
    """The bare name `pretrained` is the packaged run. A local directory of that name is `./pretrained`."""
    return PRETRAINED_DIRECTORY if os.fspath(run) == PRETRAINED else Path(run).expanduser()
