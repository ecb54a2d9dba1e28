"""A pretrained encoder that runs once, and a light denoiser on its features. Both work on cells of 4×4 pixels."""

from collections.abc import Collection, Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from crackbench.errors import UserError
from crackbench.networks._layers import build_conv_norm
from crackbench.networks._pretrained import build_timm_model
from crackbench.networks._unet_blocks import TimeEmbedding, build_conv3x3

CELL_SIZE = 4
CONTRAST_CELL_SIZE, CONTRAST_CELL_COUNT = 16, 5  # A neighbourhood is 80 px wide.
INITIAL_CRACK_LOGIT = -3.0  # Near the logit of the fraction of crack pixels, which saves about 100 training steps.


def normalize_local_contrast(images: Tensor) -> Tensor:
    """Give each neighbourhood zero mean and about unit contrast, so that exposure, haze and shade cancel.

    The statistics are local, so that a training crop and a whole photo are treated alike.
    """

    def average_locally(values: Tensor) -> Tensor:
        cells = F.avg_pool2d(values, CONTRAST_CELL_SIZE)
        return F.avg_pool2d(cells, CONTRAST_CELL_COUNT, 1, CONTRAST_CELL_COUNT // 2, count_include_pad=False)

    def upsample(cells: Tensor) -> Tensor:
        return F.interpolate(cells, scale_factor=CONTRAST_CELL_SIZE, mode="bilinear")

    mean = average_locally(images)
    centred = images - upsample(mean)
    deviation = average_locally(centred.abs()).mean(dim=1, keepdim=True)
    # The floor keeps the noise of a smooth surface from looking like texture.
    return centred * upsample(0.7 / (deviation + 0.02 * mean.mean(dim=1, keepdim=True) + 0.002))


class PixelHead(nn.Module):
    """Predicts one map at full resolution. `smooth` converges quickly, and `detail` locates edges within a cell."""

    def __init__(self, width: int, initial_bias: float = 0.0) -> None:
        super().__init__()
        self.smooth, self.detail = nn.Conv2d(width, 1, 1), nn.Conv2d(width, CELL_SIZE**2, 1)
        for parameter in self.detail.parameters():
            nn.init.zeros_(parameter)
        nn.init.constant_(self.smooth.bias, initial_bias)  # type: ignore[arg-type]

    def forward(self, cells: Tensor) -> Tensor:
        smooth = F.interpolate(self.smooth(cells).contiguous(), scale_factor=CELL_SIZE, mode="bilinear")
        return smooth + F.pixel_shuffle(self.detail(cells), CELL_SIZE)


class Denoiser(nn.Module):
    """Predicts a correction to the prior's logits, scaled by the signal level of the noisy mask."""

    def __init__(self, in_channels: int, width: int) -> None:
        super().__init__()
        self.time = TimeEmbedding(16, width)
        self.photo_input = nn.Conv2d(in_channels, width, 1)
        self.mask_input = nn.Conv2d(1, width, 2 * CELL_SIZE, CELL_SIZE, padding=CELL_SIZE // 2)
        self.mix = build_conv3x3(width, width)
        self.correction, self.velocity = PixelHead(width), PixelHead(width)

    def forward(
        self, noisy: Tensor, encoded: Tensor, timesteps: Tensor, alphas_cumprod: Tensor, with_noise: bool
    ) -> dict[str, Tensor]:
        alphas_cumprod, time = alphas_cumprod[:, None, None, None], self.time(timesteps)[:, :, None, None]
        hidden = F.relu(self.mix(F.relu(self.photo_input(encoded) + self.mask_input(noisy) + time)))
        outputs = {"mask": CELL_SIZE * alphas_cumprod.sqrt() * self.correction(hidden)}
        if with_noise:
            # At low signal the noise equals the input, so only the residual is learned (Salimans and Ho, 2022).
            outputs["noise"] = (1 - alphas_cumprod).sqrt() * noisy + alphas_cumprod.sqrt() * self.velocity(hidden)
        return outputs


class CrackDiffFast(nn.Module):
    """With no noise head it has no denoiser, and is a plain segmenter."""

    def __init__(
        self,
        heads: Sequence[str],
        encoder: str,
        pretrained: bool,
        width: int,
        denoiser_width: int,
        local_contrast: bool = False,
        stages: Sequence[int] = (),
    ) -> None:
        super().__init__()
        if "mask" not in heads or not set(heads) <= {"mask", "noise"}:
            raise UserError(f"network.heads is {list(heads)}. Give [mask] or [mask,noise].")
        if min(width, denoiser_width) < 1:
            raise UserError("network.width and network.denoiser_width must be at least 1.")
        self.heads, self.local_contrast = tuple(heads), local_contrast
        options = {"out_indices": stages} if stages else {}
        try:
            self.normalise, self.encoder = build_timm_model(encoder, pretrained, features_only=True, **options)
        except RuntimeError as error:
            raise UserError(f"'{encoder}' gives no feature maps ({error}). Choose another network.encoder.") from error
        levels = dict(zip(self.encoder.feature_info.reduction(), self.encoder.feature_info.channels(), strict=True))
        channels = [count for reduction, count in levels.items() if reduction >= CELL_SIZE]
        if CELL_SIZE not in levels or str(getattr(self.encoder, "output_fmt", "NCHW")).endswith("NHWC"):
            raise UserError(f"'{encoder}' is not a convolutional pyramid. Choose another network.encoder.")
        self.stride = max(levels)
        self.laterals = nn.ModuleList(build_conv_norm(count, width, 1, nn.Identity) for count in channels)
        self.merges = nn.ModuleList(build_conv_norm(width, width, 3) for _ in channels[1:])
        # An ImageNet stem loses detail within a cell, so the decoder also takes the raw pixels.
        self.pixel_input = nn.Sequential(nn.Conv2d(3, width, CELL_SIZE, CELL_SIZE, bias=False), nn.BatchNorm2d(width))
        self.prior = PixelHead(width, INITIAL_CRACK_LOGIT)
        if "noise" in heads:
            self.denoiser = Denoiser(width, denoiser_width)

    def encode(self, images: Tensor) -> Tensor:
        """Return the image features, which are constant over the sampling steps."""
        images = normalize_local_contrast(images) if self.local_contrast else self.normalise(images)
        maps = self.encoder(images)[-len(self.laterals) :]
        levels = [lateral(features) for lateral, features in zip(self.laterals, maps, strict=True)]
        levels[0] = levels[0] + self.pixel_input(images)
        features = levels.pop()
        for merge in self.merges:
            features = merge(F.relu(levels.pop() + F.interpolate(features, scale_factor=2, mode="bilinear")))
        return features

    def denoise(
        self, noisy: Tensor, encoded: Tensor, timesteps: Tensor, alphas_cumprod: Tensor, heads: Collection[str]
    ) -> dict[str, Tensor]:
        """Only `prior` backpropagates to the encoder. The noisy mask leaks the target, which weakens its gradient."""
        prior, outputs = (
            self.prior(encoded),
            self.denoiser(noisy, encoded.detach(), timesteps, alphas_cumprod, "noise" in heads),
        )
        return outputs | {"mask": prior.detach() + outputs["mask"], "prior": prior}

    def forward(self, images: Tensor) -> Tensor:
        return self.prior(self.encode(images))


build = CrackDiffFast
