"""CT-CrackSeg (Tao et al., ICIP 2023): a U-Net of dilated and MobileViT blocks, with a boundary head."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import DeformConv2d

from crackbench.networks._layers import apply_attention, build_conv_norm

PATCH_SIZE = 4
HEAD_COUNT, HEAD_SIZE = 4, 8


class SqueezeExcite(nn.Module):
    def __init__(self, width: int, reduction: int) -> None:
        super().__init__()
        hidden_width = max(2, width // reduction)
        self.gate = nn.Sequential(
            nn.Linear(width, hidden_width, bias=False),
            nn.ReLU(),
            nn.Linear(hidden_width, width, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features * self.gate(features.mean(dim=(2, 3)))[:, :, None, None]


class DilatedBlock(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            build_conv_norm(in_channels, out_channels, 3, bias=True),
            build_conv_norm(out_channels, out_channels, 3, dilation=2, bias=True),
            build_conv_norm(out_channels, out_channels, 3, nn.Identity, dilation=5, bias=True),
            SqueezeExcite(out_channels, 16),
        )
        self.shortcut = build_conv_norm(in_channels, out_channels, 1, nn.Identity)

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(self.body(features) + self.shortcut(features))


class TransformerLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * HEAD_COUNT * HEAD_SIZE, bias=False))
        self.output = nn.Linear(HEAD_COUNT * HEAD_SIZE, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.output(apply_attention(self.qkv(tokens), HEAD_COUNT))
        return tokens + self.mlp(tokens)


class MobileViTBlock(nn.Module):
    def __init__(self, width: int, token_width: int, layers: int) -> None:
        super().__init__()
        self.local = nn.Sequential(
            build_conv_norm(width, width, 3, nn.SiLU), build_conv_norm(width, token_width, 1, nn.SiLU)
        )
        self.transformer = nn.Sequential(*(TransformerLayer(token_width) for _ in range(layers)))
        self.project = build_conv_norm(token_width, width, 1, nn.SiLU)
        self.fuse = build_conv_norm(2 * width, width, 3, nn.SiLU)

    def forward(self, features: Tensor) -> Tensor:
        # Pixels at the same position in their patches form one sequence.
        grid = (
            F.pixel_unshuffle(self.local(features), PATCH_SIZE).unflatten(1, (-1, PATCH_SIZE**2)).permute(0, 2, 3, 4, 1)
        )
        tokens = self.transformer(grid.flatten(0, 1).flatten(1, 2))
        folded = F.pixel_shuffle(tokens.reshape(grid.shape).permute(0, 4, 1, 2, 3).flatten(1, 2), PATCH_SIZE)
        return self.fuse(torch.cat([self.project(folded), features], dim=1))


class BoundaryHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.offsets, self.modulation = (nn.Conv2d(width, out_channels, 3, padding=1) for out_channels in (18, 9))
        for layer in (self.offsets, self.modulation):
            nn.init.zeros_(layer.weight)
        self.deformable = DeformConv2d(width, width, 3, padding=1, bias=False)
        self.output = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, 1, 1, bias=False))

    def forward(self, features: Tensor) -> Tensor:
        offsets, modulation = self.offsets(features).float(), self.modulation(features).float().sigmoid()
        with torch.autocast(features.device.type, enabled=False):  # The operator has no bfloat16 kernel.
            sampled = self.deformable(features.float(), offsets, modulation)
        return self.output(sampled)


class CTCrackSeg(nn.Module):
    stride = 32
    has_side_outputs = True

    def __init__(self, widths: Sequence[int], token_widths: Sequence[int], layers: Sequence[int]) -> None:
        super().__init__()
        self.first = DilatedBlock(3, widths[0])
        self.boundary = BoundaryHead(widths[0])
        self.encoder = nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), DilatedBlock(*step)) for step in pairwise(widths))
        mixers = [MobileViTBlock(*sizes) for sizes in zip(widths[1:-1], token_widths, layers, strict=True)]
        self.mixers = nn.ModuleList([*mixers, nn.Identity()])
        reversed_widths = widths[:0:-1]
        self.upsamplers = nn.ModuleList(
            nn.Sequential(build_conv_norm(width, 2 * width, 3, bias=True), nn.PixelShuffle(2))
            for width in reversed_widths
        )
        self.decoder = nn.ModuleList(
            DilatedBlock(width // 2 + finer_width, finer_width) for width, finer_width in pairwise(widths[::-1])
        )
        self.output = nn.Sequential(SqueezeExcite(widths[0], 4), nn.Conv2d(widths[0], 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        """Return the mask's logits, then the boundary's."""
        features = self.first(2 * images - 1)
        boundary = self.boundary(features)
        skips = [features + boundary]
        for stage, mixer in zip(self.encoder, self.mixers, strict=True):
            skips.append(features := mixer(stage(features)))
        for upsample, block, skip in zip(self.upsamplers, self.decoder, skips[-2::-1], strict=True):
            features = block(torch.cat([upsample(features), skip], dim=1))
        return torch.cat([self.output(features), boundary], dim=1)


build = CTCrackSeg
