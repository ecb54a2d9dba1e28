"""The networks as they are exported, in operations that leave the photo's size free."""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from segmentation_models_pytorch.decoders.pspnet.decoder import PSPBlock
from torch import Tensor, nn

from crackbench import networks


class TileSegmenter(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, tiles: Tensor) -> Tensor:
        (height, width), stride = tiles.shape[2:], networks.get_stride(self.network)
        for axis, length in ((2, height), (3, width)):
            # ONNX Runtime gathers slowly along the last axis, so only the padding is gathered.
            indices = torch.arange(length - 1, (length + stride - 1) // stride * stride)
            indices = indices - indices // (2 * length) * (2 * length)
            padding = tiles.index_select(axis, torch.minimum(indices, 2 * length - 1 - indices))
            tiles = torch.cat([tiles.narrow(axis, 0, length - 1), padding], axis)
        logits = self.network(tiles).index_select(2, torch.arange(height)).index_select(3, torch.arange(width))
        return networks.convert_to_probability(self.network, logits)[:, None]


class PatchProbability(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, photo: Tensor) -> Tensor:
        return self.network(photo).softmax(dim=1)[:, 1]


class MatrixPyramidPool(nn.Module):
    """PSPNet's adaptive pooling as two matrix products. ONNX's own would fix the input's size."""

    def __init__(self, block: PSPBlock) -> None:
        super().__init__()
        self.cell_count, self.projection = block.pool_size, block.pool[1]

    def forward(self, features: Tensor) -> Tensor:
        row_weights, column_weights = map(self._compute_weights, features.shape[2:])
        pooled = self.projection(row_weights @ features @ column_weights.T)
        return F.interpolate(pooled, features.shape[2:], mode="bilinear", align_corners=True)

    def _compute_weights(self, length: int) -> Tensor:
        cell, index = torch.arange(self.cell_count)[:, None], torch.arange(length)
        inside = ((index + 1) * self.cell_count > cell * length) & (index * self.cell_count < (cell + 1) * length)
        return inside.float() / inside.float().sum(dim=1, keepdim=True)


def replace_adaptive_pools(module: nn.Module) -> nn.Module:
    """Return a copy, so that the file is checked against the unchanged network."""
    module = copy.deepcopy(module)
    for name, layer in list(module.named_modules()):
        if isinstance(layer, PSPBlock):
            module.set_submodule(name, MatrixPyramidPool(layer).eval())
    return module
