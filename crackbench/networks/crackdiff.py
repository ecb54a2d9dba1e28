"""The CrackDiff U-Net (Zhang et al., Remote Sensing 16, 986) and its one-decoder ablations."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from crackbench.errors import UserError
from crackbench.networks._unet_blocks import Block, ImageInput, TimeEmbedding, build_conv3x3, build_group_norm


class Decoder(nn.Module):
    """Upsamples to full resolution. A `guided` decoder also takes the outputs of the other's matching blocks."""

    def __init__(
        self,
        widths: Sequence[int],
        skip_widths: Sequence[int],
        blocks: int,
        time_width: int,
        dropout: float,
        level_heads: Sequence[int],
        guided: bool,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        skips, channels = list(skip_widths), widths[-1]
        for level, width in reversed(list(enumerate(widths))):
            for _ in range(blocks + 1):
                in_channels = channels + skips.pop() + (width if guided else 0)
                self.layers.append(Block(in_channels, width, time_width, dropout, level_heads[level]))
                channels = width
            if level:
                self.layers.append(nn.Sequential(nn.Upsample(scale_factor=2), build_conv3x3(width, width)))
        self.head = nn.Sequential(build_group_norm(channels), nn.SiLU(), build_conv3x3(channels, 1))

    def forward(
        self, features: Tensor, skips: Sequence[Tensor], time: Tensor | None, guides: Sequence[Tensor] = ()
    ) -> tuple[Tensor, list[Tensor]]:
        outputs: list[Tensor] = []
        for layer in self.layers:
            if isinstance(layer, Block):
                index = len(outputs)
                features = layer(torch.cat([features, skips[-1 - index], *guides[index : index + 1]], dim=1), time)
                outputs.append(features)
            else:
                features = layer(features)
        return self.head(features), outputs


class CrackDiffNet(nn.Module):
    """One encoder, and a decoder for each of `heads`. With no noise head it is a plain U-Net on the photo."""

    def __init__(
        self,
        heads: Sequence[str],
        widths: Sequence[int],
        blocks: int,
        dropout: float,
        attention_heads: int,
        attention_levels: Sequence[int],
        negative_slope: float,
    ) -> None:
        super().__init__()
        if not heads or not set(heads) <= {"mask", "noise"}:
            raise UserError(f"network.heads is {list(heads)}. Give [mask], [noise] or [mask,noise].")
        if not widths or any(width < 4 or width % 4 for width in widths):
            raise UserError(f"network.widths is {list(widths)}. Give multiples of 4, such as [16,32,32,64].")
        self.heads = tuple(heads)
        self.stride = 2 ** (len(widths) - 1)
        channels = widths[0]
        time_width = 4 * channels if "noise" in heads else 0
        level_heads = [attention_heads if level in attention_levels else 0 for level in range(len(widths))]
        self.image_input = ImageInput(channels, negative_slope)
        if time_width:
            self.mask_input = build_conv3x3(1, channels)
            self.time_embedding = TimeEmbedding(channels, time_width)

        self.encoder = nn.ModuleList()
        skip_widths = [channels]
        for level, width in enumerate(widths):
            for _ in range(blocks):
                self.encoder.append(Block(channels, width, time_width, dropout, level_heads[level]))
                skip_widths.append(channels := width)
            if level < len(widths) - 1:
                self.encoder.append(build_conv3x3(width, width, stride=2))
                skip_widths.append(width)
        self.middle = nn.ModuleList(
            Block(channels, channels, time_width, dropout, head_count) for head_count in (attention_heads, 0)
        )

        decoder_arguments = (widths, skip_widths, blocks, time_width, dropout, level_heads)
        self.decoders = nn.ModuleDict(
            {head: Decoder(*decoder_arguments, guided=head == "noise" and "mask" in heads) for head in heads}
        )

    def encode(self, images: Tensor) -> Tensor:
        """Return the image features, which are constant over the sampling steps."""
        return self.image_input(2 * images - 1)

    def denoise(
        self, noisy: Tensor, encoded: Tensor, timesteps: Tensor, alphas_cumprod: Tensor, heads: Collection[str]
    ) -> dict[str, Tensor]:
        """Return the mask logits and the predicted noise. The noise decoder runs only if `heads` includes it."""
        return self._decode(encoded + self.mask_input(noisy), self.time_embedding(timesteps), heads)

    def forward(self, images: Tensor) -> Tensor:
        return self._decode(self.encode(images), None, ["mask"])["mask"]

    def _decode(self, features: Tensor, time: Tensor | None, heads: Collection[str]) -> dict[str, Tensor]:
        skips = [features]
        for layer in self.encoder:
            features = layer(features, time) if isinstance(layer, Block) else layer(features)
            skips.append(features)
        for block in self.middle:
            features = block(features, time)
        outputs: dict[str, Tensor] = {}
        guides: list[Tensor] = []
        if "mask" in self.heads:
            outputs["mask"], guides = self.decoders["mask"](features, skips, time)
        if "noise" in heads:
            outputs["noise"], _ = self.decoders["noise"](features, skips, time, guides)
        return outputs


build = CrackDiffNet
