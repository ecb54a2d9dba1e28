"""Encoders from timm, with their own normalisation, and no silent fallback to random weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import timm
import torch
from huggingface_hub.errors import HTTPError
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from crackbench.errors import UserError, make_unknown_name_error


class Normalise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float] = IMAGENET_DEFAULT_MEAN, std: Sequence[float] = IMAGENET_DEFAULT_STD):
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean)[:, None, None])
        self.register_buffer("std", torch.tensor(std)[:, None, None])

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


def build_timm_normalisation(name: str, pretrained: bool) -> Normalise:
    """Return the input normalisation of the timm model `name`. Raise `UserError` if timm does not list it."""
    architecture, _, tag = name.partition(".")
    if architecture not in timm.list_models():
        raise make_unknown_name_error("timm model", architecture, timm.list_models())
    pretrained_names = timm.list_pretrained(f"{architecture}.*")
    if tag and name not in pretrained_names:
        raise make_unknown_name_error("timm weights", name, pretrained_names)
    if pretrained and not timm.is_model_pretrained(name):
        raise UserError(f"timm has no weights for '{name}'. Choose another, or set network.pretrained=false.")
    pretrained_config = timm.get_pretrained_cfg(name)
    return Normalise(pretrained_config.mean, pretrained_config.std) if pretrained_config else Normalise()


def build_timm_model(name: str, pretrained: bool, **options: Any) -> tuple[Normalise, Any]:
    normalise = build_timm_normalisation(name, pretrained)
    with translate_download_errors(name):
        return normalise, timm.create_model(name, pretrained=pretrained, **options)


@contextmanager
def translate_download_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (HTTPError, OSError) as error:  # The hub client has already retried and resumed the download.
        raise UserError(
            f"The pretrained weights of '{name}' could not be downloaded ({type(error).__name__}). Connect to "
            "huggingface.co once, or copy its cache (HF_HOME) from a machine that has. To start from random weights, "
            "which the table will note, set network.pretrained=false."
        ) from error
