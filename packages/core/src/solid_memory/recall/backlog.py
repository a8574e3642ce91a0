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

MAX_WAIT_SECONDS = 4
"""How long a query waits for memories to be embedded before it goes on without them."""
_BATCH_PASSAGES = 64
_BATCH_RECORDS = 256
# While the background thread is busy, a query waits only briefly if it has more new memories than
# this.
_MAX_NEW = 16
# A text with more characters than this is embedded in a batch of its own, after the others.
_LONG = 10_000
_log = logging.getLogger("solid_memory")


class Backlog:
    """Embeds the memories that have no vector of the store's model."""

    def __init__(self, repository: Repository, embedder: Embedder) -> None:
        self._repository = repository
        self.embedder = embedder
        self._lock = repository.index.lock
        self._queue: deque[Memory] = deque()
        self._queued: set[tuple[str, str]] = set()
        self._worker: threading.Thread | None = None
        self._closing = False
        self._warned = False
        self._query_lock = freed_lock()

    def embed_or_defer(self, missing: list[Memory], dimensions: int) -> None:
        """Embed as many memories as a query can wait for, and leave the rest to a thread."""
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        # Only one query embeds at a time, so that the others find the work done.
        acquired: list[bool] = []
        try:
            # The lock is taken and noted in one call, so that Ctrl+C can't come between the two.
            acquired.extend(map(self._query_lock.acquire, [True], [MAX_WAIT_SECONDS]))
            if acquired[0]:
                self._embed_or_defer(missing, dimensions, deadline)
        finally:
            if True in acquired:
                self._query_lock.release()

    def _embed_or_defer(self, missing: list[Memory], dimensions: int, deadline: float) -> None:
        with self._lock:
            busy = self._worker is not None and self._worker.is_alive()
            fresh = [m for m in missing if not busy or (m.id, m.etag) not in self._queued]
        if busy and len(fresh) > _MAX_NEW:
            deadline = time.monotonic() + 0.5
        # A long memory is of no use until all of it is embedded, so long ones come last.
        new = deque(sorted(fresh, key=lambda memory: len(memory.text) > _LONG))
        self.embed_queue(new, dimensions, lambda: time.monotonic() > deadline)
        if not new:
            return
        with self._lock:
            if self._worker is None or not self._worker.is_alive():
                self._queue, self._queued = deque(), set()
                self._worker = threading.Thread(target=self._run, args=(dimensions,), daemon=True)
                self._worker.start()
            self._queue.extendleft(reversed(new))
            self._queued.update((memory.id, memory.etag) for memory in new)
            warned, self._warned = self._warned, True
        if not warned:
            _log.warning(
                "Some memories (%s) are found only by keywords until they are embedded. That goes "
                "on while this program runs; `solid-memory index` does it all at once",
                f"{len(new):,}",
            )

    def embed_queue(self, queue: deque[Memory], dimensions: int, stop: Callable[[], bool]) -> None:
        """Embed memories from the front of the queue, until it is empty or `stop` returns True."""
        model, embed = self.embedder.model, partial(self._vectors, stop=stop)
        left = _embed_batches(self._repository, model, dimensions, embed, _batches(queue, stop))
        queue.extendleft(reversed(left))

    def _vectors(self, batch: list[Memory], stop: Callable[[], bool]) -> list[Matrix] | None:
        """Return each memory's vectors, or None if `stop` interrupted a long memory.

        If the model fails, the batch is halved until the error can name the memory that caused it.
        """
        groups = [passages_of(memory.text) for memory in batch]
        try:
            if len(batch) != 1:
                found = self.embedder.embed_groups(groups)
            else:
                parts = []
                for start in range(0, len(groups[0]) or 1, _BATCH_PASSAGES):
                    if start and stop():
                        return None
                    parts.append(self.embedder.embed(groups[0][start : start + _BATCH_PASSAGES]))
                found = [np.concatenate(parts)]
        except Exception as error:
            if len(batch) == 1:
                error.add_note(f"This was while embedding the memory {batch[0].id}.")
            elif (first := self._vectors(batch[: len(batch) // 2], bool)) is not None:
                return first + (self._vectors(batch[len(batch) // 2 :], bool) or [])
            raise
        # A model returns zeros for a text that it can't handle, and those rows are dropped.
        return [rows[rows.any(axis=1)] for rows in found]

    def close(self) -> None:
        """Stop the background thread, and wait for it to end."""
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
                self.embed_queue(self._queue, dimensions, lambda: self._closing)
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
    """Embed all the missing memories before returning, however long that takes.

    This is for an adapter's own model, whose ranking has no keywords to fall back on.
    """
    starts = range(0, len(missing), _BATCH_RECORDS)
    batches = (missing[start : start + _BATCH_RECORDS] for start in starts)
    _embed_batches(repository, model, dimensions, embed, batches)


def _embed_batches(
    repository: Repository,
    model: str,
    dimensions: int,
    embed: Callable[[list[Memory]], Sequence[Matrix] | None],
    batches: Iterable[list[Memory]],
) -> list[Memory]:
    """Embed and store each batch. If `embed` returns None, stop and return that batch."""
    for memories in batches:
        with repository.locked_index(refresh=False) as index:
            # A memory that was erased in the meantime must not be sent to a model.
            batch = index.still_unembedded(memories, model, dimensions)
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
    while queue and size < _BATCH_PASSAGES and not (batch and len(queue[0].text) > _LONG):
        batch.append(queue.popleft())
        size += _BATCH_PASSAGES if len(batch[-1].text) > _LONG else 1 + len(batch[-1].text) // 500
    return batch
