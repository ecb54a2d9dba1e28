"""Read masks whose pixel values are named by a metadata file, such as nnU-Net's dataset.json or labelmap.txt."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from crackbench.config.settings import parse_list
from crackbench.data.decoding.images import load_upright_image
from crackbench.data.decoding.masks import AmbiguousMaskError, Mask, read_mask
from crackbench.data.formats.class_names import ClassRule, Role, classify_name, format_class_names
from crackbench.data.formats.names import normalize_name
from crackbench.data.formats.text_files import cache_by_file, read_json, read_lines

VOID_INDEX = 255  # By the convention of Pascal VOC, LabelMe and Cityscapes.
VOID_COLOR = 0xE0E0C0  # Index 255 of Pascal VOC's color map.


@dataclass(frozen=True)
class PixelClass:
    name: str
    index: int
    color: int | None = None  # 0xRRGGBB.


@cache_by_file
def read_class_table(path: Path) -> list[PixelClass]:
    if path.suffix.lower() == ".json":
        return _parse_nnunet_labels(read_json(path)["labels"])
    lines = [line for _, line in read_lines(path)]
    match path.name.lower():
        case "_classes.csv":
            return [PixelClass(name.strip(), int(index)) for index, name in csv.reader(lines[1:])]
        case "labelmap.txt" if all(":" in line for line in lines):  # NAME:R,G,B:PARTS:ACTIONS
            rows = [(name, color.split(",")) for name, color, *_ in (line.split(":") for line in lines)]
        case "label_colors.txt":  # R G B NAME
            rows = [(name, color) for *color, name in (line.split(maxsplit=3) for line in lines)]
        case _:  # One name a line. LabelMe gives a leading `__ignore__` the index -1.
            names = lines[lines[:1] == ["__ignore__"] :]
            return _insert_background([PixelClass(name, index) for index, name in enumerate(names)])
    colors = [int.from_bytes(bytes(map(int, color))) if any(color) else None for _, color in rows]
    return _insert_background([PixelClass(name, index, colors[index]) for index, (name, _) in enumerate(rows)])


def _parse_nnunet_labels(labels: dict[str, str | int | list[int]]) -> list[PixelClass]:
    """Version 1 maps an index to a name. Version 2 maps a name to an index, or to the indices of a region."""
    if all(key.isdigit() for key in labels):
        return [PixelClass(str(name), int(index)) for index, name in labels.items()]
    return [
        PixelClass(name, int(index))
        for name, value in labels.items()
        for index in (value if isinstance(value, list) else [value])
    ]


def _insert_background(table: list[PixelClass]) -> list[PixelClass]:
    """Exporters reserve index 0 for the background, whether or not the file lists it."""
    if any(classify_name(row.name) is Role.BACKGROUND or row.color == 0 for row in table):
        return table
    if table and classify_name(table[0].name) is not Role.CRACK and table[0].color is None:
        return table
    return [PixelClass("background", 0, 0), *(replace(row, index=row.index + 1) for row in table)]


def read_indexed_mask(path: Path, table_path: Path, rule: ClassRule, orientation: int | None) -> Mask:
    table, ignored_items = read_class_table(table_path), parse_list(rule.ignore_value or "")
    void_indices = {int(item) for item in ignored_items if item.isdecimal()} - {row.index for row in table}
    table = [*table, *(PixelClass("void", index) for index in void_indices)]
    aliases = {alias for row in table for alias in (normalize_name(row.name), str(row.index))}
    items = parse_list(rule.crack_value or "") + ignored_items
    if all(map(_is_pixel_value, items)) and not aliases.issuperset(map(normalize_name, items)):
        # The settings name colors or values that the table does not define.
        return read_mask(path, rule.crack_value, orientation, rule.ignore_value)

    image = load_upright_image(path, orientation)
    for values, classes in _list_decodings(image, table):
        present = set(np.unique(values).tolist())
        if present <= {value for value, _ in classes}:
            roles = [(v, row.name, rule.get_role(row.name, row.index)) for v, row in classes if v in present]
            # In a grayscale mask of only 0 and 255, the 255 is more probably the foreground than void.
            if image.mode != "P" and present == {0, VOID_INDEX} and str(VOID_INDEX) not in aliases:
                break
            ignored = np.isin(values, [value for value, _, role in roles if role is Role.IGNORED])
            crack = np.isin(values, [value for value, _, role in roles if role.is_crack]) & ~ignored
            return rule.build_mask(crack, ignored, [(name, role) for _, name, role in roles])

    foreground = [row for row in table if classify_name(row.name) not in (Role.BACKGROUND, Role.IGNORED)]
    if len(foreground) != 1:
        names = format_class_names([f"{row.index} {row.name}" for row in table])
        raise AmbiguousMaskError(path, f"has pixel values that {table_path.name} does not define ({names})")
    # A mask that was converted after export, such as to 0/255, can only show the one class.
    mask, role = read_mask(path, None, orientation), rule.get_role(foreground[0].name, foreground[0].index)
    roles_by_name = [(foreground[0].name, role)] if mask.crack.any() else []
    return rule.build_mask(mask.crack & role.is_crack, mask.crack & (role is Role.IGNORED), roles_by_name)


def _is_pixel_value(item: str) -> bool:
    return item.isdigit() or item.startswith("#") or item.lower() in ImageColor.colormap


def _list_decodings(
    image: Image.Image, table: list[PixelClass]
) -> list[tuple[np.ndarray, list[tuple[int, PixelClass]]]]:
    """Return the pixels as colors and as indices, where `image` has them, each with the classes of its values."""
    decodings = []
    void = PixelClass("void", VOID_INDEX, VOID_COLOR)
    by_color = [(row.color, row) for row in table if row.color is not None]
    values = np.asarray(image)
    if image.mode in ("P", "RGB", "RGBA") and len(by_color) > 1:
        colors = np.asarray(image.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1], np.int32)
        decodings.append((colors, by_color + [(VOID_COLOR, void)] * (VOID_COLOR not in dict(by_color))))
    if image.mode == "RGB" and (values == values[..., :1]).all():
        values = values[..., 0]
    if values.ndim == 2 and image.format not in ("JPEG", "MPO"):
        by_index = [(row.index, row) for row in table]
        decodings.append((values, by_index + [(VOID_INDEX, void)] * (VOID_INDEX not in dict(by_index))))
    return decodings
