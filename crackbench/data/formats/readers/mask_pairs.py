"""Photos with mask images of the same names."""

from crackbench.data.formats.listing import Layout, Listing, pair_labels
from crackbench.data.formats.readers import class_directories


def detect(listing: Listing) -> bool:
    return not class_directories.detect(listing)


def read(listing: Listing) -> Layout:
    # Roboflow's semantic segmentation export names its pixel values in _classes.csv.
    return pair_labels(*listing.photos_and_masks, listing.index_by_directory("_classes.csv"))
