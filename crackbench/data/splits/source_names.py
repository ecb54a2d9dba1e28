"""Infer the source photo of each image from the tile, augmentation and copy affixes of its file name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from crackbench.errors import UserError

SEPARATOR = r"[ _-]+"
WORD_START = r"(?<![a-z])"
END = rf"(?:{SEPARATOR}(?:img|image|raw|rgb|sat|input|leftimg8bit))?$"
EXTENSION = r"(?:jpe?g|jfif|png|bmp|tiff?|webp|gif|hei[cf]|avif|jp2|dng)"
COPY_WORD = r"(?:copy|copie|c[oó]pia|kopie|kopi|kopia|копия|副本|拷贝|コピー|복사본|edit|edited|duplicate)"
GEOMETRIC_WORD = (
    r"(?:aug(?:ment(?:ed|ation)?)?|[hv]?flip(?:ped)?(?:[ _-]?(?:lr|ud|tb|hv|[hvxy]|horizontal|vertical))?"
    r"|mirror(?:ed)?|rot(?:ated?|ation)?|transposed?)"
)
AUGMENTATION_WORD = (
    rf"(?:{GEOMETRIC_WORD}|[hv]f|horizontal|vertical|bright(?:ness|er|ened)?|dark(?:er|ened)?|contrast|gamma|clahe|hsv"
    r"|blur(?:red)?|gauss(?:ian)?|nois[ey]|sharp(?:en(?:ed)?)?|jitter(?:ed)?|color|gr[ae]y(?:scale)?|elastic"
    r"|scaled?|resized?|zoom(?:ed)?|shift(?:ed)?|shear(?:ed)?|translated?|crop(?:ped)?|orig(?:inal)?)"
)
TILE_WORD = r"(?:crop|tile|patch|part|chip|slice|piece|block|window|sub)"
AXIS = r"(?:[xyrcij]|row|col(?:umn)?|[xy]min|top|left)[ _=-]?\d+"
UNPADDED = r"(?:[1-9]\d{0,4}|0\d?)"
PADDED_PAIR = "|".join(rf"\d{{{width}}}[_-]\d{{{width}}}" for width in (3, 4, 5))
REGION_WORD = r"(?:(?:top|bottom|upper|lower)[ _-]?(?:left|right)|[tb][lr]|[ns][we]|q[1-4])"

# No affix starts inside or before one of these: their numbers distinguish photos.
YEAR, MONTH, DAY = r"(?:19[89]|20[0-3])\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
DATE = rf"(?<!\d)(?:{YEAR}[._-]?{MONTH}[._-]?{DAY}|{DAY}[._-]{DAY}[._-]{YEAR})(?!\d)"
MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
COUNTER_WORD = r"(?:img|image|dsc[nf]?|dji|pxl|gopr|photo|pic|picture|frame|crack|sample|scan|shot|capture)"
IDENTIFIER = re.compile(
    rf"{DATE}(?:[ _t-]+(?:\d\d[._-]\d\d[._-]\d\d(?!\d)|\d+))?"
    rf"|{WORD_START}{MONTH_NAME}[ _-]?{YEAR}(?:{SEPARATOR}\d+)?"
    r"|(?<!\d)[0-2]\d[.:-][0-5]\d[.:-][0-5]\d(?!\d)"
    rf"|(?:^{COUNTER_WORD}|{WORD_START}frame)[ _-]*\d+|{WORD_START}{COUNTER_WORD}[ _-]*\(?\d+\)?$"
    rf"|{WORD_START}(?:vid|video|clip|cam|camera|seq|sequence|mvi|mov)[ _-]?\d+{SEPARATOR}\d+"
    r"|\.(?:mp4|mov|avi|mkv)\D*\d+"
)


@dataclass(frozen=True)
class AffixRule:
    """An affix to remove. Where a serial number could look the same, the names as a whole must support it."""

    pattern: str
    min_source_count: int = 1
    max_fraction: float = 1.0  # Of the images, for any one source photo.
    counts_other_names: bool = True  # Whether names without the affix count towards the two limits above.
    repeats: bool = False  # Whether several source photos must have an affix in common.
    uniform: bool = False  # Whether all source photos must have the same two or more affixes.
    starts_low: bool = False  # Whether some index must be below 100, unlike a counter that outgrew its padding.
    is_prefix: bool = False


AFFIX_RULES = (
    # Roboflow exports, and tools that append to the whole name, extension included.
    AffixRule(rf"(?:[_.-]{EXTENSION})*(?:\.rf\.|[_-]rf[_-](?=[0-9a-f]{{32}})).+"),
    AffixRule(rf"\.{EXTENSION}[ ._-].+", 2),
    AffixRule(rf"{SEPARATOR}[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}$", 5, 1 / 4),  # A UUID.
    AffixRule(rf"[ _-]+\(?(?:another |\d+(?:st|nd|rd|th) )?{COPY_WORD}[ _-]?\(?\d{{0,2}}\)?$"),
    AffixRule(r"copy (?:\(\d+\) )?of (?=.)", is_prefix=True),
    # Tiles with an explicit marker.
    AffixRule(
        rf"(?:{SEPARATOR}{TILE_WORD})?[ _\[(-]+{AXIS}[ _,-]*{AXIS}(?:[ _,-]*[a-z]{{1,6}}[=_]?\d+)*[\])]?{END}", 2
    ),
    AffixRule(rf"(?:^|{SEPARATOR}){TILE_WORD}[ _-]?\d+(?:{SEPARATOR}\d+)+{END}", 2),
    AffixRule(rf"(?:^|{SEPARATOR}|(?<=\d)){TILE_WORD}[ _-]?\d+{END}", 3, 2 / 3),
    AffixRule(
        rf"{TILE_WORD}[ _-]?\d{{1,4}}(?:[ _-]\d{{1,4}})?{SEPARATOR}(?=[a-z]|\d{{5}})",
        3,
        1 / 2,
        repeats=True,
        is_prefix=True,
    ),
    AffixRule(rf"{SEPARATOR}{REGION_WORD}{END}", 2, repeats=True),
    AffixRule(rf"{SEPARATOR}\d+[ _-]?of[ _-]?\d+{END}", 2),
    AffixRule(rf"(?:[ _-]*[(\[@]\d+[, _]+\d+[)\]]?|\+\d+\+\d+){END}", 2),
    AffixRule(rf"{AXIS}[ _-]*{AXIS}{SEPARATOR}(?=.)", 2, is_prefix=True),
    # Augmented copies.
    AffixRule(
        rf"(?:{SEPARATOR}|(?<=\d))(?:{AUGMENTATION_WORD}(?:[ _-]{{0,2}}(?:[1-9]\d{{0,2}}|0\d?)(?:\.\d+)?)?(?:deg)?"
        rf"|r?(?:90|180|270)deg|r(?:90|180|270)){END}",
        2,
        1 / 2,
    ),
    AffixRule(rf"(?:{SEPARATOR}|(?<=\d)){GEOMETRIC_WORD}(?:[ _-]?\d{{1,5}}){{1,2}}{END}", 3, 1 / 2),
    AffixRule(rf"{GEOMETRIC_WORD}(?:[ _-]?\d{{1,3}}(?={SEPARATOR}.))?{SEPARATOR}(?=.)", 3, 1 / 2, is_prefix=True),
    # Two bare coordinates. Padding to different widths marks a serial number instead.
    AffixRule(
        rf"{SEPARATOR}(?:{UNPADDED}[ _x-]+{UNPADDED}|{PADDED_PAIR}){END}",
        2,
        2 / 3,
        counts_other_names=False,
    ),
    AffixRule(rf"^{UNPADDED}[_-]{UNPADDED}$", 5, 1 / 4, repeats=True),  # In a directory for each photo.
    # One index: after a photo's number, as in IMG_2935-3, and then after a word, as in bridge_3.
    AffixRule(rf"(?<=\d{{3}})(?:{SEPARATOR}(?:{UNPADDED}|[a-h])| ?\(\d+\)){END}", 3, 1 / 2, starts_low=True),
    AffixRule(
        rf"(?:{SEPARATOR}{UNPADDED}| ?\(\d+\)){END}", 3, 1 / 2, counts_other_names=False, repeats=True, starts_low=True
    ),
    # A zero-padded index is usually a serial number, so it needs more support.
    AffixRule(rf"(?<=\d{{3}}){SEPARATOR}0\d\d{END}", 5, 1 / 4, counts_other_names=False, repeats=True),
    AffixRule(rf"{SEPARATOR}0\d{{2,3}}{END}", 5, counts_other_names=False, repeats=True, uniform=True),
    # Any other short tag or position, if every source photo has the same ones.
    AffixRule(
        rf"(?:{SEPARATOR}(?:[a-z]\d{{0,2}}|left|right|top|bottom|\d{{6}}[_-]\d{{6}})|(?:[.#]{UNPADDED}){{1,2}}){END}",
        5,
        1 / 4,
        repeats=True,
        uniform=True,
    ),
    AffixRule(rf"{UNPADDED}[_-]{UNPADDED}{SEPARATOR}(?=[a-z])", 5, 1 / 4, repeats=True, uniform=True, is_prefix=True),
)
MAX_AFFIX_COUNT = 12
DERIVED_DIRECTORY = re.compile(rf"(?:{GEOMETRIC_WORD}|orig(?:inal)?|resized|tile|tiled|patch|copy)(?:e?s)?")


def get_site_prefix(directory_words: Sequence[str]) -> str:
    """Join the words that distinguish a photo's directory. Those of `augmented/` or `tiles/` do not."""
    return "".join(f"{word}/" for word in directory_words if not DERIVED_DIRECTORY.fullmatch(word))


