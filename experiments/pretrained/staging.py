"""Lay out the permissively licensed sets for training: nearly all photos in `train`, and masks for CCIC."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.filters import apply_hysteresis_threshold

from crackbench.config.schema import DataConfig
from crackbench.data.decoding.images import read_photo
from crackbench.data.labels import read_sample_mask
from crackbench.data.manifest import Manifest, Sample
from crackbench.data.splits import assignment, checks
from crackbench.data.transforms.label_repair import keep_long_components

DATASETS = ("cracksc", "cracks-and-potholes", "paveseg", "ccic")
FRACTIONS = {"train": 0.88, "val": 0.08, "test": 0.04}  # The model is judged on other sets, so little is held out.
CRACK, IGNORED = 255, 128
CCIC_PATCH_COUNT = 900
MIN_CRACK_EXTENT = 30  # Pixels.


def stage_datasets(out: Path) -> list[Path]:
    for name in DATASETS:
        manifest = checks.check_dataset(name, DataConfig()).require_manifest()
        samples = [replace(sample, split="train") for sample in manifest.samples]
        if not manifest.has_masks:
            samples = assignment.subsample_splits(samples, CCIC_PATCH_COUNT, 0)
            # Derived masks are model-labelled, so they are only trained on.
            samples = [replace(sample, model_labelled=sample.cracked) for sample in samples]
        for sample in assignment.assign_splits(samples, FRACTIONS, 0):
            if (mask := _build_mask(manifest, sample)) is not None:
                source, directory = manifest.get_path(sample.image), out / name / str(sample.split)
                for kind in ("images", "masks"):
                    (directory / kind).mkdir(parents=True, exist_ok=True)
                # CCIC's two classes reuse the same numbers.
                stem = source.stem if sample.mask else f"{source.parent.name}{source.stem}"
                shutil.copyfile(source, directory / "images" / f"{stem}{source.suffix}")
                Image.fromarray(mask).save(directory / "masks" / f"{stem}.png")
    return [out / name for name in DATASETS]


def _build_mask(manifest: Manifest, sample: Sample) -> np.ndarray | None:
    if not sample.mask:
        photo = read_photo(manifest.get_path(sample.image))
        return derive_patch_mask(photo) if sample.cracked else np.zeros(photo.shape[:2], np.uint8)
    mask = read_sample_mask(Path(manifest.root), sample, DataConfig())
    return np.where(mask.crack, CRACK, 0 if mask.ignored is None else IGNORED * mask.ignored).astype(np.uint8)


def derive_patch_mask(photo: np.ndarray) -> np.ndarray | None:
    """Threshold the darkness of a cracked concrete patch. Return None unless one crack runs across it."""
    grey = cv2.GaussianBlur(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 1.2)
    darkness = 1 - grey / cv2.medianBlur(grey.astype(np.uint8), 101).clip(1)
    peak = np.quantile(darkness, 0.99)
    dark = apply_hysteresis_threshold(darkness, 0.4 * peak, 0.8 * peak).astype(np.uint8)
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    crack = keep_long_components(cv2.morphologyEx(dark, cv2.MORPH_CLOSE, disk) > 0, MIN_CRACK_EXTENT)
    _, _, statistics, _ = cv2.connectedComponentsWithStats(crack.view(np.uint8))
    is_plausible = crack.any() and statistics[1:, 2:4].max() > 0.9 * min(grey.shape) and len(statistics) <= 3
    return CRACK * crack.astype(np.uint8) if is_plausible else None
