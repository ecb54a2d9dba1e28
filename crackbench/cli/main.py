"""The `crackbench` command. Nothing heavy is imported until a command runs."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence

from crackbench import __version__
from crackbench.cli import config, data, doctor, report, runs, score, survey
from crackbench.cli.arguments import Handler
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.telemetry import disable_telemetry

# Commands without settings take these keys as options.
KEY_OPTIONS = {"data.crack_value": "--crack-value", "data.ignore_value": "--ignore-value"}


class Parser(argparse.ArgumentParser):
    def _check_value(self, action: argparse.Action, value: str) -> None:
        if action.choices is not None and value not in action.choices:
            self.error(str(make_unknown_name_error("command", value, action.choices)))


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="crackbench", description="Train and compare pavement crack detectors, and survey photos.")
    parser.add_argument("--version", action="version", version=__version__)
    parser.set_defaults(on_all_ranks=False, log_to_stderr=False, json=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (runs, doctor, report, config, score, data, survey):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As on stderr, for text that the locale cannot encode.
    parser = build_parser()
    arguments, extra = parser.parse_known_args(argv)
    # argparse stops collecting settings or paths at a flag, so those after one arrive here.
    positionals = getattr(arguments, "settings", getattr(arguments, "paths", None))
    if extra and (positionals is None or any(item.startswith("-") for item in extra)):
        parser.error(f"unrecognised arguments: {' '.join(extra)}. Settings are written key=value, without dashes.")
    if extra and positionals is not None:
        positionals += extra

    from crackbench.cli.output import display_logs

    disable_telemetry()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with display_logs(stderr=arguments.json or arguments.log_to_stderr):
        return _report_errors(_run_on_all_ranks if arguments.on_all_ranks else arguments.handler, arguments)


def _run_on_all_ranks(arguments: argparse.Namespace) -> int:
    from crackbench.benchmark.cluster import get_coordinator

    if not (coordinator := get_coordinator()):
        return int(arguments.handler(arguments))
    if coordinator.rank_info.rank:
        from crackbench.benchmark.launch import follow_leader

        follow_leader(coordinator)
    # The error is printed first, since a launcher stops every rank as soon as one fails.
    coordinator.send_exit_status(status := _report_errors(arguments.handler, arguments))
    return status


def _report_errors(handler: Handler, arguments: argparse.Namespace) -> int:
    try:
        return handler(arguments)
    except UserError as error:
        message = str(error)
        for key, option in ({} if hasattr(arguments, "settings") else KEY_OPTIONS).items():
            message = message.replace(key, option)
        print(f"error: {message}", file=sys.stderr)
    except BrokenPipeError:  # As when the output goes to `head`.
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(f"error: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nInterrupted. Repeat the command to resume.", file=sys.stderr)
        return 128 + signal.SIGINT
    return 1
