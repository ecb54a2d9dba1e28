"""A module's weights as a safetensors file, which can hold nothing executable."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from crackbench.errors import UserError
from crackbench.files import write_atomically

NETWORK_PREFIX, OTHER_PREFIX = "network.", "/"


def save_weights(module: nn.Module, path: Path) -> None:
    # The copy separates tied tensors, which safetensors refuses.
    tensors = {_get_stored_name(name): value.cpu().contiguous().clone() for name, value in module.state_dict().items()}
    with write_atomically(path, durable=True) as partial:
        partial.write_bytes(save(tensors))  # `save_file` would create a file that only its owner can read.


def load_weights(module: nn.Module, path: Path) -> None:
    try:
        stored = load_file(path)
        names = {name: _get_stored_name(name) for name in module.state_dict()}
        if unused := [key for key in stored.keys() - names.values() if not key.startswith(OTHER_PREFIX)]:
            raise KeyError(unused[0])
        module.load_state_dict({name: stored[key] for name, key in names.items()})
    except (SafetensorError, OSError, RuntimeError, KeyError) as error:
        raise UserError(
            f"{path} is missing, damaged or from another network. Copy the run directory again, or train it again."
        ) from error


def _get_stored_name(name: str) -> str:
    """The network's tensors keep their own names, so that the file also loads into the bare network."""
    return name.removeprefix(NETWORK_PREFIX) if name.startswith(NETWORK_PREFIX) else OTHER_PREFIX + name
