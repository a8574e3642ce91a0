"""Embedding the memories that have no vector: some at once, and the rest in the background."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from solid_memory.forks import freed_lock
from solid_memory.index.column import Matrix
from solid_memory.model.data import Memory
from solid_memory.recall.embedding import Embedder, passages_of
from solid_memory.repository.repository import Repository

PATIENCE_SECONDS = 4
_PASSAGES_AT_ONCE = 64
_RECORDS_AT_ONCE = 256
# While a backlog is being worked off, a query waits only for what was written since.
_FEW = 16
_LONG = 10_000
_log = logging.getLogger("solid_memory")


class Backlog:
    def __init__(self, repository: Repository, embedder: Embedder) -> None:
        self._repository = repository
        self._embedder = embedder
        self._lock = repository.index.lock
        self._queue: deque[Memory] = deque()
        self._queued: set[tuple[str, str]] = set()
        self._worker: threading.Thread | None = None
        self._closing = False
        self._told = False
        self._turn = freed_lock()

    def take(self, missing: list[Memory], dimensions: int) -> None:
        """Embed as many as a query can wait for, and leave the rest to a thread."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        # One query at a time, so that the others find the work done.
        acquired: list[bool] = []
        try:
            # The lock is taken and noted in one call, so that Ctrl+C can't come between the two.
            acquired.extend(map(self._turn.acquire, [True], [PATIENCE_SECONDS]))
            if acquired[0]:
                self._take(missing, dimensions, deadline)
        finally:
            if True in acquired:
                self._turn.release()

    def _take(self, missing: list[Memory], dimensions: int, deadline: float) -> None:
        with self._lock:
            busy = self._worker is not None and self._worker.is_alive()
            fresh = [m for m in missing if not busy or (m.id, m.etag) not in self._queued]
        if busy and len(fresh) > _FEW:
            deadline = time.monotonic() + 0.5
        # A long memory is worth nothing until all of it is embedded, so those come last.
        new = deque(sorted(fresh, key=lambda memory: len(memory.text) > _LONG))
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
        model, embed = self._embedder.model, partial(self._vectors, stop=stop)
        left = _embed_batches(self._repository, model, dimensions, embed, _batches(queue, stop))
        queue.extendleft(reversed(left))

    def _vectors(self, batch: list[Memory], stop: Callable[[], bool]) -> list[Matrix] | None:
        groups = [passages_of(memory.text) for memory in batch]
        try:
            if len(batch) != 1:
                found = self._embedder.grouped(groups)
            else:
                parts = []
                for start in range(0, len(groups[0]) or 1, _PASSAGES_AT_ONCE):
                    if start and stop():
                        return None
                    parts.append(self._embedder.rows(groups[0][start : start + _PASSAGES_AT_ONCE]))
                found = [np.concatenate(parts)]
        except Exception as error:
            if len(batch) == 1:
                error.add_note(f"This was while embedding the memory {batch[0].id}.")
            elif (first := self._vectors(batch[: len(batch) // 2], bool)) is not None:
                return first + (self._vectors(batch[len(batch) // 2 :], bool) or [])
            raise
        # A model gives zeros for a text that it can make nothing of.
        return [rows[rows.any(axis=1)] for rows in found]

    def close(self) -> None:
        self._closing = True
        worker = self._worker
        if worker is not None and worker.is_alive() and worker is not threading.current_thread():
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


def embed_all(
    repository: Repository,
    model: str,
    dimensions: int,
    embed: Callable[[list[Memory]], Sequence[Matrix]],
    missing: list[Memory],
) -> None:
    """For an adapter's own model, whose ranking has no keywords to fall back on."""
    starts = range(0, len(missing), _RECORDS_AT_ONCE)
    batches = (missing[start : start + _RECORDS_AT_ONCE] for start in starts)
    _embed_batches(repository, model, dimensions, embed, batches)


def _embed_batches(
    repository: Repository,
    model: str,
    dimensions: int,
    embed: Callable[[list[Memory]], Sequence[Matrix] | None],
    batches: Iterable[list[Memory]],
) -> list[Memory]:
    """If `embed` gives up on a batch, this stops and gives that batch back."""
    for memories in batches:
        with repository.locked_index(refresh=False) as index:
            # What was erased meanwhile must not be sent to a model.
            batch = index.lacking(memories, model, dimensions)
        if (found := embed(batch)) is None:
            return batch
        repository.keep_vectors(model, dimensions, list(zip(batch, found, strict=True)))
    return []


def _batches(queue: deque[Memory], stop: Callable[[], bool]) -> Iterator[list[Memory]]:
    while queue and not stop():
        yield _next_batch(queue)


def _next_batch(queue: deque[Memory]) -> list[Memory]:
    batch: list[Memory] = []
    size = 0
    while queue and size < _PASSAGES_AT_ONCE and not (batch and len(queue[0].text) > _LONG):
        batch.append(queue.popleft())
        size += _PASSAGES_AT_ONCE if len(batch[-1].text) > _LONG else 1 + len(batch[-1].text) // 500
    return batch
