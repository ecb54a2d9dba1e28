"""Match photos, or predictions, to masks by name."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import product

from crackbench.data.formats.names import (
    CAMERA_EXTENSIONS,
    EXTENSIONS,
    MASK_AFFIX,
    MASK_NAME_AFFIX,
    PHOTO_AFFIX,
    FileEntry,
)

ZERO_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
Key = Callable[[FileEntry], Hashable]


@dataclass(frozen=True)
class Pairing:
    pairs: list[tuple[FileEntry, FileEntry]]
    unpaired_photos: list[FileEntry]
    unpaired_masks: list[FileEntry]
    ambiguous: list[list[FileEntry]]


def partition_photos_and_masks(files: list[FileEntry]) -> tuple[list[FileEntry], list[FileEntry]]:
    """Distinguish masks from photos by directory, by an affix such as `_mask`, or as NAME.png beside NAME.jpg."""
    site_files: set[FileEntry] = set()
    for siblings in group_files((f for f in files if f.context.is_role_ambiguous), lambda f: f.path.parent).values():
        # A directory such as `mask_lane` that contains both photos and their masks is a site, not a mask directory.
        stems = {file.strip_affix(MASK_AFFIX) for file in siblings}
        if len(stems) <= len(siblings) * 2 / 3:
            site_files.update(siblings)
    roles = {file: None if file in site_files else file.context.role for file in files}
    locations = {(file.path.parent, file.stem) for file in files}
    masks = {
        file
        for file, role in roles.items()
        if role == "mask"
        or file.path.suffix.lower() == ".mat"
        or (
            MASK_AFFIX.search(file.stem) and (not role or (file.path.parent, file.strip_affix(MASK_AFFIX)) in locations)
        )
    }
    unmarked = [file for file, role in roles.items() if file not in masks and (role is None or not masks)]
    for same_stem in group_files(unmarked, lambda file: (file.path.parent, file.stem)).values():
        ranks = {file: EXTENSIONS.index(file.path.suffix.lower()) for file in same_stem}
        if len(set(ranks.values())) == len(ranks) == 2 and max(ranks.values()) >= len(CAMERA_EXTENSIONS):
            masks.add(max(same_stem, key=ranks.__getitem__))
    return [file for file in files if file not in masks], [file for file in files if file in masks]


def pair_files(photos: list[FileEntry], masks: list[FileEntry], photo_affix: re.Pattern[str] = PHOTO_AFFIX) -> Pairing:
    """Try the strictest name comparison first, and pair only where a name selects one file on each side."""
    name_keys: list[tuple[Key, Key]] = [
        (lambda photo: photo.path.stem, lambda mask: mask.path.stem),
        (lambda photo: photo.stem, lambda mask: mask.stem),
        (lambda photo: photo.stem, lambda mask: mask.strip_affix(MASK_AFFIX)),
        (lambda photo: photo.strip_affix(photo_affix), lambda mask: mask.stem),
        (lambda photo: photo.strip_affix(photo_affix), lambda mask: mask.strip_affix(MASK_AFFIX)),
        (lambda photo: photo.stem, lambda mask: mask.strip_affix(MASK_NAME_AFFIX)),
        (lambda photo: ZERO_PADDING.sub("", photo.stem), lambda mask: ZERO_PADDING.sub("", mask.stem)),
    ]
    scopes: list[Key] = [get_scope, lambda file: file.context.split, lambda file: None]
    # A mask matches photos in other scopes only if its own scope has none, as with one flat directory of masks.
    photo_scopes = {get_scope(photo) for photo in photos}
    matched: dict[FileEntry, FileEntry] = {}
    collisions: list[list[FileEntry]] = []
    for scope, (photo_key, mask_key) in product(scopes, name_keys):
        used = set(matched.values())
        unused = [m for m in masks if m not in used and (scope is get_scope or get_scope(m) not in photo_scopes)]
        if not unused:
            continue
        photos_by_key = group_files((photo for photo in photos if photo not in matched), scope, photo_key)
        for key, key_masks in group_files(unused, scope, mask_key).items():
            key_photos = photos_by_key.get(key, [])
            if len(key_photos) == len(key_masks) == 1:
                matched[key_photos[0]] = key_masks[0]
            elif key_photos:
                collisions.append(key_photos + key_masks)

    resolved = {*matched, *matched.values()}
    ambiguous = []
    for collision in collisions:
        if resolved.isdisjoint(collision):
            ambiguous.append(collision)
            resolved.update(collision)
    return Pairing(
        [(photo, matched[photo]) for photo in photos if photo in matched],
        [photo for photo in photos if photo not in resolved],
        [mask for mask in masks if mask not in resolved],
        ambiguous,
    )


def get_scope(file: FileEntry) -> Hashable:
    """Return a key that a photo directory shares with its mask directory."""
    return file.context.split, file.context.label, file.context.site_words


def group_files(files: Iterable[FileEntry], *keys: Key) -> dict[Hashable, list[FileEntry]]:
    groups: dict[Hashable, list[FileEntry]] = defaultdict(list)
    for file in files:
        groups[tuple(key(file) for key in keys)].append(file)
    return groups
