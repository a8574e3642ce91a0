"""Closing a store exactly once: when asked, after it is collected, or when Python exits."""

import _thread
import logging
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress

from solid_memory.errors import SolidMemoryError
from solid_memory.forks import freed_lock

_log = logging.getLogger("solid_memory")


class Closer:
    """Runs `close` once: when it is called, when `owner` is garbage collected, or at exit."""

    def __init__(self, owner: object, close: Callable[[], None]) -> None:
        self._close: Callable[[], None] | None = close
        self._lock = freed_lock()
        self._on_collection = weakref.finalize(owner, self._close_in_thread)
        self._on_collection.atexit = False
        # This finalizer's callback keeps `self` alive, so it runs only at exit.
        self._at_exit = weakref.finalize(self, self._close_and_wait)

    def __call__(self) -> None:
        if self._close is not None:
            self._close_and_wait()

    def _close_and_wait(self) -> None:
        """Close, or wait for the thread that is doing so."""
        with self._lock:
            close, self._close = self._close, None
            try:
                if close is not None:
                    close()
            finally:
                self._on_collection.detach()
                self._at_exit.detach()

    def _close_in_thread(self) -> None:
        # The garbage collector can interrupt a thread that holds any lock, even one that
        # `Thread.start` needs. `start_new_thread` takes no lock. It fails only at exit, when the
        # store is closed anyway.
        with suppress(RuntimeError):
            _thread.start_new_thread(self._start_closing, ())

    def _start_closing(self) -> None:
        with suppress(RuntimeError):
            threading.Thread(target=self._run, name="solid-memory-close", daemon=True).start()

    def _run(self) -> None:
        try:
            self()
        except SolidMemoryError as error:
            _log.warning("A store that was no longer in use failed to close: %s", error)
