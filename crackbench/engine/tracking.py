"""Mirror a run to Weights & Biases: offline unless the user asks, and never prompting, blocking or failing the run."""

import logging
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict

from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities import rank_zero_only

from crackbench.config.schema import Config
from crackbench.storage.result import RunResult
from crackbench.storage.run_directory import RunDirectory

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60


def create_logger(config: Config, run: RunDirectory, dataset: str) -> WandbLogger | None:
    """Without a login or a connection, the run is logged offline, for `wandb sync` to upload later."""
    if config.wandb.mode == "disabled":
        return None
    import wandb

    for mode in dict.fromkeys([config.wandb.mode, "offline"]):
        tracker = WandbLogger(
            name=f"{config.method}-seed{config.seed}",
            save_dir=run.path,
            project=config.wandb.project,
            entity=config.wandb.entity,
            group=f"{dataset}-{config.preset}",
            mode=mode,
            config=asdict(config),
            settings=wandb.Settings(
                console="off", silent=True, disable_git=True, save_code=False, init_timeout=TIMEOUT_SECONDS
            ),
        )
        try:
            tracker.experiment.define_metric("*", step_metric="trainer/global_step")
            return tracker
        except Exception as error:
            logger.warning("W&B did not start in %s mode: %s", mode, error)
            wandb.teardown()
    return None


@rank_zero_only
def log_result(tracker: WandbLogger, run: RunDirectory, result: RunResult) -> None:
    def send() -> None:
        # A sweep ranks by the last value, which must be that of the weights that were kept.
        splits = {"val": result.validation_metrics, "test": result.metrics}
        tracker.log_metrics({f"{split}/{name}": value for split in splits for name, value in splits[split].items()})
        if result.gallery:
            tracker.log_image("test/samples", [str(run.samples)])
        tracker.experiment.summary["threshold"] = result.threshold

    _call_with_timeout(send)


def finish_tracking(exit_code: int) -> None:
    if (wandb := sys.modules.get("wandb")) and wandb.run is not None:
        _call_with_timeout(lambda: wandb.finish(exit_code))


def _call_with_timeout(function: Callable[[], object]) -> None:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    thread.join(TIMEOUT_SECONDS)
    if thread.is_alive():
        logger.warning("W&B did not respond within %s s. `wandb sync` uploads the run later.", TIMEOUT_SECONDS)
