"""The forward process. Masks are diffused as -1 (background) and +1 (crack)."""

import torch
from torch import Tensor


def compute_alphas_cumprod(timesteps: int, beta_start: float, beta_end: float) -> Tensor:
    """Return the fraction of variance that is signal after each timestep of a linear schedule."""
    return torch.cumprod(1 - torch.linspace(beta_start, beta_end, timesteps, dtype=torch.float64), dim=0)


def add_noise(clean: Tensor, noise: Tensor, alphas_cumprod: Tensor) -> Tensor:
    """`alphas_cumprod` holds one value for each image."""
    alphas = alphas_cumprod[:, None, None, None]
    return alphas.sqrt().to(clean) * clean + (1 - alphas).sqrt().to(clean) * noise


def select_timesteps(timesteps: int, steps: int) -> list[int]:
    """Return evenly spaced timesteps, from the last one down: only there does pure noise resemble a training input."""
    return [timesteps - 1 - step * timesteps // steps for step in range(steps)]


def compute_velocity(clean: Tensor, noise: Tensor, alphas_cumprod: Tensor) -> Tensor:
    """Salimans and Ho's target (ICLR 2022): near the noise at early timesteps, and near `-clean` at the last."""
    return add_noise(noise, -clean, alphas_cumprod)
