"""Writers of small labelled datasets."""

import json

import numpy as np
from helpers import generate_photo, save_image
from PIL import Image

from crackbench.config.schema import DataConfig
from crackbench.data.formats.layouts import discover_layout
from crackbench.data.labels import read_sample_mask

TRIANGLE = [[8, 6], [40, 6], [8, 30]]  # Its area is 384.


def write_text(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)


def write_json(path, content, encoding="utf-8"):
    write_text(path, json.dumps(content, ensure_ascii=False), encoding)


def write_photos(root, *names):
    for name in names:
        save_image(root / name, generate_photo())


def save_palette(path, indices, palette=(0, 0, 0, 128, 0, 0, 0, 128, 0)):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette([*palette, *[0] * (765 - len(palette)), 224, 224, 192])
    save_image(path, image)


def read_masks(root, **settings):
    config = DataConfig(**settings)
    return {s.image: read_sample_mask(root, s, config) for s in discover_layout(root, config.format).samples}


def get_splits(root):
    return {sample.image: sample.split for sample in discover_layout(root).samples}


def get_blocking_messages(result):
    """`result` is a layout or a check report."""
    return "\n".join(problem.message for problem in result.problems if problem.blocks)
