"""A run's scores on other datasets. They are stored in its directory, where a report finds them."""

from dataclasses import replace

from crackbench.benchmark.evaluation import rescore_run, resolve_test_data
from crackbench.config.schema import Config
from crackbench.config.settings import Settings
from crackbench.config.user_code import bind_user_code
from crackbench.data.manifest import Manifest
from crackbench.files import write_json
from crackbench.storage.result import RunResult
from crackbench.storage.run_directory import RunDirectory


def evaluate_transfer(run: RunDirectory, dataset: str, requested: Config | None = None) -> tuple[RunResult, Manifest]:
    """Return the stored result, or compute it. The only user files executed are those that `requested` names."""
    config = run.apply_calibration(replace(run.read_config(), dataset=dataset, devices=None))
    config, manifest = resolve_test_data(run, config, {"dataset": dataset}, log_problems=False)
    path = run.get_transfer_file(manifest)
    with run.lock():
        if not path.is_file():
            named: Settings = {}
            if requested:
                named = {"method": str(requested.network.get("name")), "loss.name": requested.loss.name}
            result = rescore_run(run, bind_user_code(config, named)[0], manifest)
            run.transfers.mkdir(exist_ok=True)
            write_json(path, result.to_json())
    return run.read_result_file(path), manifest
