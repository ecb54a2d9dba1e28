"""Migrate a stored survey. No other module knows the earlier formats.

Format 1 had no mask in its records. Format 2 had no findings, so each of its records is measured again by a job.
"""

import json
from collections import Counter
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from pycocotools import mask as rle

from crackbench.errors import UserError
from crackbench.survey.directory import SurveyDirectory, hash_file
from crackbench.survey.measure import measure_cracks
from crackbench.survey.records import (
    COCO_KEY,
    FORMAT_VERSION,
    FileState,
    Record,
    SurveyState,
    encode_mask,
    hash_encoded_mask,
)

# Length and widths are omitted, since format 1 measured small loops as 0 px long.
COMPARED_FIELDS = ("x", "y", "area", "branches", "roundness")


def upgrade_survey(directory: SurveyDirectory, state: SurveyState) -> None:
    """Rewrite the records, and update `state`. Until that is stored, an interrupted migration continues."""
    if state.format_version == 1:
        _upgrade_format_1(directory, state)
    state.format_version = FORMAT_VERSION


def _upgrade_format_1(directory: SurveyDirectory, state: SurveyState) -> None:
    label_counts = Counter[str]()
    for name in directory.list_names():
        content = directory.read_record_json(name)
        try:
            record = Record.model_validate(content) if "format_version" in content else _upgrade(directory, content)
        except (ValueError, KeyError):
            continue  # A damaged record counts as missing.
        label_counts[record.photo] += 1
        if label_counts[record.photo] > 1:
            record.photo += f" ({label_counts[record.photo]})"
        state.grades = record.units.grades
        directory.write_record(record)
    coco_digest = json.loads(directory.marker.read_bytes()).get("coco")
    state.coco_digests = [coco_digest] if coco_digest else []


def _upgrade(directory: SurveyDirectory, content: dict[str, Any]) -> Record:
    cracks = content["cracks"]
    record = Record.model_validate(content | {"measures": cracks is not None, "complete": True})
    _upgrade_mask(directory, record, cracks or [])
    if digest := content.get("labelme"):
        key = directory.get_relative_path(directory.get_path("labelme", record.name))
        record.files[key] = FileState(digests=[digest])
    if record.coco:
        outlines = [outline["segmentation"] for outline in content["coco"]["outlines"]]
        draft = rle.decode(rle.merge(outlines)) if outlines else np.zeros((record.height, record.width), bool)
        record.files[COCO_KEY] = FileState(mask_hash=hash_encoded_mask(encode_mask(draft)))
    return record


def _upgrade_mask(directory: SurveyDirectory, record: Record, cracks: list[dict[str, Any]]) -> None:
    """Store the mask in `record`. It is a correction if it does not reproduce the stored measurements."""
    from crackbench.survey.edited_masks import read_edited_mask

    path = directory.get_path("mask", record.name)
    key = directory.get_relative_path(path)
    try:
        mask = read_edited_mask(path, None, record).crack
    except UserError:
        return  # With no FileState it is never replaced, and `apply_corrections` reports it.
    record.mask = encode_mask(mask)
    is_edited = not _matches_measurements(mask, record, cracks)
    record.files[key] = FileState(
        digests=[hash_file(path)], mask_hash=hash_encoded_mask(record.mask), edited=is_edited, is_correction=is_edited
    )
    if is_edited:
        record.corrected_in, record.complete = key, False


def _matches_measurements(mask: np.ndarray, record: Record, cracks: list[dict[str, Any]]) -> bool:
    if np.count_nonzero(mask) != record.crack_pixels:
        return False
    measured = sorted(map(attrgetter(*COMPARED_FIELDS), measure_cracks(mask) if record.measures else []))
    stored = sorted(map(itemgetter(*COMPARED_FIELDS), cracks))
    return len(measured) == len(stored) and np.allclose(measured, stored, rtol=0, atol=1e-6)
