"""Decode each sample of a dataset once, to measure it and to find its problems."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args, get_type_hints

import cv2
import numpy as np

from crackbench.config.schema import DataConfig
from crackbench.data.decoding.images import decode_photo, hash_pixels
from crackbench.data.decoding.masks import AmbiguousMaskError, Mask
from crackbench.data.decoding.pillow_files import UnreadableError, read_exif_orientation
from crackbench.data.decoding.raster import TRANSPOSING_ORIENTATIONS
from crackbench.data.labels import list_label_files, read_sample_mask
from crackbench.data.manifest import Problem, Sample
from crackbench.data.splits.cache import CacheFile, hash_key
from crackbench.data.splits.duplicates import compute_descriptor
from crackbench.data.transforms.patches import find_largest_clean_window
from crackbench.progress import end_progress, log_progress

MAX_THREADS = 8
MIN_THREADED_FILE_BYTES = 8192  # With a smaller mean image size, threads only contend for the interpreter lock.
MAX_PROGRESS_UPDATES = 500
PROGRESS_TITLE = "Checking"
SKIP_REMEDY = "To continue without it, set data.skip_broken=true."
DECODING_KEYS = ("format", "crack_value", "ignore_value", "masks_follow_exif")
# The fields of `Mask` that hold no pixels, with their types.
MASK_METADATA = {name: hint for name, hint in get_type_hints(Mask).items() if np.ndarray not in (hint, *get_args(hint))}
NO_PIXELS = np.empty(0, bool)

# What is cached: the measured fields of the `Sample`, the image's frame count, and the values of `MASK_METADATA`.
Record = tuple[dict[str, Any], int, tuple[Any, ...] | None]
RECORD_TYPE = tuple[dict[str, Any], int, tuple[*MASK_METADATA.values()] | None]  # type: ignore[misc,valid-type]


@dataclass(frozen=True)
class Inspection:
    sample: Sample
    frame_count: int
    mask: Mask | None  # Its metadata only.


def inspect_samples(root: Path, samples: Sequence[Sample], config: DataConfig) -> list[Inspection | list[Problem]]:
    """Return each sample's inspection, or the problems that make it unusable. Only changed samples are decoded."""
    cache_file = CacheFile((root, *(getattr(config, key) for key in DECODING_KEYS)), RECORD_TYPE)
    cached = cache_file.read()
    # The keys are computed first, so that a file that changes during decoding is decoded again next time.
    stamps = [_read_file_stamps(root, sample) for sample in samples]
    keys = [hash_key(s.image, s.mask, s.mask_values, stamp) for s, stamp in zip(samples, stamps, strict=True)]
    missing = {key: sample for key, sample in zip(keys, samples, strict=True) if key not in cached}
    results: dict[str, Record | list[Problem]] = dict(cached)
    use_threads = sum(stamp[0][0] for stamp in stamps if stamp) >= MIN_THREADED_FILE_BYTES * len(samples)
    pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
    try:
        decode = partial(_decode_sample, root, config=config)
        decoded = pool.map(decode, missing.values()) if use_threads else map(decode, missing.values())
        for index, (key, result) in enumerate(zip(missing, decoded, strict=True)):
            results[key] = result
            if index % (len(missing) // MAX_PROGRESS_UPDATES + 1) == 0:
                log_progress(PROGRESS_TITLE, index + 1, len(missing))
    finally:
        pool.shutdown(cancel_futures=True)
        end_progress(PROGRESS_TITLE)
    records = {key: record for key in keys if isinstance(record := results[key], tuple)}
    if records.keys() != cached.keys():
        cache_file.write(records)
    return [
        _build_inspection(sample, result) if isinstance(result := results[key], tuple) else result
        for key, sample in zip(keys, samples, strict=True)
    ]


def _read_file_stamps(root: Path, sample: Sample) -> list[tuple[int, int]]:
    """Return the size and modification time of the image, then of each label file."""
    try:
        statuses = [path.stat() for path in (root / sample.image, *list_label_files(root, sample))]
    except OSError:  # Decoding reports it.
        return []
    return [(status.st_size, status.st_mtime_ns) for status in statuses]


def _build_inspection(sample: Sample, record: Record) -> Inspection:
    measured, frame_count, metadata = record
    mask = metadata and Mask(NO_PIXELS, **dict(zip(MASK_METADATA, metadata, strict=True)))
    return Inspection(replace(sample, **measured), frame_count, mask or None)


def _decode_sample(root: Path, sample: Sample, config: DataConfig) -> Record | list[Problem]:
    problems = []
    blocks, remedy = not config.skip_broken, "It is left out." if config.skip_broken else SKIP_REMEDY
    try:
        decoded = decode_photo(root / sample.image)
    except UnreadableError as error:
        problems.append(Problem("unreadable", [sample.image], f"{error} {remedy}", blocks))
        decoded, config = None, replace(config, masks_follow_exif=False)
    try:
        mask = read_sample_mask(root, sample, config, decoded) if sample.mask else None
    except UnreadableError as error:
        problems.append(Problem("unreadable", [str(sample.mask)], f"{error} {remedy}", blocks))
    except AmbiguousMaskError as error:
        problems.append(Problem("ambiguous mask", [str(sample.mask)], str(error), blocks=True))
    if problems or decoded is None:
        return problems

    photo, frame_count = decoded.pixels, decoded.frame_count
    height, width = photo.shape[:2]
    measured = {"digest": hash_pixels(photo), "descriptor": compute_descriptor(photo), "height": height, "width": width}
    if mask is None:
        return measured, frame_count, None
    if mask.crack.shape != (height, width):
        message = f"{_describe_size_mismatch(root, sample, (height, width), mask.crack.shape)} {remedy}"
        return [Problem("size mismatch", [sample.image, str(sample.mask)], message, blocks)]
    measured |= {
        "mask_digest": hash_pixels(np.packbits(mask.crack)),
        "crack_pixels": int(np.count_nonzero(mask.crack)),
        "clean_window": find_largest_clean_window(mask),
        "crack_width": _compute_mean_width(mask.crack),
        "model_labelled": mask.model_labelled,
    }
    if mask.ignored is not None and mask.ignored.any():
        measured["ignored_digest"] = hash_pixels(np.packbits(mask.ignored))
    return measured, frame_count, tuple(getattr(mask, name) for name in MASK_METADATA)


def _describe_size_mismatch(root: Path, sample: Sample, shape: tuple[int, int], mask_shape: tuple[int, ...]) -> str:
    sizes = f"{sample.image} is {shape[1]}×{shape[0]}, but {sample.mask} is {mask_shape[1]}×{mask_shape[0]}."
    if mask_shape == shape[::-1] and read_exif_orientation(root / sample.image) in TRANSPOSING_ORIENTATIONS:
        return f"{sizes} The mask was drawn before the photo's EXIF rotation: set data.masks_follow_exif=true."
    return f"{sizes} Export the mask at its photo's size."


def _compute_mean_width(crack: np.ndarray) -> float:
    """The width of a long strip is twice its area divided by its perimeter."""
    contours, _ = cv2.findContours(crack.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    perimeter = sum(cv2.arcLength(contour, closed=True) for contour in contours)
    return round(2 * int(np.count_nonzero(crack)) / max(perimeter, 2), 2)
