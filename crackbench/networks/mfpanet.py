"""MFPANet (Jiang et al., 2022), after an unofficial implementation: dual attention, ASPP and a feature pyramid."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.segmentation.deeplabv3 import ASPP

from crackbench.networks._layers import build_conv_norm
from crackbench.networks._pretrained import build_timm_model

DROPOUT = 0.1


class DualAttention(nn.Module):
    """Spatial attention in parallel with channel attention. Both gains are initialised to zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden_width = width // 4
        self.spatial_input, self.channel_input = (
            build_conv_norm(width, hidden_width, 3),
            build_conv_norm(width, hidden_width, 3),
        )
        self.sizes = [hidden_width // 8, hidden_width // 8, hidden_width]
        self.qkv = nn.Conv2d(hidden_width, sum(self.sizes), 1, bias=False)
        self.gains = nn.Parameter(torch.zeros(2))
        self.output = nn.Sequential(nn.Dropout2d(DROPOUT), nn.Conv2d(2 * hidden_width, width, 3, padding=1, bias=False))

    def forward(self, features: Tensor) -> Tensor:
        spatial, channel = self.spatial_input(features), self.channel_input(features)
        queries, keys, values = self.qkv(spatial).flatten(2).mT[:, None].split(self.sizes, dim=3)  # One head.
        spatial_attention = F.scaled_dot_product_attention(queries, keys, values).mT.reshape(spatial.shape)
        rows = channel.flatten(2)[:, None]
        channel_attention = F.scaled_dot_product_attention(rows, rows, rows).reshape(channel.shape)
        branches = [spatial + self.gains[0] * spatial_attention, channel + self.gains[1] * channel_attention]
        return self.output(torch.cat(branches, dim=1))


class MFPANet(nn.Module):
    stride = 8

    def __init__(self, encoder: str, pretrained: bool, width: int, pyramid_width: int) -> None:
        super().__init__()
        self.normalise, self.encoder = build_timm_model(
            encoder, pretrained, features_only=True, output_stride=self.stride, out_indices=(1, 2, 3, 4)
        )
        stages = self.encoder.feature_info.channels()
        aspp = ASPP(stages[-1], (12, 24, 36), width)
        aspp.project[-1] = nn.Dropout(DROPOUT)
        self.context = nn.Sequential(DualAttention(stages[-1]), aspp)
        self.pyramid = nn.ModuleList(build_conv_norm(stage, pyramid_width, 3) for stage in stages)
        self.head = nn.Sequential(
            build_conv_norm(len(stages) * pyramid_width + width, width, 3), nn.Conv2d(width, 1, 1)
        )

    def forward(self, images: Tensor) -> Tensor:
        stages = self.encoder(self.normalise(images))
        size = stages[0].shape[2:]
        levels = [F.interpolate(layer(stage), size) for layer, stage in zip(self.pyramid, stages, strict=True)]
        sums = [levels.pop()]
        while levels:
            sums.append(sums[-1] + levels.pop())
        logits = self.head(torch.cat([*sums, F.interpolate(self.context(stages[-1]), size)], dim=1))
        return F.interpolate(logits, images.shape[2:], mode="bilinear")


build = MFPANet
