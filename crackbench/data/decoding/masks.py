"""Read a label file as crack, background and ignored pixels, in any supported encoding."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from crackbench.data.decoding.mask_classes import MIN_CONTRAST, MaskClasses, find_classes
from crackbench.data.decoding.mask_layer import MaskLayer, is_area, read_mask_layer
from crackbench.data.decoding.mask_values import Color, ValueSet, format_colors, parse_values
from crackbench.errors import UserError

CFD_CRACK_VALUES = ValueSet(((2,), (4,)))  # 1 is pavement, and 3 is pavement that cracks enclose.
MAX_CRACK_FRACTION = 0.7  # Public datasets reach 0.42. Above this, a mask is probably inverted.
REMEDY = (
    "Name the crack values with data.crack_value, such as data.crack_value=255, =0, =1,2, =red or, for one value "
    "per crack, =1-255. Name void values with data.ignore_value."
)


class AmbiguousMaskError(UserError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} {cause}. {REMEDY}")
        self.cause = cause


@dataclass(frozen=True)
class Mask:
    """A mask's pixels, and the evidence that `mask_checks` compares across a dataset."""

    crack: np.ndarray
    ignored: np.ndarray | None = field(default=None, kw_only=True)  # Void or no-data pixels; never crack.
    marking: Color | None = None  # The value taken as crack, where it was inferred and could be a class id.
    faint: bool = False  # A JPEG too dark to hold a crack, yet not black.
    unmatched: bool = False  # Something is marked, but not with `crack_value`.
    labels: frozenset[str] = frozenset()  # The classes of an annotation file that were all taken as crack.
    model_labelled: bool = False
    values: tuple[Color, ...] = ()  # The classes found, except the ignored ones.
    lossy: bool = False  # `values` and `marking` are estimates: the mask is compressed or anti-aliased.
    resembles_void: bool = False  # The marking is 255, and has the shape of a block or a border.


def read_mask(
    path: Path, crack_value: str | None = None, orientation: int | None = None, ignore_value: str | None = None
) -> Mask:
    crack_values = parse_values("data.crack_value", crack_value)
    ignore_values = parse_values("data.ignore_value", ignore_value)
    layer = read_mask_layer(path, orientation, crack_values.has_numbers or ignore_values.has_numbers)
    if path.suffix.lower() == ".mat" and not crack_values and layer.values.all():
        crack_values = CFD_CRACK_VALUES
    classes = find_classes(layer.values, layer.lossy)

    void_colors = ignore_values.select(classes.colors, layer.aliases, classes.is_exact)
    colors = [color for color in classes.colors if color not in void_colors]
    ignored = layer.no_data
    if void_colors:
        ignored = classes.select_pixels(void_colors) | (False if ignored is None else ignored)

    if crack_values:
        crack_colors = crack_values.select(colors, layer.aliases, classes.is_exact)
    else:
        crack_colors = _infer_crack_colors(path, colors, layer.lossy)
    crack = classes.select_pixels(crack_colors)
    if ignored is not None:
        crack &= ~ignored
    mask = Mask(
        crack,
        ignored=ignored,
        faint=layer.lossy and 0 < int(layer.values.max()) < MIN_CONTRAST,
        unmatched=bool(crack_values) and len(colors) > 1 and not crack_colors,
        values=tuple(colors),
        lossy=not classes.is_exact,
    )
    return mask if crack_values or not crack_colors else _check_inferred_mask(path, mask, layer, classes)


def _infer_crack_colors(path: Path, colors: list[Color], lossy: bool) -> list[Color]:
    if len(colors) > 2 or any(min(color) < 0 for color in colors):
        raise AmbiguousMaskError(path, f"holds several classes ({format_colors(colors)})")
    if len(colors) == 1 and max(colors[0]) >= (MIN_CONTRAST if lossy else 1):
        raise AmbiguousMaskError(path, f"is filled with {format_colors(colors)}, so it may be inverted")
    return sorted(colors, key=sum)[1:]


def _check_inferred_mask(path: Path, mask: Mask, layer: MaskLayer, classes: MaskClasses) -> Mask:
    """Refuse an inverted mask, and record the marking of any other."""
    background, marking = sorted(mask.values, key=sum)
    valid_count = mask.crack.size - (0 if mask.ignored is None else np.count_nonzero(mask.ignored))
    if (fraction := np.count_nonzero(mask.crack) / valid_count) > MAX_CRACK_FRACTION:
        cause = f"looks inverted: of {format_colors(mask.values)}, {format_colors([marking])} covers {fraction:.0%}"
        raise AmbiguousMaskError(path, cause)
    # In a JPEG, thin strokes take the hue of a coloured background.
    is_reliable = classes.is_exact or (classes.is_sharp and max(background) < MIN_CONTRAST)
    if layer.paint or layer.bilevel or not is_reliable:
        return replace(mask, marking=layer.paint)
    resembles_void = marking in ((255,), (65535,)) and is_area(mask.crack)
    return replace(mask, marking=marking, resembles_void=resembles_void)
