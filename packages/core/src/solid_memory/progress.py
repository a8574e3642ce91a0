"""Telling someone how far a long job has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[int, int | None], None]
"""Takes how much is done, and the total if that is known."""
Progress = bool | Report
"""True draws a bar, if the standard error is a terminal."""


@contextmanager
def reporting(title: str, progress: Progress) -> Iterator[Report]:
    if callable(progress):
        yield progress
    elif not (progress and sys.stderr and sys.stderr.isatty()):
        yield lambda done, total: None
    else:
        from rich import console, progress as bars

        columns = (*bars.Progress.get_default_columns(), bars.MofNCompleteColumn())
        with bars.Progress(*columns, console=console.Console(stderr=True)) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
