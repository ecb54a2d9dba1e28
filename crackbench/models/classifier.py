"""The LightningModule for networks that classify a patch as cracked or clean."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crackbench.config.schema import PATCH_SIZE
from crackbench.data.decoding.images import MAX_PIXELS
from crackbench.inference.predictor import Predictor
from crackbench.inference.tiling import Backend, TileKey
from crackbench.inference.torch_backend import TorchBackend
from crackbench.inference.windows import Windows, classify_windows
from crackbench.models.base import BaseCrackModule, Loss, Network
from crackbench.models.compilation import forward

TIMED_IMAGE_SIZE = 10 * PATCH_SIZE  # The ViT paper times an image of 100 patches.


class WindowModule(BaseCrackModule):
    """A module that trains a network on patches, and applies it to the windows of a photo."""

    training_task = "classification"

    def forward(self, images: Tensor) -> Tensor:
        """Return (batch, 2) logits: clean, then cracked."""
        if images.shape[2:] != (PATCH_SIZE, PATCH_SIZE):
            images = F.interpolate(images.float(), (PATCH_SIZE, PATCH_SIZE), mode="bilinear", antialias=True).to(
                images.dtype
            )
        return self.call_network(forward, images)

    def compute_loss(self, images: Tensor, targets: Tensor) -> Tensor:
        # A target is a label, or a mask whose patch is cracked if any pixel is.
        logits, labels = self(images).float(), (targets.reshape(len(targets), -1) >= 0.5).any(dim=1).long()
        if self.is_fitting:
            self.log("train/accuracy", (logits.argmax(dim=1) == labels).float().mean())
        return (self.loss_function or F.cross_entropy)(logits, labels)

    @torch.no_grad()
    def predict_patches(self, patches: Tensor) -> Tensor:
        return self(patches.to(self.device)).float().softmax(dim=1)[:, 1]

    def predict_batch(self, images: Tensor, targets: Tensor | None = None) -> np.ndarray:
        if self.current_task == "classification":
            return self.predict_patches(images).cpu().numpy()
        return super().predict_batch(images, targets)

    def predict_windows(self, photo: np.ndarray, bfloat16: bool = False) -> Windows:
        size = self.hparams.window_size or PATCH_SIZE
        classify = TorchBackend(self.predict_patches, self.device, self.dtype, bfloat16)  # type: ignore[arg-type]
        return classify_windows(classify, photo, size, min(size, self.hparams.window_stride))


class PatchClassifier(WindowModule):
    """Trains `network`: a method's name, or a module from (B, 3, 224, 224) in [0, 1] to (B, 2) logits."""

    family = "classifier"
    default_method = "vit"
    task = "classification"

    def __init__(
        self,
        network: Network = None,
        *,
        loss: Loss = None,
        window_size: int | None = None,
        window_stride: int | None = None,
        **options: Any,
    ) -> None:
        arguments: Mapping[str, Any] = {"window_size": window_size, "window_stride": window_stride}
        super().__init__(network, {**arguments, "loss": loss} if loss else arguments, **options)

    def create_backend(self, bfloat16: bool = False) -> Backend:
        def predict(tiles: np.ndarray, keys: Sequence[TileKey]) -> np.ndarray:
            return np.stack([self.predict_windows(tile, bfloat16).compute_pixel_map() for tile in tiles])

        return predict

    def create_predictor(self, bfloat16: bool = False) -> Predictor:
        """Windows are cut from the whole photo, at the resolution of its patches."""
        return Predictor(self.create_backend(bfloat16), self.threshold, tile_size=MAX_PIXELS)

    def get_details(self) -> dict[str, Any]:
        photo = np.random.default_rng(0).integers(256, size=(TIMED_IMAGE_SIZE, TIMED_IMAGE_SIZE, 3), dtype=np.uint8)
        start = time.perf_counter()
        classify_windows(TorchBackend(self.predict_patches, self.device), photo, PATCH_SIZE, PATCH_SIZE)
        return {"seconds_per_2240_image": time.perf_counter() - start}
