"""Detect edits to a photo's mask and drafts, and store the latest correction in its record."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crackbench.errors import UserError
from crackbench.survey.coco_files import CocoFiles
from crackbench.survey.directory import SurveyDirectory, hash_file
from crackbench.survey.records import COCO_KEY, FileState, Record, encode_mask, hash_encoded_mask

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EditableFile:
    key: str  # In `Record.files`.
    path: Path
    digest: str
    annotation_reference: str | None = None  # None for a mask image.


def is_replaceable(directory: SurveyDirectory, record: Record, path: Path) -> bool:
    """Return whether `path` is missing or holds nothing that the user made."""
    state = record.files.get(directory.get_relative_path(path), FileState())
    return not path.exists() or (not state.edited and hash_file(path) in state.digests)


def discard_correction(record: Record) -> None:
    """Reset a record whose mask the user deleted. A corrected draft that still exists is applied again."""
    record.mask, record.model, record.corrected_in = "", None, None
    for state in record.files.values():
        if state.is_correction:
            state.digests, state.mask_hash = [], None


def apply_corrections(directory: SurveyDirectory, coco_files: CocoFiles, record: Record) -> list[str]:
    """Update `record` from the files that changed since they were last read. Return a message for each invalid one.

    A file is a correction if its crack pixels changed. A draft whose model-labelled flag was cleared is one too,
    unless the photo has a correction already.
    """
    failures: list[str] = []
    corrections: list[tuple[Path, str]] = []
    confirmations: list[tuple[Path, str]] = []
    for file in _list_editable_files(directory, coco_files, record):
        state = record.files.get(file.key, FileState())
        if file.digest in state.digests:
            continue
        from crackbench.survey.edited_masks import read_edited_mask  # Its readers are slow to import.

        try:
            mask = read_edited_mask(file.path, file.annotation_reference, record)
        except UserError as error:
            failures.append(str(error))
            continue
        encoded, is_draft = encode_mask(record.clear_no_data(mask.crack)), file.annotation_reference is not None
        mask_hash = hash_encoded_mask(encoded)
        is_changed = mask_hash not in (state.mask_hash, *state.earlier_mask_hashes) and encoded != record.mask
        is_confirmed = is_draft and not mask.model_labelled
        if is_changed or is_confirmed:
            (corrections if is_changed else confirmations).append((file.path, encoded))
        record.files[file.key] = FileState(
            digests=[file.digest],
            mask_hash=mask_hash,
            edited=state.edited or is_changed or is_draft,
            is_correction=state.is_correction or is_changed or is_confirmed,
        )
    if candidates := corrections or ([] if record.corrected_in else confirmations):
        path, record.mask = max(candidates, key=lambda candidate: candidate[0].stat().st_mtime_ns)
        record.corrected_in, record.complete = directory.get_relative_path(path), False
    return failures


def warn_of_superseded_corrections(directory: SurveyDirectory, record: Record) -> None:
    mask_hash = hash_encoded_mask(record.mask)
    for key, state in record.files.items():
        if state.is_correction and state.mask_hash != mask_hash and (directory.path / key).exists():
            logger.warning(
                "%s: the tables follow %s, the latest correction. The earlier one in %s is kept.",
                *(record.photo, record.corrected_in, key),
            )


def _list_editable_files(directory: SurveyDirectory, coco_files: CocoFiles, record: Record) -> Iterator[EditableFile]:
    for path in directory.find_mask_files(record.name):
        yield EditableFile(directory.get_relative_path(path), path, hash_file(path))
    if (path := directory.get_path("labelme", record.name)).is_file():
        yield EditableFile(directory.get_relative_path(path), path, hash_file(path), path.name)
    if entry := coco_files.entries.get(record.name):
        yield EditableFile(COCO_KEY, entry.path, entry.digest, f"{entry.path.name}#{entry.image_id}")
