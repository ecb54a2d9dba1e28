"""The `data` commands."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from crackbench.cli.arguments import (
    Commands,
    add_command,
    add_json_option,
    add_settings_argument,
)
from crackbench.errors import UserError, make_unknown_name_error

if TYPE_CHECKING:
    from crackbench.config.schema import DataConfig
    from crackbench.data.manifest import Manifest


def add_commands(commands: Commands) -> None:
    data = add_command(commands, "data", None, "get or check a dataset", "data check deepcrack")
    actions = data.add_subparsers(required=True, metavar="ACTION")
    get = add_command(actions, "get", run_get, "download a dataset from its makers", "data get deepcrack")
    get.add_argument("dataset", metavar="NAME")
    get.add_argument("--url", help="a mirror's link, or a zip file that you already have")
    check = add_command(actions, "check", run_check, "name a dataset's problems and leaks", "data check my-photos")
    check.add_argument("dataset", metavar="NAME|DIR")
    add_json_option(check)
    for command in (get, check):
        add_settings_argument(command)


def run_get(arguments: Namespace) -> int:
    from crackbench.config import catalog
    from crackbench.data.sources.locate import locate_dataset

    if arguments.dataset.lower() not in catalog.get_datasets():
        raise make_unknown_name_error("dataset", arguments.dataset, catalog.get_datasets())
    directory, _ = locate_dataset(arguments.dataset, _parse_data_config(arguments).root, arguments.url)
    print(f"{arguments.dataset} is in {directory}")
    return 0


def run_check(arguments: Namespace) -> int:
    from crackbench.cli import output
    from crackbench.data.splits.checks import check_dataset, format_leak_messages

    report = check_dataset(arguments.dataset, _parse_data_config(arguments))
    manifest = report.manifest
    summary = {
        "name": manifest.name,
        "root": manifest.root,
        "format": report.format,
        "usable": not report.blockers,
        "splits": manifest.count_by_split(),
        "source_photos": len({sample.photo for sample in manifest.samples}),
        "crack_pixels": sum(sample.crack_pixels for sample in manifest.samples),
        "fingerprint": manifest.fingerprint,
        "notes": manifest.notes,
    }
    if arguments.json:
        print(
            json.dumps(summary | {"problems": [asdict(problem) for problem in report.problems], "leaks": report.leaks})
        )
    else:
        counts = ", ".join(f"{count:,} {split}" for split, count in manifest.count_by_split().items())
        lines = [f"{manifest.name} ({manifest.root}): {counts} images from {summary['source_photos']:,} source photos"]
        lines.append(f"Format: {report.format}. To choose another reader, set data.format.")
        if manifest.has_masks:
            lines.append(f"{summary['crack_pixels']:,} crack pixels")
        lines += [f"{'error' if problem.blocks else 'warning'}: {problem.message}" for problem in report.problems]
        lines += [f"warning: {message}" for message in format_leak_messages(report)]
        if not report.blockers:
            lines += [*manifest.notes, _describe_usability(manifest)]
        output.create_console().print("\n".join(lines))
    if report.blockers:
        first = f" The first: {report.blockers[0].message}" if arguments.json else ""
        raise UserError(f"{len(report.blockers)} problem(s) stop {manifest.name} from being used.{first}")
    return 0


def _describe_usability(manifest: "Manifest") -> str:
    from crackbench.data.splits.checks import require_trainable

    try:
        require_trainable(manifest)
    except UserError as error:
        return f"The dataset can be read, but not trained on. {error}"
    return "The dataset can be used."


def _parse_data_config(arguments: Namespace) -> "DataConfig":
    from crackbench.config import typed
    from crackbench.config.schema import Config
    from crackbench.config.settings import parse_arguments

    return typed.apply_settings(Config(), parse_arguments(arguments.settings)).data
