"""The memories of one partition in numbered slots, with the arrays that are derived from them.

A slot's memory never changes: an edit marks one slot as dead and appends another. So a write costs
one append, and each array catches up with the new slots when it is next used.
"""

import math
import time
import zlib
from bisect import bisect_left
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Raw, msgpack
from numpy.typing import NDArray

from solid_memory.index.column import Column, Mask
from solid_memory.index.conversations import Conversations
from solid_memory.index.guard import Guard
from solid_memory.index.postings import Postings
from solid_memory.index.prefixes import PrefixTree
from solid_memory.index.vectors import Vectors
from solid_memory.index.words import text_key
from solid_memory.model.data import Memory, trusted_memory

_MIN_DEAD_TO_COMPACT = 256
_MAX_CACHED_RULES = 256
_TUPLE_FIELDS = ("keywords", "categories", "collection", "hidden_from")
_decode = msgpack.Decoder().decode

Load = Callable[["Partition", str, Vectors, int], None]
"""A function that loads a model's stored vectors for all slots from a given one onwards."""


class Labels(NamedTuple):
    """The fields that decide who sees a memory. Most memories in a partition have the same ones."""

    user: str | None
    origin: str | None
    collection: tuple[str, ...]
    private: bool
    hidden_from: tuple[str, ...]
    derived: bool


class Rule(Protocol):
    """A test of whether memories with certain labels are visible.

    Results are cached, so a rule must be hashable, and equal rules must give the same answers.
    """

    def __call__(self, labels: Labels) -> bool: ...

    @property
    def within(self) -> tuple[str, ...]:
        """The origin and collection prefix outside which it allows nothing, or () for no limit."""


def labels_of(memory: Memory) -> Labels:
    """Return the fields of a memory that decide who sees it."""
    sharing = (memory.private, memory.hidden_from, memory.derived_from is not None)
    return Labels(memory.user, memory.origin, memory.collection, *sharing)


def _unpacked(item: Raw) -> Memory:
    values = _decode(item)
    for name in _TUPLE_FIELDS:
        if name in values:
            values[name] = tuple(values[name])
    return trusted_memory(values)


