"""Read split lists such as `train.txt`: one sample a line, by name or path, with or without further columns."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from crackbench.data.formats import names
from crackbench.data.formats.listing import Layout, Listing
from crackbench.data.formats.names import FileEntry, PathContext
from crackbench.data.formats.photo_index import PhotoIndex
from crackbench.data.formats.text_files import read_json, read_lines, read_text, report_parse_errors, search_header
from crackbench.data.manifest import Problem

LIST_SUFFIXES = (".txt", ".lst", ".list", ".flist", ".csv", ".tsv")
MAPPING_SUFFIXES = (".json", ".yaml", ".yml")
MAX_COLUMN_CHARACTERS = 1000
HEADING = re.compile(r"(?:images?|img|photos?|files?)?[ _]?(?:name|path|id|file)?s?")
SEPARATOR = re.compile(r"[\s,;|]+")
COLUMN_SEPARATOR = re.compile(r"[\t,;|]")
SPLIT_TABLE_STEM = re.compile(r"(?:data(?:set)?|train(?:val)?test)?splits?(?:final)?|train(?:val)?test")
SPLIT_COLUMN = re.compile(rb"\A(?:[^\n]*[,;\t]|\W*)[ \"]*(?:split|subset|set|partition)[ \"]*[,;\t\r\n]", re.IGNORECASE)
JSON_LIST = re.compile(rb'\A[^{\w]*\[\s*"')
Row = tuple[str, str, str]  # The location for messages, the text that names the photo, and the split.


def parse_split_name(name: str) -> str | None:
    """Return the split if `name` is a split's name alone, such as `Validation`."""
    text = names.normalize_text(name).strip("\"' ")
    return next((split for split, words in names.SPLIT_WORDS.items() if re.fullmatch(words, text)), None)


def find_unpaired_names(contexts: set[PathContext]) -> set[str]:
    """Return the ambiguous split names that lack a counterpart in another split, as `cfd_test` has in `cfd_train`."""
    qualifiers = {c: names.list_qualifiers(c.ambiguous_split_name or "") for c in contexts if c.split}
    pairs = {(key, context.split) for context, key in qualifiers.items()}
    return {
        context.ambiguous_split_name
        for context, key in qualifiers.items()
        if context.ambiguous_split_name and sum((key, split) in pairs for split in names.SPLIT_WORDS) < 2
    }


def read_split_lists(listing: Listing, layout: Layout) -> tuple[dict[FileEntry, str], list[Problem]]:
    """Return the split of each listed photo of `layout`."""
    problems: list[Problem] = []
    lists = _select_lists(listing, layout, problems) if layout.split_lists is None else layout.split_lists
    rows_by_file = {path: list(_read_list(listing.root, path, split)) for path, split in lists.items()}
    if not lists and layout.split_lists is None:
        rows_by_file = _read_tables(listing, layout, problems)
    index = PhotoIndex(layout.entries if rows_by_file else [])
    splits: dict[FileEntry, str] = {}
    defaults: dict[FileEntry, str] = {}
    for path, rows in rows_by_file.items():
        # Pascal VOC's trainval.txt repeats train.txt and val.txt, which take precedence.
        target = defaults if "trainval" in names.normalize_name(path.stem) and path in lists else splits
        files, match_count = [path.as_posix()], 0
        for location, line, split in rows:
            photos = _find_listed_photos(index, line, path, split)
            match_count += bool(photos)
            if not photos and not HEADING.fullmatch(names.normalize_text(_list_prefixes(line)[-1])):
                message = f"{location}: '{line[:200]}' matches no labelled photo. Correct or delete the line."
                problems.append(Problem("missing", files, message))
            elif len(photos) > 1:
                message = f"{location}: '{line}' matches {len(photos)} photos. Add its directory to the line."
                problems.append(Problem("ambiguous list", files, message, blocks=True))
            elif photos and target.setdefault(photos[0], split) != split:
                message = f"{location}: '{line}' is also listed for {target[photos[0]]}. Keep it in one list."
                problems.append(Problem("ambiguous list", files, message, blocks=True))
        if not match_count:
            message = f"{path} matches no labelled photo. List one file name a line, or move it out of the dataset."
            problems.append(Problem("unusable list", files, message, blocks=True))
    return defaults | splits, problems


