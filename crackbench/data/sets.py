"""How each dataset of a merged one (`a+b+c`) is trained on: its sampling weight, zoom range and label width."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackbench.config.schema import DataConfig
from crackbench.config.text_values import parse_values_by_set
from crackbench.data.manifest import Sample
from crackbench.errors import make_unknown_name_error

SET_KEYS = ("set_weights", "set_zooms", "set_label_widths")


@dataclass(frozen=True)
class SetProfile:
    weight: float
    zoom: Sequence[float]
    min_label_width: float


def weights_sets(config: DataConfig) -> bool:
    """Return whether training and validation treat each dataset as a unit, rather than pooling their images."""
    return bool(config.balance or config.set_weights)


def require_known_sets(samples: Sequence[Sample], config: DataConfig) -> None:
    names = {sample.dataset for sample in samples}
    for key in SET_KEYS:
        for name in parse_values_by_set(f"data.{key}", getattr(config, key)).keys() - names:
            raise make_unknown_name_error(f"dataset in data.{key}:", name, names)


def build_set_profiles(samples: Sequence[Sample], config: DataConfig) -> dict[str, SetProfile]:
    """A value that the user gives for a set replaces the one that follows from its size and labels."""
    weights, zooms, widths = (parse_values_by_set(f"data.{key}", getattr(config, key)) for key in SET_KEYS)
    profiles = {}
    for name, count in Counter(sample.dataset for sample in samples).items():
        label_widths = [sample.crack_width for sample in samples if sample.dataset == name and sample.crack_pixels]
        factor = 1.0
        if config.max_label_width and label_widths:
            factor = min(1.0, config.max_label_width / (statistics.median(label_widths) * (config.scale or 1)))
        profiles[name] = SetProfile(
            weights.get(name, [1])[0] if weights else count ** (1 - config.balance),
            zooms.get(name, [factor * zoom for zoom in config.zoom]),
            widths.get(name, [config.min_label_width])[0],
        )
    return profiles


def select_indices_by_set(set_indices: np.ndarray, max_count: int) -> list[int]:
    """Return about `max_count` evenly spaced indices, as many from each set as from any other that has enough."""
    members = [np.flatnonzero(set_indices == index) for index in np.unique(set_indices)]
    counts = [min(len(indices), max(1, max_count // len(members))) for indices in members]
    return [
        int(indices[step * len(indices) // n]) for indices, n in zip(members, counts, strict=True) for step in range(n)
    ]
