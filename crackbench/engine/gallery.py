"""A run's typical and worst test predictions, stored in its directory so that a report needs no data."""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from torch import Tensor

from crackbench.colors import FALSE_NEGATIVE_COLOR, FALSE_POSITIVE_COLOR, TRUE_POSITIVE_COLOR
from crackbench.data.datasets import Example, SplitDataset
from crackbench.data.transforms.resize import Shape, resize_mask, resize_photo
from crackbench.files import write_atomically
from crackbench.inference.predictor import quantize_photo
from crackbench.inference.torch_backend import convert_to_photo
from crackbench.scoring.counts import COUNTS
from crackbench.storage.predictions import PredictionStore, render_error_overlay
from crackbench.storage.result import GalleryImage

IMAGES_PER_KIND = 3
CELL_SHAPE = (224, 320)
MAX_FIGURE_SHAPE = (400, 400)
F1_SMOOTHING = 100  # Added to both sides of F1, so that a few false pixels do not make a clean photo the worst.
BORDER_WIDTH = 8


def compress_mask(mask: np.ndarray) -> bytes:
    return zlib.compress(np.packbits(mask).tobytes(), 1)


def decompress_mask(compressed: bytes) -> np.ndarray:
    """Return the flat mask, padded to a multiple of 8."""
    return np.unpackbits(np.frombuffer(zlib.decompress(compressed), np.uint8))


def render_photo(image: Tensor, shape: Shape) -> np.ndarray:
    return resize_photo(quantize_photo(convert_to_photo(image)), shape)


def save_prediction(store: PredictionStore, index: int, example: Example, probability: np.ndarray) -> None:
    target = example[1][0].numpy()
    store.write_image(index, render_photo(example[0], target.shape), probability, target)


def render_photo_and_errors(
    example: Example, predicted: np.ndarray, max_shape: Shape = MAX_FIGURE_SHAPE
) -> tuple[np.ndarray, np.ndarray]:
    (height, width), target = predicted.shape, example[1][0].numpy()
    scale = min(1, max_shape[0] / height, max_shape[1] / width)
    shape = max(1, round(scale * height)), max(1, round(scale * width))
    photo, masks = render_photo(example[0], shape), (predicted & (target >= 0), target > 0)
    return photo, render_error_overlay(photo, *(resize_mask(mask, shape) for mask in masks))


def select_gallery_images(rows: np.ndarray, names: list[str]) -> list[GalleryImage]:
    """Select the median and the worst images, by their own F1 or by the probability of their true class."""
    if rows.dtype == COUNTS:
        totals = rows["predicted"] + rows["true"]
        scores = (2 * rows["hits"] + F1_SMOOTHING) / (totals + F1_SMOOTHING)
        captions = [
            f"F1 {2 * tp / total:.2f}" if total else "clean" for tp, total in zip(rows["hits"], totals, strict=True)
        ]
    else:
        scores = np.where(rows["label"], rows["probability"], 1 - rows["probability"])
        captions = [f"{'crack' if label else 'clean'}, p = {probability:.2f}" for probability, label in rows]
    order, count = np.argsort(scores, kind="stable").tolist(), min(IMAGES_PER_KIND, len(rows) // 2)
    start = max(count, (len(order) - count) // 2)
    kinds = {"typical": order[start : start + max(1, count)], "worst": order[:count]}
    return [
        GalleryImage(kind=kind, index=index, image=names[index], score=captions[index])
        for kind, indices in kinds.items()
        for index in indices
    ]


def draw_gallery(
    path: Path, dataset: SplitDataset, rows: np.ndarray, get_prediction: Callable[[int], np.ndarray]
) -> list[GalleryImage]:
    """Draw one column of equal width for each selected image. A prediction is its mask, flat or not, or its class."""
    selected = select_gallery_images(rows, dataset.names)
    indices = [image.index or 0 for image in selected]
    columns = [_render_column(dataset.load_example(index), get_prediction(index)) for index in indices]
    with write_atomically(path) as partial:
        Image.fromarray(np.hstack(columns)).save(partial, "PNG")
    return selected


def _render_column(example: Example, predicted: np.ndarray) -> np.ndarray:
    image, target = example
    predicted = predicted.ravel()[: target.numel()].reshape(target.shape).astype(bool)
    if predicted.ndim:
        pictures = map(Image.fromarray, render_photo_and_errors(example, predicted[0], CELL_SHAPE))
        return np.vstack([np.asarray(ImageOps.pad(picture, CELL_SHAPE[::-1], color="white")) for picture in pictures])
    error_color = FALSE_POSITIVE_COLOR if predicted else FALSE_NEGATIVE_COLOR
    color = TRUE_POSITIVE_COLOR if bool(predicted) == bool(target) else error_color
    patch = Image.fromarray(render_photo(image, (CELL_SHAPE[0], CELL_SHAPE[0])))
    return np.asarray(ImageOps.expand(patch, BORDER_WIDTH, color))
