"""Any timm model as a patch classifier."""

from typing import Any

import timm
import torch.nn.functional as F
from timm.models.vgg import VGG, cfgs
from torch import Tensor, nn

from crackbench.errors import UserError
from crackbench.networks._layers import PATCH_SIZE
from crackbench.networks._pretrained import build_timm_model, build_timm_normalisation

MIN_INPUT_SIZE, MAX_INPUT_SIZE = 75, 1024  # Inception's unpadded layers reduce a smaller input to zero size.


class TimmClassifier(nn.Module):
    def __init__(self, model: str, pretrained: bool, narrowing: int = 1, side: int = PATCH_SIZE) -> None:
        super().__init__()
        if not MIN_INPUT_SIZE <= side <= MAX_INPUT_SIZE:
            raise UserError(f"network.side is {side}, but must be between {MIN_INPUT_SIZE} and {MAX_INPUT_SIZE}.")
        if narrowing == 1:
            self.normalise, self.model = build_timm_model(model, pretrained, num_classes=2)
        else:
            self.normalise, self.model = (
                build_timm_normalisation(model, pretrained),
                _build_narrowed_model(model, pretrained, narrowing),
            )
        pretrained_config = getattr(self.model, "pretrained_cfg", {})
        self.side = pretrained_config["input_size"][-1] if pretrained_config.get("fixed_input_size") else side

    def forward(self, images: Tensor) -> Tensor:
        if self.side != PATCH_SIZE:
            images = F.interpolate(images, self.side, mode="bilinear", antialias=True)
        return self.model(self.normalise(images))


def _build_narrowed_model(model: str, pretrained: bool, divisor: int) -> Any:
    architecture = model.partition(".")[0]
    if pretrained or not 1 < divisor <= 64 or not (architecture in cfgs or architecture.startswith("resnet")):
        raise UserError(
            "network.narrowing divides the widths of a VGG or ResNet by up to 64, and needs network.pretrained=false."
        )
    if architecture in cfgs:
        layers = [layer if isinstance(layer, str) else layer // divisor for layer in cfgs[architecture]]
        return VGG(layers, num_classes=2, mlp_ratio=1 / divisor)
    return timm.create_model(architecture, num_classes=2, channels=[w // divisor for w in (64, 128, 256, 512)])


build = TimmClassifier
