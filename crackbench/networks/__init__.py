"""Plain torch modules. Each public module has `build(**options)`, and a method's YAML file names it.

A network takes RGB in [0, 1] and normalises it itself. A segmenter returns (batch, 1, height, width) logits, for
sides that are multiples of its `stride`; with `has_side_outputs`, further channels follow for the loss. It may convert
them with its own `probability`. A classifier returns (batch, 2) logits.
"""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from crackbench import plugins
from crackbench.errors import UserError

DEFAULT_STRIDE = 32


def build_network(name: str | None = None, **options: Any) -> nn.Module:
    if name is None:
        return nn.Identity()
    if name in plugins.list_entry_points():
        return plugins.load_network_class(name)(**options)
    # Only these names are imported, so a config or checkpoint from someone else cannot name other code.
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    if name not in names:
        raise UserError(f"No installed package offers the network '{name}'. Install the one that trained this run.")
    return importlib.import_module(f"{__name__}.{name}").build(**options)


def disable_pretrained(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: False if name == "pretrained" else value for name, value in options.items()}


def get_stride(network: nn.Module) -> int:
    stride = getattr(network, "stride", None)  # A bare convolution has a tuple, with another meaning.
    return stride if isinstance(stride, int) else DEFAULT_STRIDE


def convert_to_probability(network: Any, logits: Tensor) -> Tensor:
    return network.probability(logits) if hasattr(network, "probability") else logits[:, 0].sigmoid()


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)
