"""Group the images that come from one source photo, by name and by content."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from typing import TypeVar

from crackbench.data.formats.names import FileEntry
from crackbench.data.manifest import Sample, Signature
from crackbench.data.splits.duplicates import label_components
from crackbench.data.splits.source_names import get_site_prefix, infer_source_names, match_source_names

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Edge = tuple[int, int]

MIN_DISTINCTIVE_LENGTH = 4  # Shorter source names, such as 12, recur in unrelated datasets.


def group_by_key(items: Iterable[Item], keys: Iterable[Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        groups[key].append(item)
    return groups


def group_by_photo(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    return group_by_key(samples, (sample.photo for sample in samples))


def link_equal_keys(keys: Iterable[Hashable]) -> Iterator[Edge]:
    """Yield edges that connect the indices of equal keys."""
    first_indices: dict[Hashable, int] = {}
    return ((first_indices.setdefault(key, index), index) for index, key in enumerate(keys))


def link_sibling_crops(signatures: Sequence[Signature], origins: Sequence[Hashable]) -> Iterator[Edge]:
    """Yield edges that connect images with one source name in different `origins`, such as datasets."""
    for source_hash, indices in group_by_key(range(len(signatures)), (s.source_hash for s in signatures)).items():
        names = {(origins[index], signatures[index].stem_hash) for index in indices}
        if source_hash and len({origin for origin, _ in names}) > 1 and not _has_repeated_stem(names):
            yield from ((indices[0], index) for index in indices)


def _has_repeated_stem(names: Set[tuple[Hashable, str]]) -> bool:
    """Take (origin, stem) pairs. A stem in two origins is a copy, which is found by content, or restarted numbering."""
    return len({stem for _, stem in names}) < len(names)


def assign_photos(
    samples: Sequence[Sample], entries: Sequence[FileEntry], copy_labels: Sequence[int], pattern: str | None
) -> list[Sample]:
    """Set `photo` and `source_name`. `pattern` replaces the inference from affixes."""
    stems = [entry.stem for entry in entries]
    if pattern is None:
        directories = [get_site_prefix(entry.context.site_words) for entry in entries]
        source_names = infer_source_names(stems, directories)
        photos = [directory + name for directory, name in zip(directories, source_names, strict=True)]
    else:
        photos = list(source_names := match_source_names(stems, pattern))
    for photo, indices in group_by_key(range(len(samples)), photos).items():
        if _has_repeated_stem({(samples[index].split, stems[index]) for index in indices}):
            for index in indices:
                if samples[index].split in ("val", "test"):
                    photos[index] = f"{samples[index].split}/{photo}"
    photos = merge_photos(photos, link_equal_keys(copy_labels))
    return [
        replace(sample, photo=photo, source_name=qualify_source_name(name, stem))
        for sample, photo, name, stem in zip(samples, photos, source_names, stems, strict=True)
    ]


def qualify_source_name(name: str, stem: str) -> str:
    """Return the form of `name` that is compared between datasets, or an empty string if it is too common."""
    if len(name) < MIN_DISTINCTIVE_LENGTH:
        return ""
    # A bare number keeps its separator: DeepCrack's 11142-1 and CCIC's 11142_1 are unrelated.
    return stem[: len(name) + 1] if name.isdigit() and stem.startswith(name) else name


def merge_photos(photos: Sequence[str], edges: Iterable[Edge]) -> list[str]:
    """Give the photos that `edges` connect one name: the first in sort order."""
    labels = label_components(len(photos), [*link_equal_keys(photos), *edges])
    names = {label: min(members) for label, members in group_by_key(photos, labels).items()}
    return [names[label] for label in labels]
