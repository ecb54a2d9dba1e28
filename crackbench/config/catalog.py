"""The methods, presets and datasets that ship with the package, and other packages' methods."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from crackbench import plugins
from crackbench.config.schema import FAMILIES, Family, Task
from crackbench.config.settings import Settings, read_settings_file
from crackbench.config.yaml_files import load_mapping
from crackbench.errors import UserError, make_unknown_name_error

DIRECTORY = Path(__file__).parent
METHOD_FILE_KEYS = ("description", "family", "network", "note", "settings", "sizes", "presets")


@dataclass(frozen=True)
class MethodSpec:
    name: str
    description: str
    family: Family
    network: dict[str, Any]  # At full size.
    settings: Settings
    note: str | None  # Shown in the method's table row.

    @property
    def task(self) -> Task:
        return FAMILIES[self.family].task


@dataclass(frozen=True)
class DatasetSpec:
    name: str
    description: str
    task: Task = "segmentation"
    generated: bool = False
    url: str | None = None  # A direct link to a zip file.
    page: str | None = None
    terms: str | None = None
    aliases: list[str] = field(default_factory=list)  # Directory names in published archives.
    official: dict[str, int] = field(default_factory=dict)  # Images in each official split, or in `all`.
    paper_test: int | None = None  # Test image count in the CrackDiff paper.
    photo_pattern: str | None = None
    in_papers: bool = True  # Whether either paper used it, so that `paper` is its default preset on a GPU.
    # How its masks are read, unless the user sets `data.crack_value`.
    crack_value: str | None = None
    ignore_value: str | None = None
    # How a copy is told from other data in a directory of the same name.
    marker_file: str | None = None  # Identifies a copy whatever its directory is named.
    file_pattern: str | None = None  # Matches the stems of its images and masks.
    image_size: list[int] | None = None  # Width and height.
    excluded: dict[str, str] = field(default_factory=dict)  # Label file: reason for its exclusion.


def _list_names(kind: str) -> list[str]:
    return sorted(path.stem for path in (DIRECTORY / f"{kind}s").glob("*.yaml"))


def _get_path(kind: str, name: str) -> Path:
    if name not in _list_names(kind):
        raise make_unknown_name_error(kind, name, _list_names(kind))
    return DIRECTORY / f"{kind}s" / f"{name}.yaml"


def list_method_names() -> list[str]:
    built_in = _list_names("method")
    if conflicts := sorted(set(built_in) & set(plugins.list_entry_points())):
        raise UserError(
            f"{plugins.list_entry_points()[conflicts[0]].module} offers '{conflicts[0]}', which is built in. Rename it."
        )
    return [*built_in, *sorted(plugins.list_entry_points())]


def list_preset_names() -> list[str]:
    return _list_names("preset")


@cache
def get_method(name: str) -> MethodSpec:
    if name not in list_method_names():
        raise make_unknown_name_error("method", name, list_method_names())
    is_plugin = name in plugins.list_entry_points()
    path = plugins.find_settings_file(name) if is_plugin else _get_path("method", name)
    settings, entry = read_settings_file(path), load_mapping(path)
    for key in entry:
        if key not in METHOD_FILE_KEYS:
            raise make_unknown_name_error(f"key in {path}:", str(key), METHOD_FILE_KEYS)
    if not isinstance(entry.get("network") or {}, dict):
        raise UserError(f"network in {path} must be a mapping of arguments, as in network: {{width: 32}}.")
    if str(family := entry.get("family", "segmenter")) not in FAMILIES:
        raise make_unknown_name_error(f"family in {path}:", str(family), FAMILIES)
    network = (entry.get("network") or {}) | ({"name": name} if is_plugin else {})
    return MethodSpec(name, entry.get("description", ""), family, network, settings, entry.get("note"))


@cache
def get_preset(name: str) -> Settings:
    return read_settings_file(_get_path("preset", name))


@cache
def get_datasets() -> dict[str, DatasetSpec]:
    return {name: DatasetSpec(name, **load_mapping(_get_path("dataset", name))) for name in _list_names("dataset")}


@cache
def get_published_tables() -> dict[str, dict[str, Any]]:
    return load_mapping(DIRECTORY / "published.yaml")
