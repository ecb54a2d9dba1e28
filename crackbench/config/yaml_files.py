"""Read a user's YAML file, within limits on its size, nesting and alias expansion."""

from pathlib import Path
from typing import Any

import yaml

from crackbench.errors import UserError

MAX_FILE_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_NODES = 50_000  # With every alias expanded.


def compose_mapping(path: Path) -> yaml.MappingNode:
    """Return the file's top-level mapping as nodes, which keep their source text and line numbers."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Give a YAML file, or settings as key=value.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} exceeds {MAX_FILE_BYTES:,} bytes, the limit for a settings file. Check the path.")
    try:
        document = yaml.compose(path.read_text("utf-8-sig"), yaml.SafeLoader)
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise _make_syntax_error(path, error) from error
    except RecursionError as error:
        raise _make_depth_error(path) from error
    if document is None or (isinstance(document, yaml.ScalarNode) and not document.value):
        return yaml.MappingNode(yaml.SafeLoader.DEFAULT_MAPPING_TAG, [])
    if not isinstance(document, yaml.MappingNode):
        raise UserError(f"{path} must hold lines of the form 'key: value', with a space after the colon.")
    _check_limits(document, path)
    return document


def load_mapping(path: Path) -> dict[str, Any]:
    """Return the file's top-level mapping, with YAML's own types."""
    try:
        return dict(yaml.SafeLoader("").construct_document(compose_mapping(path)))
    except (yaml.YAMLError, ValueError, KeyError) as error:  # An impossible date or integer is no YAMLError.
        raise _make_syntax_error(path, error) from error


def _check_limits(document: yaml.Node, path: Path) -> None:
    pending, node_count, character_count = [(document, 1)], 1, 0
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise _make_depth_error(path)
        if isinstance(node, yaml.ScalarNode):
            character_count += len(node.value)
        else:
            is_mapping = isinstance(node, yaml.MappingNode)
            children = [child for pair in node.value for child in pair] if is_mapping else node.value
            pending += [(child, depth + 1) for child in children]
            node_count += len(children)
        if node_count > MAX_NODES or character_count > MAX_FILE_BYTES:
            raise UserError(
                f"{path} exceeds {MAX_NODES:,} keys and values or {MAX_FILE_BYTES:,} characters when its aliases are "
                "expanded. Shorten it."
            )


def _make_depth_error(path: Path) -> UserError:
    return UserError(f"{path} is nested over {MAX_DEPTH} levels deep, or an alias contains itself. Flatten it.")


def _make_syntax_error(path: Path, error: Exception) -> UserError:
    location, cause = str(path), " ".join(str(error).split())
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        location = f"{path}, line {error.problem_mark.line + 1},"
        cause = ", ".join(filter(None, [error.context, error.problem]))
    return UserError(
        f"{location} is not valid YAML: {cause}. "
        "Save it as UTF-8, indent with spaces, and put Windows paths in single quotes."
    )
