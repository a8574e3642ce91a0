"""Scheduling scrubs, which remove the bytes of erased memories from this machine's files."""

import logging
import threading
from contextlib import suppress

from solid_memory.backends.protocol import (
    BRIEF_SECONDS,
    BUSY_SECONDS,
    Backend,
    BusyError,
    Scrubbable,
)
from solid_memory.errors import StorageError
from solid_memory.forks import freed_lock
from solid_memory.index import snapshot
from solid_memory.index.index import Index, cache_kind

_DELAY_SECONDS = 0.5
"""How long a scrub is delayed after a delete, so that several deletes share one scrub."""
_LONGEST_RETRY_SECONDS = 30
_OVERDUE = 1 << 30
"""A number of unsaved changes that makes a snapshot due, however large its partition is."""
_log = logging.getLogger("solid_memory")


class Scrubber:
    """Scrubs on request, at opening if one is pending, and in a thread soon after each delete.

    The thread runs only while there is something to scrub, and has no reference to the store.
    """

    def __init__(self, backend: Backend, index: Index) -> None:
        found = (each for each in (backend, backend.resources) if isinstance(each, Scrubbable))
        self._files = next(found, None)
        self._cache, self._index = backend.cache, index
        self._lock = freed_lock()
        self._worker: threading.Thread | None = None
        self._wake = threading.Event()
        self._is_due = self._is_closed = False
        if self._files is not None:
            self._files.watch(self.scrub_soon, self._plan_new_snapshots)
            # A process may have ended before its scrub. A failure must not stop the opening.
            try:
                if self._needs_scrub():
                    self.scrub_now(BRIEF_SECONDS)
            except StorageError:
                self.scrub_soon()

    def scrub_now(self, patience: float = BUSY_SECONDS) -> None:
        """Scrub, waiting up to `patience` seconds for other processes to release the files."""
        # Pruning reads all the vector snapshots, which is too slow to repeat in the background.
        # There, an outdated snapshot is dropped instead.
        with suppress(StorageError):
            if self._needs_scrub():
                self._cache.prune_vectors(snapshot.without)
        self._scrub(patience)

    def scrub_soon(self) -> None:
        """Schedule a scrub in the background. This never waits, so it is safe in a transaction."""
        with self._lock:
            self._is_due = True
            if self._is_closed or (self._worker and self._worker.is_alive()):
                return
            self._wake = threading.Event()  # A fork may have left the last one locked.
            worker = threading.Thread(target=self._run, name="solid-memory-scrub", daemon=True)
            # No thread can start while Python exits. In that case `close` does the scrub.
            with suppress(RuntimeError):
                worker.start()
                self._worker = worker

    def close(self) -> None:
        """Stop the thread, and scrub what is left. If that fails, the backend's `close` raises."""
        with self._lock:
            self._is_closed, worker = True, self._worker
        if worker and worker.is_alive():
            self._wake.set()
            worker.join()
        with suppress(StorageError):
            self.scrub_now()

    def _run(self) -> None:
        delay = _DELAY_SECONDS
        while not self._wake.wait(delay):
            self._is_due = False
            try:
                self._scrub(BRIEF_SECONDS)
                delay = _DELAY_SECONDS
            except BusyError:
                self._is_due = True
            except StorageError as error:
                if delay == _DELAY_SECONDS:
                    _log.warning("A scrub failed, and will be tried again: %s", error)
                self._is_due, delay = True, min(2 * delay, _LONGEST_RETRY_SECONDS)
            with self._lock:
                if not self._is_due:
                    self._worker = None
                    return

    def _needs_scrub(self) -> bool:
        return self._files is not None and self._files.needs_scrub()

    def _scrub(self, patience: float) -> None:
        if self._files is not None:
            self._files.scrub(patience)

    def _plan_new_snapshots(self) -> None:
        """Load the snapshots that a scrub is about to drop, so that closing writes them anew."""
        cache = self._cache
        with suppress(StorageError):
            if not (names := cache.outdated()):
                return
            with self._index.lock:
                self._index.catch_up()
                for partition in self._index.partitions(names):
                    partition.unsaved += _OVERDUE
                    kinds = cache.outdated_kinds(partition.name)
                    for model, vectors in partition.models.items():
                        if cache_kind(*model) in kinds:
                            vectors.unsaved += _OVERDUE
