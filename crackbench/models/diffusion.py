"""The LightningModule for networks that denoise a mask, given the photo."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crackbench.data.decoding.images import hash_pixels
from crackbench.diffusion import samplers
from crackbench.diffusion.schedule import add_noise, compute_alphas_cumprod, compute_velocity
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.inference.predictor import quantize_photo
from crackbench.inference.tiling import Backend, TileKey
from crackbench.inference.torch_backend import TorchBackend, convert_to_photo
from crackbench.models.base import Batch, CalibrationPlan, Loss, Network
from crackbench.models.segmenter import MaskModule
from crackbench.scoring.counts import count_by_threshold
from crackbench.seeds import derive_seed

CANDIDATE_STEPS, CANDIDATE_RUNS = (1, 2, 4), (1, 3)
CALIBRATION_IMAGE_COUNT = 24
MIN_F1_GAIN = 0.003  # A smaller gain on so few images is noise, and does not justify more passes.
MIN_COMPILED_PASSES = 20  # Each new tile shape is compiled again, which fewer passes would not amortise.
MIN_DISAGREEMENT_PASSES = 4  # Steps, and runs. A single step gives about the same mask from any noise.
# Runs are batched up to this many pixels: the paper's ten at 256×256 on a GPU, and what fits a CPU's cache.
GPU_PIXELS_PER_PASS, CPU_PIXELS_PER_PASS = 10 * 256 * 256, 256 * 256


def denoise(network: Any, *arguments: Any) -> dict[str, Tensor]:
    return network.denoise(*arguments)


def encode_and_denoise(network: Any, images: Tensor, noisy: Tensor, *timing: Tensor) -> dict[str, Tensor]:
    return network.denoise(noisy, network.encode(images), *timing, network.heads)


class CrackDiff(MaskModule):
    """Trains a conditional diffusion network. Its defaults are the paper's at full size, and `quick`'s if narrowed."""

    family = "diffusion"
    default_method = "crackdiff"
    stochastic = True
    constructor_settings = ("head",)

    def __init__(
        self,
        network: Network = None,
        *,
        model_size: str = "full",
        preset: str | None = None,
        loss: Loss = None,
        loss_options: Mapping[str, Any] | None = None,
        noise_weight: float | None = None,
        timesteps: int | None = None,
        beta_start: float | None = None,
        beta_end: float | None = None,
        last_step_fraction: float | None = None,
        target: str | None = None,
        sampler: str | None = None,
        head: str | None = None,
        steps: int | None = None,
        runs: int | None = None,
        variance: str | None = None,
        clip_sample: bool | None = None,
        validation_steps: int | None = None,
        validation_runs: int | None = None,
        **options: Any,
    ) -> None:
        excluded = ("self", "__class__", "network", "model_size", "preset", "options", "excluded")
        arguments = {name: value for name, value in locals().items() if name not in excluded}
        preset = preset or ("paper" if model_size == "full" else "quick")
        super().__init__(network, arguments, model_size=model_size, preset=preset, **options)
        choices = {"sampler": samplers.SAMPLERS, "head": self.network.heads, "target": ("noise", "velocity")}
        for name, valid in choices.items():
            if self.hparams[name] not in valid:
                raise make_unknown_name_error(name, self.hparams[name], valid)
        self.noise_seed = self.hparams.seed
        self.generators: dict[torch.device, torch.Generator] = {}
        self.pixels_per_pass = GPU_PIXELS_PER_PASS
        # Called at each sampling step with the timestep, the noisy mask and the outputs of the heads.
        self.step_hook: Callable[[int, Tensor, dict[str, Tensor]], None] | None = None
        self.encoding_cache: list[tuple[Tensor, Tensor]] | None = None  # While samplers are compared on one image.

    @property
    def steps_and_runs(self) -> tuple[int, int]:
        """Validation during training takes fewer. It too starts from noise, and never sees the mask."""
        steps, runs = min(self.hparams.steps or 1, self.hparams.timesteps), self.hparams.runs or 1
        if self.is_fitting:
            return min(steps, self.hparams.validation_steps), min(runs, self.hparams.validation_runs)
        return steps, runs

    def get_alphas_cumprod(self, device: torch.device | str = "cpu") -> Tensor:
        return _get_schedule(self.hparams.timesteps, self.hparams.beta_start, self.hparams.beta_end, device)

    @torch.no_grad()
    def forward(self, images: Tensor) -> Tensor:
        """Sample with the module's sampler, and return the logits of the mean probability."""
        keys = [(hash_pixels(quantize_photo(convert_to_photo(image))), (0, 0)) for image in images]
        return self.predict_tiles(images, keys)[:, None].logit(eps=1e-6)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # Ranks draw different noise, and a resumed run draws what an uninterrupted one would.
        self.noise_seed = derive_seed(self.hparams.seed, "noise", self.current_epoch, batch_idx, self.global_rank)
        self.generators.clear()

    def compute_loss(self, images: Tensor, targets: Tensor) -> Tensor:
        hparams, device = self.hparams, images.device
        if device not in self.generators:
            self.generators[device] = torch.Generator(device).manual_seed(self.noise_seed)
        random: dict[str, Any] = {"generator": self.generators[device], "device": device}
        targets = self.pad_input(targets.reshape(len(images), 1, *images.shape[2:]).float())
        timesteps = torch.randint(hparams.timesteps, (len(images),), **random)
        # Sampling starts at the last timestep, so a short training may spend more of its samples there.
        timesteps.masked_fill_(torch.rand(len(images), **random) < hparams.last_step_fraction, hparams.timesteps - 1)
        clean, noise = 2 * targets.clamp_min(0) - 1, torch.randn(targets.shape, **random)
        alphas = self.get_alphas_cumprod(device)[timesteps]
        expected = noise if hparams.target == "noise" else compute_velocity(clean, noise, alphas)

        noisy = add_noise(clean, noise, alphas).to(self.dtype)
        arguments = self.pad_input(images), noisy, timesteps, alphas.to(noisy)
        outputs = self.call_network(encode_and_denoise, *arguments)
        predicted = torch.where(targets < 0, expected, outputs.pop("noise").float())
        mask_losses = [self.compute_mask_loss(logits, targets) for logits in outputs.values()]
        return hparams.noise_weight * F.mse_loss(predicted, expected) + sum(mask_losses) / max(1, len(mask_losses))

    def denoise(self, encoded: Tensor, noisy: Tensor, timesteps: Tensor, heads: tuple[str, ...]) -> dict[str, Tensor]:
        noisy = noisy.to(self.dtype)
        arguments = noisy, encoded, timesteps, self.get_alphas_cumprod(noisy.device)[timesteps].to(noisy), heads
        return self.call_network(denoise, *arguments, cuda_graph=noisy.is_cuda and not self.training)

    def predict_tiles(self, tiles: Tensor, keys: Sequence[TileKey]) -> Tensor:
        return self.sample_runs(tiles, keys).mean(dim=1)

    def sample_runs(self, tiles: Tensor, keys: Sequence[TileKey]) -> Tensor:
        """Return (tiles, runs, height, width) in [0, 1]. The noise depends only on the seed, the key and the run."""
        (height, width), (steps, runs) = tiles.shape[2:], self.steps_and_runs
        padded = self.pad_input(tiles)
        encoded = self._encode(padded)
        chains = [(tile_index, run) for tile_index in range(len(tiles)) for run in range(runs)]
        masks: list[Tensor] = []
        with self.dispatcher.expect_pixels(self._estimate_sampled_pixels(len(chains) * steps * height * width)):
            while len(masks) < len(chains):
                max_pixels = self.pixels_per_pass if tiles.is_cuda else min(self.pixels_per_pass, CPU_PIXELS_PER_PASS)
                batch = chains[len(masks) : len(masks) + max(1, max_pixels // (height * width))]
                seeds = [derive_seed(self.hparams.seed, *keys[tile_index], run) for tile_index, run in batch]
                try:
                    features = torch.cat([encoded[index : index + 1] for index, _ in batch])
                    masks += self._sample_masks(features, seeds, padded.shape[2:])[:, 0, :height, :width]
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise
                    self.pixels_per_pass = len(batch) // 2 * height * width
        return ((torch.stack(masks) + 1) / 2).clamp(0, 1).unflatten(0, (len(tiles), runs))

    def create_disagreement_backend(self, bfloat16: bool = False) -> Backend:
        """Predict twice the standard deviation over runs: 0 where all agree, 1 where they split evenly."""

        def predict(tiles: Tensor, keys: Sequence[TileKey]) -> Tensor:
            with self.override_sampler(*(max(count, MIN_DISAGREEMENT_PASSES) for count in self.steps_and_runs)):
                return 2 * self.sample_runs(tiles, keys).std(dim=1, correction=0)

        return TorchBackend(predict, self.device, bfloat16=bfloat16)

    @contextmanager
    def override_sampler(self, steps: int, runs: int) -> Iterator[None]:
        previous = {"steps": self.hparams.steps, "runs": self.hparams.runs}
        self.hparams.update(steps=steps, runs=runs)
        try:
            yield
        finally:
            self.hparams.update(previous)

    def create_export_network(self) -> nn.Module:
        if not hasattr(self.network, "prior"):
            raise UserError("it samples from noise. Export crackdiff-fast instead.")
        return self.network

    def get_details(self) -> dict[str, Any]:
        (steps, runs), hparams = self.steps_and_runs, self.hparams
        sampler = {"name": hparams.sampler, "head": hparams.head, "steps": steps, "runs": runs}
        return {"sampler": sampler | {"variance": hparams.variance, "clip": hparams.clip_sample}}

    def count_flops(self, image: Tensor) -> int:
        """Each pass costs the same, so the counts for one run and for two give the count for thousands."""
        counts = []
        for runs in (1, 2):
            with self.override_sampler(1, runs):
                counts.append(super().count_flops(image))
        return counts[0] + (math.prod(self.steps_and_runs) - 1) * (counts[1] - counts[0])

    def plan_calibration(self) -> CalibrationPlan | None:
        return CalibrationPlan(CALIBRATION_IMAGE_COUNT) if None in (self.hparams.steps, self.hparams.runs) else None

    def count_calibration_scores(self, examples: Sequence[Batch]) -> np.ndarray:
        counts = []
        for image, target in examples:
            self.encoding_cache, labels = [], target.reshape(target.shape[-2:]).cpu().numpy()
            for candidate in self._list_candidates():
                with self.override_sampler(*candidate):
                    probability = self.predict_batch(image[None], target)[0, 0]
                (row,) = count_by_threshold(probability[labels >= 0], labels[labels >= 0] > 0)
                counts.append([2 * row["hits_by_threshold"], row["predicted_by_threshold"] + row["true"]])
        self.encoding_cache = None
        return np.reshape(counts, (len(examples), -1, *np.shape(counts)[1:])).swapaxes(1, 2)

    def apply_calibration(self, f1_scores: np.ndarray) -> None:
        """Take the cheapest steps and runs that score about as well as the best."""
        best = f1_scores.max(axis=1)
        steps, runs = self._list_candidates()[np.argmax(best >= best.max() - MIN_F1_GAIN)]
        self.hparams.update(steps=steps, runs=runs)

    def _list_candidates(self) -> list[tuple[int, int]]:
        steps, runs = self.hparams.steps, self.hparams.runs
        return sorted(product([steps] if steps else CANDIDATE_STEPS, [runs] if runs else CANDIDATE_RUNS), key=math.prod)

    def _estimate_sampled_pixels(self, pixel_count: int) -> float:
        """Estimate the size of the whole job, or return 0 where tile shapes vary too often to compile each."""
        if not self.is_fitting:
            return self.expected_image_count * pixel_count * (math.prod(self.steps_and_runs) >= MIN_COMPILED_PASSES)
        image_count = sum(self.trainer.num_val_batches) * max(1, self.trainer.max_epochs or 1)
        return image_count * pixel_count if self.hparams.input_size else 0

    def _encode(self, tiles: Tensor) -> Tensor:
        for cached_tiles, encoded in self.encoding_cache or []:
            if torch.equal(cached_tiles, tiles):
                return encoded
        encoded = self.network.encode(tiles)
        if self.encoding_cache is not None:
            self.encoding_cache.append((tiles, encoded))
        return encoded

    def _sample_masks(self, encoded: Tensor, seeds: Sequence[int], shape: Sequence[int]) -> Tensor:
        hparams, alphas = self.hparams, self.get_alphas_cumprod()

        def predict_head(noisy: Tensor, timestep: int) -> Tensor:
            timesteps = torch.full((len(noisy),), timestep, device=noisy.device)
            outputs = self.denoise(encoded, noisy, timesteps, (hparams.head,))
            if self.step_hook:
                self.step_hook(timestep, noisy, outputs)
            return outputs[hparams.head].float()

        wrap_head = samplers.DENOISERS[hparams.target if hparams.head == "noise" else "mask"]
        # Validation during training takes few steps, which diverge unless the estimate is clipped.
        denoiser = wrap_head(predict_head, alphas, hparams.clip_sample or self.is_fitting)
        draw_noise = samplers.create_noise_source(seeds, (1, *shape), encoded.device)
        return samplers.SAMPLERS[hparams.sampler](
            denoiser, draw_noise, alphas, self.steps_and_runs[0], hparams.variance
        )


@lru_cache(16)
@torch.inference_mode(False)
def _get_schedule(timesteps: int, beta_start: float, beta_end: float, device: torch.device | str) -> Tensor:
    """Not a buffer, which the Trainer's precision could round. Only a CPU and CUDA have float64."""
    alphas = compute_alphas_cumprod(timesteps, beta_start, beta_end)
    return alphas.to(device, torch.float64 if torch.device(device).type in ("cpu", "cuda") else torch.float32)
