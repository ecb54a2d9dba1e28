"""Samplers. Each turns noise into a mask in [-1, 1], given a denoiser built on any head of the network."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from crackbench.diffusion.schedule import select_timesteps

Head = Callable[[Tensor, int], Tensor]  # Returns a network output, given the noisy mask and the timestep.
Denoiser = Callable[[Tensor, int], Tensor]  # Returns the clean mask, given the same.
NoiseSource = Callable[[], Tensor]


def wrap_mask_head(head: Head, alphas_cumprod: Tensor, clip: bool) -> Denoiser:
    return lambda noisy, timestep: 2 * head(noisy, timestep).sigmoid() - 1


def wrap_noise_head(head: Head, alphas_cumprod: Tensor, clip: bool) -> Denoiser:
    def denoise(noisy: Tensor, timestep: int) -> Tensor:
        alpha = float(alphas_cumprod[timestep])
        clean = (noisy - math.sqrt(1 - alpha) * head(noisy, timestep)) / math.sqrt(alpha)
        return clean.clamp(-1, 1) if clip else clean

    return denoise


def wrap_velocity_head(head: Head, alphas_cumprod: Tensor, clip: bool) -> Denoiser:
    def predict_noise(noisy: Tensor, timestep: int) -> Tensor:
        alpha = float(alphas_cumprod[timestep])
        return math.sqrt(1 - alpha) * noisy + math.sqrt(alpha) * head(noisy, timestep)

    return wrap_noise_head(predict_noise, alphas_cumprod, clip)


def sample_ddpm(
    denoise: Denoiser, draw_noise: NoiseSource, alphas_cumprod: Tensor, steps: int, variance: str = "posterior"
) -> Tensor:
    """Ancestral sampling: the CrackDiff paper's equations 5 to 7. With fewer steps, each spans several timesteps."""
    noisy = draw_noise()
    for timestep, alpha, next_alpha in _iterate_steps(alphas_cumprod, steps):
        beta = 1 - alpha / next_alpha
        clean_weight = math.sqrt(next_alpha) * beta / (1 - alpha)
        noisy_weight = math.sqrt(1 - beta) * (1 - next_alpha) / (1 - alpha)
        noisy = clean_weight * denoise(noisy, timestep) + noisy_weight * noisy
        if next_alpha < 1:
            step_variance = beta * (1 - next_alpha) / (1 - alpha) if variance == "posterior" else beta
            noisy = noisy + math.sqrt(step_variance) * draw_noise()
    return noisy


def sample_ddim(
    denoise: Denoiser, draw_noise: NoiseSource, alphas_cumprod: Tensor, steps: int, variance: str = "posterior"
) -> Tensor:
    """Deterministic after the initial noise (Song et al., ICLR 2021), so `variance` has no effect."""
    noisy = draw_noise()
    for timestep, alpha, next_alpha in _iterate_steps(alphas_cumprod, steps):
        clean = denoise(noisy, timestep)
        noise = (noisy - math.sqrt(alpha) * clean) / math.sqrt(1 - alpha)
        noisy = math.sqrt(next_alpha) * clean + math.sqrt(1 - next_alpha) * noise
    return noisy


# By what the driving head predicts.
DENOISERS = {"mask": wrap_mask_head, "noise": wrap_noise_head, "velocity": wrap_velocity_head}
SAMPLERS = {"ddpm": sample_ddpm, "ddim": sample_ddim}


def create_noise_source(seeds: Sequence[int], shape: Sequence[int], device: torch.device) -> NoiseSource:
    """Each batch item has its own generator on `device`, so batching does not change its noise."""
    generators = [torch.Generator(device).manual_seed(seed) for seed in seeds]
    return lambda: torch.stack([torch.randn(shape, generator=generator, device=device) for generator in generators])


def _iterate_steps(alphas_cumprod: Tensor, steps: int) -> Iterator[tuple[int, float, float]]:
    timesteps = select_timesteps(len(alphas_cumprod), steps)
    alphas = [*alphas_cumprod[timesteps].tolist(), 1.0]
    for timestep, (alpha, next_alpha) in zip(timesteps, pairwise(alphas), strict=True):
        yield timestep, alpha, next_alpha
