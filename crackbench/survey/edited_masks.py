"""Read a mask or a draft that the user edited."""

from pathlib import Path

from crackbench.data.decoding.masks import AmbiguousMaskError, Mask, read_mask
from crackbench.data.formats.annotations import read_annotation
from crackbench.data.formats.class_names import find_class_conflicts, format_class_names
from crackbench.errors import UserError
from crackbench.survey.records import Record

# A brush's black and white are often inexact. A value just above 0 is more likely a class id than black.
BLACK_VALUES, WHITE_VALUES = {0, *range(8, 64)}, range(192, 256)


def read_edited_mask(path: Path, annotation_reference: str | None, record: Record) -> Mask:
    # The readers' messages name settings that `predict` does not take, so they are replaced.
    prefix = f"{path} has been edited and is kept, but the tables cannot follow it for {record.photo}"
    try:
        if annotation_reference:
            mask = read_annotation(path.parent, annotation_reference, None, None)
        else:
            mask = _read_mask_image(path, record)
    except UserError as error:
        if annotation_reference:
            raise UserError(f"{prefix}. Save it as valid JSON, with each crack a polygon labelled 'crack'.") from error
        raise UserError(f"{prefix}. Save it as a PNG with white cracks on black, and no other colour.") from error
    if any(problem.blocks for problem in find_class_conflicts({path.name: mask.labels})):
        raise UserError(
            f"{prefix}: it is unclear which of the classes {format_class_names(sorted(mask.labels))} are cracks. "
            "Label cracks 'crack', and other shapes 'not crack'."
        )
    height, width = mask.crack.shape
    if (width, height) != (record.width, record.height):
        raise UserError(f"{prefix}: it is {width}×{height} px. Save it at {record.width}×{record.height} px.")
    return mask


def _read_mask_image(path: Path, record: Record) -> Mask:
    try:
        return read_mask(path)
    except AmbiguousMaskError:
        mask = read_mask(path, f"{WHITE_VALUES.start}-255")
        # A mostly white mask looks inverted, unless the prediction was mostly white too, as a classifier's can be.
        is_inverted = 2 * record.crack_pixels <= mask.crack.size < 2 * mask.crack.sum()
        is_grey = all(len(color) == 1 for color in mask.values)
        if is_inverted or not is_grey or not all(v in BLACK_VALUES or v in WHITE_VALUES for (v,) in mask.values):
            raise
        return mask
