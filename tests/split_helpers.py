"""Small datasets of distinct textured photos, for the tests of grouping and lineage."""

import cv2
import numpy as np
from PIL import Image

from crackbench.config.schema import DataConfig
from crackbench.data.splits.checks import check_dataset


def draw_photo(seed, shape=(64, 80)):
    """Gray texture with equal contrast at three scales."""
    rng = np.random.default_rng(seed)
    layers = [cv2.resize(rng.normal(0, 14, (side, side)), shape[::-1], interpolation=2) for side in (4, 12, 32)]
    return np.dstack([(130 + sum(layers)).clip(0, 255).astype(np.uint8)] * 3)


def write_sample(root, name, pixels):
    mask = np.zeros(pixels.shape[:2], np.uint8)
    mask[10:13, 2:-2] = 255
    for path, content in ((root / "images" / name, pixels), ((root / "masks" / name).with_suffix(".png"), mask)):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.ascontiguousarray(content)).save(path)


def write_photos(root, seeds, name="IMG_{:04}.png", transform=np.asarray):
    for seed in seeds:
        write_sample(root, name.format(seed), transform(draw_photo(seed)))
    return root


def check_directory(root, **settings):
    return check_dataset(str(root), DataConfig(**settings))


def load_manifest(root, **settings):
    return check_directory(root, **settings).require_manifest()


def list_seeds(manifest, *splits):
    """Return the seeds of the photos in `splits`, whose names end in four digits."""
    return sorted(int(s.image.rpartition(".")[0][-4:]) for s in manifest.samples if s.split in splits)
