"""The commands that describe methods and settings."""

import json
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import asdict

from crackbench.cli.arguments import Commands, add_command, add_json_option, add_settings_argument


def add_commands(commands: Commands) -> None:
    add_json_option(add_command(commands, "list", run_list, "list the methods, datasets and presets", "list --json"))
    config = add_command(
        commands, "config", run_config, "print the resolved settings of a run", "config method=unet preset=paper"
    )
    add_settings_argument(config)
    add_json_option(config)


def run_config(arguments: Namespace) -> int:
    import yaml

    from crackbench.config.resolve import resolve_request
    from crackbench.config.settings import parse_arguments
    from crackbench.hardware import count_gpus

    with redirect_stdout(sys.stderr):  # A user's file may print when it is imported.
        documents = list(map(asdict, resolve_request(parse_arguments(arguments.settings), count_gpus).configs))
    if arguments.json:
        print(json.dumps(documents[0] if len(documents) == 1 else documents))
    else:
        print(yaml.safe_dump_all(documents, sort_keys=False), end="")
    return 0


def run_list(arguments: Namespace) -> int:
    from tabulate import tabulate

    from crackbench.config import catalog
    from crackbench.engine.factory import count_full_size_parameters

    methods = {
        spec.name: {
            "task": spec.task,
            "parameters": count_full_size_parameters(spec.name),
            "description": spec.description,
        }
        for spec in map(catalog.get_method, catalog.list_method_names())
    }
    datasets = {name: {"task": s.task, "description": s.description} for name, s in catalog.get_datasets().items()}
    if arguments.json:
        print(json.dumps({"methods": methods, "datasets": datasets, "presets": catalog.list_preset_names()}))
        return 0
    for heading, entries in (("method", methods), ("dataset", datasets)):
        print(tabulate([{heading: name, **facts} for name, facts in entries.items()], "keys", intfmt=","), end="\n\n")
    print(f"presets: {', '.join(catalog.list_preset_names())}")
    return 0
