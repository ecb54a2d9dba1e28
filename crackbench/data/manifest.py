"""The checked and split samples of a dataset, as a run stores them in `split.json`."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Problem:
    kind: str
    files: list[str]
    message: str
    blocks: bool = False  # Whether it makes the dataset unusable.


class Signature(NamedTuple):
    """Identifies an image, its copies and its sibling crops, without its pixels or its name."""

    split: str
    digest: str
    descriptor: str
    source_hash: str
    stem_hash: str

    def to_text(self) -> str:
        return ":".join(self)

    @classmethod
    def from_text(cls, text: str) -> "Signature":
        return cls(*text.split(":"))


@dataclass(frozen=True)
class Sample:
    """An image with its mask or its class. Paths are relative to the dataset's root."""

    image: str
    mask: str | None = None
    label: int | None = None
    split: str | None = None
    photo: str = ""  # The group that shares a split: the crops of one source photo, and their copies.
    digest: str = ""  # Of the decoded image.
    mask_digest: str = ""  # Of the crack pixels.
    crack_pixels: int = 0
    crack_width: float = 0.0
    clean_window: int = 0  # The side of its largest crack-free window.
    height: int = 0
    width: int = 0
    source_name: str = ""  # The file's stem without its tile, augmentation and copy affixes.
    descriptor: str = ""  # From `duplicates.compute_descriptor`.
    ignored_digest: str = ""  # Of the ignored pixels, if the mask has any.
    model_labelled: bool = False
    dataset: str = ""  # The name of its own dataset, which a merged manifest does not have.
    mask_values: str = ""  # A named dataset's `crack_value/ignore_value`, which apply unless the user gives any.

    @property
    def cracked(self) -> bool:
        return bool(self.label or self.crack_pixels)

    @property
    def content_key(self) -> tuple[str, str, int | None]:
        return self.digest, self.mask_digest, self.label

    @property
    def signature(self) -> Signature:
        names = self.source_name, PurePosixPath(self.image).stem.casefold()
        hashes = (name and hashlib.sha256(os.fsencode(name)).hexdigest()[:12] for name in names)
        return Signature(str(self.split), self.digest, self.descriptor, *hashes)


def compute_fingerprint(samples: Iterable[Sample]) -> str:
    """Hash the pixels, labels and splits of `samples`, but neither their paths nor their order."""
    lines = sorted(f"{s.split} {s.digest} {s.mask_digest}{s.ignored_digest} {s.label}" for s in samples)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


@dataclass(frozen=True)
class Manifest:
    name: str
    root: str
    samples: list[Sample]
    notes: list[str] = field(default_factory=list)  # Shown with every table.
    has_splits: bool = False  # Whether the directory has a validation or test split of its own.
    split_notes: list[str] = field(default_factory=list)  # The `notes` that describe the splits assigned here.
    input_fingerprint: str = ""  # Of every readable sample with its given split, before any is assigned or excluded.
    subsampled: bool = False  # Whether `samples` is a seeded subset of the usable samples.
    inherited: list[str] = field(default_factory=list)  # Signatures of what the run's ancestors learned from.
    excluded: list[Sample] = field(default_factory=list, compare=False)  # Readable but unused. They are not stored.

    @property
    def has_masks(self) -> bool:
        return any(sample.mask for sample in (*self.samples, *self.excluded))

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.samples)

    def split(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]

    def count_by_split(self) -> dict[str, int]:
        return {name: len(self.split(name)) for name in SPLITS}

    def get_path(self, relative: str) -> Path:
        return Path(self.root) / relative

    def list_learned_signatures(self) -> list[str]:
        """Return the signatures of the training and validation samples, and those inherited from ancestor runs."""
        own = (sample.signature.to_text() for sample in self.samples if sample.split != "test")
        return list(dict.fromkeys([*own, *self.inherited]))

    def exclude_samples(self, samples: Iterable[Sample], note: str) -> "Manifest":
        """Move `samples` to `excluded`. If there are any, add `note`, in which `{count}` is their number."""
        if not (images := {sample.image for sample in samples}):
            return self
        return replace(
            self,
            samples=[sample for sample in self.samples if sample.image not in images],
            excluded=self.excluded + [sample for sample in self.samples if sample.image in images],
            notes=[*self.notes, note.format(count=len(images))],
        )

    def to_json(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name != "excluded"}
        return stored | {"samples": [dict(vars(sample)) for sample in self.samples]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Manifest":
        return replace(cls(**stored), samples=[Sample(**sample) for sample in stored["samples"]])
