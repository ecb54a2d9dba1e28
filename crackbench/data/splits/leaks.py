"""Find source photos that occur in several given splits, and exclude the images that would spoil a score."""

from collections.abc import Sequence
from typing import Any

from crackbench.data.manifest import SPLITS, Manifest, Sample
from crackbench.data.splits.grouping import group_by_key, group_by_photo

REVIEW_REMEDY = (
    'Correct the labels of some photos, then mark each as reviewed: clear its "model-labelled" flag in LabelMe, '
    'or set "model-labelled" to false in its LabelMe file or COCO image record.'
)


def find_leaks(samples: Sequence[Sample], copy_labels: Sequence[int]) -> list[dict[str, Any]]:
    """Describe each source photo with images in several splits."""
    copy_sets = group_by_key(samples, copy_labels).values()
    copied_photos = {copies[0].photo for copies in copy_sets if len({copy.split for copy in copies}) > 1}
    leaks = []
    for photo, members in sorted(group_by_photo(samples).items()):
        first_images = {member.split: member.image for member in reversed(members)}
        if len(splits := [split for split in SPLITS if split in first_images]) > 1:
            # One file of each split comes first, so that a truncated list still shows the leak.
            files = list(dict.fromkeys([*map(first_images.get, splits), *(member.image for member in members)]))
            kind = "duplicate" if photo in copied_photos else "crops of one photo"
            leaks.append({"photo": photo, "kind": kind, "splits": splits, "files": files})
    return leaks


def exclude_leaks(manifest: Manifest, is_official: bool) -> Manifest:
    """Keep each source photo in one split: the last of train, val and test if `is_official`, or else the first."""
    priority = {split: rank for rank, split in enumerate(SPLITS[::-1] if is_official else SPLITS)}
    leaked = []
    for members in group_by_photo(manifest.samples).values():
        kept = min(members, key=lambda sample: (sample.model_labelled, priority.get(str(sample.split), 0)))
        leaked += [member for member in members if member.split != kept.split]
    for split in SPLITS:
        manifest = manifest.exclude_samples(
            (sample for sample in leaked if sample.split == split),
            f"{{count}} images are left out of the {split} split: they are copies or sibling crops of images in "
            "another split.",
        )
    return manifest


def exclude_held_out_drafts(manifest: Manifest) -> Manifest:
    drafts = (sample for sample in manifest.samples if sample.model_labelled and sample.split in ("val", "test"))
    return manifest.exclude_samples(drafts, "{count} model-labelled images are left out of validation and testing.")
