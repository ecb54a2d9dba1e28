"""The time from a decoded photo to its mask, against the baseline."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

import crackbench
from crackbench import hardware
from crackbench.data.decoding.images import read_photo
from crackbench.data.manifest import Manifest
from crackbench.data.transforms.resize import pad_to_size
from experiments.speed import baseline
from experiments.speed.bench import Measurement, SpeedContext, format_speedup, measure_interleaved

TILE_HEIGHT, TILE_WIDTH = 384, 544
CPU_REPEATS_BY_SHAPE = {(384, 544): 15, (3000, 4000): 1}
GPU_REPEATS = 15


def measure_throughput(context: SpeedContext) -> Iterator[Measurement]:
    runs = {dataset: context.train_fast(dataset) for dataset in context.datasets}
    models = {f"{dataset} run": crackbench.load(run.path) for dataset, run in runs.items()}
    first_run = next(iter(runs.values()))
    models["unresized"] = crackbench.load(first_run.path, zoom=1 / first_run.read_result().scale)
    models["pretrained, with its scale search"] = crackbench.load()
    unet = baseline.build_network(pretrained=False)  # Its time does not depend on the weights.
    for (height, width), cpu_repeats in CPU_REPEATS_BY_SHAPE.items():
        photo = build_mosaic(cycle_test_photos(first_run.read_manifest()), height, width)
        functions = [lambda model=model, photo=photo: model.predict(photo).mask for model in models.values()]
        # On a GPU, the first call at each shape allocates memory and selects kernels, so it must be a warm-up.
        repeats = GPU_REPEATS if hardware.count_gpus() else cpu_repeats
        *timings, baseline_seconds = measure_interleaved(
            *functions, partial(baseline.predict_mask, unet, photo), repeats=repeats, warm_up=int(repeats > 1)
        )
        for (name, model), seconds in zip(models.items(), timings, strict=True):
            yield format_speedup(f"{width}×{height}, {name} (scale {model.scale:.2f})", seconds, baseline_seconds, "4×")


def cycle_test_photos(manifest: Manifest) -> Iterator[np.ndarray]:
    return (read_photo(manifest.get_path(sample.image)) for sample in itertools.cycle(manifest.split("test")))


def build_mosaic(photos: Iterator[np.ndarray], height: int, width: int) -> np.ndarray:
    tiles = (pad_to_size(photo, TILE_WIDTH)[:TILE_HEIGHT, :TILE_WIDTH] for photo in photos)
    rows = [np.hstack([next(tiles) for _ in range(0, width, TILE_WIDTH)]) for _ in range(0, height, TILE_HEIGHT)]
    return np.ascontiguousarray(np.vstack(rows)[:height, :width])
