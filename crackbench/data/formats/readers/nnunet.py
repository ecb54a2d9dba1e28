"""An nnU-Net raw dataset of 2D images: imagesTr/CASE_0000.png, labelsTr/CASE.png and dataset.json."""

import re

from crackbench.data.formats.listing import Layout, Listing, pair_labels
from crackbench.data.formats.names import PathContext

DIRECTORY = re.compile(r"(images|labels)(tr|ts|val?)", re.IGNORECASE)
SPLITS = {"tr": "train", "ts": "test", "va": "val", "val": "val"}
CHANNEL_SUFFIX = re.compile(r"_\d{4}$")


def detect(listing: Listing) -> bool:
    return any(map(DIRECTORY.fullmatch, listing.directory_names))


def read(listing: Listing) -> Layout:
    files = [(image, match) for image in listing.images if (match := DIRECTORY.fullmatch(image.path.parent.name))]
    cases = {image.stem for image, match in files if match[1].lower() == "labels"}
    photos, masks, extra_channels = [], [], []
    for image, match in files:
        is_mask = match[1].lower() == "labels"
        case = image.stem if image.stem in cases else CHANNEL_SUFFIX.sub("", image.stem)
        entry = listing.build_entry(image.path, case, DIRECTORY).replace_split(PathContext(SPLITS[match[2].lower()]))
        if is_mask:
            masks.append(entry)
        elif image.stem in (case, f"{case}_0000"):
            photos.append(entry)
        else:
            extra_channels.append(image.path)
    layout = pair_labels(photos, masks, listing.index_by_directory("dataset.json"))
    for path in extra_channels:
        layout.add_unused_file("orphan", path, "is not channel 0000")
    return layout
