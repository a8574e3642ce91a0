"""Ranking the memories that one query may see, across partitions."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from solid_memory.model.data import Memory
from solid_memory.search.column import Column, Mask, Scores, joined
from solid_memory.search.index import Index
from solid_memory.search.keywords import Corpus, Positions
from solid_memory.search.partition import Rule
from solid_memory.search.vectors import Matrix, Vectors, unit

_FIRST_BATCH = 64


class Links(NamedTuple):
    """The turns around each position. One more at the end stands for none, and is reached by -1."""

    before: Positions
    after: Positions
    is_turn: Mask


class Selection:
    """Its arrays run over the partitions' slots, end to end. Valid while the index is locked."""

    def __init__(
        self,
        index: Index,
        partitions: Iterable[str],
        rule: Rule | None = None,
        expired_rule: Rule | None = None,
    ) -> None:
        self._index = index
        loaded = index.partitions(partitions)
        self._parts = [(p, p.mask(rule, expired_rule)) for p in loaded if p.slots]
        self._starts = list(accumulate((len(mask) for _, mask in self._parts), initial=0))
        self.visible: Mask = joined([mask for _, mask in self._parts], np.bool_)
        self._updated = joined([p.updated.values for p, _ in self._parts], np.float64)
        self._tiebreak = joined([p.tiebreak.values for p, _ in self._parts], np.uint32)

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus([(partition.postings(), mask) for partition, mask in self._parts])

    def created(self) -> Scores:
        return joined([partition.created.values for partition, _ in self._parts], np.float64)

    def links(self) -> Links | None:
        """None if no memory is part of a conversation."""
        parts = [partition.conversations() for partition, _ in self._parts]
        if not any(each.slots for each in parts):
            return None

        is_turn = joined([each.numbers.values for each in parts], np.intp) >= 0
        hidden = np.append(is_turn & ~self.visible, False)

        def end_to_end(columns: list[Column]) -> Positions:
            shifted = (
                np.where(each.values < 0, -1, each.values + start) if start else each.values
                for each, start in zip(columns, self._starts, strict=False)
            )
            links = np.concatenate([*shifted, [-1]])
            # A turn that can't be seen must not even hold a place.
            while len(blocked := np.flatnonzero(hidden[links])):
                links[blocked] = links[links[blocked]]
            return links

        before, after = [each.before for each in parts], [each.after for each in parts]
        return Links(end_to_end(before), end_to_end(after), is_turn)

    def cosines(self, model: str, vector: Matrix) -> Scores:
        """NaN for a memory that has no vector of this model."""
        query = unit(vector)[0]
        return joined([v.cosines(query) for v in self.vectors(model, len(query))], np.float64)

    def unembedded(self, model: str, dimensions: int, among: Mask | None = None) -> list[Memory]:
        """Newest first."""
        settled = joined([v.settled.values for v in self.vectors(model, dimensions)], np.bool_)
        positions = np.flatnonzero((self.visible if among is None else among) & ~settled)
        positions = positions[np.argsort(-self._updated[positions])]
        return list(map(self.memory_at(), positions.tolist()))

    def newest(self, among: Mask | None = None) -> Iterator[tuple[Memory, float]]:
        return self.ranked(self._updated, among)

    def ranked(self, scores: Scores, among: Mask | None = None) -> Iterator[tuple[Memory, float]]:
        memory_at = self.memory_at()
        for batch in self.best_first(scores, among):
            yield from zip(map(memory_at, batch.tolist()), scores[batch].tolist(), strict=True)

    def best_first(self, scores: Scores, among: Mask | None) -> Iterator[Positions]:
        """Then newest, in the same order in every process. Sorts only what is read."""
        left = np.flatnonzero(self.visible if among is None else self.visible & among)
        size = _FIRST_BATCH
        while len(left):
            values = scores[left] if len(left) < len(scores) else scores
            taken = values >= (np.partition(values, -size)[-size] if len(left) > size else -np.inf)
            batch = left[taken]
            yield batch[np.lexsort((self._tiebreak[batch], -self._updated[batch], -scores[batch]))]
            left, size = left[~taken], size * 8

    def memory_at(self) -> Callable[[int], Memory]:
        if len(self._parts) == 1:
            return self._parts[0][0].memories.__getitem__

        def at(position: int) -> Memory:
            part = bisect_right(self._starts, position) - 1
            return self._parts[part][0].memories[position - self._starts[part]]

        return at

    def vectors(self, model: str, dimensions: int) -> list[Vectors]:
        stored = self._index.stored_vectors
        return [partition.vectors(model, dimensions, stored) for partition, _ in self._parts]
