"""The `doctor` command."""

import json
from argparse import Namespace
from textwrap import indent

from crackbench.cli.arguments import Commands, add_command, add_json_option, add_settings_argument


def add_commands(commands: Commands) -> None:
    doctor = add_command(
        commands,
        "doctor",
        run_doctor,
        "check this machine with a few steps of each method, and estimate a benchmark's time",
        "doctor dataset=crack500 devices=2",
    )
    doctor.set_defaults(on_all_ranks=True, log_to_stderr=True)
    add_settings_argument(doctor)
    add_json_option(doctor)


def run_doctor(arguments: Namespace) -> int:
    from crackbench.benchmark.doctor import run_checks
    from crackbench.config.settings import parse_arguments

    checks = []
    for check in run_checks(parse_arguments(arguments.settings)):
        checks.append(check)
        if not arguments.json:
            print(f"{'ok' if check.passed else 'FAILED':7}{check.name:16} {check.message}", flush=True)
            print(indent(check.log, " " * 9), end="")
    failure_count = sum(not check.passed for check in checks)
    if arguments.json:
        print(json.dumps({"passed": not failure_count, "checks": [check.to_json() for check in checks]}))
    else:
        print(f"{failure_count} of {len(checks)} checks failed." if failure_count else "All checks passed.")
    return int(failure_count > 0)
