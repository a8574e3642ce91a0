"""All of a store's memories as rows, with a column for each thing that its owner filters by."""

import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from solid_memory.backends.layout import is_member
from solid_memory.backends.protocol import Changed
from solid_memory.index.column import Column, Mask
from solid_memory.index.words import normal_text
from solid_memory.model.data import Memory, has_lost_labels
from solid_memory.model.users import OWNER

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


class Facets:
    """One row for each memory of the store. A change kills one row and appends another.

    Hold the index's lock while you use it.
    """

    def __init__(self, memories: list[Memory], owners: tuple[str, ...]) -> None:
        self.owners = owners
        self._changed: dict[str, None] = {}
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
        self._tested: tuple[object, Column] = (None, Column(np.bool_))
        self._barred, self._about = Column(np.bool_), Column(np.int64)
        self._said = Column(np.int64)
        self._append(memories)

    def note(self, changes: list[Changed]) -> bool:
        """Note which memories have changed. Return False if it is now quicker to start anew."""
        self._changed.update((each.name, None) for each in changes if is_member(each.name))
        stale = len(self.alive) - len(self.rows) + len(self._changed)
        return stale <= max(len(self.rows), _MIN_DEAD_TO_REBUILD)

    def catch_up(self, read: Callable[[str], Memory | None]) -> None:
        """Replace the rows of the memories that have changed."""
        for name in self._changed:
            if (row := self.rows.pop(name, None)) is not None:
                self.alive.values[row] = False
                del self.memories[row]
        self._append(list(filter(None, map(read, self._changed))))
        self._changed.clear()

    def holding(self, field: str, values: Sequence[object]) -> Mask | None:
        """Return the rows that have one of these values in a field, if it has a column."""
        facet = {"keywords": self.keywords, "generated_by": self.conversations}.get(field)
        size = len(self.alive)
        if facet is None:
            return None
        return reduce(np.logical_or, (facet.having(str(v), size) for v in values))

    def passing(self, key: object, test: Callable[[Memory], bool], among: Mask | None) -> Mask:
        """Return the rows of `among` that pass a test. The answer for the last `key` is kept."""
        if self._tested[0] != key:
            self._tested = (key, Column(np.bool_))
        known = self._tested[1]
        new = (self.alive.values if among is None else self.alive.values & among)[
            len(known) :
        ].copy()
        rows = np.flatnonzero(new)
        new[rows] = [test(self.memories[row]) for row in (rows + len(known)).tolist()]
        known.extend(new)
        return known.values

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
