"""Load and hash user code: `PATH.py:NAME` references and entry-point plugins. See `docs/extending.md`."""

import ast
import hashlib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from crackbench.errors import UserError, make_unknown_name_error

GROUP = "crackbench.methods"
MODULE_PREFIX = "crackbench_user_"
HASH_LENGTH = 16

_local_module_names: set[str] = set()  # Top-level names of the modules that loaded files import from beside them.


def is_file_reference(text: str) -> bool:
    path, _, name = text.rpartition(":")
    return path.endswith(".py") and name.isidentifier()


def split_reference(reference: str) -> tuple[Path, str]:
    """Return the absolute path and the object name of `PATH.py:NAME`."""
    if not is_file_reference(reference):
        raise UserError(f"'{reference}' does not name an object in a file. Write PATH.py:NAME, as in ./mine.py:Net.")
    path, _, name = reference.rpartition(":")
    return Path(os.path.expanduser(path)).resolve(), name  # noqa: PTH111 - Path.expanduser raises for "~draft.py".


def resolve_reference(reference: str) -> str:
    return "{}:{}".format(*split_reference(reference))


def load_object(reference: str) -> Any:
    """Return the object that `PATH.py:NAME` names. The file is executed once for each process."""
    path, name = split_reference(reference)
    module = _import_file(path)
    if not hasattr(module, name):
        defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise make_unknown_name_error(f"name in {path}:", name, defined)
    return getattr(module, name)


