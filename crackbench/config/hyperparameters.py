"""The correspondence between settings and the plain arguments of the LightningModules."""

from dataclasses import asdict
from operator import attrgetter
from typing import Any

from crackbench.config.schema import Config

SETTING_KEYS = {
    "lr": "train.lr",
    "weight_decay": "train.weight_decay",
    "encoder_lr_fraction": "train.encoder_lr_share",
    "lr_schedule": "train.schedule",
    "warmup_fraction": "train.warmup",
    "compile_mode": "compile",
    "tile_size": "evaluation.tile",
    "tile_overlap": "evaluation.overlap",
    "flips": "evaluation.flips",
    "scales": "evaluation.scales",
    "scale_search": "evaluation.scale_search",
    "loss": "loss.name",
    "noise_weight": "loss.noise_weight",
    "timesteps": "diffusion.timesteps",
    "beta_start": "diffusion.beta_start",
    "beta_end": "diffusion.beta_end",
    "last_step_fraction": "diffusion.last_step_share",
    "target": "diffusion.target",
    "sampler": "sampler.name",
    "head": "sampler.head",
    "steps": "sampler.steps",
    "runs": "sampler.runs",
    "variance": "sampler.variance",
    "clip_sample": "sampler.clip",
    "validation_steps": "validation.steps",
    "validation_runs": "validation.runs",
    "window_size": "window.size",
    "window_stride": "window.stride",
    "window_thresholds": "window.threshold",
}


def extract_hyperparameters(config: Config) -> dict[str, Any]:
    """Return the value that `config` gives each argument. A module takes those that it has."""
    loss_options = {name: value for name, value in asdict(config.loss).items() if name not in ("name", "noise_weight")}
    groups = {"loss_options": loss_options, "level_set": asdict(config.level_set)}
    return {argument: attrgetter(key)(config) for argument, key in SETTING_KEYS.items()} | groups
