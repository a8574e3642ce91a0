"""The memories of one partition in numbered slots, with the arrays that are derived from them.

A slot never changes: an edit kills one slot and fills the next. So each array only has to catch up
with the new slots when it is next used, and a write costs one append.
"""

import math
import time
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from solid_memory.model.data import Memory
from solid_memory.search.column import Column, Mask
from solid_memory.search.conversations import Conversations
from solid_memory.search.keywords import Postings
from solid_memory.search.vectors import Matrix, Vectors
from solid_memory.search.words import normal_text

_MIN_DEAD_TO_COMPACT = 256
_REMEMBERED_RULES = 256
_SIDECARS_AT_ONCE = 4096

Stored = Callable[[list[Memory], str, int], list[tuple[Memory, Matrix]]]
"""Gives the vectors of a model and a length that are on disk for any of some memories."""


class Labels(NamedTuple):
    """All that decides who sees a memory. Most of a partition's memories share theirs."""

    user: str | None
    origin: str | None
    collection: tuple[str, ...]
    private: bool
    hidden_from: tuple[str, ...]
    derived: bool


class Rule(Protocol):
    """Must be hashable, and equal to another only if it gives the same answers."""

    def __call__(self, labels: Labels) -> bool: ...

    @property
    def within(self) -> tuple[str, ...]:
        """An origin and a collection prefix outside which it allows nothing, or ()."""


def labels_of(memory: Memory) -> Labels:
    sharing = (memory.private, memory.hidden_from, memory.derived_from is not None)
    return Labels(memory.user, memory.origin, memory.collection, *sharing)


