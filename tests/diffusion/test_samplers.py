import math

import pytest
import torch

from crackbench.config.resolve import build_method_config
from crackbench.config.schema import SAMPLER_NAMES
from crackbench.diffusion import samplers
from crackbench.diffusion.schedule import add_noise, compute_alphas_cumprod, compute_velocity, select_timesteps

ALPHAS = compute_alphas_cumprod(500, 1e-4, 0.02)
MASK = 2.0 * (torch.rand(2, 1, 8, 8, generator=torch.Generator().manual_seed(0)) > 0.7) - 1


def make_noise_source():
    return samplers.create_noise_source([1, 2], (1, 8, 8), torch.device("cpu"))


def compute_exact_noise(noisy, timestep):
    return (noisy - math.sqrt(ALPHAS[timestep]) * MASK) / math.sqrt(1 - ALPHAS[timestep])


def compute_exact_velocity(noisy, timestep):
    return compute_velocity(MASK, compute_exact_noise(noisy, timestep), ALPHAS[[timestep] * len(MASK)])


@pytest.mark.parametrize("steps", [1, 3, 50, 500])
@pytest.mark.parametrize("sampler", samplers.SAMPLERS.values())
@pytest.mark.parametrize(
    "denoise",
    [
        samplers.wrap_mask_head(lambda *_: 30 * MASK, ALPHAS, False),
        samplers.wrap_noise_head(compute_exact_noise, ALPHAS, False),
        samplers.wrap_velocity_head(compute_exact_velocity, ALPHAS, False),
    ],
)
def test_exact_denoiser_recovers_the_mask(denoise, sampler, steps):
    torch.testing.assert_close(sampler(denoise, make_noise_source(), ALPHAS, steps), MASK, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["crackdiff", "segdiff", "crackdiff-fast"])
def test_standard_schedule_hides_wide_cracks_at_the_last_timestep(name):
    schedule = build_method_config(name, "standard", {}).diffusion
    amplitude = compute_alphas_cumprod(schedule.timesteps, schedule.beta_start, schedule.beta_end)[-1].sqrt()
    noise_in_a_32_px_square = 1 / 32
    assert 2 * amplitude < noise_in_a_32_px_square / 4


def test_ddpm_follows_the_papers_equations():
    def head(noisy, timestep):
        return torch.tanh(noisy + timestep / 500)

    draw = make_noise_source()
    expected, alphas = draw(), [1.0, *ALPHAS.tolist()]
    for t in range(500, 0, -1):
        beta = (1e-4 * (500 - t) + 2e-2 * (t - 1)) / 499
        mean = (expected - beta / math.sqrt(1 - alphas[t]) * head(expected, t - 1)) / math.sqrt(1 - beta)
        expected = mean + math.sqrt((1 - alphas[t - 1]) / (1 - alphas[t]) * beta) * draw()
    sampled = samplers.sample_ddpm(samplers.wrap_noise_head(head, ALPHAS, False), make_noise_source(), ALPHAS, 500)
    torch.testing.assert_close(sampled, expected, atol=1e-2, rtol=1e-2)


def test_ddim_keeps_its_noise_along_the_forward_path():
    seen = {}
    samplers.sample_ddim(
        lambda noisy, timestep: (seen.setdefault(timestep, noisy), MASK)[1], make_noise_source(), ALPHAS, 4
    )
    assert list(seen) == [499, 374, 249, 124]
    noise = compute_exact_noise(seen[499], 499)
    torch.testing.assert_close(seen[124], add_noise(MASK, noise, ALPHAS[[124, 124]]))


def test_every_step_count_starts_at_the_last_timestep_and_repeats_none():
    for steps in range(1, 501):
        timesteps = select_timesteps(500, steps)
        assert (timesteps[0], len(set(timesteps)), min(timesteps) >= 0) == (499, steps, True)


def test_config_lists_every_registered_sampler():
    assert tuple(samplers.SAMPLERS) == SAMPLER_NAMES
