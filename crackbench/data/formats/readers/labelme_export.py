"""The directories that LabelMe's json_to_dataset and export_json write: NAME/img.png, label.png and label_names.txt."""

import re
from pathlib import Path

from crackbench.data.formats.listing import Layout, Listing, format_reference
from crackbench.data.formats.names import FileEntry, get_normalized_stem


def detect(listing: Listing) -> bool:
    return bool(_list_export_directories(listing))


def read(listing: Listing) -> Layout:
    layout, tables = Layout(), listing.index_by_directory("label_names.txt")
    for directory in _list_export_directories(listing):
        # Indices differ between directories, since each export numbers only the classes that its photo has.
        stem = get_normalized_stem(re.sub(r"[._]json$", "", directory.name))
        photo = FileEntry(directory / "img.png", listing.build_entry(directory, stem).context, stem)
        layout.add_sample(photo, format_reference(directory / "label.png", tables.get(directory)))
        layout.auxiliary_files.append(directory / "label_viz.png")
    return layout


def _list_export_directories(listing: Listing) -> list[Path]:
    masks = {image.path.parent for image in listing.images if image.path.name == "label.png"}
    return [
        image.path.parent for image in listing.images if image.path.name == "img.png" and image.path.parent in masks
    ]
