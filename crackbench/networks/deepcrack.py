"""DeepCrack (Liu et al., Neurocomputing 338, 2019): VGG-16 with five supervised side outputs and a guided filter."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crackbench.networks._layers import build_conv_norm

CONVOLUTION_COUNTS = (2, 2, 3, 3, 3)
FILTER_RADIUS, FILTER_EPSILON = 5, 1e-6


def apply_guided_filter(guide: Tensor, source: Tensor, radius: int, epsilon: float) -> Tensor:
    """He, Sun and Tang's filter: in each window, the linear function of `guide` that best fits `source`."""

    def compute_box_mean(values: Tensor) -> Tensor:
        size = 2 * radius + 1  # Running sums, since ONNX Runtime cannot pool in double precision.
        sums = F.pad(values, [radius + 1, radius] * 2, mode="replicate").cumsum(-2)
        sums = (sums[..., size:, :] - sums[..., :-size, :]).cumsum(-1)
        return (sums[..., size:] - sums[..., :-size]) / size**2

    guide, source = guide.double(), source.double()  # Single precision loses a variance as small as epsilon.
    guide_mean, source_mean = compute_box_mean(guide), compute_box_mean(source)
    slope = (compute_box_mean(guide * source) - guide_mean * source_mean) / (
        compute_box_mean(guide * guide) - guide_mean**2 + epsilon
    )
    return (compute_box_mean(slope) * guide + compute_box_mean(source_mean - slope * guide_mean)).clamp(0, 1).float()


class DeepCrack(nn.Module):
    stride = 16
    has_side_outputs = True

    def __init__(self, widths: Sequence[int], guided_filter: bool, filter_cutoff: float = 0.31) -> None:
        """The filter smooths the mask above `filter_cutoff` or, where that is 0, the probabilities themselves."""
        super().__init__()
        self.uses_guided_filter, self.cutoff = guided_filter, filter_cutoff
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(build_conv_norm(out_channels if index else in_channels, out_channels, 3) for index in range(count))
            )
            for (in_channels, out_channels), count in zip(pairwise([3, *widths]), CONVOLUTION_COUNTS, strict=True)
        )
        self.sides = nn.ModuleList(nn.Conv2d(width, 1, 1, bias=False) for width in widths)
        self.fuse = nn.Conv2d(len(widths), 1, 1, bias=False)
        nn.init.constant_(self.fuse.weight, 1 / len(widths))

    def forward(self, images: Tensor) -> Tensor:
        """Return the fused logits, then the side outputs from fine to coarse."""
        features, sides = 2 * images - 1, []
        for level, (stage, side) in enumerate(zip(self.stages, self.sides, strict=True)):
            features = stage(F.max_pool2d(features, 2) if level else features)
            sides.append(F.interpolate(side(features), images.shape[2:], mode="bilinear", align_corners=True))
        stacked = torch.cat(sides, dim=1)
        return torch.cat([self.fuse(stacked), stacked], dim=1)

    def probability(self, logits: Tensor) -> Tensor:
        fused, finest = logits[:, :1].sigmoid(), logits[:, 1:2].sigmoid()
        if self.uses_guided_filter:
            fused = apply_guided_filter(
                finest, fused > self.cutoff if self.cutoff else fused, FILTER_RADIUS, FILTER_EPSILON
            )
        return fused[:, 0]


build = DeepCrack
