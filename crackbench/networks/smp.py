"""Any decoder of segmentation_models_pytorch on any timm encoder, or on one of smp's own such as `mit_b5`."""

from typing import Any

import segmentation_models_pytorch as smp
import timm
from torch import Tensor, nn

from crackbench.errors import UserError, make_unknown_name_error
from crackbench.networks._pretrained import Normalise, build_timm_normalisation, translate_download_errors

# smp's own PSPNet stops at the third stage, which leaves most of the encoder unused.
DECODER_OPTIONS: dict[str, dict[str, Any]] = {"pspnet": {"encoder_depth": 5, "upsampling": 8, "output_stride": 8}}


class SmpSegmenter(nn.Module):
    stride = 32

    def __init__(self, decoder: str, encoder: str, pretrained: bool, decoder_width: int = 0) -> None:
        super().__init__()
        if decoder not in smp.MODEL_ARCHITECTURES_MAPPING:
            raise make_unknown_name_error("network.decoder", decoder, smp.MODEL_ARCHITECTURES_MAPPING)
        options = dict(DECODER_OPTIONS.get(decoder, {}))
        if decoder == "segformer" and decoder_width:
            options["decoder_segmentation_channels"] = decoder_width

        name = encoder.removeprefix("tu-")
        from_smp = name in smp.encoders.get_encoder_names() and name not in timm.list_models()
        self.normalise = Normalise() if from_smp else build_timm_normalisation(name, pretrained)
        weights = "imagenet" if from_smp else True
        try:
            with translate_download_errors(name):
                # Only None disables pretrained weights. False would still download them.
                self.model = smp.create_model(
                    decoder, name if from_smp else f"tu-{name}", weights if pretrained else None, classes=1, **options
                )
        except (ValueError, TypeError, AssertionError, RuntimeError) as error:
            raise UserError(
                f"The {decoder} decoder cannot be built on '{name}' ({error}). Choose another network.encoder."
            ) from error

    def forward(self, images: Tensor) -> Tensor:
        return self.model(self.normalise(images))


build = SmpSegmenter
