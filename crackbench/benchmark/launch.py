"""Start a run's worker on every rank, report its progress, and leave no process behind."""

import json
import math
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NoReturn

from crackbench.benchmark import cluster
from crackbench.engine import failures
from crackbench.files import write_json
from crackbench.processes import build_module_command, start_child_process
from crackbench.progress import end_progress, log_progress
from crackbench.storage.run_directory import RunDirectory, Stage

POLL_SECONDS = 0.25
FAILURE_GRACE_SECONDS = 90  # Above the worker's timeout for reporting its failure to W&B.


def format_duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"


def launch_worker(run: RunDirectory, title: str, weights: Path | None = None, until: Stage = "test") -> str | None:
    """Run the stages up to `until`, or with `weights` only the test. Return the cause of a failure, or None."""
    arguments = [str(run.path.resolve()), "--until", until, *(["--weights", str(weights.resolve())] if weights else [])]
    coordinator = cluster.get_coordinator()
    job = coordinator.share_job(arguments) if coordinator else (arguments, {})
    try:
        errors = _supervise_worker(*job, ProgressReporter(run, title).report_progress)
    finally:
        end_progress(title)
        run.progress.unlink(missing_ok=True)

    # Lightning exits with status 0 after SIGTERM, so only the output file shows that a stage has finished.
    # A checkpoint may also be from the middle of an epoch.
    if run.has_finished(until) and not (until == "epoch" and (errors or run.failure.exists())):
        run.failure.unlink(missing_ok=True)
        return None
    if run.failure.is_file():
        return str(run.read_json(run.failure)["error"])
    cause = errors[-1] if errors else failures.describe_exit_status(0)
    with suppress(OSError):
        write_json(run.failure, {"error": cause})
    return cause


def follow_leader(coordinator: cluster.RankCoordinator) -> NoReturn:
    """On every rank but 0: run a worker for each job, until rank 0 sends the exit status."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # A Python handler cannot interrupt a blocked collective.
    while True:
        _supervise_worker(*coordinator.share_job(), lambda: None)


def _supervise_worker(arguments: list[str], variables: dict[str, str], on_poll: Callable[[], None]) -> list[str]:
    """Wait until every rank's worker has exited or one has failed, and return the errors. Ranks poll in lockstep."""
    run, coordinator = RunDirectory(Path(arguments[0])), cluster.get_coordinator()
    prefix = f"Rank {coordinator.rank_info.rank}, on {socket.gethostname()}: " if coordinator else ""
    with ExitStack() as stack:
        process, deadline = None, math.inf
        if run.marker.is_file():
            log = stack.enter_context(run.log.open("ab"))
            command = build_module_command("crackbench.engine.worker", *arguments)
            process = stack.enter_context(start_child_process(command, variables, stdout=log, stderr=log))
        while True:
            status = process.poll() if process else 1
            if process:
                error = failures.describe_exit_status(status) if status else ""
            else:
                error = f"{run.path} is missing. Put the data and out= on a file system that all nodes share."
            if run.failure.exists():
                deadline = min(deadline, time.monotonic() + FAILURE_GRACE_SECONDS)
            report: dict[str, Any] = {"exited": status is not None, "error": error and prefix + error}
            report |= {"timed_out": time.monotonic() > deadline, "finished": run.has_finished()}
            reports = coordinator.exchange_messages(**report) if coordinator else [report]
            errors = [other["error"] for other in reports if other["error"]]
            # Once the result exists, rank 0's worker is only finishing W&B, and needs no other rank.
            aborted = reports[0]["exited"] if reports[0]["finished"] else bool(errors)
            if aborted or reports[0]["timed_out"] or all(other["exited"] for other in reports):
                return errors
            on_poll()
            time.sleep(POLL_SECONDS)


class ProgressReporter:
    """Logs the content of `progress.json`, with the remaining time at the current stage's measured rate."""

    def __init__(self, run: RunDirectory, title: str) -> None:
        self.run, self.title = run, title
        self.stage, self.start_time, self.start_count = "", 0.0, 0
        log_progress(title, 0, None, "starting")

    def report_progress(self) -> None:
        try:
            report = json.loads(self.run.progress.read_bytes())
        except OSError:  # It does not exist yet, or a network file system hides it during the rename.
            return
        now, stage, done, total = time.monotonic(), report["stage"], report["done"], report["total"]
        # The rate excludes the first item, which includes compilation and whatever a resumed stage had saved.
        if stage != self.stage or not self.start_count:
            self.stage, self.start_time, self.start_count = stage, now, done
        parts = [f"{stage} {done / total:.0%}" if done else stage, report["remark"]]
        if done > self.start_count:
            parts.append(
                f"{format_duration((now - self.start_time) * (total - done) / (done - self.start_count))} left"
            )
        log_progress(self.title, done, total, ", ".join(filter(None, parts)))
