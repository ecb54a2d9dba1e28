"""Run a sweep on this machine, or register it with W&B."""

import logging
import math
import os
import re
import sys
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import yaml
from tabulate import tabulate

from crackbench import hardware
from crackbench.benchmark.execution import execute_plan, execute_run
from crackbench.benchmark.plan import Run, make_plan
from crackbench.benchmark.warm_start import INHERITED_KEYS
from crackbench.config.resolve import Request, resolve_request
from crackbench.config.settings import Settings, format_value, merge_settings
from crackbench.config.sweep import Sweep
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.files import write_csv, write_text
from crackbench.processes import build_module_command
from crackbench.scoring import classification, segmentation
from crackbench.storage.run_settings import get_effective_settings

logger = logging.getLogger(__name__)

MAX_COMPARED_VALUES = 4
SWEEP_ID = re.compile(r"\w[\w.-]*/[^/]+/\w+")


def run_local_sweep(sweep: Sweep) -> int:
    """Validate every trial, test the best, and return the number of failures. Trials resume like any other runs."""
    trials = {", ".join(f"{key}={value}" for key, value in trial.items()): trial for trial in sweep.list_trials()}
    requests = {label: _resolve_trial(sweep, trial) for label, trial in trials.items()}
    require_effective_keys(sweep)
    first = next(iter(requests.values()))
    configs = [replace(request.configs[0], variant=label) for label, request in requests.items()]
    series = replace(first.experiment, series=f"sweep-{sweep.path.stem}")
    request = replace(first, configs=configs, experiment=series)
    plan = make_plan(request, until="validation")
    failed = execute_plan(plan)

    def read_objective(run: Run) -> float:
        path = run.directory.result_file if run.directory.has_finished() else run.directory.validation_file
        return run.directory.read_result_file(path).validation_metrics[sweep.score]

    if not (
        ranked := sorted((run for run in plan.runs if run not in failed), key=read_objective, reverse=sweep.maximise)
    ):
        return len(failed)
    rows = [
        {"rank": rank, f"val/{sweep.score}": round(read_objective(run), 5)}
        | trials[run.config.variant]
        | {"run": run.directory.path.name}
        for rank, run in enumerate(ranked, 1)
    ]
    write_csv(plan.out / "ranking.csv", list(rows[0]), rows)
    best, best_file = ranked[0], plan.out / "best.yaml"
    settings = merge_settings(sweep.fixed, trials[best.config.variant])
    text = yaml.safe_dump({key: settings[key] for key in settings if key not in ("out", "overwrite")}, sort_keys=False)
    write_text(best_file, text)
    table = [{key: value for key, value in row.items() if key != "run"} for row in rows]
    logger.info("\n%s\n", tabulate(table, "keys", disable_numparse=True))
    logger.info("The best run is %s. Its settings are in %s:\n\n%s", best.directory.path, best_file, text)
    if failed:  # A failed trial may yet be the best, and test scores must not be known before the choice is final.
        return len(failed)
    test_plan = replace(plan, request=replace(request, overwrite=False), until="test")
    if not execute_run(test_plan, best, f"[test] {best.directory.path.name}"):
        return 1
    logger.info(
        "Its test F1 is %.4f. %s has every score.",
        best.directory.read_result().metrics["f1"],
        best.directory.result_file,
    )
    return 0


def require_effective_keys(sweep: Sweep) -> None:
    """Refuse a varied key whose values all give the same run, whichever value any one other key takes."""
    candidates = {key: list(dict.fromkeys(_list_candidate_values(spec))) for key, spec in sweep.varied.items()}
    base: Settings = {key: values[0] for key, values in candidates.items()}

    def resolve_settings(trial: Settings) -> dict[str, Any]:
        config = _resolve_trial(sweep, trial).configs[0]
        inherited = INHERITED_KEYS if config.train.start_from else ()
        return {key: value for key, value in get_effective_settings(config).items() if not key.startswith(inherited)}

    for key, values in candidates.items():
        neighbours = (base | {other: value} for other in candidates if other != key for value in candidates[other][1:])
        if len(values) > 1 and all(
            resolve_settings(trial | {key: value}) == resolve_settings(trial)
            for trial in chain([base], neighbours)
            for value in values[1:MAX_COMPARED_VALUES]
        ):
            method = _resolve_trial(sweep, base).configs[0].method
            raise UserError(
                f"{sweep.path} varies {key}, which cannot change val/{sweep.score} of {method} with these settings. "
                f"Remove it from parameters, or fix it on the command line, as in {key}={values[0]}."
            )


def register_sweep(sweep: Sweep) -> str:
    """Return ENTITY/PROJECT/ID."""
    import wandb

    require_effective_keys(sweep)
    example: Settings = {key: _list_candidate_values(spec)[0] for key, spec in sweep.varied.items()}
    config = _resolve_trial(sweep, example).configs[0]
    project = format_value(sweep.fixed.get("wandb.project", sweep.document.get("project", config.wandb.project)))
    entity = config.wandb.entity or sweep.document.get("entity")
    try:
        with Path(os.devnull).open() as null_input:
            original_stdin, sys.stdin = sys.stdin, null_input  # With no terminal, wandb cannot prompt for a key.
            name = wandb.sweep(sweep.to_wandb(), entity, project)
    except wandb.errors.Error as error:
        raise UserError(
            f"W&B did not register the sweep: {error} Run `wandb login`, or run it here: crackbench sweep {sweep.path}"
        ) from error
    finally:
        sys.stdin = original_stdin
    return f"{os.environ.get('WANDB_ENTITY') or wandb.Api().default_entity}/{project}/{name}"


def exec_agent(sweep_id: str) -> NoReturn:
    """Replace this process with W&B's agent. It starts `python` from PATH, which must be this interpreter."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = build_module_command("wandb", "agent", "--forward-signals", sweep_id)
    sys.stdout.flush()
    os.execve(command[0], command, os.environ | {"PATH": path})


def get_trial_directory(out: Path | None) -> Path | None:
    """Return the subdirectory of `out` for the W&B trial that this process runs, or None outside an agent."""
    sweep_id, run_id = os.environ.get("WANDB_SWEEP_ID"), os.environ.get("WANDB_RUN_ID")
    return (out or Path("runs", f"sweep-{Path(sweep_id).name}")) / Path(run_id).name if sweep_id and run_id else None


def _resolve_trial(sweep: Sweep, trial: Settings) -> Request:
    request = resolve_request(merge_settings(sweep.fixed, trial), hardware.count_gpus)
    if len(request.configs) != 1:
        raise UserError(
            f"A trial is one run. Give {sweep.path} one dataset and fold. "
            "Give it one method and one seed, or list them under values:."
        )
    names = (segmentation if request.configs[0].predicts_masks else classification).SCORE_NAMES
    if sweep.score not in names:
        raise make_unknown_name_error("metric", f"val/{sweep.score}", (f"val/{name}" for name in names))
    return request


def _list_candidate_values(spec: dict[str, Any]) -> list[str]:
    """Return a parameter's listed values, or the two ends of its range."""
    if "values" in spec:
        return [",".join(map(str, value)) if isinstance(value, list) else str(value) for value in spec["values"]]
    return [
        str(math.exp(spec[end]) if spec.get("distribution") == "log_uniform" else spec[end]) for end in ("min", "max")
    ]