def _select_lists(listing: Listing, layout: Layout, problems: list[Problem]) -> dict[Path, str]:
    """Prefer `train.txt` and `train_images.txt` to `cfd_train.txt`, and use those only where they list photos."""
    photo_stems = {image.stem for image in listing.images}  # YOLO names its label files after the photos.
    paths = [p for p in listing.get_paths(*LIST_SUFFIXES) if names.get_normalized_stem(p.stem) not in photo_stems]
    paths += [
        path
        for path in listing.get_paths(".json")
        if parse_split_name(path.stem) and search_header(listing.root / path, JSON_LIST)
    ]
    if any(path.parent.parts[-2:] == ("ImageSets", "Segmentation") for path in paths):
        paths = [path for path in paths if "ImageSets" not in path.parts or path.parent.name == "Segmentation"]
    contexts = {path: names.parse_directory_names((path.stem,)) for path in paths if not _is_split_table(path)}
    splits = {path: context.split for path, context in contexts.items() if context.split}
    plain = [p for p in splits if not contexts[p].ambiguous_split_name and contexts[p].role != "mask"]
    selected = {path: splits[path] for path in plain if splits[path] != "eval"}  # eval.txt may hold scores instead.
    if candidates := [path for path in (plain if selected else splits) if path not in selected]:
        index = PhotoIndex(layout.entries)
        selected |= {
            p: splits[p] for p in candidates if _lists_photos(index, p, _read_list(listing.root, p, splits[p]))
        }
    unpaired = find_unpaired_names({contexts[path] for path in selected})
    for path in (path for path in selected if path.stem in unpaired):
        message = (
            f"{path} lists photos, but its name is ambiguous. If it is the {splits[path]} split, rename it to "
            f"{splits[path]}{path.suffix}. Otherwise move it out of the dataset."
        )
        problems.append(Problem("ambiguous list", [path.as_posix()], message, blocks=True))
    return selected


def _is_split_table(path: Path) -> bool:
    return bool(SPLIT_TABLE_STEM.fullmatch(names.normalize_name(path.stem)))


def _lists_photos(index: PhotoIndex, path: Path, rows: Iterable[Row]) -> bool:
    matches = [bool(_find_listed_photos(index, line, path, split)) for _, line, split in rows]
    return 2 * sum(matches) >= max(len(matches), 1)


def _read_list(root: Path, path: Path, split: str) -> Iterator[Row]:
    if path.suffix.lower() == ".json":
        return ((str(path), str(item), split) for item in read_json(root / path))
    return ((f"{path}, line {line_number}", line, split) for line_number, line in read_lines(root / path))


def _read_tables(listing: Listing, layout: Layout, problems: list[Problem]) -> dict[Path, list[Row]]:
    """Read the files named like `splits.csv`, or else, unless directories give splits, any table with that column."""
    has_splits = any(entry.context.split for entry in layout.entries)
    paths = filter(_is_split_table, listing.get_paths(*LIST_SUFFIXES, *MAPPING_SUFFIXES))
    tables = {path: list(_read_table(listing.root, path)) for path in paths}
    if not tables and not has_splits:
        for path in (*listing.search_headers(".csv", SPLIT_COLUMN), *listing.search_headers(".tsv", SPLIT_COLUMN)):
            if _lists_photos(PhotoIndex(layout.entries), path, rows := list(_read_table(listing.root, path))):
                return {path: rows}
    for path in (path for path, rows in tables.items() if not rows):
        message = f"{path} gives no photo a split. Name train, val or test for each, or move it out of the dataset."
        blocks = not has_splits and not any(tables.values())
        problems.append(Problem("unusable list", [path.as_posix()], message, blocks))
    return {path: rows for path, rows in tables.items() if rows}


def _read_table(root: Path, path: Path) -> Iterator[Row]:
    """Read lines with a split's name as a column, or a mapping of splits to lists of photos, or of photos to splits."""
    if path.suffix.lower() not in MAPPING_SUFFIXES:
        for line_number, line in read_lines(root / path):
            columns = SEPARATOR.split(line)
            if split := next(filter(None, map(parse_split_name, reversed(columns))), None):
                text = SEPARATOR.split(line, maxsplit=1)[-1] if parse_split_name(columns[0]) else line
                yield f"{path}, line {line_number}", text, split
        return
    with report_parse_errors(path):
        is_json = path.suffix.lower() == ".json"
        content = read_json(root / path) if is_json else yaml.load(read_text(root / path), yaml.BaseLoader)
    content = content[0] if isinstance(content, list) and content else content  # The first of nnU-Net's folds.
    for key, value in content.items() if isinstance(content, dict) else ():
        context = names.parse_directory_names((key,))
        if isinstance(value, str) and (split := parse_split_name(value)):
            yield f"{path}, key '{key}'", key, split
        elif isinstance(value, list) and context.split and not context.ambiguous_split_name and context.role != "mask":
            # Nested values are not converted to text, since YAML aliases can make that exponentially long.
            items = (str(item) for item in value if isinstance(item, str | int))
            yield from ((f"{path}, key '{key}'", item, context.split) for item in items)


def _list_prefixes(line: str) -> list[str]:
    """Return the line, then its ever shorter prefixes, since a name may itself contain a separator."""
    ends = [len(line), *reversed([match.start() for match in SEPARATOR.finditer(line[:MAX_COLUMN_CHARACTERS])])]
    return [line[:end].strip("\"' ") for end in ends]


def _find_listed_photos(index: PhotoIndex, line: str, source: Path, split: str) -> list[FileEntry]:
    # The shortest prefix with an image extension is the photo. A longer one could end in its mask's name.
    prefixes = _list_prefixes(line)
    with_extension = [p for p in reversed(prefixes) if names.get_normalized_stem(p) != names.normalize_text(p)]
    # A row number or another column may precede the photo.
    texts = [text for p in with_extension[:1] for text in (p, COLUMN_SEPARATOR.split(p)[-1].strip("\"' "))] or prefixes
    return next(filter(None, (index.find_photos(text, source, split) for text in texts)), [])
