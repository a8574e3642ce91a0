"""One look at a pod for a call that reads many times."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

REFRESHED: ContextVar[set[object] | None] = ContextVar("looked", default=None)
"""Within `one_look`, the backends that have been brought up to date."""


@contextmanager
def one_look() -> Iterator[None]:
    """Searches in this thread or task share the first one's check of a pod's change feed."""
    token = REFRESHED.set(set())
    try:
        yield
    finally:
        REFRESHED.reset(token)
