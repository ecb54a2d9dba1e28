"""The process of one run. DDP starts it again for each further rank, so all of its inputs are in the run directory."""

import argparse
import gc
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from crackbench.engine import failures
from crackbench.files import write_json
from crackbench.processes import exit_with_parent
from crackbench.storage.run_directory import RunDirectory
from crackbench.telemetry import disable_telemetry


def main() -> NoReturn:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--weights", type=Path, help="only score these weights")
    parser.add_argument("--until", choices=("epoch", "validation", "test"), default="test")
    arguments = parser.parse_args()
    exit_with_parent()
    disable_telemetry()
    run, status = RunDirectory(arguments.directory), 0
    try:
        _execute_run(run, arguments.weights, arguments.until)
    except Exception as error:
        status = failures.DISK_FULL_STATUS if failures.is_disk_full(error) else 1
        with suppress(OSError):
            traceback.print_exc()
        with suppress(OSError):
            if not run.failure.exists():  # The first rank to fail has the cause. The others only lose their peer.
                write_json(run.failure, {"error": failures.describe_exception(error)})
    except SystemExit:  # Lightning raises it after SIGTERM or SIGINT, with status 0.
        status = 1
    if tracking := sys.modules.get("crackbench.engine.tracking"):
        tracking.finish_tracking(status)
    # An orderly exit would wait for W&B, and for ranks that are waiting for this one.
    os._exit(status)


def _execute_run(run: RunDirectory, weights: Path | None, until: str) -> None:
    gc.disable()  # Collections take a fifth of the time of these imports, and free nothing.
    import cv2
    import torch

    from crackbench.engine import runner

    gc.freeze()
    gc.enable()
    cv2.setNumThreads(0)  # Its threads would compete with torch's.
    if torch.cuda.is_available():
        torch.set_float32_matmul_precision("high")
    if weights:
        runner.score_weights(run, weights)
    else:
        runner.train_run(run, until)
    if torch.distributed.is_initialized():
        torch.distributed.barrier()  # No rank exits while rank 0 is still writing the result.


if __name__ == "__main__":
    main()
