"""The directory that `predict` writes."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from crackbench.data.formats import names
from crackbench.errors import UserError
from crackbench.files import write_json, write_text
from crackbench.survey.records import FORMAT_VERSION, Container, Record, SurveyState

TABLES = (
    *("photos.csv", "cracks.csv", "sections.csv", "totals.csv", "survey.html"),
    *("photos.geojson", "cracks.geojson", "alligator.geojson", "sections.geojson"),
)
MAP_KINDS = ("probabilities", "disagreement")
OUTPUT_PATTERNS = {
    "mask": "masks/{}.png",
    "raster_mask": "masks/{}.tif",
    "overlay": "overlays/{}.jpg",
    "record": "records/{}.json",
    "container": "records/{}.parts",
    "thumbnail": "records/{}.jpg",
    "marks": "records/{}.png",
    "labelme": "labelme/{}.json",
    **{kind: f"{kind}/{{}}.png" for kind in MAP_KINDS},
}


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class SurveyDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.marker = path / names.SURVEY_MARKER
        self.coco_images = path / "coco" / "images"

    def get_path(self, kind: str, name: str) -> Path:
        return self.path / OUTPUT_PATTERNS[kind].format(name)

    def get_relative_path(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    def create_parents(self, path: Path) -> Path:
        """Create the directories between the survey and `path`. A deleted survey raises FileNotFoundError."""
        for parent in reversed(path.relative_to(self.path).parents[:-1]):
            (self.path / parent).mkdir(exist_ok=True)
        return path

    def find_mask_files(self, name: str) -> list[Path]:
        """Return `masks/NAME.png` if it exists, and any copy that an editor exported with another extension."""
        path = self.get_path("mask", name)
        return [file for file in (path, *self._exported_masks.get(path.with_suffix(""), ())) if file.is_file()]

    @cached_property
    def _exported_masks(self) -> dict[Path, list[Path]]:
        exported = defaultdict(list)
        for path in sorted((self.path / "masks").rglob("*")):
            if path.suffix != ".png" and path.suffix.lower() in names.EXTENSIONS:
                exported[path.with_suffix("")].append(path)
        return exported

    def check_ownership(self, photo_paths: Iterable[Path]) -> None:
        """Raise UserError if writing the survey could replace a file that belongs to no survey."""
        outputs = [self.path / name for name in (*names.SURVEY_DIRECTORIES, *TABLES)]
        resolved = {path.resolve() for path in outputs}
        if photo := next((path for path in photo_paths if resolved.intersection(path.parents)), None):
            raise UserError(f"{photo} is in a directory where results are written. Choose another --out.")
        if not self.marker.is_file() and (existing := next((path for path in outputs if path.exists()), None)):
            raise UserError(f"{existing} belongs to no survey, and could be replaced. Choose another --out.")

    def read_state(self) -> SurveyState | None:
        try:
            content = dict(json.loads(self.marker.read_bytes()))
            if content["format_version"] > FORMAT_VERSION:
                raise UserError(f"{self.path} was written by a later crackbench. Upgrade, or choose another --out.")
            return SurveyState.model_validate(content)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError, KeyError) as error:
            raise UserError(f"{self.marker} is damaged. Restore it from a backup, or choose another --out.") from error

    def write_state(self, state: SurveyState) -> None:
        write_json(self.marker, state.model_dump())

    def list_names(self, subdirectory: str = "records", suffix: str = ".json") -> list[str]:
        root = self.path / subdirectory
        paths = (path for path in sorted(root.rglob(f"*{suffix}")) if path.is_file())
        return [path.relative_to(root).with_suffix("").as_posix() for path in paths]

    def list_unread_files(self) -> list[Path]:
        """Return the masks and LabelMe files that belong to no record, such as those that "Save as" creates."""
        record_names = self.list_names()
        known = {self.get_path("labelme", name) for name in record_names}
        known.update(path for name in record_names for path in self.find_mask_files(name))
        known.update(self.get_path("raster_mask", name) for name in self.list_names(suffix=".parts"))
        paths = (*self.path.glob("masks/**/[!.]*"), *self.path.glob("labelme/**/[!.]*.json"))
        return sorted(path for path in paths if path not in known and path.is_file())

    def read_record_json(self, name: str, kind: str = "record") -> dict[str, Any]:
        """Return an empty dict for a missing or damaged record, whose photo is then predicted again."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            return dict(json.loads(self.get_path(kind, name).read_bytes()))
        return {}

    def read_record(self, name: str) -> Record | None:
        with suppress(ValueError):
            return Record.model_validate(self.read_record_json(name))
        return None

    def iterate_records(self, record_names: Iterable[str]) -> Iterator[Record]:
        """Read one record at a time, so that memory does not grow with the survey."""
        return filter(None, map(self.read_record, record_names))

    def read_containers(self) -> dict[str, Container]:
        containers = {}
        for name in self.list_names(suffix=".parts"):
            with suppress(ValueError):
                containers[name] = Container.model_validate(self.read_record_json(name, "container"))
        return containers

    def write_record(self, record: Record | Container) -> None:
        path = self.get_path("record" if isinstance(record, Record) else "container", record.name)
        write_text(self.create_parents(path), json.dumps(record.model_dump()))  # Indenting is several times slower.
