"""Whether start-up time and memory grow faster than the dataset: at Crack500's image count, and at ten times that."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from crackbench.config.schema import Config
from crackbench.data.datasets import MaskDataset
from crackbench.data.splits.checks import check_dataset
from experiments.speed.bench import Measurement, SpeedContext, measure_command

IMAGE_COUNTS = (3368, 33_680)
CROP_SIZE = 96  # Small, so that decoding, which is linear, does not dominate the steps that might not be.
TRAINING_SETTINGS = (
    "method=unet",
    "preset=smoke",
    "data.limit=null",
    "data.scale=1",
    "validation.images=8",
    "data.cache_gb=0.3",
)
DESCRIPTIONS = ("data check, empty cache", "data check, cached", "train, four steps, cached")


def measure_scaling(context: SpeedContext) -> Iterator[Measurement]:
    source = MaskDataset(check_dataset(context.datasets[0], Config().data).require_manifest(), Config(), "train")
    source.preload()
    rng, costs_by_count = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory(dir=context.out.resolve()) as scratch:
        root = Path(scratch, "data")
        for written_count, count in zip((0, *IMAGE_COUNTS), IMAGE_COUNTS, strict=False):
            for index in range(written_count, count):
                photo, target = source.cache[index % len(source.cache)]
                region = _select_crop(target, rng)
                # Scoring is timed by another part, so nearly all images are in the training split.
                directory = root / ("val" if index < 20 else "test" if index < 40 else "train")
                directory.mkdir(parents=True, exist_ok=True)
                for pixels, suffix in ((photo[region], "jpg"), (target[region] > 0, "png")):
                    Image.fromarray(pixels).save(directory / f"IMG_{index}.{suffix}")
            check = ("data", "check", root)
            train = ("train", f"dataset={root}", *TRAINING_SETTINGS, f"out={scratch}/run-{count}")
            cache = f"{scratch}/cache-{count}"  # Empty until the first command fills it.
            costs_by_count.append([measure_command(*line, XDG_CACHE_HOME=cache) for line in (check, check, train)])
    for description, *costs in zip(DESCRIPTIONS, *costs_by_count, strict=True):
        for unit, small, large in zip(("s", "GB"), *costs, strict=True):
            yield Measurement(
                f"{description}, {IMAGE_COUNTS[1]:,} against {IMAGE_COUNTS[0]:,} images",
                f"{large:.3g} {unit}",
                f"{small:.3g} {unit}",
                f"{large / small:.1f}×",
                "10× at most",
            )


def _select_crop(target: np.ndarray, rng: np.random.Generator) -> tuple[slice, slice]:
    """Select a region that is under half crack. The mask of any other would be rejected as inverted."""
    while True:
        top, left = rng.integers(np.subtract(target.shape, CROP_SIZE))
        if (target[region := np.s_[top : top + CROP_SIZE, left : left + CROP_SIZE]] > 0).mean() < 0.5:
            return region
