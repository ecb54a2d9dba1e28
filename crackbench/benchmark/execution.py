"""Log a plan and execute it, with one process for each run."""

import logging
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from crackbench import hardware
from crackbench.benchmark.evaluation import score_in_scratch_run
from crackbench.benchmark.launch import format_duration, launch_worker
from crackbench.benchmark.plan import Plan, Run
from crackbench.benchmark.transfer import evaluate_transfer
from crackbench.benchmark.weights import prefetch_weights
from crackbench.data.splits.grouping import group_by_key
from crackbench.data.splits.lineage import restore_test_split
from crackbench.errors import UserError
from crackbench.files import write_json, write_text
from crackbench.storage.run_directory import RunDirectory
from crackbench.storage.run_settings import is_fitted

logger = logging.getLogger(__name__)


def execute_plan(plan: Plan) -> list[Run]:
    """Return the runs that failed. A failure does not stop the others."""
    _log_plan(plan)
    new = [run for run in plan.runs if run.state == "new"]
    errors = dict(zip((run.directory for run in new), prefetch_weights([run.config for run in new]), strict=True))
    sources = {Path(run.config.train.start_from) for run in plan.runs if run.config.train.start_from}
    # Runs without weights fail first. A run that others start from is replaced last, after they have read it.
    pending = sorted(
        (run for run in plan.runs if run.state != "done"),
        key=lambda run: (not errors.get(run.directory), run.directory.path.resolve() in sources),
    )
    return [
        run
        for number, run in enumerate(pending, 1)
        if not execute_run(plan, run, f"[{number}/{len(pending)}] {run.directory.path.name}", errors.get(run.directory))
    ]


def execute_run(plan: Plan, run: Run, title: str, weights_error: str | None = None) -> bool:
    """Run the stages up to `plan.until`, and return whether they succeeded."""
    directory, start_time = run.directory, time.monotonic()
    with directory.lock():
        # Another process may have written here since the plan was made.
        target, state = directory.select_target(run.config, run.manifest, plan.request.overwrite, plan.until)
        if state == "done":
            return True
        error = None
        if not target.has_finished(plan.until):
            target.prepare(run.config, run.manifest, state == "resumable", run.pinned_keys)
            error = (
                _record_failure(target, weights_error)
                if weights_error
                else launch_worker(target, title, until=plan.until)
            )
        if target is not directory and not error:
            directory.replace_with(target)
    if error:
        kept = "" if target is directory else f"\n  The earlier run in {directory.path} is kept, with its own scores."
        logger.error("%s failed: %s\n  Its log is %s%s", title, error, target.log, kept)
    else:
        logger.info("%s finished in %s", title, format_duration(time.monotonic() - start_time))
    return not error


def complete_runs(plan: Plan) -> list[str]:
    """Add to each finished run the predictions and transfer scores that it lacks, and return the errors."""
    return [*_save_missing_predictions(plan), *_evaluate_transfers(plan)]


def _save_missing_predictions(plan: Plan) -> Iterator[str]:
    for run in plan.runs:
        config, directory = run.config, run.directory
        if not (config.evaluation.save_predictions and config.predicts_masks and directory.has_finished()):
            continue
        # After a failed `overwrite=true`, the stored weights belong to other settings than the plan's.
        if directory.open_predictions().exists() or directory.list_changes(config, run.manifest):
            continue
        try:
            # The stored samples keep the names and the order of `counts.npz`.
            manifest = restore_test_split(run.manifest, directory.read_manifest())
            with (
                directory.lock(),
                score_in_scratch_run(directory, directory.apply_calibration(config), manifest, True) as scratch_run,
            ):
                shutil.copytree(scratch_run.predictions, directory.predictions, dirs_exist_ok=True)
        except UserError as error:
            yield f"The predictions of {directory.path.name} were not saved: {error}"


def _evaluate_transfers(plan: Plan) -> list[str]:
    """Score each finished run on the datasets in `test_on`, and return the errors."""
    errors = []
    for dataset in plan.request.experiment.test_on:
        for run in (run for run in plan.runs if run.directory.has_finished()):
            name = run.directory.path.name
            try:
                result, manifest = evaluate_transfer(run.directory, dataset, run.config)
                logger.info("%s on %s: F1 %.3f", name, manifest.name, result.metrics["f1"])
            except UserError as error:
                message = f"{name} was not scored on {dataset}: {error}"
                if run.config.predicts_masks:
                    errors.append(message)
                else:  # A dataset that suits segmenters, such as a crack-free one, may give no balanced patches.
                    logger.warning(message)
    return errors


def describe_data(plan: Plan) -> list[str]:
    """Return the size of each split, and each dataset's notes."""
    lines = []
    for dataset, runs in group_by_key(plan.runs, (run.manifest.name for run in plan.runs)).items():
        for fold, manifest in {run.config.data.fold: run.manifest for run in runs}.items():
            counts = ", ".join(f"{count:,} {split}" for split, count in manifest.count_by_split().items())
            lines.append(f"{dataset}{'' if fold is None else f', fold {fold}'}: {counts} images.")
        lines += runs[0].manifest.notes
    return lines


def _record_failure(run: RunDirectory, error: str) -> str:
    write_text(run.log, f"{error}\n")
    write_json(run.failure, {"error": error})
    return error


def _log_plan(plan: Plan) -> None:
    first = plan.runs[0].config
    devices = first.devices or 1
    lines = [
        "Data      " + "\n          ".join(describe_data(plan)),
        f"Preset    {first.preset}, {plan.request.preset_reason}",
        f"Hardware  {hardware.describe_hardware(devices)}" + (f", DDP on {devices} ranks" if devices > 1 else ""),
        f"Output    {plan.out}",
    ]
    width = max(len(run.directory.path.name) for run in plan.runs)
    lines += [f"  {run.directory.path.name:{width}}  {_describe_budget(run)}" for run in plan.runs]
    logger.info("\n".join(lines))


def _describe_budget(run: Run) -> str:
    if run.state == "done":
        return "done already, skipped"
    train = run.config.train
    budget = f"{train.samples:,} samples" if train.samples else f"{train.epochs} epochs"
    budget += f", or {train.max_epochs} epochs if that is fewer" if train.max_epochs else ""
    suffix = ", resumed from its checkpoint" if run.state == "resumable" else ""
    return (budget if is_fitted(run.config) else "no training") + suffix
