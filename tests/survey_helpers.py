"""Drawn photos, and a threshold in place of the network, so that tests know the true mask."""

import csv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from helpers import save_image
from PIL import Image

SHAPE = (48, 64)


def draw_crack(index):
    """Return a horizontal bar of 56×3 px, in a row that depends on `index`."""
    mask = np.zeros(SHAPE, bool)
    mask[6 + 5 * index : 9 + 5 * index, 4:60] = True
    return mask


def draw_photo(index):
    return np.dstack([np.where(draw_crack(index), 30, 150).astype(np.uint8)] * 3)


def save_photo(path, index, **options):
    return save_image(path, draw_photo(index), **options)


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def read_pixels(path):
    with Image.open(path) as image:
        return np.array(image)


class DarkPixelModel:
    """Marks the dark pixels. With a threshold above 0.5, it marks only the left half of them."""

    prediction_count = 0
    flag = None

    def __init__(self, run, zoom, threshold, settings):
        self.path = Path(__file__)  # As for an ONNX file, several threads predict.
        self.width = SHAPE[1] // 2 if threshold and threshold > 0.5 else None

    def predict(self, photo, disagreement):
        DarkPixelModel.prediction_count += 1
        mask = photo.pixels[..., 0] < 90
        mask[:, self.width or mask.shape[1] :] = False
        return SimpleNamespace(mask=mask, probability=mask.astype(np.float32), disagreement=None, flag=self.flag)
