"""Building blocks of diffusion U-Nets."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crackbench.networks._layers import apply_attention

RESIDUAL_SCALE = 0.2
MIN_CONTIGUOUS_WIDTH = 64


class Convolution(nn.Conv2d):
    """On a CPU in float32, a wide layer's weight gradient takes two to three times as long in channels-last."""

    def forward(self, features: Tensor) -> Tensor:
        trains_on_cpu = self.training and features.is_cpu and not torch.is_autocast_enabled("cpu")
        if not trains_on_cpu or min(self.in_channels, self.out_channels) < MIN_CONTIGUOUS_WIDTH:
            return super().forward(features)
        return self._conv_forward(
            features.contiguous(), self.weight.to(memory_format=torch.contiguous_format), self.bias
        )


def build_conv3x3(in_channels: int, out_channels: int, stride: int = 1) -> nn.Conv2d:
    return Convolution(in_channels, out_channels, 3, stride, padding=1)


def build_group_norm(width: int) -> nn.GroupNorm:
    """Use up to 32 groups of at least two channels. With one channel per group, the norm cancels the time shift."""
    return nn.GroupNorm(math.gcd(32, width // 2), width)


class TimeEmbedding(nn.Module):
    def __init__(self, sinusoid_width: int, width: int) -> None:
        super().__init__()
        self.frequency_count = sinusoid_width // 2
        self.layers = nn.Sequential(nn.Linear(sinusoid_width, width), nn.SiLU(), nn.Linear(width, width))

    def forward(self, timesteps: Tensor) -> Tensor:
        frequencies = 10_000 ** -(torch.arange(self.frequency_count, device=timesteps.device) / self.frequency_count)
        angles = timesteps[:, None] * frequencies
        return self.layers(torch.cat([angles.sin(), angles.cos()], dim=1))


class ImageInput(nn.Module):
    """A convolution, then a residual-in-residual dense block (RRDB) that holds one dense block."""

    def __init__(self, width: int, negative_slope: float) -> None:
        super().__init__()
        self.negative_slope = negative_slope
        growth = width // 2
        self.stem = build_conv3x3(3, width)
        self.dense = nn.ModuleList(build_conv3x3(width + layer * growth, growth) for layer in range(4))
        self.fuse = build_conv3x3(width + 4 * growth, width)

    def forward(self, images: Tensor) -> Tensor:
        stem = stacked = self.stem(images)
        for layer in self.dense:
            stacked = torch.cat([stacked, F.leaky_relu(layer(stacked), self.negative_slope)], dim=1)
        return stem + RESIDUAL_SCALE * (stem + RESIDUAL_SCALE * self.fuse(stacked))


class SelfAttention(nn.Module):
    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.norm = build_group_norm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        tokens = self.norm(features).flatten(2).transpose(1, 2)
        return features + self.output(apply_attention(self.qkv(tokens), self.head_count)).transpose(1, 2).reshape(
            features.shape
        )


class Block(nn.Module):
    """A residual block, shifted by time unless `time_width` is 0, then attention unless `attention_heads` is 0."""

    def __init__(
        self, in_channels: int, out_channels: int, time_width: int, dropout: float, attention_heads: int
    ) -> None:
        super().__init__()
        self.first = nn.Sequential(build_group_norm(in_channels), nn.SiLU(), build_conv3x3(in_channels, out_channels))
        if time_width:
            self.time_shift = nn.Sequential(nn.SiLU(), nn.Linear(time_width, out_channels))
        output_convolution = build_conv3x3(out_channels, out_channels)
        nn.init.xavier_uniform_(output_convolution.weight, gain=1e-5)  # The block initially equals its shortcut.
        self.second = nn.Sequential(build_group_norm(out_channels), nn.SiLU(), nn.Dropout(dropout), output_convolution)
        self.shortcut = nn.Identity() if in_channels == out_channels else Convolution(in_channels, out_channels, 1)
        self.attention = SelfAttention(out_channels, attention_heads) if attention_heads else nn.Identity()

    def forward(self, features: Tensor, time: Tensor | None) -> Tensor:
        hidden = self.first(features)
        if time is not None:
            hidden = hidden + self.time_shift(time)[:, :, None, None]
        return self.attention(self.second(hidden) + self.shortcut(features))
