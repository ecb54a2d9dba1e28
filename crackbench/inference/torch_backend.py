"""Run a function of image tensors as a back end of the `Predictor`."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class TorchBackend:
    """Calls `function` with (batch, 3, height, width) in [0, 1]. Without `bfloat16`, the caller's autocast applies."""

    function: Callable[..., Tensor]
    device: torch.device
    dtype: torch.dtype = torch.float32
    bfloat16: bool = False

    @torch.no_grad()
    def __call__(self, tiles: np.ndarray, *arguments: Any) -> np.ndarray:
        images = torch.from_numpy(np.array(tiles, order="C")).to(self.device).permute(0, 3, 1, 2)
        images = images.float().div_(255) if images.dtype == torch.uint8 else images
        with torch.autocast(self.device.type, torch.bfloat16) if self.bfloat16 else nullcontext():
            return self.function(images.to(self.dtype), *arguments).float().cpu().numpy()


def convert_to_photo(image: Tensor) -> np.ndarray:
    """Convert (3, height, width) to the (height, width, 3) array that the `Predictor` takes."""
    return image.detach().permute(1, 2, 0).float().cpu().numpy()


def pad_to_stride(images: Tensor, stride: int) -> Tensor:
    """Mirror the bottom and right edges out to multiples of `stride`. A constant border would look like a crack."""
    for axis in (2, 3):
        length = images.shape[axis]
        if padding := -length % stride:
            indices = torch.arange(length + padding, device=images.device) % (2 * length)
            images = images.index_select(axis, torch.minimum(indices, 2 * length - 1 - indices))
    return images
