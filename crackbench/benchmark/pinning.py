"""Keep a stored run's split and settings where defaults have changed since, so that its command still resumes it."""

import logging
from dataclasses import asdict, replace

from crackbench.config import typed
from crackbench.config.resolve import Request
from crackbench.config.schema import Config
from crackbench.data.manifest import Manifest, Sample
from crackbench.data.splits.lineage import contains_samples
from crackbench.storage.run_directory import RunDirectory

logger = logging.getLogger(__name__)

SPLIT_KEY = "split"  # Marks a run that was started on another run's pinned split.


def apply_pinned_settings(run: RunDirectory, config: Config, manifest: Manifest, request: Request) -> Config:
    """Return `config` with the stored value of each pinned key that the user has not set."""
    if not (keys := _read_pinned_keys(run)):
        return config
    stored, values = typed.flatten_mapping(asdict(run.read_config())), asdict(config)
    for key in stored.keys() & typed.flatten_mapping(values).keys() & set(keys):
        if not request.is_key_given(config.method, key):
            section, _, name = key.rpartition(".")
            (values[section] if section else values)[name] = stored[key]
    pinned = typed.parse_stored_config(values)
    is_replaced = request.overwrite and (run.has_finished() or run.list_changes(pinned, manifest))
    return config if is_replaced else pinned


def restore_pinned_split(
    runs: list[RunDirectory], configs: list[Config], found: Manifest, current: Manifest
) -> Manifest | None:
    """Return a stored run's split if the images and labels in `found` are its own, but `current` splits them otherwise.

    Only a run with pinned keys can predate the current rules. For any other, a new split means that the data changed.
    """
    for run in filter(_read_pinned_keys, runs):
        stored, start_from = run.read_manifest(), run.read_config().train.start_from
        # The stored split excludes from its test split only what this run's own ancestor has seen.
        if stored.fingerprint == current.fingerprint or any(
            c.train.start_from not in (None, start_from) for c in configs
        ):
            continue
        is_same_data = contains_samples(found, stored) and _has_same_test_split(found, stored)
        if is_same_data and (samples := _relocate_samples(found, stored)):
            logger.warning(
                "  The split stored in %s is kept, so that the runs here compare. With another out=, the current "
                "rules apply, which keep more copies of a photo out of the test split.",
                run.path,
            )
            return replace(stored, root=found.root, samples=samples, inherited=current.inherited)
    return None


def _read_pinned_keys(run: RunDirectory) -> list[str]:
    return RunDirectory.open(run.path).read_pinned_keys() if run.marker.is_file() and run.has_saved_work() else []


def _has_same_test_split(found: Manifest, stored: Manifest) -> bool:
    """Return False if the user has moved an image into or out of a given test split."""
    stored_splits = {sample.image: sample.split for sample in stored.samples}
    return not stored.has_splits or all(
        (sample.split == "test") == (stored_splits[sample.image] == "test")
        for sample in found.samples
        if sample.image in stored_splits
    )


def _relocate_samples(found: Manifest, stored: Manifest) -> list[Sample] | None:
    """Return the current record of each stored sample, in its stored split, or None if any file has moved."""
    current = {(sample.image, sample.content_key): sample for sample in (*found.excluded, *found.samples)}
    if any((sample.image, sample.content_key) not in current for sample in stored.samples):
        return None
    return [replace(current[s.image, s.content_key], split=s.split, photo=s.photo) for s in stored.samples]
