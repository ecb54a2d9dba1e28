"""Progress as log records, so that only `cli/` decides how it is displayed."""

import logging
from dataclasses import dataclass

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProgressUpdate:
    title: str
    completed: float
    total: float | None
    detail: str = ""
    finished: bool = False


def log_progress(title: str, completed: float, total: float | None, detail: str = "") -> None:
    """Report the state of the task named `title`. It may be called for every item: the display is throttled."""
    logger.debug(
        "%s: %s of %s", title, completed, total, extra={"update": ProgressUpdate(title, completed, total, detail)}
    )


def end_progress(title: str) -> None:
    logger.debug("%s: finished", title, extra={"update": ProgressUpdate(title, 0, None, finished=True)})
