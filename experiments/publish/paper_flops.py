"""Count the FLOPs of the `paper` preset: `python -m experiments.publish.paper_flops`. Needs no data or GPU."""

from pathlib import Path

import torch

from crackbench.config import catalog
from crackbench.config.resolve import build_method_config
from crackbench.config.schema import PATCH_SIZE
from crackbench.engine.factory import build_module
from crackbench.files import write_json
from crackbench.models import MODULE_CLASSES, CrackDiff
from crackbench.models.base import PASSES_PER_TRAINING_STEP
from crackbench.models.flops import count_flops
from crackbench.models.tuff import LevelSetModule

BATCH_SIZE = 2  # Batch norm needs two.


@torch.no_grad()
def count_method_flops(name: str) -> dict[str, int]:
    """Return the FLOPs per image of a training step, a validation prediction and a test prediction."""
    config = build_method_config(name, "paper", {"compile": "never", "precision": "float32"})
    module, side = build_module(config, fetch_weights=False), config.data.size or PATCH_SIZE
    images = torch.rand(BATCH_SIZE, 3, side, side)
    targets = (images[:, :1] > 0.9).float() if module.task == "segmentation" else torch.arange(BATCH_SIZE)
    training = PASSES_PER_TRAINING_STEP * count_flops(lambda: module.compute_loss(images, targets)) // BATCH_SIZE
    validation = test = module.eval().count_flops(images[0])
    if isinstance(module, CrackDiff):
        steps, runs = module.steps_and_runs
        with module.override_sampler(min(steps, config.validation.steps), min(runs, config.validation.runs)):
            validation = module.count_flops(images[0])
    return {"training": training, "validation": validation, "test": test}


if __name__ == "__main__":
    flops_by_method = {
        name: count_method_flops(name)
        for name in catalog.list_method_names()
        if not issubclass(MODULE_CLASSES[catalog.get_method(name).family], LevelSetModule)
    }
    write_json(Path(__file__).parents[1] / "results/paper-flops.json", flops_by_method)
