"""Reporting the progress of a long job."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[int, int | None], None]
"""A function that takes how much is done, and the total if that is known."""
Progress = bool | Report
"""The type of a `progress` argument: a bool, or a function of the count and the total.

True draws a bar if the standard error is a terminal. The total is None if it is not known.
"""


@contextmanager
def reporting(title: str, progress: Progress) -> Iterator[Report]:
    """Yield the function to call with a job's progress, which draws a bar if one is wanted."""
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
