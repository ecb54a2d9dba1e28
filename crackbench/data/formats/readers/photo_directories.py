"""One mask for each class beside each photo: ID/ID_RAW.jpg and ID_CRACK.png, or ID/image.jpg and ID/mask.png."""

import re

from crackbench.data.formats import names
from crackbench.data.formats.class_names import CRACK_WORDS, Role, classify_name
from crackbench.data.formats.listing import Layout, Listing
from crackbench.data.formats.names import FileEntry
from crackbench.data.formats.pairing import group_files

CRACK_MASK_STEM = re.compile(
    rf"(?:(.*?)[ ._-]+)??(?:(?:(?:{names.MASK_WORDS})[ ._-]?)?(?:{CRACK_WORDS})(?:[ ._-]?(?:{names.MASK_WORDS}))?)"
    rf"|{names.MASK_WORDS}"
)


def detect(listing: Listing) -> bool:
    return any(map(_is_crack_mask, listing.images))


def read(listing: Listing) -> Layout:
    layout = Layout()
    for siblings in group_files(listing.images, lambda image: image.path.parent).values():
        masks = group_files(filter(_is_crack_mask, siblings), _get_mask_prefix)
        others = [image for image in siblings if not _is_crack_mask(image)] if masks else []
        by_prefix = group_files(others, lambda image: image.strip_affix(names.PHOTO_AFFIX))
        for key, crack_masks in masks.items():
            prefix = _get_mask_prefix(crack_masks[0])
            photos = by_prefix.get(key, []) if prefix else _select_photos(others)
            if len(photos) == len(crack_masks) == 1:
                # A directory that is named after its photo identifies the photo, and is not a site or a split.
                directory = photos[0].path.parent
                stem = prefix or names.get_normalized_stem(directory.name)
                is_own_directory = stem == names.get_normalized_stem(directory.name)
                context = listing.build_entry(directory, stem).context if is_own_directory else photos[0].context
                layout.add_sample(FileEntry(photos[0].path, context, stem), crack_masks[0].path.as_posix())
            elif photos:
                layout.add_name_collision([file.path.as_posix() for file in photos + crack_masks])
        layout.auxiliary_files += [image.path for image in others if _is_other_mask(image)]
    return layout


def _is_crack_mask(image: FileEntry) -> bool:
    return image.path.suffix.lower() not in names.CAMERA_EXTENSIONS and bool(CRACK_MASK_STEM.fullmatch(image.stem))


def _get_mask_prefix(mask: FileEntry) -> str:
    match = CRACK_MASK_STEM.fullmatch(mask.stem)
    return (match and match[1]) or ""


def _is_other_mask(image: FileEntry) -> bool:
    class_name = re.split(r"[ ._-]+", image.strip_affix(names.MASK_AFFIX))[-1]
    return image.path.suffix.lower() not in names.CAMERA_EXTENSIONS and classify_name(class_name) is Role.OTHER


def _select_photos(images: list[FileEntry]) -> list[FileEntry]:
    """Return the candidates for the photo of a mask that has no prefix, such as `crack.png`."""
    named = [
        image
        for image in images
        if re.fullmatch(names.PHOTO_WORDS, image.stem)
        or image.stem == names.get_normalized_stem(image.path.parent.name)
    ]
    return named or [image for image in images if not _is_other_mask(image)]
