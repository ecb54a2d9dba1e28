"""Data on the sliding window: the ViT paper's Figures 9 and 10."""

from collections import defaultdict

import cv2
import numpy as np
import torch

from crackbench.colors import FALSE_NEGATIVE_COLOR, FALSE_POSITIVE_COLOR, TRUE_POSITIVE_COLOR
from crackbench.data.datasets import MaskDataset
from crackbench.data.transforms.patches import label_windows
from crackbench.data.transforms.resize import resize_mask, resize_target
from crackbench.engine.figure_data.predictions import (
    iterate_examples,
    predict_mask,
    select_displayed_indices,
    shrink_picture,
)
from crackbench.engine.gallery import render_photo_and_errors
from crackbench.inference.predictor import quantize_photo
from crackbench.inference.torch_backend import convert_to_photo
from crackbench.inference.windows import Windows
from crackbench.models import PatchClassifier, VitTuff
from crackbench.models.tuff import convert_to_grey
from crackbench.storage.figure_data import FigureData
from crackbench.tuff.segment import segment_image


def render_windows(
    photo: np.ndarray, windows: Windows, threshold: float, target: np.ndarray | None = None
) -> np.ndarray:
    """Outline the crack windows. With `target`, false positives and false negatives get their own colours."""
    picture, thickness = photo.copy(), max(2, max(photo.shape) // 150)
    corners, size, boxes = windows.corners, windows.size, []
    labels = [None] * len(corners) if target is None else label_windows(target > 0, corners, size, target < 0)
    for corner, probability, label in zip(corners, windows.probabilities, labels, strict=True):
        if probability > threshold:
            boxes.append((2, FALSE_POSITIVE_COLOR, corner) if label == 0 else (0, TRUE_POSITIVE_COLOR, corner))
        elif label == 1:
            boxes.append((1, FALSE_NEGATIVE_COLOR, corner))
    # Each colour has its own inset, so that boxes on a shared edge do not occlude one another.
    for level, color, (top, left) in sorted(boxes):
        inset = thickness // 2 + level * thickness
        cv2.rectangle(picture, (left + inset, top + inset), (left + size - inset, top + size - inset), color, thickness)
    return picture


def render_localisation(module: PatchClassifier, dataset: MaskDataset) -> FigureData:
    data: FigureData = defaultdict(list)
    for image, target in iterate_examples(dataset, select_displayed_indices(dataset)):
        photo = quantize_photo(convert_to_photo(image))
        windows = module.predict_windows(photo)
        data["photos"].append(shrink_picture(photo))
        for key, labels in (("windows", None), ("errors", resize_target(target[0].numpy(), windows.shape))):
            data[key].append(shrink_picture(render_windows(photo, windows, module.threshold, labels)))
    return data


def compare_stages(module: VitTuff, dataset: MaskDataset) -> FigureData:
    """`counts` holds TuFF's false and true positive pixels over the split: all, then those within crack windows."""
    predictor, displayed_indices = module.create_predictor(), select_displayed_indices(dataset)
    counts = np.zeros((2, 2), np.int64)
    data: FigureData = defaultdict(list, counts=[counts])
    for index, (image, full_target) in enumerate(iterate_examples(dataset, range(len(dataset)))):
        photo = predictor.resize_input(convert_to_photo(image))
        in_windows, tuff_mask = module.find_crack_windows(photo), segment_image(convert_to_grey(photo), module.settings)
        target = resize_target(full_target[0].numpy(), photo.shape[:2])
        for row, mask in zip(counts, (tuff_mask, tuff_mask & in_windows), strict=True):
            row += np.count_nonzero(mask & (target == 0)), np.count_nonzero(mask & (target > 0))
        if index in displayed_indices:
            example = image, torch.from_numpy(target)[None]
            picture, tuff_errors = render_photo_and_errors(example, tuff_mask)
            highlighted = resize_mask(in_windows, picture.shape[:2])
            data["photos"].append(picture)
            data["windows"].append(np.where(highlighted[..., None], picture, picture // 4))
            data["tuff_errors"].append(tuff_errors)
            data["errors"].append(render_photo_and_errors(example, predict_mask(module, example))[1])
    return data
