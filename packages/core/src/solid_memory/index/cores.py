"""Sharing the blocks of a scan among the processor's cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")
# More would only wait for memory.
_HELPERS = min(4, os.cpu_count() or 1) - 1
_WORTH_SHARING = 3


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A fork's child has none of its parent's."""
    return ThreadPoolExecutor(_HELPERS, "solid-memory-scan")


def for_each(call: Callable[[T], None], items: Sequence[T]) -> None:
    """This thread takes items too, and so waits for no helper that has yet to start."""
    if len(items) < _WORTH_SHARING:
        for item in items:
            call(item)
        return
    rest, helpers = iter(items), []

    def work() -> None:
        for item in rest:
            call(item)

    with suppress(RuntimeError):  # Python is exiting, or can start no thread.
        for _ in range(_HELPERS):
            helpers.append(_threads(os.getpid()).submit(work))
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
