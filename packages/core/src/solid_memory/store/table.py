"""All of a store's memories as rows, with a column for each thing that its owner filters by."""

import math
import zlib
from collections.abc import Iterable
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from solid_memory.backends.layout import is_member
from solid_memory.backends.replica import Replica
from solid_memory.backends.resource import SKIPPED
from solid_memory.model.data import Memory, has_lost_labels
from solid_memory.search.column import Column, Mask
from solid_memory.search.index import Index
from solid_memory.search.words import normal_text
from solid_memory.store.owner import OWNER

_MIN_DEAD_TO_REBUILD = 1000


class Facet:
    """Pairs of a row and a value, so that a row can have any number of values."""

    def __init__(self) -> None:
        self.rows = Column(np.intp)
        self.codes = Column(np.intp)
        self.values: dict[str, int] = {}

    def extend(self, start: int, values: Iterable[Iterable[str]]) -> None:
        rows, codes, known = [], [], self.values
        for row, own in enumerate(values, start):
            for value in own:
                rows.append(row)
                codes.append(known.setdefault(value, len(known)))
        self.rows.extend(rows)
        self.codes.extend(codes)

    def having(self, value: str, size: int) -> Mask:
        mask = np.zeros(size, np.bool_)
        mask[self.rows.values[self.codes.values == self.values.get(value, -1)]] = True
        return mask

    def counts(self, among: Mask) -> dict[str, int]:
        """The commonest first."""
        counts = np.bincount(self.codes.values[among[self.rows.values]])
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        names = list(self.values)
        return dict(zip([names[at] for at in order.tolist()], counts[order].tolist(), strict=True))


class Table:
    """A change kills one row and appends another. Hold the index's lock while you use it."""

    def __init__(self, index: Index, replica: Replica, owners: tuple[str, ...]) -> None:
        self.owners = owners
        self._index = index
        self._replica = replica
        self._seq = index.seq
        self.rows: dict[str, int] = {}
        self.memories: dict[int, Memory] = {}
        self.alive = Column(np.bool_)
        self.created = Column(np.float64)
        self.forgotten = Column(np.float64)
        """When. Like `created`, NaN for never."""
        self.id_hashes = Column(np.uint32)
        self.etag_hashes = Column(np.uint64)
        self.users, self.frameworks, self.keywords = Facet(), Facet(), Facet()
        self.conversations = Facet()
        self._searched = ("", Column(np.bool_))
        self._barred, self._about = Column(np.bool_), Column(np.int64)
        self._said = Column(np.int64)
        partitions = index.partitions(sorted(index.catalog().partitions - {SKIPPED}))
        self._append([memory for partition in partitions for memory in partition.live()])

    @property
    def is_worn(self) -> bool:
        return len(self.alive) - len(self.rows) > max(len(self.rows), _MIN_DEAD_TO_REBUILD)

    def catch_up(self) -> None:
        if not (changes := self._replica.changes(self._seq, self.rows)):
            return
        new = []
        for name in (change.name for change in changes if is_member(change.name)):
            if (row := self.rows.pop(name, None)) is not None:
                self.alive.values[row] = False
                del self.memories[row]
            resource = self._replica.get(name)
            if resource is not None and resource.partition != SKIPPED:
                new.append(self._index.decode(resource))
        self._append(list(filter(None, new)))
        self._seq = changes[-1].seq

    def holding(self, text: str) -> Mask:
        """The rows with a text in any letter case. The last answer is kept, for its next page."""
        part = text.casefold()
        if self._searched[0] != part:
            self._searched = (part, Column(np.bool_))
        found = self._searched[1]
        unread = map(self.memories.get, range(len(found), len(self.alive)))
        found.extend([memory is not None and part in memory.text.casefold() for memory in unread])
        return found.values

    def repeating(self) -> Mask:
        """The rows that say what a forgotten one says about the same person."""
        keys = self._sayings() ^ self._about.values
        return np.isin(keys, keys[self._barred.values & self.alive.values])

    def _sayings(self) -> NDArray[np.int64]:
        unread = map(self.memories.get, range(len(self._said), len(self.alive)))
        self._said.extend([hash(normal_text(memory.text)) if memory else 0 for memory in unread])
        return self._said.values

    def _append(self, new: list[Memory]) -> None:
        start = len(self.alive)
        self.memories.update(enumerate(new, start))
        self.rows.update((memory.id, row) for row, memory in enumerate(new, start))
        self.alive.extend(np.ones(len(new), np.bool_))
        self.created.extend([_seconds(m.created or m.modified) for m in new])
        self.forgotten.extend([_seconds(m.invalidated_at) for m in new])
        self.id_hashes.extend([zlib.crc32(m.id.encode()) for m in new])
        self.etag_hashes.extend([zlib.crc32(m.etag.encode()) for m in new])
        users = [_users(m, self.owners) for m in new]
        self.users.extend(start, users)
        self._barred.extend([m.is_barred for m in new])
        self._about.extend([hash(_about(*pair)) for pair in zip(new, users, strict=True)])
        self.frameworks.extend(start, ((m.framework or "",) for m in new))
        self.keywords.extend(start, (m.keywords for m in new))
        self.conversations.extend(start, ((m.generated_by or "",) for m in new))


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else math.nan


def _about(memory: Memory, users: tuple[str, ...]) -> object:
    return users[:1] if users[0] else (memory.origin, memory.collection)


def _users(memory: Memory, owners: tuple[str, ...]) -> tuple[str, ...]:
    """The values of the user filter that take it in, the widest first."""
    if memory.user:
        return (str(OWNER), memory.user) if memory.user in owners else (memory.user,)
    return ("" if memory.framework or has_lost_labels(memory) else str(OWNER),)
