"""Splits for cross-validation: folds of source photos, and a test split from a dataset that is not trained on."""

from dataclasses import replace

from crackbench.config.schema import DataConfig
from crackbench.data.manifest import Manifest
from crackbench.data.splits import checks
from crackbench.data.splits.assignment import HELD_OUT_FRACTIONS, assign_splits
from crackbench.data.splits.leaks import exclude_held_out_drafts
from crackbench.data.splits.merging import merge_manifests
from crackbench.errors import UserError


def select_split(found: Manifest, config: DataConfig) -> Manifest:
    """Apply `config.train_on`, `config.limit` and `config.fold` to a checked dataset."""
    if config.train_on:
        others = [checks.check_dataset(dataset, config).require_manifest() for dataset in config.train_on]
        found = hold_out_dataset(found, others)
    # The limit comes before the folds, so that all folds divide the same images.
    manifest = checks.apply_sample_limit(found, config)
    if config.num_folds is None and config.fold is None:
        return manifest
    if config.num_folds is None or config.fold is None or config.fold >= config.num_folds:
        raise UserError(
            f"data.fold is {config.fold} and num_folds is {config.num_folds}. "
            "Set num_folds, and a data.fold from 0 to one less than it."
        )
    return select_fold(manifest, config.fold, config.num_folds, config.split_seed)


def select_fold(manifest: Manifest, fold: int, fold_count: int, seed: int) -> Manifest:
    """Test on one of `fold_count` disjoint groups of source photos, and train and validate on the others."""
    photo_count = len({sample.photo for sample in manifest.samples if not sample.model_labelled})
    if photo_count < fold_count:
        raise UserError(
            f"num_folds is {fold_count}, but {manifest.name} has {photo_count} source photos with reviewed labels. "
            "Lower num_folds, or add photos."
        )
    by_fold = assign_splits(manifest.samples, {str(index): 1 / fold_count for index in range(fold_count)}, seed)
    test = [replace(sample, split="test") for sample in by_fold if sample.split == str(fold)]
    fractions = {"train": 1 - HELD_OUT_FRACTIONS["val"], "val": HELD_OUT_FRACTIONS["val"]}
    others = assign_splits([sample for sample in by_fold if sample.split != str(fold)], fractions, seed)
    note = (
        f"All {len(by_fold):,} images are divided into {fold_count} folds by source photo, with seed {seed}. "
        f"Each fold is tested by a model that trains on the others, less {fractions['val']:.0%} for validation."
    )
    notes = [*_list_data_notes(manifest), note]
    # With `has_splits`, a warm start excludes the photos that it has learned from, and moves none between folds.
    folded = replace(manifest, samples=others + test, notes=notes, split_notes=[note], has_splits=True)
    return exclude_held_out_drafts(folded)


def hold_out_dataset(held_out: Manifest, others: list[Manifest]) -> Manifest:
    """Train and validate on those splits of `others`. Test on the given test split of `held_out`, or on all of it."""
    if not held_out.has_splits:
        samples = [replace(sample, split="test") for sample in held_out.samples]
        held_out = replace(held_out, samples=samples, notes=_list_data_notes(held_out))
    parts = [replace(other, samples=[*other.split("train"), *other.split("val")]) for other in others]
    test = exclude_held_out_drafts(replace(held_out, samples=held_out.split("test")))
    # As an official test split, it stays whole: its copies and sibling crops leave the training data instead.
    merged = merge_manifests([replace(part, notes=[]) for part in (*parts, test)], [False] * len(parts) + [True])
    note = f"Trained and validated on {'+'.join(other.name for other in others)}, and on no image of {held_out.name}."
    return replace(
        merged, name=held_out.name, notes=[*test.notes, note, *merged.notes], split_notes=[], has_splits=True
    )


def _list_data_notes(manifest: Manifest) -> list[str]:
    return [note for note in manifest.notes if note not in manifest.split_notes]
