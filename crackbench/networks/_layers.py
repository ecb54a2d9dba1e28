"""Layers that several networks share."""

import torch.nn.functional as F
from torch import Tensor, nn

PATCH_SIZE = 224


def subtract_mean(patches: Tensor) -> Tensor:
    """Remove each patch's mean colour, for classifiers without pretraining: a crack is dark relative to its patch."""
    return 4 * (patches - patches.mean(dim=(2, 3), keepdim=True))


def build_conv_norm(
    in_channels: int,
    out_channels: int,
    kernel_size: int,
    activation: type[nn.Module] = nn.ReLU,
    dilation: int = 1,
    bias: bool = False,
) -> nn.Sequential:
    """Return a size-preserving convolution, followed by batch norm and `activation`."""
    convolution = nn.Conv2d(
        in_channels, out_channels, kernel_size, padding=dilation * (kernel_size // 2), dilation=dilation, bias=bias
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), activation())


def apply_attention(qkv: Tensor, head_count: int, dropout: float = 0.0) -> Tensor:
    """Fused multi-head attention over (batch, tokens, 3 × width)."""
    queries, keys, values = qkv.unflatten(2, (3, head_count, -1)).permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(queries, keys, values, dropout_p=dropout).transpose(1, 2).flatten(2)
