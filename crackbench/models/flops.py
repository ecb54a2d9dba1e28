"""Count the arithmetic of convolutions, matrix products and attention. A multiply-add is two operations."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torchvision.ops  # noqa: F401  Registers the deformable convolution.
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count


def count_flops(function: Callable[[], object]) -> int:
    uncounted_operators = {
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _count_attention,
        torch.ops.torchvision.deform_conv2d: _count_convolution,
    }
    # The fast path of torch's attention and transformer layers is one opaque operator.
    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with FlopCounterMode(display=False, custom_mapping=uncounted_operators) as counter:
            function()
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
    return counter.get_total_flops()


def _count_attention(query: torch.Size, key: torch.Size, value: torch.Size, *_: Any, **__: Any) -> int:
    return sdpa_flop_count(query, key, value)


def _count_convolution(_: torch.Size, weight: torch.Size, *__: Any, out_shape: torch.Size) -> int:
    return 2 * math.prod(out_shape) * math.prod(weight[1:])
