"""Running several requests at the same time."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_IN_FLIGHT = 8


def in_parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Call a function on each item in threads. After an error, no further calls are started."""
    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(_IN_FLIGHT) as pool:
        return list(pool.map(function, items))


def run_both(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """Call `first` on this thread and `second` on another, and return both results."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(second())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, name="solid-memory-request", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # No thread can start while Python exits.
        return first(), second()
    try:
        result = first()
    except Exception:
        thread.join()
        raise
    return result, future.result()
