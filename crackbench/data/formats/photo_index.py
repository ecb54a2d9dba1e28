"""Resolve a path that a list or annotation file contains to a photo."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from crackbench.data.formats.names import FileEntry, get_normalized_stem, normalize_text

Parts = tuple[str, ...]


class PhotoIndex:
    """Lookups take constant time, even where thousands of directories use the same file names."""

    def __init__(self, photos: Iterable[FileEntry]) -> None:
        self._by_stem: dict[str, list[FileEntry]] = defaultdict(list)
        self._by_directory: dict[str, dict[tuple[Parts, Parts], list[FileEntry]]] = {}
        for photo in photos:
            for stem in {photo.stem, get_normalized_stem(photo.path.name)}:
                self._by_stem[stem].append(photo)

    def find_photos(self, written_path: str, source: Path, split: str | None = None) -> list[FileEntry]:
        """Return the best matches of `written_path`, which may be another machine's, as it appears in `source`.

        Photos nearest to `source` rank first, then those with the longest matching path suffix, then those in `split`.
        """
        *directories, name = normalize_text(written_path).replace("\\", "/").split("/")
        candidates = self._by_stem.get(stem := get_normalized_stem(name), [])
        if len(candidates) < 2:
            return candidates
        index = self._index_directories(stem)
        candidates = next(index[key] for key in _list_keys(source.parts[:-1], tuple(directories)) if key in index)
        ranks = [(photo.context.split == split, normalize_text(photo.path.name) == name) for photo in candidates]
        best_rank = max(ranks)
        return [photo for photo, rank in zip(candidates, ranks, strict=True) if rank == best_rank]

    def _index_directories(self, stem: str) -> dict[tuple[Parts, Parts], list[FileEntry]]:
        if stem not in self._by_directory:
            index = self._by_directory[stem] = defaultdict(list)
            files = self._by_stem[stem]
            for photo in [file for file in files if file.context.role != "mask"] or files:
                directories = photo.path.parts[:-1]
                for key in _list_keys(directories, tuple(map(normalize_text, directories))):
                    index[key].append(photo)
        return self._by_directory[stem]


def _list_keys(prefix: Parts, suffix: Parts) -> Iterator[tuple[Parts, Parts]]:
    """Yield each start of `prefix` with each end of `suffix`, longest first."""
    return product(
        (prefix[:end] for end in range(len(prefix), -1, -1)), (suffix[start:] for start in range(len(suffix) + 1))
    )
