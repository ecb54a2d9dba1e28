"""The samples of one image as they are stored, before they are interpreted as a photo or a mask."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

STRIP_PIXELS = 1_000_000
TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)


@dataclass(frozen=True)
class PhotoHeader:
    """The upright size of the first frame, and the number of frames that are separate photos."""

    width: int
    height: int
    frame_count: int = 1
    may_hold_no_data: bool = False


@dataclass(frozen=True)
class Raster:
    values: np.ndarray  # (height, width) or (height, width, 3), in the stored data type.
    alpha: np.ndarray | None = None
    no_data: np.ndarray | None = None  # Pixels that equal the file's declared no-data value.
    indices: np.ndarray | None = None  # Of a palette image, whose `values` are its colours.
    bilevel: bool = False  # Stored in one bit; `values` are 0 and 255.
    lossy: bool = False
    frame_count: int = 1  # The number of separate photos in its file.

    @classmethod
    def from_bands(cls, bands: np.ndarray) -> "Raster":
        """Split (height, width[, bands]) samples: grey, grey with alpha, RGB or RGBA."""
        bands = np.atleast_3d(bands)
        band_count = bands.shape[2]
        return cls(bands[..., :3] if band_count >= 3 else bands[..., 0], None if band_count % 2 else bands[..., -1])

    @classmethod
    def from_image(cls, image: Image.Image) -> "Raster":
        if image.mode in ("I", "F") or image.mode.startswith("I;16"):
            values, transparent_value = np.asarray(image), image.info.get("transparency")
            return cls(values, no_data=None if transparent_value is None else values == transparent_value)
        has_alpha, is_grey = image.has_transparency_data, image.mode in ("1", "L", "LA")
        mode = ("L" if is_grey else "RGB") + ("A" if has_alpha else "")
        if image.mode in ("1", "L", "RGB") and not has_alpha and image.width * image.height <= STRIP_PIXELS:
            return cls(np.array(image.convert("L") if image.mode == "1" else image), bilevel=image.mode == "1")
        values = np.empty((image.height, image.width) + (() if is_grey else (3,)), np.uint8)
        alpha = np.empty(values.shape[:2], np.uint8) if has_alpha else None
        # Pillow would hold two more copies of the whole image while exporting it.
        for rows in slice_strips(values):
            strip = image.crop((0, rows.start, image.width, rows.stop)).convert(mode)
            if alpha is not None:
                alpha[rows], strip = np.asarray(strip.getchannel("A")), strip.convert(mode[:-1])
            values[rows] = np.asarray(strip)
        return cls(values, alpha, indices=np.asarray(image) if image.mode == "P" else None, bilevel=image.mode == "1")

    def orient(self, orientation: int) -> "Raster":
        """Return the raster upright, given its EXIF `orientation`."""
        if orientation not in range(2, 9):
            return self

        def transform(array: np.ndarray) -> np.ndarray:
            array = array.swapaxes(0, 1) if orientation in TRANSPOSING_ORIENTATIONS else array
            row_step, column_step = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
            return np.ascontiguousarray(array[::row_step, ::column_step])

        alpha, no_data, indices = (a if a is None else transform(a) for a in (self.alpha, self.no_data, self.indices))
        return replace(self, values=transform(self.values), alpha=alpha, no_data=no_data, indices=indices)


def slice_strips(values: np.ndarray) -> list[slice]:
    """Return row ranges of about STRIP_PIXELS, which bound the size of temporary arrays."""
    height, row_count = len(values), max(1, STRIP_PIXELS // values.shape[1])
    return [slice(top, min(top + row_count, height)) for top in range(0, height, row_count)]
