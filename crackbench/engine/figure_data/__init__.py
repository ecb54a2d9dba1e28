"""Compute the data of the figures that need a network. `report/figures/` draws from what is stored."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from crackbench.config.schema import Config
from crackbench.data.datasets import MaskDataset
from crackbench.data.manifest import Manifest
from crackbench.engine.factory import uses_bfloat16
from crackbench.engine.figure_data import predictions, sampling, windows
from crackbench.engine.loading import load_module
from crackbench.errors import UserError
from crackbench.models import BaseCrackModule, CrackDiff, PatchClassifier, VitTuff
from crackbench.storage.figure_data import FigureData
from crackbench.storage.run_directory import RunDirectory

logger = logging.getLogger(__name__)


class FigureComputation(NamedTuple):
    applies_to: Callable[[BaseCrackModule], bool]
    compute: Callable[[Any, MaskDataset], FigureData]  # It may change the module's hyperparameters.


COMPUTATIONS = {
    "predictions": FigureComputation(lambda module: module.task == "segmentation", predictions.render_predictions),
    "runs": FigureComputation(lambda module: module.stochastic, sampling.score_runs),
    "steps": FigureComputation(lambda module: isinstance(module, CrackDiff), sampling.trace_sampler),
    "localisation": FigureComputation(lambda module: isinstance(module, PatchClassifier), windows.render_localisation),
    "stages": FigureComputation(lambda module: isinstance(module, VitTuff), windows.compare_stages),
}


def compute_figure_data(name: str, run: RunDirectory, config: Config, manifest: Manifest) -> FigureData:
    """Compute on the test split of `manifest`, in the run's precision. The files that `config` names are executed."""
    computation, module = COMPUTATIONS[name], load_module(run, config)
    if not computation.applies_to(module):
        return {}
    if not manifest.has_masks:
        raise UserError(f"it needs photos with masks, and {manifest.name} has only classes. Choose another dataset.")
    logger.info("Computing the figure '%s' for %s on %s", name, run.path.name, manifest.name)
    with torch.no_grad(), torch.autocast(module.device.type, torch.bfloat16, enabled=uses_bfloat16(config)):
        return computation.compute(module, MaskDataset(manifest, config, "test"))
