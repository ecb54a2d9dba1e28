"""Patches in one directory for each class, such as `Positive` and `Negative`."""

from crackbench.data.formats.listing import Layout, Listing

MAX_MASK_FRACTION = 0.1


def detect(listing: Listing) -> bool:
    photos, masks = listing.photos_and_masks
    return {photo.context.label for photo in photos} >= {0, 1} and len(masks) < len(photos) * MAX_MASK_FRACTION


def read(listing: Listing) -> Layout:
    layout = Layout()
    for photo in listing.photos_and_masks[0]:
        if photo.context.label is not None:
            layout.add_sample(photo, label=photo.context.label)
    return layout
