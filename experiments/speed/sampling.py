"""The paper's network: a real run's steps against a plain loop, and a few sampling steps against 500 × 10."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from crackbench import hardware
from crackbench.config.resolve import build_method_config
from crackbench.data.datasets import Example, MaskDataset, select_evenly_spaced_indices
from crackbench.diffusion import samplers
from crackbench.diffusion.schedule import add_noise, compute_alphas_cumprod
from crackbench.engine.checkpoints import read_checkpoint
from crackbench.engine.factory import uses_bfloat16
from crackbench.engine.loading import load_module
from crackbench.losses import LossOptions, compute_focal_tversky
from crackbench.models import BaseCrackModule
from crackbench.networks import build_network
from experiments.speed.bench import Measurement, SpeedContext, format_speedup, measure_interleaved, measure_seconds

FEW_STEPS = {"name": "ddim", "head": "mask", "steps": 2, "runs": 2}
PAPER_SAMPLER = {"name": "ddpm", "head": "noise", "steps": 500, "runs": 10}
# The paper's run, shortened. On a GPU the whole run would be compiled, so this one is too.
STEP_SETTINGS = {
    "cuda": {"train.samples": 2400, "train.validations": 2, "sampler.steps": 20, "data.limit": 24, "compile": "always"},
    "cpu": {
        **{"train.samples": 8, "train.validations": 1, "train.batch_size": 1, "validation.steps": 1, "data.limit": 3},
        **{"sampler.steps": 3, "sampler.runs": 1, "data.size": 128},
    },
}
CRACK500_IMAGE_COUNTS = {"train": 1896, "val": 348}


def measure_steps(context: SpeedContext) -> Iterator[Measurement]:
    device = hardware.get_device_type()
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # `preset=paper` runs on CPUs only on request.
    settings = [f"{key}={value}" for key, value in STEP_SETTINGS[device].items()]
    run = context.train("step", "dataset=synthetic", "method=crackdiff", "preset=paper", *settings, "overwrite=true")
    config, result = run.read_config(), run.read_result()
    (steps, runs), size = (config.sampler.steps or 1, config.sampler.runs or 1), config.data.size or 256
    network: Any = build_network(**config.network).to(device)
    optimizer, alphas = torch.optim.AdamW(network.parameters(), 1e-4), compute_alphas_cumprod(500, 1e-4, 0.02)
    images = torch.rand(config.train.batch_size, 3, size, size, device=device)

    def predict_heads(batch: torch.Tensor, noisy: torch.Tensor, timesteps: torch.Tensor) -> dict[str, torch.Tensor]:
        return network.denoise(noisy, network.encode(batch), timesteps.to(device), None, ["noise"])

    def train_step() -> None:
        optimizer.zero_grad()
        for batch in images.split(config.train.device_batch_size or len(images)):
            masks, timesteps = (batch[:, :1] > 0.9).float(), torch.randint(500, (len(batch),))
            noise = torch.randn_like(masks)
            outputs = predict_heads(batch, add_noise(2 * masks - 1, noise, alphas[timesteps]), timesteps)
            mask_loss = compute_focal_tversky(outputs["mask"], masks, LossOptions())
            (F.mse_loss(outputs["noise"], noise) + mask_loss).backward()
        optimizer.step()

    @torch.no_grad()
    def sample_image() -> None:
        def predict_noise(noisy: torch.Tensor, timestep: int) -> torch.Tensor:
            return predict_heads(images[:1].expand(runs, -1, -1, -1), noisy, torch.full((runs,), timestep))["noise"]

        denoise = samplers.wrap_noise_head(predict_noise, alphas, clip=False)
        samplers.sample_ddpm(denoise, lambda: torch.randn(runs, 1, size, size, device=device), alphas, steps)

    (training_seconds,) = measure_interleaved(train_step, repeats=10 if device == "cuda" else 3)
    network.eval()
    (sampling_seconds,) = measure_interleaved(sample_image, repeats=2)
    goals = ("3×", "3×") if device == "cuda" else ("2×", "4.5×") if uses_bfloat16(config) else ("1×", "1×")
    step_seconds, image_seconds = result.seconds_per_step or 0, result.seconds_per_image or 0
    yield format_speedup(f"Training step, {len(images)} × {size} px", step_seconds, training_seconds, goals[0])
    yield format_speedup(
        f"Sampling step, {runs} × {size} px", image_seconds / steps, sampling_seconds / steps, goals[1]
    )

    paper = build_method_config("crackdiff", "paper", {})
    pass_count = paper.train.validations * CRACK500_IMAGE_COUNTS["val"] * paper.validation.steps
    measured_pass_count = result.data.splits["val"] * min(steps, config.validation.steps)
    validation = pass_count * (result.seconds_per_validation or 0) / measured_pass_count
    training = (paper.train.epochs or 1) * CRACK500_IMAGE_COUNTS["train"] * step_seconds / len(images)
    what = "Validation against training, extrapolated to `paper` on Crack500"
    yield Measurement(what, f"{validation:,.0f} s", f"{training:,.0f} s", f"{validation / training:.1%}", "under 10%")


def measure_few_steps(context: SpeedContext) -> Iterator[Measurement]:
    run = context.train("few-steps", Path(__file__).parents[1] / "few-steps.yaml")
    config = replace(run.read_config(), evaluation=replace(run.read_config().evaluation, threshold=0.5))
    few, paper = (load_module(run, config, **sampler) for sampler in (FEW_STEPS, PAPER_SAMPLER))
    for module in (few, paper):
        # Validation scores the mask head, which converges long before the noise head, so the last weights are used.
        module.load_state_dict(read_checkpoint(run.checkpoint)["state_dict"])
    dataset = MaskDataset(run.read_manifest(), config, "test")
    examples = [dataset[index] for index in select_evenly_spaced_indices(len(dataset), context.images)]
    _score_examples(few, examples[:1])
    (few_f1, few_seconds), (paper_f1, paper_seconds) = (_score_examples(module, examples) for module in (few, paper))
    yield format_speedup(f"2 × 2 against 500 × 10, {len(examples)} images", few_seconds, paper_seconds, "1,000×")
    yield Measurement("Their F1", f"{few_f1:.3f}", f"{paper_f1:.3f}", f"{few_f1 - paper_f1:+.3f}", "-0.003")


def _score_examples(module: BaseCrackModule, examples: list[Example]) -> tuple[float, float]:
    """Return the pooled F1, and the seconds that prediction took."""
    maps: list[np.ndarray] = []
    seconds = measure_seconds(lambda: maps.extend(module.predict_batch(image[None])[0] for image, _ in examples))
    metric = module.get_metric()
    return metric.compute_scores(metric.compute_rows(maps, [target for _, target in examples]))["f1"], seconds
