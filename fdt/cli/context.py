"""What every command is handed: the database, and standard error for progress and remarks."""

import logging
import sys
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import click

from fdt.progress import Progress

if TYPE_CHECKING:
    from fdt.api.database import Database

# Work that ends sooner than this shows no progress.
_QUIET_SECONDS = 0.5
# Where there is no terminal to redraw, a line is written this often.
_LINE_SECONDS = 10.0


class Context(Progress, logging.Handler):
    def __init__(self, target: str | None) -> None:
        logging.Handler.__init__(self)
        self._target = target
        self._shown_at = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        logger = logging.getLogger("fdt")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("fdt").removeHandler(self)
        self.end_progress()

    @cached_property
    def db(self) -> "Database":
        from fdt.api.database import connect

        return connect(self._target, progress=self)

    def say(self, message: str) -> None:
        self.end_progress()
        click.echo(message, err=True)

    def note(self, message: str) -> None:
        self.say(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage())

    def step(self, task: str, done: float, total: float | None = None) -> None:
        waited = time.monotonic() - self._shown_at
        count = f"{done / total:.0%}" if total else f"{done:,}" if done else ""
        if sys.stderr.isatty() and waited > _QUIET_SECONDS:
            self._draw(task, count, done, total)
        elif waited > _LINE_SECONDS:
            self._shown_at = time.monotonic()
            self.say(f"{task}... {count}")

    def end_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _draw(self, task: str, count: str, done: float, total: float | None) -> None:
        from rich import progress
        from rich.console import Console

        if not self._bar:
            columns = ("{task.description}", progress.BarColumn(), "{task.fields[count]}")
            self._bar = progress.Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.start()
        if not (self._bar.tasks and self._bar.tasks[0].description == task):
            for stale in self._bar.task_ids:
                self._bar.remove_task(stale)
            self._bar.add_task(task, total=total, count=count)
        self._bar.update(self._bar.task_ids[0], completed=done, count=count)
