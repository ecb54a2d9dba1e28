"""Argument types and options that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Commands = _SubParsersAction
Handler = Callable[[Namespace], int]  # Returns the exit status.


def add_command(commands: Commands, name: str, handler: Handler | None, summary: str, example: str) -> ArgumentParser:
    command = commands.add_parser(name, help=summary, description=summary, epilog=f"Example: crackbench {example}")
    command.set_defaults(handler=handler)
    return command


def add_settings_argument(command: ArgumentParser) -> None:
    text = "a YAML file, or key=value; docs/configuration.md lists the keys"
    command.add_argument("settings", nargs="*", metavar="SETTING", default=[], help=text)


def add_json_option(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON alone on standard output")


def add_prediction_file_options(command: ArgumentParser) -> None:
    command.add_argument(
        "--threshold", type=parse_fraction, default=0.5, help="a pixel above this is crack (default: 0.5)"
    )
    command.add_argument("--resize", action="store_true", help="resize each prediction to its label's size")


def add_list_option(command: ArgumentParser, option: str, metavar: str, text: str) -> None:
    command.add_argument(option, type=parse_comma_list, action="extend", default=[], metavar=metavar, help=text)


def add_protocol_option(command: ArgumentParser) -> None:
    text = "add the scores of other papers' evaluators, or all; docs/protocols.md lists them"
    add_list_option(command, "--protocol", "NAME,...", text)


def parse_comma_list(text: str) -> list[str]:
    """A comma before a space belongs to its item, as in the label of a row."""
    return [item for item in re.split(",(?! )", text) if item]


def parse_path(text: str) -> Path:
    return Path(text).expanduser()


def parse_fraction(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise ArgumentTypeError(f"'{text}' is not a number between 0 and 1")
