"""The LightningModule for networks that map a photo directly to a mask."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from crackbench import networks
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.inference.tiling import TileKey
from crackbench.inference.torch_backend import pad_to_stride
from crackbench.losses import LOSSES, LossOptions
from crackbench.models.base import BaseCrackModule, Loss, Network
from crackbench.models.compilation import forward

IGNORED_LOGIT = -30.0  # Certain background, so an ignored pixel adds neither error nor gradient to any loss.


class MaskModule(BaseCrackModule):
    """A module that trains a network on masks."""

    def __init__(self, network: Network, subclass_arguments: Mapping[str, Any], **options: Any) -> None:
        super().__init__(network, subclass_arguments, **options)
        if not self.loss_function and self.hparams.loss not in LOSSES:
            raise make_unknown_name_error("loss", self.hparams.loss, LOSSES)

    def pad_input(self, images: Tensor) -> Tensor:
        # A user's network may call `view`, which needs the default memory format.
        memory_format = torch.channels_last if self.hparams.network_options else torch.contiguous_format
        return pad_to_stride(images, networks.get_stride(self.network)).contiguous(memory_format=memory_format)

    def compute_mask_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Compute the loss in at least float32. Negative `targets` are ignored."""
        with torch.autocast(logits.device.type, enabled=False):
            logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
            targets = targets.reshape(len(targets), 1, *logits.shape[2:]).to(logits.dtype)
            logits, targets = logits.masked_fill(targets < 0, IGNORED_LOGIT), targets.clamp_min(0)
            if self.loss_function:
                return self.loss_function(logits, targets)
            return LOSSES[self.hparams.loss](logits, targets, LossOptions(**self.hparams.loss_options))


class Segmenter(MaskModule):
    """Trains `network`: a method's name, or a module from (B, 3, H, W) in [0, 1] to (B, 1, H, W) logits."""

    family = "segmenter"
    default_method = "unet-resnet18"

    def __init__(
        self,
        network: Network = None,
        *,
        loss: Loss = None,
        loss_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if network is None and not options.get("network_options"):
            raise UserError(
                "Segmenter needs network: a method's name such as 'unet-resnet18', or an nn.Module. "
                "A checkpoint holds data alone, so pass yours again: load_from_checkpoint(path, network=...)."
            )
        super().__init__(network, {"loss": loss, "loss_options": loss_options}, **options)

    def forward(self, images: Tensor) -> Tensor:
        """Return the mask logits of images of any size."""
        logits = self._compute_all_logits(images)
        return logits[:, :1] if self._has_side_outputs else logits

    def compute_loss(self, images: Tensor, targets: Tensor) -> Tensor:
        with_sides = self._has_side_outputs and not self.loss_function
        return self.compute_mask_loss(self._compute_all_logits(images) if with_sides else self(images), targets)

    def predict_tiles(self, tiles: Tensor, keys: Sequence[TileKey]) -> Tensor:
        logits = self._compute_all_logits(tiles) if self._has_side_outputs else self(tiles)
        with torch.autocast(logits.device.type, enabled=False):
            return networks.convert_to_probability(self.network, logits.float())

    @property
    def _has_side_outputs(self) -> bool:
        return getattr(self.network, "has_side_outputs", False)

    def _compute_all_logits(self, images: Tensor) -> Tensor:
        padded = self.pad_input(images)
        logits = self.call_network(forward, padded)
        if not isinstance(logits, Tensor) or logits.ndim != 4 or logits.shape[2:] != padded.shape[2:]:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UserError(
                f"The network returned {found} for images of shape {tuple(padded.shape)}. "
                "Return logits of shape (batch, 1, height, width)."
            )
        return logits[..., : images.shape[2], : images.shape[3]]
