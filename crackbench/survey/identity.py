"""Match photos to records by content, and give each a unique name and label."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from crackbench.data.decoding.images import decode_photo, hash_pixels
from crackbench.data.formats.names import normalize_text
from crackbench.errors import UserError
from crackbench.progress import end_progress, log_progress
from crackbench.survey.directory import hash_file
from crackbench.survey.discovery import Photo
from crackbench.survey.records import PhotoIdentity

logger = logging.getLogger(__name__)

MAX_NAME_BYTES = 220  # File systems allow 255, and a page, a number and an extension are appended.


def read_stamp(path: Path) -> list[int]:
    """Return size and times. The change time detects a replacement that keeps the size and modification time."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def is_source_unchanged(identity: PhotoIdentity) -> bool:
    """Return whether the file at `identity.source` still holds the photo."""
    path = Path(identity.source)
    with suppress(OSError):
        return read_stamp(path) == identity.stamp or hash_file(path) == identity.digest
    return False


def identify_photos(photos: Sequence[Photo], stored: Sequence[PhotoIdentity]) -> dict[Photo, PhotoIdentity]:
    """Return one entry for each distinct content in `photos`. Matching items of `stored` are updated in place."""
    by_content = {(digest, item.frame_index): item for item in stored for digest in item.earlier_digests}
    by_content |= {(item.digest, item.frame_index): item for item in stored}
    by_source = defaultdict(list)
    for item in stored:
        by_source[item.source, item.frame_index].append(item)
    missing = {item.pixel_hash: item for item in stored if item.pixel_hash and not os.path.lexists(item.source)}

    matches: dict[tuple[str, int], list[tuple[Photo, PhotoIdentity]]] = defaultdict(list)
    for photo, current in _hash_photos(photos, stored):
        key = (current.digest, photo.frame_index)
        previous = by_source.get((current.source, photo.frame_index), [])
        if key not in by_content and (previous or missing):
            # Geotagging and lossless conversion change the file but not the pixels, and may move it too.
            pixel_hash = _hash_photo_pixels(photo)
            match = next((item for item in previous if item.pixel_hash == pixel_hash), missing.get(pixel_hash))
            if match and match.frame_index == photo.frame_index:
                by_content[key] = match
            elif previous:
                logger.warning(
                    "%s holds a new photo, which is added. The results of the earlier one (%s) are kept.",
                    *(photo.path, ", ".join(item.photo for item in previous)),
                )
        identity = by_content.setdefault(key, current)
        matches[identity.digest, identity.frame_index].append((photo, current))

    identities, relocated = {}, []
    for key, copies in matches.items():
        identity = by_content[key]
        # A copy's name is usually the longer one, as in "a (1).jpg".
        copies.sort(key=lambda copy: (not identity.name or copy[1].source != identity.source, len(copy[1].source)))
        photo, current = copies[0]
        for copy, _ in copies[1:]:
            logger.info("%s is a copy of %s, and counts once.", copy.path, photo.path)
        identities[photo] = identity
        if not identity.name or identity.source != current.source:
            if identity.name and is_source_unchanged(identity):
                logger.info("%s is a copy of %s, and counts once.", photo.path, identity.source)
                continue
            relocated.append(photo)
            identity.photo = ""
        identity.earlier_digests = sorted({*identity.earlier_digests, identity.digest} - {current.digest})
        identity.source, identity.stamp, identity.digest = current.source, current.stamp, current.digest

    unnamed = {photo: _list_name_candidates(photo) for photo in relocated if not identities[photo].name}
    for photo, name in _assign_unique(unnamed, (item.name for item in stored), normalize_text, "{}-{}").items():
        identities[photo].name = name
    unlabelled = {photo: _list_label_candidates(photo) for photo in relocated}
    for photo, label in _assign_unique(unlabelled, (item.photo for item in stored), str, "{} ({})").items():
        identities[photo].photo = label
    return identities


def _hash_photos(photos: Sequence[Photo], stored: Iterable[PhotoIdentity]) -> Iterator[tuple[Photo, PhotoIdentity]]:
    digests = {(item.source, *item.stamp): item.digest for item in stored}
    for index, photo in enumerate(photos):
        log_progress("Hashing", index, len(photos))
        source, stamp = str(photo.path), read_stamp(photo.path)
        if (key := (source, *stamp)) not in digests:
            digests[key] = hash_file(photo.path)
        yield photo, PhotoIdentity(source=source, stamp=stamp, digest=digests[key], frame_index=photo.frame_index)
    end_progress("Hashing")


def _hash_photo_pixels(photo: Photo) -> str:
    with suppress(UserError):  # The job reports an unreadable photo.
        return hash_pixels(decode_photo(photo.path, photo.frame_index).pixels) if photo.kind == "photo" else ""
    return ""


def _list_name_candidates(photo: Photo) -> list[str]:
    page = f"-page{photo.frame_index + 1}" if photo.frame_index else ""
    paths = []
    for text in (photo.relative_path.stem, photo.relative_path.name):
        truncated = text.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")
        paths.append(photo.relative_path.with_name((truncated if truncated.strip(".") else "photo") + page))
    return [path.as_posix() for path in (*paths, *(photo.input_name / path for path in paths))]


def _list_label_candidates(photo: Photo) -> list[str]:
    page = f" (page {photo.frame_index + 1})" if photo.frame_index else ""
    return [path.as_posix() + page for path in (photo.relative_path, photo.input_name / photo.relative_path)]


def _assign_unique(
    candidates: dict[Photo, list[str]], existing: Iterable[str], normalize: Callable[[str], str], numbered_format: str
) -> dict[Photo, str]:
    """Give each photo its first candidate that no other photo has or requests, else the first one with a number."""
    assigned: dict[Photo, str] = {}
    taken = set(map(normalize, existing))
    for level in zip(*candidates.values(), strict=True):
        requests = {photo: text for photo, text in zip(candidates, level, strict=True) if photo not in assigned}
        counts = Counter(map(normalize, requests.values()))
        for photo, text in requests.items():
            if counts[key := normalize(text)] == 1 and key not in taken:
                assigned[photo] = text
                taken.add(key)
    numbers = Counter[str]()
    for photo, (base, *_) in candidates.items():
        while photo not in assigned:
            numbers[base] += 1
            if (key := normalize(text := numbered_format.format(base, numbers[base]))) not in taken:
                assigned[photo] = text
                taken.add(key)
    return assigned
