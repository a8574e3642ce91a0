"""Retrying a read-modify-write after another writer got there first."""

import random
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeVar

from solid_memory.errors import ConflictError

T = TypeVar("T")
_TIMEOUT_SECONDS = 120


def attempts() -> Iterator[None]:
    """Yield once for each try, with growing pauses. Raise `ConflictError` if it takes too long."""
    yield
    deadline, pause = time.monotonic() + _TIMEOUT_SECONDS, 0.001
    for tries in count(1):
        # One attempt at a large batch can itself outlast the deadline.
        if tries > 3 and time.monotonic() > deadline:
            raise ConflictError(f"other writers kept changing the memory for {_TIMEOUT_SECONDS} s")
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 0.1)
        yield


def until_done(attempt: Callable[[], T | None]) -> T:
    """Call `attempt`, with growing pauses, until it returns something other than None."""
    return next(result for _ in attempts() if (result := attempt()) is not None)