class Partition:
    """A group of memories that is loaded as a whole, usually those about one user.

    Call `add`, `remove`, `compact` and `label_code` only inside a `with guard` block.
    """

    def __init__(self, name: str, guard: Guard) -> None:
        self.name = name
        self.guard = guard
        self.items: list[Memory | Raw] = []
        """The memory in each slot. Those from a snapshot stay packed until they are needed."""
        self.etags: list[str] = []
        self.slots: dict[str, int] = {}
        """The slot of each live memory, by its id."""
        self.unsaved = 0
        """How much work a new snapshot would save the next process."""
        self.last_used = time.monotonic()
        self.additions = 0
        self.withdrawals = 0
        """How often a text was changed, hidden or removed."""
        self.alive = bytearray()
        self.words = Postings()
        self.turns = Conversations()
        self.models: dict[tuple[str, int], Vectors] = {}
        self.caches: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        """Per-slot data that other objects cache here. It is cleared when slots are renumbered."""
        self.updated = Column(np.float64)
        self.created = Column(np.float64)
        self.tiebreak = Column(np.uint32)
        self.expires = Column(np.float64)
        self.first_expiry = math.inf
        self.label_codes = Column(np.intp)
        self.labels: dict[Labels, int] = {}
        self._labels_by_prefix: PrefixTree[list[tuple[int, Labels]]] = PrefixTree(list)
        self._allowed: dict[Rule, tuple[Mask, bool]] = {}
        self._text_keys = Column(np.int64)

    def columns(self) -> tuple[Column, ...]:
        """Return the per-slot columns, in the order in which a snapshot stores them."""
        dates = self.created, self.updated, self.expires
        return *dates, self.tiebreak, self.label_codes, self._text_keys

    def memory_at(self, slot: int) -> Memory:
        """Return the memory in a slot, unpacking it if needed."""
        if isinstance(item := self.items[slot], Raw):
            item = self.items[slot] = _unpacked(item)
        return item

    def peek(self, memory_id: str) -> Memory | None:
        """Return some version of a memory, or None. This is safe without the index's lock."""
        try:
            item = self.items[self.slots[memory_id]]
        except LookupError:
            return None
        memory = _unpacked(item) if isinstance(item, Raw) else item
        return memory if memory.id == memory_id else None

    def get(self, memory_id: str) -> Memory | None:
        """Return the memory with an id, or None if it is not in this partition."""
        slot = self.slots.get(memory_id)
        return None if slot is None else self.memory_at(slot)

    def live(self) -> list[Memory]:
        """Return the memories in all live slots."""
        return list(map(self.memory_at, self.slots.values()))

    def add(self, memory: Memory) -> None:
        """Put a memory in a new slot. Any older version must have been removed first."""
        self.slots[memory.id] = len(self.items)
        self.items.append(memory)
        self.etags.append(memory.etag)
        self.alive.append(1)
        self.unsaved += 1
        self.additions += 1

    def remove(self, memory_id: str, successor: Memory | None = None) -> None:
        """Mark a memory's slot as dead. `successor` is the version that replaces it here."""
        old = self.memory_at(slot := self.slots.pop(memory_id))
        if not successor or (successor.text, successor.hidden_from) != (old.text, old.hidden_from):
            self.withdrawals += 1
        self.alive[slot] = 0
        self.unsaved += 1
        self.turns.remove(slot)
        if len(self.items) - len(self.slots) > max(len(self.slots), _MIN_DEAD_TO_COMPACT):
            self.compact()

    def compact(self) -> None:
        """Drop the dead slots from every array, and renumber the rest."""
        alive = np.array(self.alive, np.bool_)
        self.words.keep(alive)
        if len(self.slots) == len(self.items):
            return
        self.turns.keep(alive)
        for column in self.columns():
            column.keep(alive)
        used, self.label_codes.values[:] = np.unique(self.label_codes.values, return_inverse=True)
        labels, self.labels, self._allowed = list(self.labels), {}, {}
        self._labels_by_prefix = PrefixTree(list)
        for code in used.tolist():
            self.label_code(labels[code])
        self.models = {model: vectors.compacted(alive) for model, vectors in self.models.items()}
        self.items = list(compress(self.items, self.alive))
        self.etags = list(compress(self.etags, self.alive))
        self.slots = {memory_id: slot for slot, memory_id in enumerate(self.slots)}
        self.alive = bytearray(b"\1" * len(self.items))
        self.caches.clear()

    def mask(self, rule: Rule | None, expired_rule: Rule | None = None) -> Mask:
        """Return the live slots that `rule` allows. For expired ones, `expired_rule` decides."""
        if new := self._memories_from(len(self.updated.values)):
            with self.guard:
                self._extend_columns(new)
        allowed = self._allowed_by(rule)
        if self.first_expiry > (moment := time.time()):
            return allowed
        if_expired = False if expired_rule is None else self._allowed_by(expired_rule)
        return np.where(self.expires.values > moment, allowed, if_expired)

    def _extend_columns(self, new: list[Memory]) -> None:
        self.label_codes.extend([self.label_code(labels_of(memory)) for memory in new])
        self.tiebreak.extend([zlib.crc32(memory.id.encode()) for memory in new])
        self.updated.extend([memory.updated.timestamp() for memory in new])
        self.created.extend([(m.created or m.updated).timestamp() for m in new])
        ends = [memory.expires.timestamp() if memory.expires else math.inf for memory in new]
        self.expires.extend(ends)
        self.first_expiry = min(self.first_expiry, min(ends))

    def _memories_from(self, slot: int) -> list[Memory]:
        return list(map(self.memory_at, range(slot, len(self.items))))

    def _allowed_by(self, rule: Rule | None) -> Mask:
        """Return the live slots that a rule allows, asking it once for each distinct `Labels`."""
        alive = np.frombuffer(bytes(self.alive), np.bool_)
        if rule is None:
            return alive
        allowed, is_all = self._allowed.get(rule) or (np.empty(0, np.bool_), True)
        if len(allowed) < len(self.labels):
            more = np.zeros(len(self.labels) - len(allowed), np.bool_)
            candidates = self._labels_by_prefix.bucket(rule.within)
            for code, labels in candidates[bisect_left(candidates, (len(allowed),)) :]:
                more[code - len(allowed)] = rule(labels)
            if len(self._allowed) >= _MAX_CACHED_RULES:
                self._allowed.clear()
            allowed, is_all = np.concatenate([allowed, more]), is_all and bool(more.all())
            self._allowed[rule] = allowed, is_all
        return alive if is_all else alive & allowed[self.label_codes.values]

    def label_code(self, labels: Labels) -> int:
        """Return the number that stands for some labels, assigning one if they are new."""
        if (code := self.labels.get(labels)) is None:
            code = self.labels[labels] = len(self.labels)
            entry = code, labels
            for entries in self._labels_by_prefix.along((labels.origin or "", *labels.collection)):
                entries.append(entry)
        return code

    def conversations(self) -> Conversations:
        """Return the links between turns, brought up to date. Call `mask` first."""
        with self.guard:
            if new := self._memories_from(len(self.turns.numbers)):
                self.turns.extend([memory.generated_by for memory in new])
            self.turns.link(self._allowed_by(None), self.created)
        return self.turns

    def postings(self) -> Postings:
        """Return the keyword postings, after indexing any new slots."""
        if new := self._memories_from(len(self.words)):
            with self.guard:
                self.words.extend(new)
            self.unsaved += len(new)
        return self.words

    def vectors(self, model: str, dimensions: int, load: Load) -> Vectors:
        """Return a model's vectors, after calling `load` for any new slots."""
        if (vectors := self.models.get((model, dimensions))) is None:
            vectors = self.models[model, dimensions] = Vectors(dimensions)
        if (start := len(vectors.embedded.values)) < len(self.items):
            with self.guard:
                vectors.grow(len(self.items))
                load(self, model, vectors, start)
        return vectors

    def text_keys(self) -> NDArray[np.int64]:
        """Return the `text_key` of each slot, dead ones included."""
        if new := self._memories_from(len(self._text_keys)):
            self._text_keys.extend([text_key(memory.text) for memory in new])
        return self._text_keys.values

    def with_text(self, text: str) -> list[Memory]:
        """Return the memories that say the same as `text`, as `normal_text` compares them."""
        if not self.slots:
            return []
        slots = np.flatnonzero(self.text_keys() == text_key(text)).tolist()
        return [self.memory_at(slot) for slot in slots if self.alive[slot]]
