"""Training targets, sampling and calibration of the diffusion module."""

import math

import numpy as np
import pytest
import torch
from module_helpers import build_tiny_module, create_batch, record_calls

from crackbench.diffusion.schedule import compute_velocity
from crackbench.models import Segmenter


@pytest.mark.parametrize("target", ["noise", "velocity"])
def test_sampling_reads_the_target_that_training_asks_for(target, monkeypatch):
    module = build_tiny_module("segdiff", diffusion__target=target, sampler__runs=1, data__scale=1)
    images, masks = create_batch(size=1)

    def denoise_exactly(noisy, encoded, timesteps, *_):
        alphas, clean = module.get_alphas_cumprod()[timesteps], 2 * masks - 1
        noise = (noisy - math.sqrt(alphas) * clean) / math.sqrt(1 - alphas)
        return {"noise": noise if target == "noise" else compute_velocity(clean, noise, alphas)}

    monkeypatch.setattr(module.network, "denoise", denoise_exactly)
    assert module.compute_loss(images, masks) < 1e-6
    torch.testing.assert_close(module.eval().predict_step(images), masks, atol=1e-3, rtol=0)


def test_noise_depends_on_the_key_and_run_but_not_on_the_batch():
    module = build_tiny_module("crackdiff", sampler__name="ddpm", sampler__runs=3).eval()
    tiles, keys = torch.rand(3, 3, 20, 28), [(name, (0, 0)) for name in "abc"]
    together = module.sample_runs(tiles, keys)
    module.pixels_per_pass = 1
    torch.testing.assert_close(module.sample_runs(tiles[1:2], keys[1:2])[0], together[1], atol=1e-3, rtol=0)
    assert not torch.allclose(module.sample_runs(tiles[1:2], keys[2:])[0], together[1], atol=0.1)
    assert not torch.allclose(together[1, 0], together[1, 1], atol=0.1)


def test_sampling_batch_shrinks_until_it_fits_in_memory():
    module = build_tiny_module("crackdiff", sampler__runs=10, sampler__head="mask").eval()
    images = torch.rand(1, 3, 16, 16)
    expected = module(images)

    def limit_memory(layer, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    module.network.mask_input.register_forward_pre_hook(limit_memory)
    torch.testing.assert_close(module(images), expected, atol=1e-3, rtol=0)


def test_forward_returns_the_logits_of_the_predicted_probability():
    module, images = build_tiny_module("crackdiff", data__scale=1).eval(), torch.rand(2, 3, 18, 25)
    torch.testing.assert_close(module(images).sigmoid(), module.predict_step(images), atol=1e-3, rtol=0)


def test_mask_head_skips_the_noise_decoder():
    module = build_tiny_module("crackdiff", sampler__head="mask").eval()
    calls = {name: record_calls(decoder) for name, decoder in module.network.decoders.items()}
    module(torch.rand(1, 3, 16, 16))
    assert (len(calls["mask"]), len(calls["noise"])) == (2, 0)


def test_encoder_runs_once_for_all_steps_and_runs():
    module = build_tiny_module("crackdiff-fast", sampler__steps=4, sampler__runs=3).eval()
    encoder, denoiser = record_calls(module.network.encoder), record_calls(module.network.denoiser)
    module(torch.rand(1, 3, 40, 50))
    assert (len(encoder), len(denoiser)) == (1, 4)


def test_network_without_a_noise_head_is_a_segmenter():
    module = build_tiny_module("crackdiff-fast", network__heads="mask")
    assert isinstance(module, Segmenter) and not hasattr(module.network, "denoiser")


@pytest.mark.parametrize(("min_steps", "expected"), [(1, (1, 1)), (2, (2, 1))])
def test_calibration_selects_the_cheapest_sampler_that_matches_the_best(min_steps, expected, monkeypatch):
    module = build_tiny_module("crackdiff-fast", sampler__steps="null", sampler__runs="null")
    images, masks = create_batch(size=1)
    monkeypatch.setattr(
        module, "predict_batch", lambda *_: masks.numpy() * np.float32(module.steps_and_runs[0] >= min_steps)
    )
    module.calibrate([(images, masks)])
    assert (module.hparams.steps, module.hparams.runs) == expected


@pytest.mark.gpu
def test_training_and_sampling_steps_never_wait_for_the_gpu():
    module = build_tiny_module("crackdiff", sampler__name="ddpm", sampler__steps=5).cuda()
    images, masks = (tensor.cuda() for tensor in create_batch())
    for mode in ("default", "error"):  # The first pass copies the schedule to the device.
        torch.cuda.set_sync_debug_mode(mode)
        try:
            module.train().compute_loss(images, masks).backward()
            with torch.no_grad():
                runs = module.eval().sample_runs(images, [("a", (0, 0)), ("b", (0, 0))])
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert runs.isfinite().all()
