"""Checking a pod for changes once, however many reads a call makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

REFRESHED: ContextVar[set[object] | None] = ContextVar("looked", default=None)
"""Within `one_look`, the backends that have been brought up to date."""


@contextmanager
def one_look() -> Iterator[None]:
    """Return a context in which searches check a pod for changes only once.

    The searches in this thread or task share the first one's check of the pod's change feed.
    """
    outer = REFRESHED.get()
    token = REFRESHED.set(set() if outer is None else outer)
    try:
        yield
    finally:
        REFRESHED.reset(token)
