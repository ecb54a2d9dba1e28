"""Store in each finished run the data of the experiment's figures that need its network."""

from dataclasses import replace

import numpy as np

from crackbench.benchmark.evaluation import resolve_test_data
from crackbench.benchmark.plan import Plan, Run
from crackbench.config.schema import Config
from crackbench.data.manifest import Manifest
from crackbench.errors import UserError
from crackbench.storage.figure_data import FigureData, get_transfer_name, read_figure_data, write_figure_data


def store_figure_data(plan: Plan) -> dict[str, str]:
    """Compute whatever is not stored yet. Return the cause of failure for each figure that cannot be drawn."""
    experiment, errors = plan.request.experiment, {}
    for name in experiment.figures:
        from crackbench.engine.figure_data import COMPUTATIONS  # It imports torch, which a plain benchmark does not.

        try:
            for run in (run for run in plan.runs if run.directory.result_file.is_file()):
                if name == "transfer" and run.config.predicts_masks:
                    for dataset in experiment.test_on:
                        _store_transfer(run, dataset)
                elif name in COMPUTATIONS and read_figure_data(run.directory, name) is None:
                    with run.directory.lock():
                        write_figure_data(run.directory, name, _compute(name, run, run.config, run.manifest))
        except UserError as error:
            errors[name] = str(error)
    return errors


def _store_transfer(run: Run, dataset: str) -> None:
    """Store the predictions on `dataset`, with the name of the file in `transfer/` that scores the same images."""
    directory, name = run.directory, get_transfer_name(dataset)
    config, manifest = resolve_test_data(directory, replace(run.config, dataset=dataset), {"dataset": dataset}, False)
    if not (result_file := directory.get_transfer_file(manifest)).is_file():
        raise UserError(f"{directory.path} has no scores on {dataset}. Repeat the command to try again.")
    reference = {"result_file": [np.array(result_file.name)]}
    if (read_figure_data(directory, name) or {}).get("result_file") != reference["result_file"]:
        with directory.lock():
            write_figure_data(directory, name, _compute("predictions", run, config, manifest) | reference)


def _compute(name: str, run: Run, config: Config, manifest: Manifest) -> FigureData:
    from crackbench.engine.figure_data import compute_figure_data

    # After a failed `overwrite=true`, the stored weights belong to other settings than the plan's.
    if changes := run.directory.list_changes(run.config, run.manifest):
        raise UserError(f"{run.directory.path} still holds an earlier run ({changes[0]}). Repeat the command.")
    return compute_figure_data(name, run.directory, config, manifest)
