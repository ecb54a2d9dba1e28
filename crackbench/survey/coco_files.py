"""A survey's COCO files. An edited file is never rewritten, so later drafts go to `annotations-2.json` and so on."""

import itertools
import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from crackbench.files import write_atomically
from crackbench.survey.directory import SurveyDirectory, hash_file
from crackbench.survey.records import COCO_KEY, FileState, SurveyState, hash_encoded_mask

logger = logging.getLogger(__name__)

FILE_NAME = re.compile(r"annotations(-\d+)?\.json")


@dataclass(frozen=True)
class CocoEntry:
    path: Path
    digest: str
    image_id: str


class CocoFiles:
    """A snapshot of `coco/`: which files are edited, and which images they list."""

    def __init__(self, directory: SurveyDirectory, state: SurveyState) -> None:
        self.directory, self.state = directory, state
        self.root = directory.coco_images.parent
        paths = sorted(self.root.glob("[!.]*.json"), key=lambda path: path.stat().st_mtime_ns)
        digests = {path: hash_file(path) for path in paths if FILE_NAME.fullmatch(path.name)}
        self.warnings = [
            f"{path} is not read. To apply its labels, rename it to {self._find_unused_path().name}."
            for path in paths
            if path not in digests
        ]
        self.unedited = {path: digest for path, digest in digests.items() if digest in state.coco_digests}
        self.edited = [path for path in digests if path not in self.unedited]
        self.entries: dict[str, CocoEntry] = {}  # By record name. The newest file takes precedence.
        self.failures: list[str] = []
        self.photo_names = {*directory.list_names(), *directory.list_names("coco/images", "")} if self.edited else set()
        for path in self.edited:
            try:
                for image in json.loads(path.read_text("utf-8-sig"))["images"]:
                    self._add_entry(image["file_name"], CocoEntry(path, digests[path], str(image["id"])))
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                self.failures.append(
                    f"{path} has been edited and is kept, but is not valid UTF-8 COCO JSON ({error}). Save it again."
                )

    def _add_entry(self, file_name: str, entry: CocoEntry) -> None:
        # Labelling tools may prepend directories, and use either separator.
        stem = file_name.rpartition(".")[0]
        parts = PureWindowsPath(stem).parts
        candidates = (stem, *("/".join(parts[start:]) for start in range(len(parts))))
        if match := next((name for name in candidates if name in self.photo_names), None):
            self.entries[match] = entry
        else:
            self.warnings.append(f"{entry.path} lists '{file_name}', which is not in images/, so it is not applied.")

    def write_drafts(self, record_names: Sequence[str]) -> None:
        """Write the drafts of the photos that no edited file lists."""
        for warning in self.warnings:
            logger.warning(warning)
        if self.failures or not self.root.is_dir():
            return
        from crackbench.survey import labels

        drafts, file_states = [], {}
        for record in self.directory.iterate_records(record_names):
            if record.coco and record.name not in self.entries:
                drafts.append((record.coco.file_name, record.height, record.width, record.coco.outlines))
                stored, mask_hash = record.files.get(COCO_KEY, FileState()), hash_encoded_mask(record.mask)
                earlier = sorted({*stored.earlier_mask_hashes, stored.mask_hash or mask_hash} - {mask_hash})
                if stored != (file_state := FileState(mask_hash=mask_hash, earlier_mask_hashes=earlier)):
                    file_states[record.name] = file_state
        path = next(iter(self.unedited), None) or self._find_unused_path()
        if drafts or path.exists():
            with write_atomically(path) as partial:
                partial.write_text(json.dumps(labels.build_coco_document(drafts), indent=1) + "\n", "utf-8")
                # The digest is stored first, or an interruption would make the new file look edited.
                self.state.coco_digests = sorted({*self.unedited.values(), hash_file(partial)})
                self.directory.write_state(self.state)
            if self.edited:
                logger.info("%s has been edited, so it is kept. Other drafts are in %s.", self.edited[-1], path.name)
        for record in self.directory.iterate_records(file_states):
            record.files[COCO_KEY] = file_states[record.name]
            self.directory.write_record(record)

    def _find_unused_path(self) -> Path:
        file_names = (f"annotations{f'-{number}' if number > 1 else ''}.json" for number in itertools.count(1))
        return next(self.root / name for name in file_names if not (self.root / name).exists())
