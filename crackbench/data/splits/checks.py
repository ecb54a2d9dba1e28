"""Turn a dataset's name or directory into a checked and split manifest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from crackbench.config.catalog import DatasetSpec, get_datasets
from crackbench.config.schema import DataConfig
from crackbench.data.decoding.mask_checks import MaskSummary
from crackbench.data.formats.layouts import discover_layout
from crackbench.data.formats.listing import Layout
from crackbench.data.formats.names import FileEntry
from crackbench.data.labels import find_label_conflicts
from crackbench.data.manifest import Manifest, Problem, Sample, compute_fingerprint
from crackbench.data.sources.locate import locate_dataset
from crackbench.data.splits import assignment, grouping, leaks
from crackbench.data.splits.duplicates import label_copies
from crackbench.data.splits.inspection import Inspection, inspect_samples
from crackbench.data.splits.merging import merge_manifests
from crackbench.data.splits.source_names import require_matching_pattern
from crackbench.errors import UserError

MAX_MESSAGES = 10


@dataclass(frozen=True)
class CheckReport:
    manifest: Manifest
    problems: list[Problem]
    leaks: list[dict[str, Any]]  # Between the given splits. The manifest no longer has them.
    format: str = ""
    is_official: bool = False  # Whether the given splits are those of a named dataset.

    @property
    def blockers(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.blocks]

    def require_manifest(self) -> Manifest:
        if not self.blockers:
            return self.manifest
        lines = truncate_messages([problem.message for problem in self.blockers])
        raise UserError("\n  ".join([f"{self.manifest.root} cannot be used as it is:", *lines]))


def format_leak_messages(report: CheckReport) -> list[str]:
    return [
        f"Leak between {' and '.join(leak['splits'])} ({leak['kind']}): {', '.join(leak['files'][:2])}"
        + (f" and {len(leak['files']) - 2} more." if len(leak["files"]) > 2 else ".")
        + " Its images in only one of these splits are used."
        for leak in report.leaks
    ]


def truncate_messages(messages: list[str]) -> list[str]:
    if len(messages) <= MAX_MESSAGES:
        return messages
    return [*messages[: MAX_MESSAGES - 1], f"`crackbench data check` lists all {len(messages)}."]


def split_dataset_names(dataset: str) -> list[str]:
    """`ccic+sdnet2018` names two datasets, unless a directory has exactly that name."""
    parts = dataset.split("+")
    return parts if all(parts) and not Path(dataset).expanduser().is_dir() else [dataset]


def is_directory_dataset(dataset: str) -> bool:
    """Return False for a named dataset or a merged one."""
    return dataset.lower() not in get_datasets() and len(split_dataset_names(dataset)) == 1


def check_dataset(dataset: str, config: DataConfig) -> CheckReport:
    locations = dict(locate_dataset(part, config.root) for part in split_dataset_names(dataset))
    layouts = {root: discover_layout(root, config.format) for root in locations}
    if config.photo_pattern:
        stems = [entry.stem for layout in layouts.values() for entry in layout.entries]
        require_matching_pattern(stems, config.photo_pattern)
    reports = [_check_directory(root, spec, layouts[root], config) for root, spec in locations.items()]
    if len(reports) == 1:
        return reports[0]
    return CheckReport(
        merge_manifests([report.manifest for report in reports], [report.is_official for report in reports]),
        [problem for report in reports for problem in report.problems],
        [leak for report in reports for leak in report.leaks],
        "+".join(report.format for report in reports),
    )


def apply_sample_limit(manifest: Manifest, config: DataConfig) -> Manifest:
    if config.limit is None or max(manifest.count_by_split().values()) <= config.limit:
        return manifest
    unused = set(manifest.samples) - set(assignment.subsample_splits(manifest.samples, config.limit, config.split_seed))
    note = f"Only {config.limit} images of each split are used."
    return replace(manifest.exclude_samples(unused, note), subsampled=True)


def require_trainable(manifest: Manifest) -> None:
    counts, samples = manifest.count_by_split(), [*manifest.samples, *manifest.excluded]
    draft_count = sum(sample.model_labelled for sample in samples)
    if draft_count and not (counts["val"] and counts["test"] and any(s.cracked for s in manifest.split("val"))):
        raise UserError(
            f"{manifest.root} has too few reviewed labels: {draft_count} of {len(samples)} are model-labelled, and "
            "those are only trained on. Validation and testing each need a reviewed photo with cracks. "
            + leaks.REVIEW_REMEDY
        )
    if not all(counts.values()):
        photo_count = len({sample.photo for sample in manifest.samples})
        raise UserError(
            f"{manifest.root} gives {counts['train']} training, {counts['val']} validation and {counts['test']} test "
            f"images, from {photo_count} source photos. Each split needs a photo of its own: add photos, or, if every "
            "file is a separate photo, set data.photo_pattern='.+'."
        )
    for split, purpose in (("train", "learn from"), ("val", "choose a checkpoint by")):
        if not any(sample.cracked for sample in manifest.split(split)):
            raise UserError(
                f"The {split} split of {manifest.root} has no crack pixels, so there is nothing to {purpose}. "
                "Add labelled cracks, or check data.crack_value. `crackbench evaluate` can still score this dataset."
            )


def _check_directory(root: Path, spec: DatasetSpec | None, layout: Layout, config: DataConfig) -> CheckReport:
    name = spec.name if spec else root.name
    mask_values = f"{spec.crack_value}/{spec.ignore_value or ''}" if spec and spec.crack_value else ""
    layout.samples = [replace(sample, dataset=name, mask_values=mask_values) for sample in layout.samples]
    samples, entries, problems = _inspect_layout(root, layout, spec, config)
    copy_labels = label_copies([sample.digest for sample in samples], [sample.descriptor for sample in samples])
    pattern = config.photo_pattern or (spec.photo_pattern if spec else None)
    samples = grouping.assign_photos(samples, entries, copy_labels, pattern)
    copy_sets = [copies for copies in grouping.group_by_key(samples, copy_labels).values() if len(copies) > 1]
    problems += map(_describe_copies, copy_sets)

    notes = _describe_provenance(spec, layout) + [problem.message for problem in problems if problem.kind == "excluded"]
    if skipped := {problem.files[0] for problem in problems if problem.kind in ("unreadable", "size mismatch")}:
        notes.append(f"{len(skipped)} broken files are left out.")
    if drafts := [sample for sample in samples if sample.model_labelled]:
        notes.append(f"{len(drafts)} labels are marked as model-labelled.")
    manifest = Manifest(
        name,
        str(root),
        samples,
        notes,
        has_splits=any(sample.split in ("val", "test") for sample in samples),
        input_fingerprint=compute_fingerprint([*samples, *(replace(draft, split="draft") for draft in drafts)]),
    )
    is_official = spec is not None and manifest.has_splits
    if manifest.has_splits:
        manifest = leaks.exclude_leaks(leaks.exclude_held_out_drafts(manifest), is_official)
    else:
        redundant = (sample for copies in copy_sets for sample in _list_redundant_patches(copies))
        manifest = manifest.exclude_samples(redundant, "{count} duplicate patches are left out.")
    if config.paper_split and spec and spec.paper_test:
        manifest = assignment.sample_test_split(manifest, spec.paper_test, config.split_seed)
    manifest = leaks.exclude_held_out_drafts(assignment.complete_splits(manifest, config.split_seed))
    return CheckReport(manifest, problems, leaks.find_leaks(samples, copy_labels), layout.format, is_official)


def _inspect_layout(
    root: Path, layout: Layout, spec: DatasetSpec | None, config: DataConfig
) -> tuple[list[Sample], list[FileEntry], list[Problem]]:
    """Return the usable samples, their file entries, and all problems."""
    inspections, entries, problems = [], [], list(layout.problems)
    results = inspect_samples(root, layout.samples, config)
    for result, sample, entry in zip(results, layout.samples, layout.entries, strict=True):
        if spec and (reason := spec.excluded.get(PurePosixPath(sample.image).stem)):
            problems.append(Problem("excluded", [sample.image], f"{sample.image} is left out: {reason}."))
        elif isinstance(result, Inspection):
            inspections.append(result)
            entries.append(entry)
            if result.frame_count > 1:
                message = f"{sample.image} has {result.frame_count} pages, and only the first is used."
                problems.append(Problem("unused pages", [sample.image], f"{message} Save each page as a file."))
        else:
            problems += result
    if not inspections and not any(problem.blocks for problem in problems):
        problems.append(Problem("empty", [], "No usable image is left. Repair the files named above.", blocks=True))
    masks = [(item.sample, item.mask) for item in inspections if item.mask]
    problems += find_label_conflicts(
        [MaskSummary(str(s.mask), m, s.crack_pixels / (s.height * s.width)) for s, m in masks]
    )
    return [item.sample for item in inspections], entries, problems


def _describe_provenance(spec: DatasetSpec | None, layout: Layout) -> list[str]:
    if spec is None:
        return []
    if spec.generated:
        return ["The data is synthetic: scores on it say nothing about real pavement."]
    counts = {split: sum(split in ("all", sample.split) for sample in layout.samples) for split in spec.official}
    if counts == spec.official:
        return []
    actual, expected = (" / ".join(f"{count:,}" for count in sizes.values()) for sizes in (counts, spec.official))
    if "all" in counts:
        return [f"Not the complete official set: {actual} of its {expected} images."]
    splits = " / ".join(counts)
    return [f"Not the complete official split: {actual} images, where the official {splits} has {expected}."]


def _describe_copies(copies: Sequence[Sample]) -> Problem:
    files = [copy.image for copy in copies]
    # A flipped or resized copy has another mask, so masks are compared only between identical images.
    masks_differ = len({(copy.digest, copy.mask_digest) for copy in copies}) > len({copy.digest for copy in copies})
    conflict = ", with different labels" if masks_differ or len({copy.label for copy in copies}) > 1 else ""
    return Problem("duplicate", files, f"{', '.join(files)} are the same image{conflict}.")


def _list_redundant_patches(copies: list[Sample]) -> list[Sample]:
    """One copy of a classified patch is kept, or none if its copies disagree on the class."""
    labels = {copy.label for copy in copies}
    return [] if None in labels else copies[1:] if len(labels) == 1 else copies
