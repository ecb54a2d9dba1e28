"""The patch classifier of Ali et al. (Buildings 13, 55): a ViT with no class token and a wide head."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crackbench.errors import UserError
from crackbench.networks._layers import PATCH_SIZE, apply_attention, subtract_mean

NORM_EPSILON = 1e-6


def build_dense_layer(in_features: int, out_features: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_features, out_features), nn.GELU(), nn.Dropout(dropout))


class Layer(nn.Module):
    """Attention here is wider than the tokens, which torch's own layer does not allow."""

    def __init__(self, width: int, head_count: int, head_size: int, dropout: float) -> None:
        super().__init__()
        self.head_count, self.dropout = head_count, dropout
        self.qkv = nn.Sequential(nn.LayerNorm(width, NORM_EPSILON), nn.Linear(width, 3 * head_count * head_size))
        self.output = nn.Linear(head_count * head_size, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width, NORM_EPSILON),
            build_dense_layer(width, 2 * width, dropout),
            build_dense_layer(2 * width, width, dropout),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.output(
            apply_attention(self.qkv(tokens), self.head_count, self.dropout if self.training else 0.0)
        )
        return tokens + self.mlp(tokens)


class PatchViT(nn.Module):
    def __init__(
        self,
        patch: int,
        width: int,
        layers: int,
        attention_heads: int,
        head_size: int,
        classifier_widths: Sequence[int],
        dropout: float,
        classifier_dropout: float,
    ) -> None:
        super().__init__()
        if patch < 1 or PATCH_SIZE % patch:
            raise UserError(f"network.patch is {patch}. Give a divisor of {PATCH_SIZE}, such as 14, 16, 28 or 32.")
        token_count = (PATCH_SIZE // patch) ** 2
        self.patch = patch
        self.embedding = nn.Linear(3 * patch**2, width)
        self.positions = nn.Parameter(0.02 * torch.randn(token_count, width))
        self.layers = nn.Sequential(*(Layer(width, attention_heads, head_size, dropout) for _ in range(layers)))
        sizes = [token_count * width, *classifier_widths]
        self.classifier = nn.Sequential(
            nn.LayerNorm(width, NORM_EPSILON),
            nn.Flatten(),
            nn.Dropout(classifier_dropout),
            *(
                build_dense_layer(in_features, out_features, classifier_dropout)
                for in_features, out_features in pairwise(sizes)
            ),
            nn.Linear(sizes[-1], 2),
        )

    def forward(self, images: Tensor) -> Tensor:
        patches = F.pixel_unshuffle(subtract_mean(images), self.patch).flatten(2).transpose(1, 2)
        return self.classifier(self.layers(self.embedding(patches) + self.positions))


build = PatchViT
