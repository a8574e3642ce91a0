"""Trying a read-modify-write again after losing a race."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from solid_memory.errors import ConflictError

T = TypeVar("T")
_PATIENCE_SECONDS = 120


def until_done(attempt: Callable[[], T | None]) -> T:
    """Call `attempt`, with growing pauses, until it gives something other than None."""
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.001
    tries = 0
    while (result := attempt()) is None:
        tries += 1
        # One attempt at a large batch can itself outlast the deadline.
        if tries > 3 and time.monotonic() > deadline:
            raise ConflictError(f"other writers kept changing the memory for {_PATIENCE_SECONDS} s")
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 0.1)
    return result
