"""Running the blocks of a scan on several processor cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")
# A scan is limited by memory bandwidth, so more threads would not make it faster.
_WORKERS = min(4, os.cpu_count() or 1) - 1
_MIN_PARALLEL_ITEMS = 3


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's thread pool. A forked child inherits no threads, so needs its own."""
    return ThreadPoolExecutor(_WORKERS, "solid-memory-scan")


def for_each(call: Callable[[T], None], items: Sequence[T]) -> None:
    """Call a function on each item, in several threads if there are enough items.

    The calling thread takes items too, so it never waits for a worker that has not started.
    """
    if len(items) < _MIN_PARALLEL_ITEMS:
        for item in items:
            call(item)
        return
    rest, workers = iter(items), []

    def work() -> None:
        for item in rest:
            call(item)

    with suppress(RuntimeError):  # Python is exiting, or can start no thread.
        for _ in range(_WORKERS):
            workers.append(_pool(os.getpid()).submit(work))
    work()
    for worker in workers:
        if not worker.cancel():
            worker.result()
