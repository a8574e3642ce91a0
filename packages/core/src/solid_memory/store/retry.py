"""Trying a read-modify-write again after losing a race."""

import random
import time
from collections.abc import Iterator

from solid_memory.errors import ConflictError

_PATIENCE_SECONDS = 120


def attempts() -> Iterator[None]:
    """Yield until the caller leaves the loop, with growing pauses, then give up with an error."""
    yield
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.001
    while time.monotonic() < deadline:
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 0.1)
        yield
    raise ConflictError(f"other writers kept changing the memory for {_PATIENCE_SECONDS} s")
