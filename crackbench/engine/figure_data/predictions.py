"""A segmenter's errors on a few test images, and the helpers that the other figures share."""

from collections.abc import Iterator, Sequence

import numpy as np

from crackbench.data.datasets import Example, MaskDataset, select_evenly_spaced_indices
from crackbench.data.transforms.resize import resize_mask, resize_photo, scale_shape
from crackbench.engine.gallery import MAX_FIGURE_SHAPE, render_photo_and_errors
from crackbench.inference.predictor import apply_threshold
from crackbench.models import BaseCrackModule
from crackbench.progress import end_progress, log_progress
from crackbench.storage.figure_data import FigureData

DISPLAYED_IMAGE_COUNT = 5
PROGRESS_TITLE = "Figure data"


def render_predictions(module: BaseCrackModule, dataset: MaskDataset) -> FigureData:
    data: FigureData = {"photos": [], "truths": [], "errors": []}
    for example in iterate_examples(dataset, select_displayed_indices(dataset)):
        photo, overlay = render_photo_and_errors(example, predict_mask(module, example))
        truth = resize_mask(example[1][0].numpy() > 0, photo.shape[:2]) * np.uint8(255)
        for pictures, picture in zip(data.values(), (photo, np.dstack([truth] * 3), overlay), strict=True):
            pictures.append(picture)
    return data


def predict_mask(module: BaseCrackModule, example: Example) -> np.ndarray:
    return apply_threshold(module.predict_batch(example[0][None], example[1])[0, 0], module.threshold)


def select_displayed_indices(dataset: MaskDataset) -> Sequence[int]:
    """The indices are evenly spaced, so the selection does not depend on any score."""
    return select_evenly_spaced_indices(len(dataset), DISPLAYED_IMAGE_COUNT)


def iterate_examples(dataset: MaskDataset, indices: Sequence[int]) -> Iterator[Example]:
    """Yield the examples at `indices`, and log the progress."""
    try:
        for completed_count, index in enumerate(indices):
            log_progress(PROGRESS_TITLE, completed_count, len(indices))
            yield dataset.load_example(index)
    finally:
        end_progress(PROGRESS_TITLE)


def shrink_picture(picture: np.ndarray) -> np.ndarray:
    shape = picture.shape[0], picture.shape[1]
    return resize_photo(picture, scale_shape(shape, min(1, *np.divide(MAX_FIGURE_SHAPE, shape))))
