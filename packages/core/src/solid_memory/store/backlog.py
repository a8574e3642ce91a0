"""Embedding the memories that have no vector: some at once, and the rest in the background."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from solid_memory.model.data import Memory
from solid_memory.plugins.hookspecs import PROJECT
from solid_memory.store.embedding import Embedder, passages_of

if TYPE_CHECKING:
    from solid_memory.store.ledger import Ledger

PATIENCE_SECONDS = 4
_PASSAGES_AT_ONCE = 64
# While a backlog is being worked off, a query waits only for what was written since.
_FEW = 16
_log = logging.getLogger(PROJECT)


class Backlog:
    def __init__(self, ledger: Ledger, embedder: Embedder) -> None:
        self._ledger = ledger
        self._embedder = embedder
        self._lock = ledger.index.lock
        self._queue: deque[Memory] = deque()
        self._queued: set[tuple[str, str]] = set()
        self._worker: threading.Thread | None = None
        self._closing = False
        self._told = False

    def take(self, missing: list[Memory], dimensions: int) -> None:
        """Embed as many as a query can wait for, and leave the rest to a thread."""
        with self._lock:
            busy = self._worker is not None and self._worker.is_alive()
            new = deque(m for m in missing if not busy or (m.id, m.etag) not in self._queued)
        deadline = time.monotonic() + (PATIENCE_SECONDS if len(new) <= _FEW or not busy else 0.5)
        self.work(new, dimensions, lambda: time.monotonic() > deadline)
        if not new:
            return
        with self._lock:
            if self._worker is None or not self._worker.is_alive():
                self._queue, self._queued = deque(), set()
                self._worker = threading.Thread(target=self._run, args=(dimensions,), daemon=True)
                self._worker.start()
            self._queue.extendleft(reversed(new))
            self._queued.update((memory.id, memory.etag) for memory in new)
            told, self._told = self._told, True
        if not told:
            _log.warning(
                "%s memories are found only by keywords until they are embedded. That goes on "
                "while this program runs; `solid-memory index` does it all at once",
                f"{len(new):,}",
            )

    def work(self, queue: deque[Memory], dimensions: int, stop: Callable[[], bool]) -> None:
        """Embed from the front of the queue, until it is empty or `stop` says so."""
        model = self._embedder.model
        while queue and not stop():
            with self._ledger.searching(refresh=False) as index:
                # What was erased meanwhile must not be sent to a model.
                batch = index.lacking(_next_batch(queue), model, dimensions)
            groups = [passages_of(memory.text) for memory in batch]
            texts, rows = [text for group in groups for text in group], []
            for start in range(0, len(texts), 2 * _PASSAGES_AT_ONCE):
                if start and stop():
                    queue.extendleft(reversed(batch))
                    return
                rows.append(self._embedder.rows(texts[start : start + 2 * _PASSAGES_AT_ONCE]))
            joined = np.concatenate(rows) if rows else np.empty((0, dimensions), np.float32)
            found = np.split(joined, np.cumsum([*map(len, groups)], dtype=int))
            with self._ledger.searching(refresh=False) as index:
                index.supply(model, dimensions, zip(batch, found, strict=False))

    def close(self) -> None:
        self._closing = True
        if (worker := self._worker) is not None and worker is not threading.current_thread():
            worker.join()

    def _run(self, dimensions: int) -> None:
        try:
            while True:
                with self._lock:
                    if self._closing or not self._queue:
                        self._worker = None
                        return
                self.work(self._queue, dimensions, lambda: self._closing)
        except Exception as error:
            # The next query tries again, and raises to its caller.
            _log.warning("Embedding in the background failed with %s", type(error).__name__)


def _next_batch(queue: deque[Memory]) -> list[Memory]:
    batch, size = [], 0
    while queue and size < _PASSAGES_AT_ONCE:
        batch.append(queue.popleft())
        size += 1 + len(batch[-1].text) // 500
    return batch
