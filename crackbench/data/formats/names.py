"""Walk a directory tree, and parse file and directory names into split, role and class."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from crackbench.errors import UserError

# Formats that cameras write. A file in one of them is never inferred to be the mask of a file with the same stem.
CAMERA_EXTENSIONS = (
    *(".heic", ".heif", ".hif", ".avif", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    *(".jp2", ".j2k", ".j2c", ".jpf", ".jpx", ".webp"),
)
# Of two files with one stem in one directory, the one whose extension comes later is the mask.
EXTENSIONS = (*CAMERA_EXTENSIONS, ".tif", ".tiff", ".ppm", ".pnm", ".bmp", ".pgm", ".pbm", ".png", ".gif", ".mat")
SURVEY_MARKER = "crackbench-survey.json"
SURVEY_DIRECTORIES = ("masks", "overlays", "probabilities", "disagreement", "labelme", "coco", "records")
MAX_FILES = 2_000_000
MAX_RUN_MARKER_BYTES = 65_536
SYSTEM_DIRECTORIES = {"__macosx", "$recycle.bin", "system volume information", "@eadir", "__pycache__"}

SPLIT_WORDS = {
    "train": "train(?:ing|val)?",
    "val": "val(?:id(?:ation|ate)?)?|dev",
    "test": "test(?:ing)?|holdout|heldout",
    "eval": "eval(?:uation)?",  # Validation if there is a test split, and otherwise the test split.
}
MASK_WORDS = (
    r"masks?|labels?|labs?|gts?|ground|truths?|groundtruths?|anns?|annos?|annots?|annotations?"
    r"|segs?|segmentations?|segmentationclass|targets?"
)
PHOTO_WORDS = r"images?|imgs?|photos?|pics?|pictures?|jpegimages|rgb|inputs?|raw|originals?|sat"
LAYOUT_WORD = re.compile(
    "(?:{})?".format("|".join(f"(?P<{split}>{words})" for split, words in SPLIT_WORDS.items()))
    + rf"(?:(?P<mask>{MASK_WORDS}|bw|binary|manual)|(?P<photo>{PHOTO_WORDS})"
    + r"|crops?|data|set|dir|(?:file)?list|files|split|ids|pairs?)?"
)
# Words that describe a subset of a dataset, unlike `track` in `test_track`.
NEUTRAL_WORD = re.compile(
    r"cracks?|datasets?|aug(?:mented)?|resized|cropped|patch(?:es)?|tiles?|samples?|full|final|new|v|obj|folder"
    r"|instances|coco|json|txt|png|jpe?g|(?:file)?names|idx|index"
)
AMBIGUOUS_ROLE_NAMES = ("lab", "ground", "target", "bw", "binary", "manual")
CRACK_DIRECTORY = re.compile(r"positives?|pos|(?:with)?crack(?:s|ed)?|c[dpw]")
CLEAN_DIRECTORY = re.compile(r"negatives?|neg|(?:no|non|not|un|without)crack(?:s|ed)?|crackfree|intact|clean|u[dpw]")


def _compile_affix(words: str) -> re.Pattern[str]:
    return re.compile(rf"[ ._-]+(?:{words})$|^(?:{words})(?:[ ._-]+|(?=\d))")


MASK_AFFIX = _compile_affix(MASK_WORDS)
# These are removed from the name of a known mask, but do not make a file a mask.
MASK_NAME_AFFIX = _compile_affix(rf"ground[ _-]truth|{MASK_WORDS}|cracks?(?:[ _-]mask)?|l|bin(?:ary)?|bw|manual\d?")
PHOTO_AFFIX = _compile_affix(PHOTO_WORDS)
PREDICTION_AFFIX = _compile_affix(rf"{MASK_WORDS}|preds?|predictions?|probs?|fused|out|output")
INNER_EXTENSION = re.compile("(?:{})+$".format("|".join(re.escape(extension) for extension in EXTENSIONS)))


@dataclass(frozen=True)
class PathContext:
    """The split, role and class that the directories above a file imply."""

    split: str | None = None
    role: Literal["photo", "mask"] | None = None
    label: int | None = None
    site_words: tuple[str, ...] = ()  # The remaining words, such as a site's name.
    ambiguous_split_name: str | None = None  # The name that gave `split`, if it may be a site's, such as `test_track`.
    is_role_ambiguous: bool = False  # `role` comes from a name that may be a site's, such as `mask_lane`.


@dataclass(frozen=True)
class FileEntry:
    path: Path
    context: PathContext
    stem: str

    def __hash__(self) -> int:
        return hash(self.path)  # Cached by `Path`. Pairing hashes each entry many times.

    def strip_affix(self, affix: re.Pattern[str]) -> str:
        return INNER_EXTENSION.sub("", affix.sub("", self.stem, count=1))

    def replace_split(self, source: PathContext) -> "FileEntry":
        """Return this entry with the split of `source`, unless that is missing or more ambiguous than its own."""
        if not source.split or (source.ambiguous_split_name and self.context.split):
            return self
        context = replace(self.context, split=source.split, ambiguous_split_name=source.ambiguous_split_name)
        return replace(self, context=context)


def normalize_text(text: str) -> str:
    """macOS stores accents as separate characters, pasted text has no-break spaces, and Windows ignores case."""
    return unicodedata.normalize("NFKC", text).casefold()


def normalize_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", normalize_text(name))


def get_normalized_stem(name: str) -> str:
    return INNER_EXTENSION.sub("", normalize_text(name)).strip()


def split_words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", normalize_text(name))


def list_qualifiers(name: str) -> tuple[str, ...]:
    """Return the words of `name` that may belong to a site's name, numbers excluded."""
    words = (word for word in split_words(name) if not word.isdigit())
    return tuple(word for word in words if not LAYOUT_WORD.fullmatch(word) and not NEUTRAL_WORD.fullmatch(word))


