"""Assign the splits that a dataset lacks, keeping each source photo in one split."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from crackbench.data.manifest import Manifest, Sample
from crackbench.data.splits.grouping import group_by_photo
from crackbench.seeds import derive_seed

UNSPLIT_FRACTIONS = {"train": 0.6, "val": 0.2, "test": 0.2}
HELD_OUT_FRACTIONS = {"val": 0.15, "test": 0.2}


def complete_splits(manifest: Manifest, seed: int) -> Manifest:
    """Keep the given splits, and take the missing ones from the training split."""
    given = {sample.split for sample in manifest.samples}
    if given <= {None, "train"}:
        fractions, note = UNSPLIT_FRACTIONS, f"Split 60:20:20 by source photo, with seed {seed}."
    elif "train" in given and (missing := next((split for split in HELD_OUT_FRACTIONS if split not in given), None)):
        fraction = HELD_OUT_FRACTIONS[missing]
        fractions = {"train": 1 - fraction, missing: fraction}
        note = f"The {missing} split is {fraction:.0%} of the given training split, by source photo, with seed {seed}."
    else:
        return manifest
    samples = assign_splits([s for s in manifest.samples if s.split not in HELD_OUT_FRACTIONS], fractions, seed)
    by_image = {sample.image: sample for sample in samples}
    samples = [by_image.get(sample.image, sample) for sample in manifest.samples]
    return replace(manifest, samples=samples, notes=[*manifest.notes, note], split_notes=[note])


def assign_splits(
    samples: Sequence[Sample], fractions: Mapping[str, float], seed: int, has_training_data: bool = False
) -> list[Sample]:
    """Divide the reviewed samples by `fractions`. Photos with only model-labelled samples go to training."""
    photos = group_by_photo([sample for sample in samples if not sample.model_labelled])
    has_training_data |= any(sample.photo not in photos for sample in samples)
    # Assigning the cracked photos first, then the clean ones, stratifies the splits.
    order = sorted(photos, key=lambda photo: (not any(s.cracked for s in photos[photo]), derive_seed(seed, photo)))
    counts = dict.fromkeys(fractions, 0)
    assigned = {}
    for index, photo in enumerate(order):
        empty = [split for split in fractions if not counts[split] and not (split == "train" and has_training_data)]
        choices = empty if len(order) - index <= len(empty) else list(fractions)
        total = sum(counts.values()) + 1
        assigned[photo] = split = max(choices, key=lambda split: fractions[split] * total - counts[split])
        counts[split] += len(photos[photo])
    return [replace(sample, split=assigned.get(sample.photo, "train")) for sample in samples]


def sample_test_split(manifest: Manifest, size: int, seed: int) -> Manifest:
    """Keep `size` test images, as the CrackDiff paper did. With no validation split, the others become one."""
    test = manifest.split("test")
    if len(test) <= size:
        return manifest
    description = f"of the {len(test):,} test images were drawn with seed {seed}"
    if manifest.split("val"):
        unused = sorted(test, key=lambda sample: derive_seed(seed, sample.digest))[size:]
        return replace(manifest.exclude_samples(unused, f"{size} {description}."), subsampled=True)
    drawn: set[Sample] = set()
    for _, crops in sorted(group_by_photo(test).items(), key=lambda item: derive_seed(seed, item[0])):
        if len(drawn) + len(crops) <= size:
            drawn.update(crops)
    samples = [replace(s, split="val") if s.split == "test" and s not in drawn else s for s in manifest.samples]
    note = f"{len(drawn)} {description}, by source photo. The others are the validation split."
    return replace(manifest, samples=samples, notes=[*manifest.notes, note])


def subsample_splits(samples: list[Sample], limit: int, seed: int) -> list[Sample]:
    """Return at most `limit` images of each split, with cracked and clean ones in their proportions."""
    kept: set[Sample] = set()
    for split in {sample.split for sample in samples}:
        members = [sample for sample in samples if sample.split == split]
        members.sort(key=lambda sample: (not sample.cracked, derive_seed(seed, sample.digest)))
        count = min(limit, len(members))
        kept.update(members[step * (len(members) - 1) // max(count - 1, 1)] for step in range(count))
    return [sample for sample in samples if sample in kept]
