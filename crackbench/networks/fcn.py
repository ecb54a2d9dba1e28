"""torchvision's FCN head on a timm encoder that is dilated to stride 8."""

import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.segmentation.fcn import FCNHead

from crackbench.networks._pretrained import build_timm_model


class FCN(nn.Module):
    stride = 8

    def __init__(self, encoder: str, pretrained: bool) -> None:
        super().__init__()
        self.normalise, self.encoder = build_timm_model(
            encoder, pretrained, features_only=True, output_stride=self.stride, out_indices=(-1,)
        )
        self.head = FCNHead(self.encoder.feature_info.channels()[-1], 1)

    def forward(self, images: Tensor) -> Tensor:
        logits = self.head(self.encoder(self.normalise(images))[-1])
        return F.interpolate(logits, images.shape[2:], mode="bilinear")


build = FCN
