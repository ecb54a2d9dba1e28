"""Data on diffusion sampling: CrackDiff's Figures 7 to 9, and its Table 4."""

import numpy as np
from torch import Tensor

from crackbench.data.datasets import MaskDataset
from crackbench.data.transforms.resize import resize_mask
from crackbench.engine.figure_data.predictions import iterate_examples, select_displayed_indices, shrink_picture
from crackbench.inference.predictor import quantize_photo
from crackbench.inference.torch_backend import convert_to_photo
from crackbench.models import BaseCrackModule, CrackDiff
from crackbench.seeds import derive_seed
from crackbench.storage.figure_data import FigureData

RUN_COUNT = 10
TIMESTEP_FRACTIONS = (1, 0.6, 0.4, 0.2, 0.1, 0.04, 0)  # Of the last timestep. The sample changes most near 0.


def score_runs(module: BaseCrackModule, dataset: MaskDataset) -> FigureData:
    """Return each score for the means of the first 1 to `RUN_COUNT` runs, and for each of those runs alone."""
    metric, rows = module.get_metric(), []
    seeds = [derive_seed(module.hparams.seed, "run", number) for number in range(RUN_COUNT)]
    module.expected_image_count = RUN_COUNT * len(dataset)
    for image, target in iterate_examples(dataset, range(len(dataset))):
        total = np.zeros(target.shape, np.float32)
        for run_count, seed in enumerate(seeds, 1):
            module.hparams.update(seed=seed, runs=1)
            probability = module.predict_batch(image[None], target)[0]
            total += probability
            rows.append(metric.compute_rows([(total / run_count).clip(0, 1), probability], [target, target]))
    averaged, single = (
        [metric.compute_scores(run_rows) for run_rows in rows_by_run]
        for rows_by_run in np.reshape(rows, (len(dataset), RUN_COUNT, 2)).T
    )
    return {name: [np.array([scores[name] for scores in runs]) for runs in (averaged, single)] for name in single[0]}


def trace_sampler(module: CrackDiff, dataset: MaskDataset) -> FigureData:
    """Record the paper's sampler on one test image, whichever sampler the run is scored with."""
    index = max(select_displayed_indices(dataset), key=lambda index: np.count_nonzero(dataset.load_target(index) > 0))
    photo = module.create_predictor().resize_input(dataset.read_photo(index))
    timesteps = [round(fraction * (module.hparams.timesteps - 1)) for fraction in TIMESTEP_FRACTIONS]
    height, width = photo.shape[:2]
    samples: dict[int, np.ndarray] = {}
    masks: dict[int, np.ndarray] = {}

    def convert_to_picture(values: Tensor) -> np.ndarray:
        return shrink_picture(quantize_photo(convert_to_photo(values[0, :, :height, :width])[..., 0]))

    def record_step(timestep: int, noisy: Tensor, outputs: dict[str, Tensor]) -> None:
        if timestep in timesteps:
            samples[timestep] = convert_to_picture((noisy + 1) / 2)
            if "mask" in outputs:
                masks[timestep] = convert_to_picture(outputs["mask"].float().sigmoid())

    module.hparams.update(sampler="ddpm", head="noise", steps=module.hparams.timesteps, runs=1)
    module.step_hook = record_step
    module.create_backend()(photo[None], [(dataset.samples[index].digest, (0, 0))])
    photo = shrink_picture(photo)
    return {
        "timesteps": [np.array(timesteps)],
        "photo": [photo],
        "truth": [resize_mask(dataset.load_target(index) > 0, photo.shape[:2]) * np.uint8(255)],
        "samples": [samples[timestep] for timestep in timesteps],
        "masks": [masks[timestep] for timestep in timesteps if masks],
    }
