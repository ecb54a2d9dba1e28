"""CrackFormer-II (Liu et al., IEEE T-ITS 2023): a SegNet of lambda-attention blocks, with gated side outputs."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

POSITION_KERNEL_SIZE = 7
HEAD_COUNT = 4
BLOCK_COUNTS = (2, 2, 3, 3, 3)


def _build_norm(width: int) -> nn.GroupNorm:
    return nn.GroupNorm(width // math.gcd(width, 4), width)


def _build_pointwise(in_channels: int, out_channels: int, bias: bool = False) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(in_channels, out_channels, 1, bias=bias), _build_norm(out_channels))


class LambdaAttention(nn.Module):
    """Applies a global content lambda and a local position lambda to each query, at a cost linear in pixels."""

    def __init__(self, width: int, key_width: int) -> None:
        super().__init__()
        self.queries = _build_pointwise(width, HEAD_COUNT * key_width)
        self.keys = _build_pointwise(width, key_width)
        self.values = _build_pointwise(width, width // HEAD_COUNT)
        self.position = nn.Parameter(torch.randn(key_width, 1, POSITION_KERNEL_SIZE, POSITION_KERNEL_SIZE))

    def forward(self, features: Tensor) -> Tensor:
        queries = self.queries(features).unflatten(1, (HEAD_COUNT, -1))
        keys, values = self.keys(features).flatten(2).softmax(dim=2), self.values(features)
        content = keys @ values.flatten(2).transpose(1, 2)
        local = F.conv2d(values.flatten(0, 1)[:, None], self.position, padding=POSITION_KERNEL_SIZE // 2)
        lambdas = local.unflatten(0, values.shape[:2]) + content.transpose(1, 2)[..., None, None]
        return (queries[:, :, None] * lambdas[:, None]).sum(dim=3).flatten(1, 2)


class Block(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, key_width: int, dropout: float) -> None:
        super().__init__()
        width = max(in_channels, out_channels) // 4
        hidden_width = width // 4
        self.reduce = _build_pointwise(in_channels, width)
        self.attention = LambdaAttention(width, key_width)
        self.feed_forward = nn.Sequential(
            _build_pointwise(width, hidden_width, bias=True),
            nn.Conv2d(hidden_width, hidden_width, 3, padding=1, groups=hidden_width // math.gcd(hidden_width, 4)),
            _build_norm(hidden_width),
            nn.GELU(),
            nn.Dropout(dropout),
            _build_pointwise(hidden_width, width, bias=True),
            nn.Dropout(dropout),
        )
        self.expand = _build_pointwise(width, out_channels)
        self.shortcut = (
            nn.Identity() if in_channels == out_channels else _build_pointwise(in_channels, out_channels, bias=True)
        )
        for layer in (*self.attention.modules(), *self.feed_forward.modules()):
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out")

    def forward(self, features: Tensor) -> Tensor:
        hidden = F.gelu(self.reduce(features))
        hidden = hidden + self.attention(hidden)
        hidden = F.gelu(hidden + self.feed_forward(hidden))
        return F.gelu(F.gelu(self.expand(hidden)) + self.shortcut(features))


class SideHead(nn.Module):
    """A level's intermediate blocks gate the outputs of its last encoder and decoder blocks."""

    def __init__(self, encoded: int, decoded: int, width: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.GELU(),
            nn.Conv2d(encoded, width, 3, padding=1),
            _build_norm(width),
            nn.Conv2d(width, width, 3, padding=1),
            _build_norm(width),
            nn.Sigmoid(),
        )
        self.feature = nn.Sequential(nn.Conv2d(encoded + decoded, width, 3, padding=1), nn.ReLU())
        self.output = nn.Conv2d(width, 1, 3, padding=1)

    def forward(self, encoded: list[Tensor], decoded: list[Tensor]) -> Tensor:
        gate = self.gate(sum(encoded[:-1] + decoded[:-1]))
        return self.output(gate * self.feature(torch.cat([encoded[-1], decoded[-1]], dim=1)))


class CrackFormer(nn.Module):
    stride = 32
    has_side_outputs = True

    def __init__(self, widths: Sequence[int], key_width: int, dropout: float) -> None:
        super().__init__()
        self.encoder, self.decoder, self.sides = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for level, (width, block_count) in enumerate(zip(widths, BLOCK_COUNTS, strict=True)):
            finer_width = widths[max(0, level - 1)]
            stem = nn.Sequential(nn.Conv2d(3, width, 3, padding=1), nn.ReLU()) if level == 0 else None
            first = stem or Block(finer_width, width, key_width, dropout)
            self.encoder.append(nn.ModuleList([first, Block(width, width, key_width, dropout)]))
            outputs = [*[width] * (block_count - 1), finer_width]
            self.decoder.append(nn.ModuleList(Block(width, output, key_width, dropout) for output in outputs))
            self.sides.append(SideHead(width, finer_width, widths[0]))
        self.fuse = nn.Conv2d(len(widths), 1, 1)
        nn.init.constant_(self.fuse.weight, 1 / len(widths))

    def forward(self, images: Tensor) -> Tensor:
        """Return the fused logits, then the side outputs from coarse to fine."""
        features, levels = 2 * images - 1, []
        for layers, block_count in zip(self.encoder, BLOCK_COUNTS, strict=True):
            first, second = layers.children()
            # The authors' release applies the second block twice in the deeper levels.
            encoded = _collect_outputs([first, *[second] * (block_count - 1)], features)
            features, indices = F.max_pool2d(encoded[-1], 2, return_indices=True)
            levels.append((encoded, indices))
        sides = []
        for (encoded, indices), layers, side in reversed(list(zip(levels, self.decoder, self.sides, strict=True))):
            decoded = _collect_outputs(list(layers.children()), F.max_unpool2d(features, indices, (2, 2)))
            features = decoded[-1]
            sides.append(F.interpolate(side(encoded, decoded), images.shape[2:], mode="bilinear"))
        stacked = torch.cat(sides, dim=1)
        return torch.cat([self.fuse(stacked), stacked], dim=1)


def _collect_outputs(layers: Sequence[nn.Module], features: Tensor) -> list[Tensor]:
    return [features := layer(features) for layer in layers]


build = CrackFormer
