"""The only code that knows older run formats. Files are upgraded in memory, so a read-only run opens too."""

import re
from collections.abc import Callable
from typing import Any

FORMAT_VERSION = 2

Content = dict[str, Any]

# For each network, the options that format 1 could omit, with the values that they had then.
V1_NETWORK_OPTIONS: dict[str, Content] = {
    "crackdiff": {"negative_slope": 0.2},
    "deepcrack": {"filter_cutoff": 0.31},
    "timm_classifier": {"side": 224},
}
# Format 1 recorded only in a note that `data.limit` or `data.paper_split` had selected a subset of the images.
V1_SUBSAMPLING_NOTE = re.compile(r"images of each split are used\.$|test images were drawn with seed \d+\.$")


def upgrade_run(file_name: str, content: Content, format_version: int) -> Content:
    """Return the parsed `content` of a run's file, stored in `format_version`, in the current format."""
    if file_name == "counts.npz":
        return _add_width_counts(content)
    migrate = V1_MIGRATIONS.get(file_name) if format_version == 1 else None
    return migrate(content) if migrate else content


def _add_width_counts(counts: Content) -> Content:
    """Both formats have files without the counts by width. With zeros, those recalls are undefined."""
    # These are slow to import, and `predict` does not need them.
    from numpy.lib.recfunctions import require_fields

    from crackbench.scoring.counts import COUNTS

    return counts | {"rows": require_fields(counts["rows"], COUNTS)} if "hits" in counts["rows"].dtype.names else counts


def _upgrade_v1_marker(marker: Content) -> Content:
    # A repeated command keeps the stored value of these keys, whose defaults have changed since.
    return marker | {"pinned_keys": ["network.negative_slope", "window.size"]}


def _upgrade_v1_config(config: Content) -> Content:
    network = config.get("network") or {}
    return config | {"network": V1_NETWORK_OPTIONS.get(network.get("name", ""), {}) | network}


def _upgrade_v1_result(result: Content) -> Content:
    defaults = {"narrowed": "narrowed" in result.get("notes", []), "gallery": [{"kind": "evenly spaced"}]}
    return defaults | result


def _upgrade_v1_manifest(manifest: Content) -> Content:
    # Descriptors need the pixels, so `lineage` computes them from the files that still exist.
    return manifest | {"subsampled": any(V1_SUBSAMPLING_NOTE.search(note) for note in manifest["notes"])}


def _upgrade_v1_checkpoint(checkpoint: Content) -> Content:
    state = checkpoint["callbacks"]["RoundKeeper"]
    curves = state["curves"]
    recorder = {
        "curves": curves,
        "sums": {name: sum(values) for name, values in state.get("steps", {}).items()},
        "batch_count": max(map(len, state.get("steps", {}).values()), default=0),
        "seconds": state.get("seconds") or curves[-1]["seconds"],
    }
    return checkpoint | {"callbacks": {"CurveRecorder": recorder}}


V1_MIGRATIONS: dict[str, Callable[[Content], Content]] = {
    "run.json": _upgrade_v1_marker,
    "config.yaml": _upgrade_v1_config,
    "result.json": _upgrade_v1_result,
    "split.json": _upgrade_v1_manifest,
    "last.ckpt": _upgrade_v1_checkpoint,
}
