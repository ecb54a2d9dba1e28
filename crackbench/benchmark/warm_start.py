"""Training that starts from an earlier run's weights."""

from dataclasses import replace
from pathlib import Path

from crackbench import plugins
from crackbench.config.catalog import list_method_names
from crackbench.config.resolve import Request
from crackbench.config.schema import Config
from crackbench.config.settings import Settings, format_value, is_null, list_requested_methods
from crackbench.data.manifest import Manifest
from crackbench.data.splits.lineage import inherit_signatures, inherit_splits
from crackbench.errors import UserError
from crackbench.storage.pretrained import resolve_run_path
from crackbench.storage.run_directory import RunDirectory

INHERITED_KEYS = ("network.", "diffusion.")  # Prefixes of the settings that come with the weights.
RESOLUTION_KEYS = ("data.size", "data.scale", "data.crack_width")


def add_parent_method(settings: Settings) -> Settings:
    """With `train.start_from` and no method, use the parent's. A file of user code must be named by the user."""
    if list_requested_methods(settings) or is_null(start_from := settings.get("train.start_from", "")):
        return settings
    parent = RunDirectory.open(resolve_run_path(format_value(start_from))).read_config()
    is_user_code = plugins.is_file_reference(str(parent.network.get("name")))
    return (
        settings if is_user_code or parent.method not in list_method_names() else {"method": parent.method} | settings
    )


def prepare_warm_start(request: Request, configs: list[Config], manifest: Manifest) -> tuple[list[Config], Manifest]:
    """Give each config its parent's network and resolution, and keep the parent's data out of the test split."""
    configs = [_inherit_settings(config, request) if config.train.start_from else config for config in configs]
    for path in sorted({config.train.start_from for config in configs if config.train.start_from}):
        manifest = inherit_splits(manifest, read_lineage(RunDirectory(Path(path)), manifest))
    return configs, manifest


def read_lineage(run: RunDirectory, found: Manifest) -> Manifest:
    """Return the manifest of `run`. If it does not record its ancestors, add those whose directories still exist."""
    manifest = ancestor = run.read_manifest()
    visited = {run.path.resolve()}
    while not ancestor.inherited and (start_from := run.read_config().train.start_from):
        run = RunDirectory(Path(start_from).resolve())
        if run.path in visited or not (run.marker.is_file() and run.split_file.is_file()):
            break
        visited.add(run.path)
        ancestor = run.read_manifest()
        manifest = inherit_signatures(manifest, ancestor, found)
    return manifest


def _inherit_settings(config: Config, request: Request) -> Config:
    run = RunDirectory.open(resolve_run_path(str(config.train.start_from)).resolve())
    if run.read_result().outside:
        raise UserError(f"train.start_from is {run.path}, which holds imported predictions and no model.")
    source = run.read_config()
    stored_name, name = (str(each.network.get("name")) for each in (source, config))
    if source.method != config.method:
        method = stored_name if plugins.is_file_reference(stored_name) else source.method
        raise UserError(
            f"train.start_from is a run of {source.method}, whose weights do not fit {config.method}. "
            f"Set method={method}, or limit the setting with {source.method}.train.start_from=."
        )
    network = source.network
    if plugins.is_file_reference(name):
        network = network | {"name": name}  # Only the file that the user named is executed, never a stored path.
    elif stored_name != name:
        raise UserError(
            f"train.start_from is a run of the network {stored_name}, but {config.method} uses {name}. "
            "Name that network in method=, if you trust its code, or start from another run."
        )
    if not any(request.is_key_given(config.method, key) for key in RESOLUTION_KEYS):
        # A few labels, which may be the parent's own drafts, are no reason to change the scale that it learned at.
        data = replace(config.data, size=source.data.size, scale=source.data.scale, crack_width=None)
        config = replace(config, data=data) if data.size or data.crop else config
    train = replace(config.train, start_from=str(run.path))
    return replace(config, network=network, diffusion=source.diffusion, train=train)
