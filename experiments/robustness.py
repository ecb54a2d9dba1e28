"""Print a model's clIoU on the images of each dataset that it never saw, in other light and at other distances."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

import crackbench
from crackbench.benchmark.evaluation import resolve_test_data
from crackbench.data.decoding.images import read_photo
from crackbench.data.labels import read_sample_mask
from crackbench.data.splits.checks import apply_sample_limit
from crackbench.data.transforms.resize import resize_photo, scale_shape
from crackbench.scoring.counts import count_pixels
from crackbench.scoring.segmentation import compute_scores
from crackbench.storage.pretrained import PRETRAINED, resolve_run_path
from crackbench.storage.run_directory import RunDirectory

# Each prediction is resized to the original's label, so that the tolerance of clIoU stays the same.
CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "original": lambda photo: photo,
    "quarter brightness": lambda photo: photo // 4,
    "washed out": lambda photo: (0.35 * photo + 0.65 * 220).astype(np.uint8),
    "enlarged 4×": lambda photo: resize_photo(photo, scale_shape(photo.shape[:2], 4)),
    "shrunk to 0.6": lambda photo: resize_photo(photo, scale_shape(photo.shape[:2], 0.6)),
}


def score_conditions(run: str, dataset: str, limit: int) -> Iterator[float]:
    model, directory = crackbench.load(run), RunDirectory.open(resolve_run_path(run))
    config = directory.read_config()
    config.dataset = dataset
    config, manifest = resolve_test_data(directory, config, {"dataset": dataset}, log_problems=False)
    config.data.limit = limit
    samples, root = apply_sample_limit(manifest, config.data).split("test"), Path(manifest.root)
    examples = [(read_photo(root / s.image), read_sample_mask(root, s, config.data)) for s in samples]
    for change in CONDITIONS.values():
        maps = (model.predictor.predict_probability(change(photo), mask.crack.shape) for photo, mask in examples)
        pairs = zip(maps, examples, strict=True)
        rows = [count_pixels(values, mask.crack, model.threshold, mask.ignored) for values, (_, mask) in pairs]
        yield compute_scores(np.concatenate(rows))["cliou"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--run", default=PRETRAINED)
    parser.add_argument("--limit", type=int, default=20, help="test images of each dataset")
    arguments = parser.parse_args()
    rows = [[name, *score_conditions(arguments.run, name, arguments.limit)] for name in arguments.datasets]
    print(tabulate(rows, ["Dataset", *CONDITIONS], tablefmt="github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
