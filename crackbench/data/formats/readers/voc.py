"""Pascal VOC segmentation, as labelme2voc.py and CVAT also write it: JPEGImages and SegmentationClass."""

import re

from crackbench.data.formats.listing import Layout, Listing, pair_labels

MASK_DIRECTORIES = ("segmentationclasspng", "segmentationclass")  # In order of preference.
DIRECTORY = re.compile(r"segmentation(?:class|object).*", re.IGNORECASE)
CLASS_TABLES = ("labelmap.txt", "class_names.txt", "labels.txt")


def detect(listing: Listing) -> bool:
    return not listing.directory_names.isdisjoint(MASK_DIRECTORIES)


def read(listing: Listing) -> Layout:
    mask_directory = next((name for name in MASK_DIRECTORIES if name in listing.directory_names), None)
    photos, masks, auxiliary_files = [], [], []
    for image in listing.images:
        directories = [name.lower() for name in image.path.parts[:-1]]
        if mask_directory in directories:
            masks.append(listing.build_entry(image.path, image.stem, DIRECTORY))
        elif any(map(DIRECTORY.fullmatch, directories)):
            auxiliary_files.append(image.path)
        else:
            photos.append(image)
    # labelme2voc.py leaves its input photos beside its output.
    photos = [photo for photo in photos if "JPEGImages" in photo.path.parts] or photos
    layout = pair_labels(photos, masks, listing.index_by_directory(*CLASS_TABLES))
    layout.auxiliary_files = auxiliary_files
    return layout
