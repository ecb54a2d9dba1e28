"""The commands that train or score runs."""

import json
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from crackbench.cli.arguments import (
    Commands,
    add_command,
    add_json_option,
    add_prediction_file_options,
    add_protocol_option,
    add_settings_argument,
    parse_path,
)
from crackbench.cli.report import print_tables, report_benchmark
from crackbench.cli.score import print_scores
from crackbench.errors import UserError
from crackbench.storage.pretrained import resolve_run_path

if TYPE_CHECKING:
    from crackbench.storage.result import RunResult


def add_commands(commands: Commands) -> None:
    benchmark = add_command(
        commands,
        "benchmark",
        run_benchmark,
        "train several methods and compare them",
        "benchmark dataset=deepcrack methods=all",
    )
    train = add_command(
        commands, "train", run_train, "train one method", "train dataset=my-photos method=unet-resnet18 out=runs/mine"
    )
    evaluate = add_command(
        commands,
        "evaluate",
        run_evaluate,
        "score a finished run again, or on other data",
        "evaluate runs/mine dataset=cfd",
    )
    evaluate.add_argument("run", type=resolve_run_path, metavar="RUN", help="a run directory, or `pretrained`")
    evaluate.set_defaults(log_to_stderr=True)
    add_protocol_option(evaluate)
    add_json_option(evaluate)
    sweep = add_command(
        commands,
        "sweep",
        run_sweep,
        "try many settings, ranked on validation data",
        "sweep experiments/sweeps/tuff.yaml out=runs/t",
    )
    sweep.add_argument(
        "file", metavar="FILE.yaml", help="in W&B's format; with --wandb, also ENTITY/PROJECT/ID to join"
    )
    sweep.add_argument("--wandb", action="store_true", help="register it with W&B and start an agent")
    for command in (benchmark, train, evaluate, sweep):
        command.set_defaults(on_all_ranks=True)
        add_settings_argument(command)

    join = add_command(
        commands,
        "join",
        run_join,
        "add predictions made elsewhere to a benchmark's table",
        "join runs/cfd-quick masks/ --name theirs",
    )
    join.add_argument("directory", type=parse_path, metavar="DIR")
    join.add_argument("predictions", type=parse_path, metavar="PREDICTION_DIR")
    join.add_argument("--name", required=True, help="of the row")
    join.add_argument("--overwrite", action="store_true", help="replace an earlier row of this name")
    add_prediction_file_options(join)
    add_settings_argument(join)


def run_benchmark(arguments: Namespace) -> int:
    from crackbench import hardware
    from crackbench.benchmark.execution import complete_runs, execute_plan
    from crackbench.benchmark.plan import make_plan
    from crackbench.config.resolve import resolve_request
    from crackbench.config.settings import parse_arguments

    plan = make_plan(resolve_request(parse_arguments(arguments.settings), hardware.count_gpus))
    failed, errors = execute_plan(plan), complete_runs(plan)
    report_benchmark(plan)
    if failed:
        errors.append(f"{len(failed)} of {len(plan.runs)} runs failed. Repeat the command to try those again.")
    if errors:
        raise UserError("\n".join(errors))
    return 0


def run_train(arguments: Namespace) -> int:
    from crackbench import hardware
    from crackbench.benchmark.execution import complete_runs, execute_plan
    from crackbench.benchmark.plan import make_plan
    from crackbench.benchmark.sweep import get_trial_directory
    from crackbench.benchmark.warm_start import add_parent_method
    from crackbench.config.resolve import resolve_request
    from crackbench.config.settings import parse_arguments

    request = resolve_request(add_parent_method(parse_arguments(arguments.settings)), hardware.count_gpus)
    if len(request.configs) != 1:
        raise UserError(
            "train takes one method=, seed= and dataset=, and with num_folds one data.fold=. "
            "`crackbench list` names the methods; benchmark runs several."
        )
    trial = get_trial_directory(request.out)
    plan = make_plan(replace(request, out=trial or request.out), single=True, until="validation" if trial else "test")
    if execute_plan(plan):
        return 1
    if trial:
        command = shlex.join(["crackbench", "train", *arguments.settings, f"out={trial}", "overwrite=false"])
        print(f"The trial is validated. If it wins the sweep, test it with: {command}")
        return 0
    _print_result(plan.runs[0].directory.read_result())
    if errors := complete_runs(plan):
        raise UserError("\n".join(errors))
    return 0


def run_evaluate(arguments: Namespace) -> int:
    from crackbench.benchmark.evaluation import evaluate_run
    from crackbench.config.settings import parse_arguments
    from crackbench.scoring.protocols import describe_scores, resolve_names

    result = evaluate_run(arguments.run, parse_arguments(arguments.settings), resolve_names(arguments.protocol))
    if arguments.json:
        print(json.dumps(result.to_json() | describe_scores(result.protocols)))
    else:
        _print_result(result)
    return 0


def run_sweep(arguments: Namespace) -> int:
    from crackbench.benchmark.sweep import SWEEP_ID, exec_agent, register_sweep, run_local_sweep
    from crackbench.config.settings import parse_arguments
    from crackbench.config.sweep import read_sweep

    path, settings = Path(arguments.file).expanduser(), parse_arguments(arguments.settings)
    if arguments.wandb and SWEEP_ID.fullmatch(arguments.file) and not path.exists():
        if settings:
            raise UserError(f"A sweep's settings are fixed when it is registered. Leave out {', '.join(settings)}.")
        exec_agent(arguments.file)
    if arguments.wandb:
        sweep_id = register_sweep(read_sweep(path, settings))
        print(f"Further agents join with: crackbench sweep --wandb {shlex.quote(sweep_id)}")
        exec_agent(sweep_id)
    if failure_count := run_local_sweep(read_sweep(path, settings)):
        raise UserError(
            f"{failure_count} trial(s) failed. Repeat the command to try those again and test the best trial."
        )
    return 0


def run_join(arguments: Namespace) -> int:
    from crackbench.benchmark.external import ExternalPredictions, join_predictions
    from crackbench.config.settings import parse_arguments
    from crackbench.report.outputs import write_report

    external = ExternalPredictions(arguments.name, arguments.predictions, arguments.threshold, arguments.resize)
    join_predictions(arguments.directory, external, parse_arguments(arguments.settings), arguments.overwrite)
    print_tables(write_report(arguments.directory), arguments.directory)
    return 0


def _print_result(result: "RunResult") -> None:
    from crackbench.cli import output
    from crackbench.report.tables import format_remarks

    heading = f"{result.method} on {result.data.name}, threshold {result.threshold}"
    output.create_console().print("\n".join(filter(None, [heading, format_remarks(result), *result.data.notes])))
    if tuning := result.fine_tuning:
        print(
            f"Validation {tuning.score}: {tuning.parent:.4f} for the parent, {tuning.trained:.4f} after training. "
            f"The {'parent' if tuning.kept_parent else 'trained model'}'s weights are kept."
        )
    print_scores(result.metrics, result.protocols)
