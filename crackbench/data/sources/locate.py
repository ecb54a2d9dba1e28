"""Find a dataset's directory, generating or downloading a named set on first use."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from PIL import Image
from platformdirs import user_data_path

from crackbench.config import catalog
from crackbench.config.catalog import DatasetSpec
from crackbench.data.formats.names import EXTENSIONS, normalize_name, parse_directory_names, walk_files
from crackbench.data.sources import download, synthetic
from crackbench.errors import UserError, make_unknown_name_error

SAMPLED_FILE_COUNT = 500
MIN_MATCHING_FRACTION = 0.9


def get_data_home() -> Path:
    return Path(os.environ.get("CRACKBENCH_DATA") or user_data_path("crackbench", appauthor=False)).expanduser()


def locate_dataset(dataset: str, root: str | None = None, url: str | None = None) -> tuple[Path, DatasetSpec | None]:
    """Return the directory, and the published set that it holds, if any."""
    home = Path(root).expanduser() if root else get_data_home()
    if spec := catalog.get_datasets().get(dataset.lower()):
        if spec.generated and root:
            raise UserError(f"data.root is set, but '{dataset}' is built in. For your directory, give dataset={root}.")
        directory = None if spec.generated else _find_copy(spec, home, may_be_the_set=root is not None)
        local = Path(dataset)
        if not (root or url) and _holds_one_set(local) and not (directory and directory.samefile(local)):
            alternative = "run from another directory" if spec.generated else f"add data.root={home}"
            raise UserError(
                f"'{dataset}' is both a named dataset and a directory here. "
                f"Write ./{dataset} for the directory, or {alternative} for the named set."
            )
        if spec.generated:
            return synthetic.ensure_generated(spec.name), spec
        return (directory or download.download_dataset(spec, home / spec.name, url)).resolve(), spec

    for directory in (Path(os.path.expanduser(dataset)), home / dataset):  # noqa: PTH111 - "~draft" is no user.
        if directory.is_dir():
            spec = _identify_by_name(directory.resolve())
            return directory.resolve(), spec if spec and _matches_files(spec, directory.resolve()) else None
    if Path(dataset).is_file():
        raise UserError(f"{dataset} is a file. Unpack it if it is an archive, and give the directory.")
    if Path(dataset).name != dataset:
        raise UserError(f"{dataset} is not a directory. Check the path.")
    raise make_unknown_name_error(
        "dataset or directory", dataset, {*catalog.get_datasets(), *(path.name for path in _list_subdirectories(home))}
    )


def _list_subdirectories(directory: Path) -> list[Path]:
    children = sorted(directory.iterdir()) if directory.is_dir() else []
    return [child for child in children if child.is_dir() and not child.name.startswith((".", "__"))]


def _matches_name(spec: DatasetSpec, directory: Path) -> bool:
    name = normalize_name(directory.name).removesuffix("master").removesuffix("main").removesuffix("dataset")
    return not spec.generated and name in (spec.name, *spec.aliases)


def _matches_files(spec: DatasetSpec, directory: Path) -> bool:
    """A set's exclusions and photo pattern must not apply to other data in a directory of the same name."""
    if not spec.file_pattern:
        return True
    paths = list(islice((p for p in walk_files(directory) if p.suffix.lower() in EXTENSIONS), SAMPLED_FILE_COUNT))
    if spec.marker_file and any(p.match(spec.marker_file) and _matches_name(spec, p.parents[1]) for p in paths):
        return True
    matching = [path for path in paths if re.fullmatch(spec.file_pattern, path.stem)]
    if len(matching) < MIN_MATCHING_FRACTION * len(paths):
        return False
    for path in matching if spec.image_size else []:
        with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
            return list(image.size) == spec.image_size
    return True


def _identify_by_name(directory: Path) -> DatasetSpec | None:
    for spec in catalog.get_datasets().values():
        if _matches_name(spec, directory) or (spec.marker_file and (directory / spec.marker_file).is_file()):
            return spec
    children = _list_subdirectories(directory)
    return _identify_by_name(children[0]) if len(children) == 1 and not children[0].is_symlink() else None


def _find_copy(spec: DatasetSpec, home: Path, may_be_the_set: bool) -> Path | None:
    for directory in _list_subdirectories(home):
        if _matches_name(spec, directory) and any(directory.iterdir()):
            return directory
    return home if may_be_the_set and _identify_by_name(home) in (spec, None) and _holds_one_set(home) else None


def _holds_one_set(directory: Path) -> bool:
    """A directory of several sets, or of runs, must not be read as the requested set."""
    children = _list_subdirectories(directory)
    if any((path / "run.json").is_file() for path in (directory, *children)):
        return False
    contexts = [parse_directory_names((path.name,)) for path in children]
    has_sdnet_surfaces = any(path.name.lower() in ("d", "decks") for path in children)
    if has_sdnet_surfaces or any(context.split or context.role or context.label is not None for context in contexts):
        return True
    if len(children) == 1 and not children[0].is_symlink():
        return _holds_one_set(children[0])
    return not children and any(path.suffix.lower() in EXTENSIONS for path in directory.glob("*"))
