"""The time and memory of whole `crackbench predict` commands with the pretrained model, and of another checkout's."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

from crackbench.config.resolve import build_method_config
from crackbench.data.splits.checks import check_dataset
from experiments.speed.bench import Measurement, SpeedContext, format_speedup, measure_command, measure_seconds
from experiments.speed.photos import build_mosaic, cycle_test_photos

SMALL_SHAPE = (384, 544)
PHOTO_COUNTS = {SMALL_SHAPE: 1000, (3000, 4000): 5}
START_UP_REPEATS = 5
RASTER_SIDE, RASTER_AREA_RATIO = 4096, 10


def measure_surveys(context: SpeedContext) -> Iterator[Measurement]:
    config = build_method_config("crackdiff-fast", "quick", {"dataset": context.datasets[0]})
    photos = cycle_test_photos(check_dataset(config.dataset, config.data).require_manifest())
    with tempfile.TemporaryDirectory(dir=context.out) as directory:
        scratch = Path(directory)
        predictors = [
            partial(_predict, scratch),
            *([_prepare_reference(context, scratch)] if context.reference else []),
        ]

        photo = _write_photos(scratch / "one", photos, SMALL_SHAPE, 1) / "0.jpg"
        import_torch = partial(subprocess.run, [sys.executable, "-c", "import torch, lightning"], check=True)
        timings = [
            [measure_seconds(import_torch), *(predict(photo)[0] for predict in predictors)]
            for _ in range(1 + START_UP_REPEATS)
        ]
        import_seconds, seconds, *reference = map(statistics.median, zip(*timings[1:], strict=True))
        yield format_speedup("One photo, against `import torch, lightning`", seconds, import_seconds, "2×")
        for reference_seconds in reference:
            yield format_speedup("One photo, against the reference", seconds, reference_seconds, "5×")

        for shape, count in PHOTO_COUNTS.items():
            inputs = _write_photos(scratch / str(count), photos, shape, count)
            description = f"{count:,} × {shape[0] * shape[1] / 1e6:.2g} MP, against the reference"
            yield from _compare(description, [predict(inputs) for predict in predictors])

        square = np.moveaxis(build_mosaic(photos, RASTER_SIDE, RASTER_SIDE), 2, 0)
        paths = [_write_raster(scratch / f"{ratio}.tif", square, ratio) for ratio in (RASTER_AREA_RATIO, 1)]
        (seconds, memory), (small_seconds, small_memory) = (_predict(scratch, path) for path in paths)
        description = f"GeoTIFF of {RASTER_AREA_RATIO * RASTER_SIDE**2 / 1e6:.0f} MP, against a tenth of it"
        yield Measurement(
            description, f"{seconds:.3g} s", f"{small_seconds:.3g} s", f"{seconds / small_seconds:.1f}× the time", "10×"
        )
        yield _format_memory(memory, small_memory, "1×")


def _predict(scratch: Path, inputs: Path, *run: Path, **variables: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=scratch) as output_directory:
        return measure_command("predict", *run, inputs, "--out", output_directory, **variables)


def _prepare_reference(context: SpeedContext, scratch: Path) -> Callable[[Path], tuple[float, float]]:
    """Return `_predict` for the other checkout and its run."""
    variables = {"PYTHONPATH": str(context.reference.resolve()), "PYTHONSAFEPATH": "1"}
    run = context.reference_run or context.out / "reference-run"
    if not context.reference_run:
        settings = (f"dataset={context.datasets[0]}", "preset=quick", "method=crackdiff-fast", "devices=1")
        measure_command("train", *settings, f"out={run}", **variables)
    return lambda inputs: _predict(scratch, inputs, run, **variables)


def _compare(description: str, results: list[tuple[float, float]]) -> Iterator[Measurement]:
    (seconds, memory), *reference = results
    if not reference:
        yield Measurement(description, f"{seconds:.3g} s, {memory:.2f} GB", "needs --reference", "", "2×")
    for reference_seconds, reference_memory in reference:
        yield format_speedup(description, seconds, reference_seconds, "2×")
        yield _format_memory(memory, reference_memory, "at most 1×")


def _format_memory(gigabytes: float, reference: float, goal: str) -> Measurement:
    return Measurement(
        "Its peak memory", f"{gigabytes:.2f} GB", f"{reference:.2f} GB", f"{gigabytes / reference:.2f}×", goal
    )


def _write_photos(directory: Path, photos: Iterator[np.ndarray], shape: tuple[int, int], count: int) -> Path:
    """Each photo is shifted by its index, since a survey predicts identical files only once."""
    directory.mkdir()
    for index in range(count):
        pixels = np.roll(build_mosaic(photos, *shape), index, axis=1)
        Image.fromarray(pixels).save(directory / f"{index}.jpg", quality=92)
    return directory


def _write_raster(path: Path, square: np.ndarray, square_count: int) -> Path:
    grid = ("EPSG:32630", rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 5_760_000))
    options = {"tiled": True, "compress": "jpeg", "jpeg_quality": 92, "photometric": "ycbcr"}
    with rasterio.open(
        path, "w", "GTiff", RASTER_SIDE, square_count * RASTER_SIDE, 3, *grid, "uint8", **options
    ) as raster:
        for index in range(square_count):
            raster.write(square, window=((index * RASTER_SIDE, (index + 1) * RASTER_SIDE), (0, RASTER_SIDE)))
    return path
