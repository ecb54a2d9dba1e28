"""The notes with which a table marks a run that differs from the method in its name."""

from pathlib import Path

from crackbench import plugins
from crackbench.config import catalog
from crackbench.config.experiment import parse_variant
from crackbench.config.schema import Config
from crackbench.engine.factory import count_full_size_parameters


def describe_network(config: Config, parameter_count: int) -> tuple[bool, list[str]]:
    """Return whether the network is narrowed, and the notes for its row."""
    notes = [f"started from {Path(config.train.start_from).name}"] if config.train.start_from else []
    if plugins.is_file_reference(config.loss.name):
        notes.append(f"loss {Path(config.loss.name).name}")
    if plugins.is_file_reference(reference := str(config.network.get("name"))):
        return False, [f"from {Path(reference).name}", *notes]
    spec = catalog.get_method(config.method)
    changed = {key: value for key, value in config.network.items() if spec.network.get(key) != value}
    if changed.pop("pretrained", None) is False and not config.train.start_from:
        notes.append("random start")
    # A varied option is a factor of an ablation, which has its own column.
    varied = {key.partition("network.")[2] for key in parse_variant(config.variant)}
    changed = {key: value for key, value in changed.items() if key not in varied}
    resized = changed.keys() & {key.partition(".network.")[2] for key in spec.settings if key.startswith("sizes.")}
    narrowed = bool(resized) and parameter_count < count_full_size_parameters(config.method)
    listed = (key for key, value in changed.items() if isinstance(value, str) or not (narrowed and key in resized))
    notes += [f"{key} {changed[key]}" for key in listed]
    return narrowed, [*(["narrowed"] if narrowed else []), *([spec.note] if spec.note else []), *notes]