def match_source_names(stems: Sequence[str], pattern: str) -> list[str]:
    """Return the part of each stem that `pattern` or its first group matches, or else the whole stem."""
    matches = [re.search(pattern, stem, re.IGNORECASE) for stem in stems]
    return [(match and match[min(1, match.re.groups)]) or stem for match, stem in zip(matches, stems, strict=True)]


def require_matching_pattern(stems: Sequence[str], pattern: str) -> None:
    matches = (re.search(pattern, stem, re.IGNORECASE) for stem in stems)
    if stems and not any(match and match[min(1, match.re.groups)] for match in matches):
        raise UserError(
            f"data.photo_pattern='{pattern}' matches no file name, such as '{stems[0]}'. It is applied to the name "
            "without directory and extension. Correct it, or remove it to group the images automatically."
        )


def infer_source_names(stems: Sequence[str], directories: Sequence[str]) -> list[str]:
    """Remove the affixes from lowercase `stems`. Equal names in different `directories` are different photos."""

    @cache
    def get_identifier_end(name: str) -> int:
        return max((match.end() for match in IDENTIFIER.finditer(name)), default=0)

    def remove_affix(rule: AffixRule, names: list[str]) -> list[str]:
        pattern = re.compile(rule.pattern)
        # Few names match, so the costlier search for identifiers comes second.
        find = pattern.match if rule.is_prefix else pattern.search
        stripped, affixes = list(names), defaultdict(set)
        for index, name in enumerate(names):
            if (match := find(name)) and (rule.is_prefix or (match := find(name, get_identifier_end(name)))):
                stripped[index] = name[: match.start()] + name[match.end() :]
                affixes[directories[index], stripped[index]].add(match[0])
        if not affixes:
            return names
        sizes = Counter(zip(directories, stripped, strict=True))
        return stripped if _is_supported(rule, sizes, affixes) else names

    names = list(stems)
    for _ in range(MAX_AFFIX_COUNT):
        # After each removal the rules start again, since affixes occur in any order.
        changed = next((result for rule in AFFIX_RULES if (result := remove_affix(rule, names)) is not names), None)
        if changed is None:
            break
        names = changed
    return names


def _is_supported(rule: AffixRule, sizes: Counter[tuple[str, str]], affixes: dict[tuple[str, str], set[str]]) -> bool:
    counted = [size for source, size in sizes.items() if rule.counts_other_names or source in affixes]
    occurrences = Counter(affix for found in affixes.values() for affix in found)
    return (
        len(counted) >= rule.min_source_count
        and max(sizes[source] for source in affixes) <= rule.max_fraction * sum(counted)
        and (not rule.repeats or max(occurrences.values()) > 1)
        and (not rule.starts_low or any(not re.search(r"\d{3}", affix) for affix in occurrences))
        and (not rule.uniform or (len(occurrences) > 1 and min(occurrences.values()) == len(affixes)))
    )
