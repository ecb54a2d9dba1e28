"""The HRNetV2 segmentation head on a timm HRNet."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crackbench.networks._pretrained import build_timm_model


class HRNet(nn.Module):
    stride = 32

    def __init__(self, encoder: str, pretrained: bool) -> None:
        super().__init__()
        self.normalise, self.encoder = build_timm_model(
            encoder, pretrained, features_only=True, feature_location="", out_indices=(1, 2, 3, 4)
        )
        width = sum(self.encoder.feature_info.channels())
        self.head = nn.Sequential(nn.Conv2d(width, width, 1), nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        branches = self.encoder(self.normalise(images))
        stacked = torch.cat([F.interpolate(branch, branches[0].shape[2:], mode="bilinear") for branch in branches], 1)
        return F.interpolate(self.head(stacked), images.shape[2:], mode="bilinear")


build = HRNet
