"""Display the package's log records and progress. rich is slow to import, so only a terminal loads it."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from crackbench import progress

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress, TaskID

PIPED_WIDTH = 160
BAR_DELAY_SECONDS = 0.5  # A task that ends sooner gets no bar.
PROGRESS_LINE_SECONDS = 30  # Interval between progress lines where there is no terminal to redraw.
LEVEL_STYLES = {logging.WARNING: "yellow", logging.ERROR: "red"}


def create_console(stderr: bool = False) -> "Console":
    """Return a console that prints users' text verbatim."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else PIPED_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False, soft_wrap=True)


class ConsoleHandler(logging.Handler):
    def __init__(self, stderr: bool) -> None:
        super().__init__()
        self.stderr = stderr
        self.is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
        self.tasks: dict[str, TaskID] = {}
        self.print_times: dict[str, float] = {}  # Of each task's start, or its last line.

    @cached_property
    def bar(self) -> "Progress":
        from rich.progress import BarColumn, Progress, TextColumn

        title, detail = (TextColumn(f"{{task.fields[{name}]}}", markup=False) for name in ("title", "detail"))
        return Progress(title, BarColumn(20), detail, console=create_console(self.stderr), transient=True)

    def emit(self, record: logging.LogRecord) -> None:
        if update := getattr(record, "update", None):
            self._show_progress(update)
        elif self.is_terminal and (self.tasks or record.levelno in LEVEL_STYLES):
            self.bar.console.print(record.getMessage(), style=LEVEL_STYLES.get(record.levelno))
        else:
            self._print_text(record.getMessage())

    def close(self) -> None:
        if self.tasks:
            self.bar.stop()
        super().close()

    def _show_progress(self, update: progress.ProgressUpdate) -> None:
        now = time.monotonic()
        elapsed = now - self.print_times.setdefault(update.title, now)
        if update.finished:
            del self.print_times[update.title]
            self._remove_bar(update.title)
        elif self.is_terminal and elapsed > BAR_DELAY_SECONDS:
            self._draw_bar(update)
        elif elapsed > PROGRESS_LINE_SECONDS:
            self.print_times[update.title] = now
            self._print_text(f"{update.title}: {_format_detail(update)}")

    def _draw_bar(self, update: progress.ProgressUpdate) -> None:
        if update.title not in self.tasks:
            self.bar.start()
            self.tasks[update.title] = self.bar.add_task("", title=update.title, detail="")
        task = self.tasks[update.title]
        self.bar.update(task, completed=update.completed, total=update.total, detail=_format_detail(update))

    def _remove_bar(self, title: str) -> None:
        if title in self.tasks:
            self.bar.remove_task(self.tasks.pop(title))
            if not self.tasks:
                self.bar.stop()

    def _print_text(self, text: str) -> None:
        print(text, file=sys.stderr if self.stderr else sys.stdout, flush=True)


def _format_detail(update: progress.ProgressUpdate) -> str:
    return update.detail or (f"{update.completed:,.0f} of {update.total:,.0f}" if update.total else "")


@contextmanager
def display_logs(stderr: bool) -> Iterator[None]:
    """Print records of level INFO and above, and progress, until the block ends."""
    logger, handler = logging.getLogger("crackbench"), ConsoleHandler(stderr)
    logger.setLevel(logging.INFO)
    progress.logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()
