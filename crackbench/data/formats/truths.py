"""List the true labels in a directory for `score`, which needs no photos."""

import logging
from pathlib import Path

from crackbench.data.formats import names
from crackbench.data.formats.annotations import split_reference
from crackbench.data.formats.layouts import list_dataset, read_layout
from crackbench.data.formats.listing import Layout, Listing, find_nearest_file, format_reference
from crackbench.data.formats.names import FileEntry
from crackbench.data.formats.readers import coco, cvat, labelme, nnunet, voc
from crackbench.data.manifest import Sample
from crackbench.errors import UserError

logger = logging.getLogger(__name__)


def list_truths(root: Path) -> dict[FileEntry, Sample]:
    """Map the name that a prediction must match to its sample. `Sample.image` is empty where there is no photo."""
    listing = list_dataset(root)
    layout = read_layout(listing) if listing.images else Layout()
    has_pairs = any(sample.mask for sample in layout.samples)
    if has_pairs and layout.format == "masks":
        photos = {split_reference(root, str(sample.mask))[0]: sample.image for sample in layout.samples}
        return _list_masks(listing, listing.photos_and_masks[1], photos)
    if has_pairs:
        truths = dict(zip(layout.entries, layout.samples, strict=True))
    else:
        layout = Layout()  # Without photos, its problems would be one orphan for each label.
        images = (i for r in (labelme, coco, cvat) if r.detect(listing) for i in r.list_images(listing, layout))
        truths = {_build_entry(i.reference, i.written_paths[0], i.context): Sample("", i.reference) for i in images}
        if not truths and listing.images:
            return _list_masks(listing, listing.images, {})
    for problem in layout.problems:
        if problem.blocks or problem.kind == "invalid annotations":
            raise UserError(problem.message)
        logger.warning(problem.message)
    if not truths:
        raise UserError(f"{root} holds no images and no LabelMe, COCO or CVAT annotations. Check the path.")
    return truths


def _build_entry(reference: str, written_path: str, context: names.PathContext) -> FileEntry:
    name = written_path.replace("\\", "/").rpartition("/")[2]
    return FileEntry(Path(reference, name), context, names.get_normalized_stem(name))


def _list_masks(listing: Listing, masks: list[FileEntry], photos: dict[Path, str]) -> dict[FileEntry, Sample]:
    """The class table of a format's own mask directory is beside that directory."""
    root, tables = listing.root, listing.index_by_directory("_classes.csv")
    is_voc, is_nnunet = (reader.DIRECTORY.fullmatch(root.name) for reader in (voc, nnunet))
    for name in reversed(voc.CLASS_TABLES if is_voc else ("dataset.json",) if is_nnunet else ()):
        if (root / ".." / name).is_file():
            tables[Path()] = Path("..", name)
    return {
        mask: Sample(
            photos.get(root / mask.path, ""), format_reference(mask.path, find_nearest_file(mask.path, tables))
        )
        for mask in masks
    }
