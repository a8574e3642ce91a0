"""Locks and connections that stay safe when the process forks."""

from __future__ import annotations

import os
import threading
import weakref
from typing import Protocol

_locks: weakref.WeakSet[threading.Lock] = weakref.WeakSet()


def freed_lock() -> threading.Lock:
    """Return a lock that is released in a forked child, whichever thread held it.

    Use it for work that is safe to cut short, and too slow for a fork to wait for.
    """
    lock = threading.Lock()
    _locks.add(lock)
    return lock


def _release_in_child() -> None:
    for lock in _locks:
        lock.acquire(blocking=False)
        lock.release()


# A connection that is carried across a fork can corrupt its file. So a fork first waits for every
# lock below, from the outermost level to the innermost, and then has each connection closed.
NO_FORK = threading.Lock()
"""While this is held, the process does not fork."""
OUTER, WRITING, CONNECTION = range(3)
_levels: list[weakref.WeakSet[threading.RLock]] = [weakref.WeakSet() for _ in range(3)]
_acquired: list[threading.RLock] = []


class Connected(Protocol):
    """An object in `CONNECTED`, which is told to disconnect before each fork."""

    def before_fork(self) -> None:
        """Close any connection that must not be carried into a child process."""


CONNECTED: weakref.WeakSet[Connected] = weakref.WeakSet()


def fork_safe_lock(level: int = OUTER) -> threading.RLock:
    """Return a lock that a fork waits for. Take locks in the order of their levels."""
    lock = threading.RLock()
    with NO_FORK:
        _levels[level].add(lock)
    return lock


def _before_fork() -> None:
    NO_FORK.acquire()
    connected = list(CONNECTED)
    for lock in [lock for level in _levels for lock in level]:
        lock.acquire()
        _acquired.append(lock)
    for each in connected:
        each.before_fork()


def _after_fork() -> None:
    while _acquired:
        _acquired.pop().release()
    NO_FORK.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_in_child)
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
