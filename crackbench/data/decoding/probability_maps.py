"""Read another tool's prediction files as probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from crackbench.data.decoding.image_files import read_raster
from crackbench.data.decoding.mask_layer import MAX_GREY_ERROR, reduce_to_grey
from crackbench.data.decoding.masks import AmbiguousMaskError, read_mask
from crackbench.data.decoding.pillow_files import UnreadableError, check_size
from crackbench.data.decoding.raster import Raster
from crackbench.errors import UserError

MAX_CLASS_COUNT = 8
MAX_JPEG_ERROR = 10
SAVE_AS_MASK = "Save masks as PNG with crack=255 and background=0, or probabilities as floating point."


@dataclass(frozen=True)
class ProbabilityMaps:
    """A dark file is a mask, or a probability map of intact pavement. Only the whole set shows which."""

    paths: Sequence[Path]

    def read(self, path: Path) -> np.ndarray:
        if (raster := _read_levels(path)) is None:
            try:
                return read_mask(path).crack.astype(np.float32)
            except AmbiguousMaskError as error:
                raise UserError(f"The prediction {path} {error.cause}. {SAVE_AS_MASK}") from error
        levels = raster.values
        low, high = levels.min().item(), levels.max().item()
        full_scale = _get_full_scale(levels)
        if not 0 <= low <= high <= full_scale:
            raise UserError(f"{path} holds values from {low} to {high}. Save probabilities in [0, 1].")
        black, white = 0, full_scale
        if levels.dtype.kind != "f" and 0 < high <= full_scale // 2:
            is_binary = not low and not raster.lossy and self._holds_only_masks
            black, white = (0, high) if is_binary else self._mask_range or (0, full_scale)
        return ((levels.astype(np.float32) - black) / np.float32(white - black)).clip(0, 1)

    @cached_property
    def _holds_only_masks(self) -> bool:
        """Whether every integer file holds only 0 and one value, which is either dark or full scale."""
        for path in self.paths:
            if (raster := _read_levels(path)) and (levels := raster.values).dtype.kind != "f":
                high, full_scale = levels.max(), _get_full_scale(levels)
                if full_scale // 2 < high < full_scale or ((levels != 0) & (levels != high)).any():
                    return False
        return True

    @cached_property
    def _mask_range(self) -> tuple[int, int] | None:
        """Return the background and crack levels if every file is dark and together they look like masks."""
        counts, is_lossy, example = np.zeros(2**16, np.int64), False, self.paths[0]
        for path in self.paths:
            if (raster := _read_levels(path)) is None or raster.values.dtype.kind == "f" or raster.values.min() < 0:
                continue
            if (high := int(raster.values.max())) > _get_full_scale(raster.values) // 2:
                return None
            example = example if counts[high:].any() else path
            counts += np.bincount(raster.values.ravel().astype(np.uint16), minlength=len(counts))
            is_lossy |= raster.lossy
        levels, background = np.flatnonzero(counts), int(counts.argmax())
        if len(levels) < 2:
            return None
        if not is_lossy and len(levels) == 2 and levels[0] <= 1:
            return int(levels[0]), int(levels[1])
        if is_lossy and levels[-1] <= MAX_JPEG_ERROR:
            raise UserError(f"{example} looks like a 0/1 mask saved as JPEG, which destroys it. {SAVE_AS_MASK}")
        if not is_lossy and 2 < len(levels) <= MAX_CLASS_COUNT:
            found = ", ".join(map(str, levels))
            raise UserError(f"The predictions, such as {example}, hold several classes ({found}). {SAVE_AS_MASK}")
        # An anti-aliased or JPEG mask has a background of 0, and most of its bright pixels at one level.
        start = int(levels[-1]) // 2 + 1
        plateau, tolerance = start + int(counts[start:].argmax()), MAX_JPEG_ERROR if is_lossy else 0
        plateau_count = counts[max(start, plateau - tolerance) : plateau + tolerance + 1].sum()
        return (0, plateau) if background == 0 and 2 * plateau_count > counts[start:].sum() else None


def _get_full_scale(levels: np.ndarray) -> int:
    if levels.dtype.kind == "f":
        return 1
    is_16_bit = levels.dtype.itemsize > 1 and (levels.dtype.newbyteorder("=") == np.uint16 or levels.max() > 255)
    return 65535 if is_16_bit else 255


def _read_levels(path: Path) -> Raster | None:
    """Return None for a file in colour, with transparency or from MATLAB, which can only be a mask."""
    if path.suffix.lower() == ".npy":
        return Raster(_read_array(path))
    if path.suffix.lower() == ".mat":
        return None
    raster = read_raster(path)
    levels = reduce_to_grey(raster.values, MAX_GREY_ERROR if raster.values.dtype == np.uint8 else 0)
    has_blank_palette = raster.indices is not None and not levels.any()
    if levels.ndim == 3 or has_blank_palette or (raster.alpha is not None and raster.alpha.min() < raster.alpha.max()):
        return None
    if raster.no_data is not None:
        levels = np.where(raster.no_data, 0, levels)
    return Raster(levels, lossy=raster.lossy)


def _read_array(path: Path) -> np.ndarray:
    try:
        levels = np.lib.format.open_memmap(path, "r").squeeze()
    except (ValueError, OSError, EOFError) as error:
        raise UnreadableError(path, "it is not a NumPy array of numbers") from error
    if levels.ndim != 2 or not levels.size or levels.dtype.kind not in "biuf":
        raise UserError(f"{path} holds {levels.dtype} of shape {levels.shape}. Save numbers, height × width.")
    check_size(path, levels.shape[1], levels.shape[0])
    return np.array(levels, np.float32 if levels.dtype == bool else None)