class Partition:
    def __init__(self, memories: Iterable[Memory] = (), postings: Postings | None = None) -> None:
        self.memories = list(memories)
        self.slots = {memory.id: slot for slot, memory in enumerate(self.memories)}
        self.unsaved = 0
        """How much work a new snapshot would save the next process."""
        self.additions = 0
        self.withdrawals = 0
        """How often a text was changed, hidden or removed."""
        self._alive = bytearray(b"\1" * len(self.memories))
        self._postings = postings or Postings()
        self._vectors: dict[tuple[str, int], Vectors] = {}
        self._texts: dict[str, set[str]] | None = None
        self.updated = Column(np.float64)
        self.created = Column(np.float64)
        self._conversations = Conversations()
        self.tiebreak = Column(np.uint32)
        self._expires = Column(np.float64)
        self._first_expiry = math.inf
        self._label_codes = Column(np.intp)
        self._labels: dict[Labels, int] = {}
        self._under: dict[tuple[str, ...], list[tuple[int, Labels]]] = {}
        self._allowed: dict[Rule, Mask] = {}

    def get(self, memory_id: str) -> Memory | None:
        slot = self.slots.get(memory_id)
        return None if slot is None else self.memories[slot]

    def live(self) -> list[Memory]:
        return [self.memories[slot] for slot in self.slots.values()]

    def add(self, memory: Memory) -> None:
        self.slots[memory.id] = len(self.memories)
        self.memories.append(memory)
        self._alive.append(1)
        if self._texts is not None:
            self._texts.setdefault(normal_text(memory.text), set()).add(memory.id)
        self.unsaved += 1
        self.additions += 1

    def remove(self, memory_id: str, successor: Memory | None = None) -> None:
        slot = self.slots.pop(memory_id)
        old = self.memories[slot]
        if not successor or (successor.text, successor.hidden_from) != (old.text, old.hidden_from):
            self.withdrawals += 1
        self._alive[slot] = 0
        self._conversations.remove(slot)
        if self._texts is not None:
            self._texts[normal_text(old.text)].discard(memory_id)
        if len(self.memories) - len(self.slots) > max(len(self.slots), _MIN_DEAD_TO_COMPACT):
            self.compact()

    def compact(self) -> None:
        if len(self.slots) == len(self.memories):
            return
        alive = np.array(self._alive, np.bool_)
        self._conversations = Conversations()
        columns = (self.created, self.updated, self.tiebreak, self._expires, self._label_codes)
        for derived in (self._postings, *columns):
            derived.keep(alive)
        for vectors in self._vectors.values():
            vectors.keep(alive)
        self.memories = self.live()
        self.slots = {memory.id: slot for slot, memory in enumerate(self.memories)}
        self._alive = bytearray(b"\1" * len(self.memories))

    def mask(self, rule: Rule | None, expired_rule: Rule | None = None) -> Mask:
        """The live slots that a rule allows. Expired ones need `expired_rule` to allow them."""
        if new := self.memories[len(self.updated) :]:
            self._label_codes.extend([self._code(labels_of(memory)) for memory in new])
            self.tiebreak.extend([zlib.crc32(memory.id.encode()) for memory in new])
            self.updated.extend([memory.updated.timestamp() for memory in new])
            self.created.extend([(m.created or m.updated).timestamp() for m in new])
            ends = [memory.expires.timestamp() if memory.expires else math.inf for memory in new]
            self._expires.extend(ends)
            self._first_expiry = min(self._first_expiry, min(ends))
        allowed = self._allowed_by(rule)
        if self._first_expiry > (moment := time.time()):
            return allowed
        still = False if expired_rule is None else self._allowed_by(expired_rule)
        return np.where(self._expires.values > moment, allowed, still)

    def _allowed_by(self, rule: Rule | None) -> Mask:
        alive = np.frombuffer(bytes(self._alive), np.bool_)
        if rule is None:
            return alive
        allowed = self._allowed.get(rule, np.empty(0, np.bool_))
        if len(allowed) < len(self._labels):
            more = np.zeros(len(self._labels) - len(allowed), np.bool_)
            candidates = self._under.get(rule.within, [])
            for code, labels in candidates[bisect_left(candidates, (len(allowed),)) :]:
                more[code - len(allowed)] = rule(labels)
            if len(self._allowed) >= _REMEMBERED_RULES:
                self._allowed.clear()
            allowed = self._allowed[rule] = np.concatenate([allowed, more])
        return alive if allowed.all() else alive & allowed[self._label_codes.values]

    def _code(self, labels: Labels) -> int:
        if (code := self._labels.get(labels)) is None:
            code = self._labels[labels] = len(self._labels)
            path = (labels.origin or "", *labels.collection)
            for end in range(len(path) + 1):
                self._under.setdefault(path[:end], []).append((code, labels))
        return code

    def conversations(self) -> Conversations:
        """After `mask`."""
        if new := self.memories[len(self._conversations.numbers) :]:
            self._conversations.extend(new)
        self._conversations.link(self._allowed_by(None), self.created)
        return self._conversations

    def postings(self, *, complete: bool = True) -> Postings:
        if complete and (new := self.memories[len(self._postings) :]):
            self._postings.extend(new)
            self.unsaved += len(new)
        return self._postings

    def vectors(self, model: str, dimensions: int, stored: Stored) -> Vectors:
        if (vectors := self._vectors.get((model, dimensions))) is None:
            vectors = self._vectors[model, dimensions] = Vectors(dimensions)
        for start in range(len(vectors.settled), len(self.memories), _SIDECARS_AT_ONCE):
            new = self.memories[start : start + _SIDECARS_AT_ONCE]
            found = stored(
                [m for at, m in enumerate(new, start) if self._alive[at]], model, dimensions
            )
            vectors.settled.extend(np.zeros(len(new), np.bool_))
            vectors.add([(self.slots[memory.id], rows) for memory, rows in found])
        return vectors

    def with_text(self, text: str) -> list[Memory]:
        """The memories whose normalised text is that of `text`."""
        if not self.slots:
            return []
        if self._texts is None:
            self._texts = {}
            for memory in self.live():
                self._texts.setdefault(normal_text(memory.text), set()).add(memory.id)
        return [self.memories[self.slots[each]] for each in self._texts.get(normal_text(text), ())]