def call_with_options(factory: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    """Call `factory`, with a tuple for each parameter whose default is one. A config stores those as lists."""
    parameters = inspect.signature(factory).parameters
    tuple_names = {name for name, parameter in parameters.items() if isinstance(parameter.default, tuple)}
    return factory(**{name: tuple(value) if name in tuple_names else value for name, value in options.items()})


def compute_source_hash(name: str) -> str | None:
    """Hash the source of a file reference or a plugin, without executing it. Return None for any other name."""
    if is_file_reference(name):
        path, object_name = split_reference(name)
        return _hash_files(_collect_local_sources(path), object_name)
    if name in list_entry_points():
        return _hash_files(_collect_plugin_sources(name), list_entry_points()[name].value)
    return None


@cache
def list_entry_points() -> dict[str, EntryPoint]:
    found: dict[str, EntryPoint] = {}
    for entry in entry_points(group=GROUP):
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", entry.name):
            raise UserError(f"{entry.module} offers '{entry.name}'. Name it in lower case, digits, '-' and '_'.")
        if found.setdefault(entry.name, entry).value != entry.value:
            raise UserError(f"{entry.module} and {found[entry.name].module} both offer '{entry.name}'. Rename one.")
    return found


def find_settings_file(name: str) -> Path:
    spec = _find_plugin_spec(name, list_entry_points()[name].module)
    if not (path := Path(spec.origin or spec.name).with_name(f"{name}.yaml")).is_file():
        raise _make_load_error(name, f"{path} is missing")
    return path


def load_network_class(name: str) -> Any:
    try:
        return list_entry_points()[name].load()
    except (ImportError, AttributeError, SyntaxError) as error:
        raise _make_load_error(name, error) from error


def _import_file(path: Path) -> ModuleType:
    # The directory becomes a package, so that relative imports work and equal file names do not collide.
    package_name = MODULE_PREFIX + hashlib.sha256(os.fsencode(path.parent)).hexdigest()[:HASH_LENGTH]
    module_name = f"{package_name}.{path.stem.replace('.', '-')}"
    if module_name in sys.modules:
        return sys.modules[module_name]
    sources, roots = _collect_local_sources(path), list(map(str, _list_import_roots(path)))
    _evict_conflicting_modules(sources, roots)
    package_spec = ModuleSpec(package_name, None, is_package=True)
    package_spec.submodule_search_locations = [str(path.parent)]
    sys.modules.setdefault(package_name, module_from_spec(package_spec))
    spec = spec_from_file_location(module_name, path)
    assert spec is not None
    module = sys.modules[module_name] = module_from_spec(spec)
    sys.path[:0] = roots
    invalidate_caches()
    try:
        # Cached bytecode can be stale after an edit within the same second, and then would not match the hash.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module_name]
        raise _make_import_error(error, sources) from error
    finally:
        # Imports inside functions still find the directory, but it no longer shadows installed packages.
        for root in roots:
            sys.path.remove(root)
        sys.path += [root for root in roots if root not in sys.path]
    return module


def _evict_conflicting_modules(sources: list[Path], roots: list[str]) -> None:
    """Let files in two directories each import their own `utils.py`."""
    names = {
        source.relative_to(root).parts[0].removesuffix(".py")
        for root in roots
        for source in sources
        if source.is_relative_to(root)
    }
    for name in [name for name in sys.modules if name.partition(".")[0] in names & _local_module_names]:
        if Path(getattr(sys.modules[name], "__file__", None) or "") not in sources:
            del sys.modules[name]
    _local_module_names.update(names - sys.modules.keys())


def _list_import_roots(path: Path) -> list[Path]:
    """Return the file's directory and, if that is inside a package, the directory that holds the package."""
    outside = next((parent for parent in path.parents if not (parent / "__init__.py").is_file()), path.parent)
    return list(dict.fromkeys([path.parent, outside]))


def _collect_local_sources(path: Path) -> list[Path]:
    """Return `path` and the local files that its import statements reach, directly or not."""
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check the path, which is relative to the working directory.")
    sources, roots = [path], _list_import_roots(path)
    for source in sources:  # Grows during the iteration.
        try:
            tree = ast.parse(source.read_bytes(), source)
        except (SyntaxError, ValueError):
            continue  # Reported, with its line, if the file is imported.
        for candidate in _iterate_import_candidates(tree, source, roots):
            if candidate not in sources and candidate.is_file():
                sources.append(candidate)
    return sources


def _iterate_import_candidates(tree: ast.AST, source: Path, roots: list[Path]) -> Iterator[Path]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, module = (node.level, node.module) if isinstance(node, ast.ImportFrom) else (0, None)
        for alias in node.names:
            parts = (f"{module}.{alias.name}" if module else alias.name).split(".")
            if not level and parts[0] == "crackbench":  # A user's file may lie in the root of this repository.
                continue
            for directory in source.parents[level - 1 : level] if level else roots:
                for count in range(1, len(parts) + 1):
                    yield directory.joinpath(*parts[:count], "__init__.py")
                    yield directory.joinpath(*parts[:count]).with_suffix(".py")


def _collect_plugin_sources(name: str) -> list[Path]:
    entry = list_entry_points()[name]
    spec = _find_plugin_spec(name, entry.module.partition(".")[0])  # A top-level name is found without an import.
    if directories := spec.submodule_search_locations:
        return [path for directory in directories for path in Path(directory).rglob("*.py") if path.is_file()]
    origin = Path(str(spec.origin))
    installed = [Path(file.locate()) for file in (entry.dist and entry.dist.files) or [] if file.suffix == ".py"]
    # An editable install does not list its modules.
    return installed if origin in installed else _collect_local_sources(origin)


def _hash_files(paths: Iterable[Path], object_name: str) -> str:
    """The hash does not depend on the files' location or line endings."""
    digests = sorted(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest() for path in paths)
    return hashlib.sha256(b"".join([object_name.encode(), *digests])).hexdigest()[:HASH_LENGTH]


def _find_plugin_spec(name: str, module: str) -> ModuleSpec:
    try:
        spec = find_spec(module)
    except (ImportError, SyntaxError) as error:
        raise _make_load_error(name, error) from error
    if spec is None:
        raise _make_load_error(name, "there is no such module")
    return spec


def _make_import_error(error: BaseException, sources: list[Path]) -> UserError:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in sources]
    location = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else str(sources[0])
    cause, remedy = str(error), "Fix the file."
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        location, cause = f"{error.filename}, line {error.lineno}", error.msg
    elif isinstance(error, ImportError):
        remedy = "Fix the import, or install the package."
    elif isinstance(error, SystemExit):
        remedy = "Move the script's code under `if __name__ == '__main__':`."
    return UserError(f"{location}: {type(error).__name__}: {cause}. {remedy}")


def _make_load_error(name: str, cause: object) -> UserError:
    return UserError(
        f"The method '{name}' ({list_entry_points()[name].value}) cannot be loaded: {cause}. Fix or uninstall it."
    )
