"""The data behind `MemoryStore.browse`: a row for each memory, and a column for each filter."""

import math
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from solid_memory.backends.layout import is_member
from solid_memory.backends.protocol import Changed
from solid_memory.index.column import Column, Mask
from solid_memory.index.words import fold_label, normal_text
from solid_memory.model.data import Memory, has_lost_labels
from solid_memory.model.users import OWNER

_MIN_DEAD_TO_REBUILD = 1000


@dataclass(frozen=True)
class AnySpelling:
    """A wanted value that stands for every string for which `fold_label` returns `folded`."""

    folded: str


def spelt_as(wanted: Sequence[object], known: Collection[object]) -> list[object]:
    """Return the wanted values, with each `AnySpelling` replaced by the known ones that it fits."""
    found = [each for each in wanted if not isinstance(each, AnySpelling)]
    if folded := {each.folded for each in wanted if isinstance(each, AnySpelling)}:
        found += [each for each in known if isinstance(each, str) and fold_label(each) in folded]
    return found


class Facet:
    """One field's values, kept as pairs of a row and a value so that a row can have any number."""

    def __init__(self) -> None:
        self.rows = Column(np.intp)
        self.codes = Column(np.intp)
        self.values: dict[str, int] = {}

    def extend(self, start: int, values: Iterable[Iterable[str]]) -> None:
        """Add the values of consecutive rows, the first of which is `start`."""
        rows, codes, known = [], [], self.values
        for row, own in enumerate(values, start):
            for value in own:
                rows.append(row)
                codes.append(known.setdefault(value, len(known)))
        self.rows.extend(rows)
        self.codes.extend(codes)

    def having(self, value: str, size: int) -> Mask:
        """Return a mask of `size` rows, which is true for those that have a value."""
        mask = np.zeros(size, np.bool_)
        mask[self.rows.values[self.codes.values == self.values.get(value, -1)]] = True
        return mask

    def counts(self, among: Mask) -> dict[str, int]:
        """Return how many of the rows in `among` have each value, the most common first."""
        counts = np.bincount(self.codes.values[among[self.rows.values]])
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        names = list(self.values)
        return dict(zip([names[i] for i in order.tolist()], counts[order].tolist(), strict=True))


class Facets:
    """One row for each memory in the store. A change marks one row as dead and appends another.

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
        """When each memory was forgotten. As in `created`, NaN means that there is no such time."""
        self.id_hashes = Column(np.uint32)
        self.etag_hashes = Column(np.uint64)
        self.users, self.frameworks, self.keywords = Facet(), Facet(), Facet()
        self.conversations = Facet()
        self._last_test: tuple[object, Column] = (None, Column(np.bool_))
        self._bars_text = Column(np.bool_)
        self._subjects, self._text_hashes = Column(np.int64), Column(np.int64)
        self._append(memories)

    def note(self, changes: list[Changed]) -> bool:
        """Note which memories have changed. Return False if rebuilding would be quicker."""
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

    def with_values(self, field: str, values: Sequence[object]) -> Mask | None:
        """Return the rows that have one of these values in a field, or None if it has no column."""
        facet = {"keywords": self.keywords, "generated_by": self.conversations}.get(field)
        size = len(self.alive)
        if facet is None:
            return None
        masks = (facet.having(str(value), size) for value in spelt_as(values, facet.values))
        return reduce(np.logical_or, masks, np.zeros(size, np.bool_))

    def passing(self, key: object, test: Callable[[Memory], bool], among: Mask | None) -> Mask:
        """Return the rows of `among` that pass a test. The result for the last `key` is cached."""
        if self._last_test[0] != key:
            self._last_test = (key, Column(np.bool_))
        known = self._last_test[1]
        wanted = self.alive.values if among is None else self.alive.values & among
        new = wanted[len(known) :].copy()
        rows = np.flatnonzero(new)
        new[rows] = [test(self.memories[row]) for row in (rows + len(known)).tolist()]
        known.extend(new)
        return known.values

    def repeating_forgotten(self) -> Mask:
        """Return the rows that have the same text as a forgotten memory about the same person."""
        keys = self._hash_texts() ^ self._subjects.values
        return np.isin(keys, keys[self._bars_text.values & self.alive.values])

    def _hash_texts(self) -> NDArray[np.int64]:
        """Return the hash of each row's normalised text, computing those that are missing."""
        unread = map(self.memories.get, range(len(self._text_hashes), len(self.alive)))
        self._text_hashes.extend([hash(normal_text(m.text)) if m else 0 for m in unread])
        return self._text_hashes.values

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
        self._bars_text.extend([m.is_barred for m in new])
        self._subjects.extend([hash(_subject(*pair)) for pair in zip(new, users, strict=True)])
        self.frameworks.extend(start, ((m.framework or "",) for m in new))
        self.keywords.extend(start, (m.keywords for m in new))
        self.conversations.extend(start, ((m.generated_by or "",) for m in new))


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else math.nan


def _subject(memory: Memory, users: tuple[str, ...]) -> object:
    """Return a key for whom a memory is about: its user, or else its origin and collection."""
    return users[:1] if users[0] else (memory.origin, memory.collection)


def _users(memory: Memory, owners: tuple[str, ...]) -> tuple[str, ...]:
    """Return the values of the user filter that match a memory, the broadest first."""
    if memory.user:
        return (str(OWNER), memory.user) if memory.user in owners else (memory.user,)
    return ("" if memory.framework or has_lost_labels(memory) else str(OWNER),)
