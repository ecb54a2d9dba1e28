"""The registry of dataset readers. Each is a module with `detect` and `read`."""

from typing import Protocol

from crackbench.data.formats.listing import Layout, Listing
from crackbench.data.formats.readers import (
    cityscapes,
    class_directories,
    coco,
    cvat,
    labelme,
    labelme_export,
    mask_pairs,
    nnunet,
    photo_directories,
    voc,
    yolo,
)


class Reader(Protocol):
    def detect(self, listing: Listing) -> bool:
        """Return whether the format may be present, from file names and headers alone."""

    def read(self, listing: Listing) -> Layout:
        """Return the samples, without decoding an image. A photo's `FileEntry` carries its split."""


# Of readers that label equally many photos, the first is used. Mask images precede vector annotations.
READERS: dict[str, Reader] = {
    "nnunet": nnunet,
    "cityscapes": cityscapes,
    "voc": voc,
    "labelme-export": labelme_export,
    "masks": mask_pairs,
    "per-photo": photo_directories,
    "labelme": labelme,
    "coco": coco,
    "cvat": cvat,
    "yolo": yolo,
    "classes": class_directories,
}
