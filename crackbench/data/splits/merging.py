"""Merge datasets (`a+b`) so that no source photo is in two splits."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crackbench.data.manifest import Manifest, Sample
from crackbench.data.splits import grouping
from crackbench.data.splits.duplicates import label_copies
from crackbench.errors import UserError


def merge_manifests(manifests: Sequence[Manifest], is_official: Sequence[bool]) -> Manifest:
    """Keep each dataset's splits. A shared photo stays in an official test split, or else in the earlier dataset."""
    name = "+".join(manifest.name for manifest in manifests)
    if len({manifest.has_masks for manifest in manifests}) > 1:
        raise UserError(f"{name} mixes a dataset of masks with a dataset of classes. Merge datasets of one kind.")
    root = os.path.commonpath([manifest.root for manifest in manifests])
    samples = [sample for manifest in manifests for sample in _rebase_paths(manifest.samples, manifest.root, root)]
    origins = [origin for origin, manifest in enumerate(manifests) for _ in manifest.samples]

    copy_labels = label_copies([sample.digest for sample in samples], [sample.descriptor for sample in samples])
    siblings = grouping.link_sibling_crops([sample.signature for sample in samples], origins)
    photos = grouping.merge_photos([s.photo for s in samples], [*grouping.link_equal_keys(copy_labels), *siblings])
    samples = [replace(sample, photo=photo) for sample, photo in zip(samples, photos, strict=True)]

    def is_official_test(index: int) -> bool:
        return is_official[origins[index]] and samples[index].split == "test"

    def get_rank(index: int) -> tuple[bool, bool, int]:
        return not is_official_test(index), samples[index].model_labelled, origins[index]

    unused = []
    for members in grouping.group_by_key(range(len(samples)), photos).values():
        members.sort(key=get_rank)
        copy_origins: dict[int, int] = {}
        for index in members:
            is_leak = samples[index].split != samples[members[0]].split
            if is_leak or copy_origins.setdefault(copy_labels[index], origins[index]) != origins[index]:
                unused += [] if is_official_test(index) else [samples[index]]

    merged = Manifest(
        name,
        root,
        samples,
        notes=[f"{manifest.name}: {note}" for manifest in manifests for note in manifest.notes],
        has_splits=any(manifest.has_splits for manifest in manifests),
        split_notes=[f"{manifest.name}: {note}" for manifest in manifests for note in manifest.split_notes],
        input_fingerprint="+".join(manifest.input_fingerprint for manifest in manifests),
        subsampled=any(manifest.subsampled for manifest in manifests),
        excluded=[s for manifest in manifests for s in _rebase_paths(manifest.excluded, manifest.root, root)],
    )
    note = "{count} images are left out: they are copies or sibling crops of images in another of the datasets."
    return merged.exclude_samples(unused, note)


def _rebase_paths(samples: Sequence[Sample], old_root: str, new_root: str) -> list[Sample]:
    prefix = f"{Path(old_root).relative_to(new_root).as_posix()}/"
    return [
        replace(s, image=prefix + s.image, mask=s.mask and prefix + s.mask, photo=prefix + s.photo) for s in samples
    ]
