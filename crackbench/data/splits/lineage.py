"""Keep what a run or its ancestors trained or validated on out of every test split."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from crackbench.data.decoding.images import hash_pixels, read_photo
from crackbench.data.decoding.pillow_files import UnreadableError
from crackbench.data.manifest import SPLITS, Manifest, Sample, Signature
from crackbench.data.splits import assignment, grouping
from crackbench.data.splits.duplicates import compute_descriptor, label_components, label_copies
from crackbench.data.splits.leaks import REVIEW_REMEDY, exclude_held_out_drafts
from crackbench.data.splits.source_names import infer_source_names
from crackbench.errors import UserError

LEARNED_NOTE = "{count} images of photos that the model was trained or validated on are left out."


def contains_samples(found: Manifest, stored: Manifest) -> bool:
    """Return whether `found` has the images and labels that `stored` was built from, whatever splits are assigned."""
    stored_keys = {sample.content_key for sample in stored.samples}
    if not stored_keys <= {sample.content_key for sample in (*found.samples, *found.excluded)}:
        return False
    if stored.input_fingerprint:
        return stored.input_fingerprint == found.input_fingerprint
    return stored.subsampled or all(sample.content_key in stored_keys for sample in found.samples)


def exclude_learned(manifest: Manifest, signatures: Sequence[str]) -> Manifest:
    """Exclude the test photos that `signatures` match, and the validation photos that were trained on.

    A split can become empty. The result inherits `signatures`.
    """
    learned_splits = _find_learned_splits(manifest, signatures)
    learned = [sample for sample in manifest.samples if _get_permitted_split(sample, learned_splits) != sample.split]
    return _add_signatures(manifest.exclude_samples(learned, LEARNED_NOTE), signatures)


def restore_test_split(found: Manifest, seen: Manifest) -> Manifest:
    """Return the stored split `seen` with the paths of `found`. A new assignment could test on training photos."""
    available = [*found.excluded, *found.samples]
    by_content = {sample.content_key: sample for sample in available}
    by_path = {(sample.image, sample.content_key): sample for sample in available}
    samples = [sample for sample in seen.samples if sample.split != "test"]
    for sample in seen.split("test"):
        if (current := by_path.get((sample.image, sample.content_key), by_content.get(sample.content_key))) is None:
            raise UserError(
                f"{sample.image}, one of this run's test images, or its label has changed or is missing in "
                f"{found.root}. Restore it, or copy the photos to score into a new directory and give that as dataset=."
            )
        samples.append(replace(sample, image=current.image, mask=current.mask, model_labelled=current.model_labelled))
    restored = replace(seen, root=found.root, samples=samples)
    if seen.input_fingerprint:
        return _require_test_samples(restored)
    # Without it, the stored split was not checked for copies, so the current groups decide what may be scored.
    learned_splits = _find_learned_splits(found, _collect_signatures(seen, found))
    learned = [s for s in restored.split("test") if by_content[s.content_key].photo in learned_splits]
    return _require_test_samples(restored.exclude_samples(learned, LEARNED_NOTE))


def select_unseen_samples(found: Manifest, seen: Manifest) -> Manifest:
    """Return the test split of `found`, or all of it if it has no splits, less what the run `seen` learned from."""
    learned_splits = _find_learned_splits(found, _collect_signatures(seen, found))
    if found.has_splits:
        found = replace(found, samples=found.split("test"))
    else:
        samples = [replace(sample, split="test") for sample in found.samples]
        found = replace(found, samples=samples, notes=[note for note in found.notes if note not in found.split_notes])
    learned = [sample for sample in found.samples if sample.photo in learned_splits]
    return _require_test_samples(found.exclude_samples(learned, LEARNED_NOTE))


def inherit_splits(manifest: Manifest, earlier: Manifest) -> Manifest:
    """Prepare `manifest` for a run that starts from the run `earlier`, whose signatures it inherits."""
    signatures = _collect_signatures(earlier, manifest)
    if manifest.has_splits:  # A given test image is never trained on, so it is excluded instead of moved.
        result = exclude_learned(manifest, signatures)
    else:
        result = _add_signatures(_move_learned(manifest, _find_learned_splits(manifest, signatures)), signatures)
    if emptied := [split for split in SPLITS if manifest.split(split) and not result.split(split)]:
        raise UserError(
            f"The run in train.start_from was trained or validated on every photo of the {emptied[0]} split of "
            f"{manifest.root}. Add new photos, or remove train.start_from."
        )
    return result


def inherit_signatures(seen: Manifest, ancestor: Manifest, found: Manifest) -> Manifest:
    """Add to `seen` what `ancestor` learned from. `found` supplies the descriptors that `ancestor` lacks."""
    return _add_signatures(seen, _collect_signatures(ancestor, found))


def _move_learned(manifest: Manifest, learned_splits: dict[str, str]) -> Manifest:
    samples = [replace(sample, split=_get_permitted_split(sample, learned_splits)) for sample in manifest.samples]
    if not (moved_count := sum(old.split != new.split for old, new in zip(manifest.samples, samples, strict=True))):
        return manifest
    if len({sample.split for sample in samples}) < len(SPLITS):
        # New photos may all have been assigned to training, so they are divided again.
        unseen = [sample for sample in samples if sample.photo not in learned_splits]
        unseen = assignment.assign_splits(unseen, assignment.UNSPLIT_FRACTIONS, 0, has_training_data=True)
        samples = [sample for sample in samples if sample.photo in learned_splits] + unseen
    note = f"{moved_count} images return to the training or validation split that they had in an earlier run."
    return exclude_held_out_drafts(replace(manifest, samples=samples, notes=[*manifest.notes, note]))


def _add_signatures(manifest: Manifest, signatures: Sequence[str]) -> Manifest:
    return replace(manifest, inherited=list(dict.fromkeys([*manifest.inherited, *signatures])))


def _get_permitted_split(sample: Sample, learned_splits: dict[str, str]) -> str:
    return min(str(sample.split), learned_splits.get(sample.photo, "test"), key=SPLITS.index)


def _find_learned_splits(manifest: Manifest, signatures: Sequence[str]) -> dict[str, str]:
    """Map each `photo` that `signatures` match to "train" if it was trained on, or else to "val"."""
    samples, learned = [*manifest.samples, *manifest.excluded], list(map(Signature.from_text, signatures))
    combined = [*(sample.signature for sample in samples), *learned]
    copy_labels = label_copies([s.digest for s in combined], [s.descriptor for s in combined])
    edges = [
        *grouping.link_equal_keys(sample.photo for sample in samples),
        *grouping.link_equal_keys(copy_labels),
        *grouping.link_sibling_crops(combined, [index < len(samples) for index in range(len(combined))]),
    ]
    labels = label_components(len(combined), edges)
    splits = grouping.group_by_key((signature.split for signature in learned), labels[len(samples) :])
    first_splits = {label: "train" if "train" in members else "val" for label, members in splits.items()}
    return {s.photo: first_splits[label] for s, label in zip(samples, labels, strict=False) if label in first_splits}


def _collect_signatures(seen: Manifest, found: Manifest) -> list[str]:
    """Return the learned signatures of `seen`. What its samples lack comes from `found` and from their files."""
    if seen.input_fingerprint:
        return seen.list_learned_signatures()
    descriptors = {sample.digest: sample.descriptor for sample in (*found.samples, *found.excluded)}

    def add_descriptor(sample: Sample) -> Sample:
        if sample.descriptor or sample.split == "test":
            return sample
        if sample.digest not in descriptors:
            with suppress(UnreadableError):
                photo = read_photo(seen.get_path(sample.image))
                descriptors[hash_pixels(photo)] = compute_descriptor(photo)
        return replace(sample, descriptor=descriptors.get(sample.digest, ""))

    stems = [PurePosixPath(sample.image).stem.casefold() for sample in seen.samples]
    names = map(grouping.qualify_source_name, infer_source_names(stems, [""] * len(stems)), stems)
    samples = [replace(add_descriptor(s), source_name=name) for s, name in zip(seen.samples, names, strict=True)]
    return replace(seen, samples=samples).list_learned_signatures()


def _require_test_samples(manifest: Manifest) -> Manifest:
    """Exclude the model-labelled test samples, and raise `UserError` if no test sample remains."""
    manifest = exclude_held_out_drafts(manifest)
    if manifest.split("test"):
        return manifest
    if draft_count := sum(sample.model_labelled for sample in manifest.excluded):
        raise UserError(
            f"{manifest.root} has no reviewed image to score: {draft_count} labels are model-labelled, and a model's "
            f"predictions are not ground truth. {REVIEW_REMEDY}"
        )
    raise UserError(
        f"{manifest.root} has no test image that this run was not trained on: it or an ancestor learned from each, "
        "from a copy or from a sibling crop. Give other photos, or set data.photo_pattern='.+' if files with similar "
        "names are separate photos."
    )