@cache
def parse_directory_names(directories: tuple[str, ...]) -> PathContext:
    """A deeper name overrides its parents, unless it is ambiguous: `train/test_track` is a site in the train split."""
    if not directories:
        return PathContext()
    parent, name = parse_directory_names(directories[:-1]), directories[-1]
    for label, pattern in enumerate((CLEAN_DIRECTORY, CRACK_DIRECTORY)):
        if pattern.fullmatch(normalize_name(name)):
            return replace(parent, label=label)
    words = split_words(name)
    # Below images/ or masks/, a name such as `training_ground` is a site.
    has_role = parent.role and not parent.is_role_ambiguous and "truth" not in words
    matches = {
        word: None if has_role and word in AMBIGUOUS_ROLE_NAMES else LAYOUT_WORD.fullmatch(word) for word in words
    }
    meanings = {meaning for match in matches.values() if match for meaning, text in match.groupdict().items() if text}
    other_words = [word for word in words if not matches[word]]
    result = replace(parent, site_words=(*parent.site_words, *other_words))
    if split := next((split for split in SPLIT_WORDS if split in meanings), None):
        is_ambiguous = not all(map(NEUTRAL_WORD.fullmatch, other_words)) or meanings >= {"train", "test"}
        if not (is_ambiguous and parent.split):
            result = replace(result, split=split, ambiguous_split_name=name if is_ambiguous else None)
    if meanings & {"mask", "photo"}:
        is_ambiguous = bool(list_qualifiers(name)) or normalize_text(name) in AMBIGUOUS_ROLE_NAMES
        if not (is_ambiguous and parent.role and not parent.is_role_ambiguous):
            result = replace(result, role="mask" if "mask" in meanings else "photo", is_role_ambiguous=is_ambiguous)
    return result


def walk_files(root: Path) -> Iterator[Path]:
    """Yield the files below `root` in sorted order, except hidden and system files and crackbench's own outputs."""

    def raise_listing_error(error: OSError) -> None:
        raise UserError(f"{error.filename} cannot be listed: {error.strerror}. Check its permissions.")

    file_count = 0
    for directory_name, subdirectories, file_names in os.walk(root, onerror=raise_listing_error, followlinks=True):
        directory = Path(directory_name)
        if "run.json" in file_names and _is_run_marker(directory / "run.json"):
            subdirectories.clear()
            continue
        if SURVEY_MARKER in file_names:
            subdirectories[:] = set(subdirectories) - set(SURVEY_DIRECTORIES)
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if not name.startswith(".")
            and normalize_text(name) not in SYSTEM_DIRECTORIES
            and not _is_symlink_cycle(directory / name)
        )
        if (file_count := file_count + len(file_names)) > MAX_FILES:
            raise UserError(f"{root} contains over {MAX_FILES:,} files. Pass the dataset's own directory.")
        yield from (directory / name for name in sorted(file_names) if not name.startswith((".", "~$")))


def _is_run_marker(path: Path) -> bool:
    """Survey vehicles and experiment trackers also write a `run.json`."""
    try:
        with path.open("rb") as stream:
            content = json.loads(stream.read(MAX_RUN_MARKER_BYTES))
        return "format_version" in content and "crackbench" in content["versions"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def _is_symlink_cycle(directory: Path) -> bool:
    return directory.is_symlink() and any(
        parent.resolve().is_relative_to(directory.resolve()) for parent in directory.parents
    )


def count_common_directories(paths: list[Path]) -> int:
    """Directories that contain every file, as an unpacked archive's do, imply nothing about any one file."""
    return len(Path(os.path.commonpath({path.parent for path in paths})).parts) if paths else 0


def build_file_entries(paths: list[Path]) -> list[FileEntry]:
    depth = count_common_directories(paths)
    return [
        FileEntry(path, parse_directory_names(path.parts[depth:-1]), get_normalized_stem(path.name)) for path in paths
    ]
