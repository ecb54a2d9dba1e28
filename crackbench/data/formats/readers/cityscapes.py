"""Cityscapes' layout: leftImg8bit/SPLIT/CITY/NAME_leftImg8bit.png and gtFine/SPLIT/CITY/NAME_gtFine_labelIds.png."""

import re

from crackbench.data.formats.listing import Layout, Listing, pair_labels
from crackbench.data.formats.names import FileEntry
from crackbench.data.formats.pairing import get_scope, group_files

# The official archives unpack to `gtFine_trainvaltest`, and CVAT adds `imgsFine`.
DIRECTORY = re.compile(r"(?:leftimg8bit|gtfine)(?:_trainvaltest)?|imgsfine", re.IGNORECASE)
MASK_KINDS = ("labelids", "labeltrainids", None, "color", "instanceids")  # In order of preference.
STEM = re.compile(r"(.*?)(?:_leftimg8bit|_gtfine)?(?:_(labelids|labeltrainids|color|instanceids))?", re.DOTALL)


def detect(listing: Listing) -> bool:
    return "gtfine" in listing.directory_names


def read(listing: Listing) -> Layout:
    photos = []
    mask_ranks: dict[FileEntry, int] = {}
    for image in listing.images:
        match = STEM.fullmatch(image.stem)
        assert match
        entry = listing.build_entry(image.path, match[1], DIRECTORY)
        if "gtfine" in map(str.lower, image.path.parts):
            mask_ranks[entry] = MASK_KINDS.index(match[2])
        elif "gtcoarse" not in map(str.lower, image.path.parts):
            photos.append(entry)
    masks = [
        min(group, key=mask_ranks.__getitem__)
        for group in group_files(mask_ranks, get_scope, lambda m: m.stem).values()
    ]
    layout = pair_labels(photos, masks, listing.index_by_directory("label_colors.txt"))
    layout.auxiliary_files = [mask.path for mask in mask_ranks]
    return layout
