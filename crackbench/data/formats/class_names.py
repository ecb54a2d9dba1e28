"""The one rule that decides which class names are crack."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import numpy as np

from crackbench.config.settings import parse_list
from crackbench.data.decoding.masks import Mask
from crackbench.data.formats.names import normalize_name, normalize_text, split_words
from crackbench.data.manifest import Problem

MAX_LISTED_CLASSES = 12
CRACK_WORDS = (
    r"crack(?:s(?!eal)|ed|ing)?|fissures?|risse?|grietas?|fisuras?|fissuras?|trincas?|crep[ae]|трещин[аы]"
    r"|裂缝|裂縫|裂纹|ひび割れ|균열"
)
CRACK_TYPE = re.compile(
    r"longitudinal|transvers(?:e|al)|lateral|horizontal|vertical|diagonal|oblique|linear|alligator|crocodile|block"
    r"|edge|corner|fatigue|thermal|reflecti(?:ve|on)|shrinkage|hairline|micro|thin|fine|narrow|wide|thick|small|large"
    r"|minor|major|low|medium|moderate|high|severe|severity|open|unsealed|mask"
    r"|map|deep|shallow|slippage|längs|quer|netz|横向|纵向|网状"
)
SURFACE = re.compile(r"road|pavement|asphalt|concrete|wall|surface")
NEGATION = re.compile(r"no|non|not|un|without|free|less")
REPAIR = re.compile(r"seal(?:ed|ant|ing)?|repair(?:s|ed)?|filled|patch(?:es|ed|ing)?")
OTHER_OBJECT = re.compile(
    r"(?:pot|man)?holes?|pot|joints?|expansion|lanes?|markings?|paint|shadows?|stains?|oil|lea(?:f|ves)|vegetation"
    r"|grass|moss|utility|covers?|drain|[ck][eu]rb|spall(?:s|ing)?|rut(?:s|ting)?|ravell?ing|rust|corrosion|rebar"
    r"|efflorescence|graffiti|cars?|vehicles?|person|sky|clean|intact|normal|negative"
    r"|water|puddles?|bleeding|scratch(?:es)?"
)
GENERIC_NAME = re.compile(r"(?:foreground|object|item|class|label|mask)?\d*")


class Role(Enum):
    CRACK = auto()
    GENERIC = auto()  # Such as `0` or `object`: crack, provided that the dataset has no second class.
    AMBIGUOUS = auto()  # Read as crack, but the dataset is refused until data.crack_value is set.
    OTHER = auto()
    BACKGROUND = auto()  # Unlike OTHER, a shape of this class erases earlier shapes.
    IGNORED = auto()

    @property
    def is_crack(self) -> bool:
        return self in (Role.CRACK, Role.GENERIC, Role.AMBIGUOUS)


@cache
def classify_name(name: str) -> Role:
    compact_name = normalize_name(name)
    if compact_name in ("background", "bg"):
        return Role.BACKGROUND
    if compact_name in ("ignore", "ignored", "void"):
        return Role.IGNORED
    if GENERIC_NAME.fullmatch(compact_name):
        return Role.GENERIC
    remainder, crack_count = re.subn(CRACK_WORDS, " ", normalize_text(name))
    words = [word for word in split_words(remainder) if word != "a" and not word.isdigit()]
    words = [word for word in words if not SURFACE.fullmatch(word)]
    if not crack_count:
        return Role.OTHER if all(OTHER_OBJECT.fullmatch(w) or REPAIR.fullmatch(w) for w in words) else Role.AMBIGUOUS
    words = [word for word in words if not CRACK_TYPE.fullmatch(word)]
    if not words:
        return Role.CRACK
    return Role.OTHER if all(map(NEGATION.fullmatch, words)) or all(map(REPAIR.fullmatch, words)) else Role.AMBIGUOUS


@dataclass(frozen=True)
class ClassRule:
    """`classify_name`, overridden by the names or class indices in data.crack_value and data.ignore_value."""

    crack_value: str | None = None
    ignore_value: str | None = None

    def get_role(self, name: str, index: int | None = None) -> Role:
        aliases = {normalize_name(name), *([] if index is None else [str(index)])}
        if aliases & _parse_names(self.ignore_value):
            return Role.IGNORED
        if aliases & _parse_names(self.crack_value):
            return Role.CRACK
        role = classify_name(name)
        return Role.OTHER if self.crack_value and role.is_crack else role

    def build_mask(self, crack: np.ndarray, ignored: np.ndarray, roles: Iterable[tuple[str, Role]]) -> Mask:
        """`roles` has the name and role of each class that occurs in the image."""
        foreground = [(name, role) for name, role in roles if role not in (Role.BACKGROUND, Role.IGNORED)]
        return Mask(
            crack,
            ignored=ignored if ignored.any() else None,
            unmatched=bool(self.crack_value and foreground) and not any(role.is_crack for _, role in foreground),
            labels=frozenset(() if self.crack_value else (name.strip() for name, _ in foreground)),
        )


@cache
def _parse_names(value: str | None) -> frozenset[str]:
    return frozenset(map(normalize_name, parse_list(value or "")))


def find_class_conflicts(classes_by_file: dict[str, frozenset[str]]) -> list[Problem]:
    """Refuse the class names that may or may not be crack, and name those that were not counted."""
    example_files = {name: file for file, names in reversed(classes_by_file.items()) for name in names}
    roles = {name: classify_name(name) for name in sorted(example_files)}
    unresolved = (Role.AMBIGUOUS, Role.GENERIC) if len(set(map(normalize_name, roles))) > 1 else (Role.AMBIGUOUS,)
    if ambiguous := [name for name, role in roles.items() if role in unresolved]:
        cracks = [name for name, role in roles.items() if role is Role.CRACK] or ambiguous[:1]
        file = example_files[ambiguous[0]]
        message = (
            f"These class names may or may not mean crack: {format_class_names(ambiguous)} (see {file}). "
            f"List all crack classes in data.crack_value, such as data.crack_value='{','.join(cracks)}'."
        )
        return [Problem("ambiguous mask", [file], message, blocks=True)]
    if others := [name for name, role in roles.items() if role is Role.OTHER]:
        message = (
            f"These classes count as background: {format_class_names(others)}. "
            "To change that, list all crack classes in data.crack_value."
        )
        return [Problem("other classes", [example_files[others[0]]], message)]
    return []


def format_class_names(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:MAX_LISTED_CLASSES]) + ", …" * (len(names) > MAX_LISTED_CLASSES)
