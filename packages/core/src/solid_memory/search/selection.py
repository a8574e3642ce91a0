"""Ranking the memories that one query may see, across partitions."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solid_memory.model.data import Memory
from solid_memory.search.column import Mask, Scores
from solid_memory.search.index import Index
from solid_memory.search.keywords import Matches, match
from solid_memory.search.partition import Rule
from solid_memory.search.vectors import Matrix, Vectors, unit

_FIRST_BATCH = 64


def _joined(arrays: list[NDArray[Any]], dtype: type) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate([np.empty(0, dtype), *arrays])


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
        self.visible: Mask = _joined([mask for _, mask in self._parts], np.bool_)
        self._updated = _joined([p.updated.values for p, _ in self._parts], np.float64)
        self._tiebreak = _joined([p.tiebreak.values for p, _ in self._parts], np.uint32)

    def keywords(self, query: str) -> Matches:
        return match(query, [(partition.postings(), mask) for partition, mask in self._parts])

    def cosines(self, model: str, vector: Matrix) -> Scores:
        """NaN for a memory that has no vector of this model."""
        query = unit(vector)[0]
        return _joined([v.cosines(query) for v in self.vectors(model, len(query))], np.float64)

    def unembedded(self, model: str, dimensions: int) -> list[Memory]:
        found = []
        for (partition, mask), vectors in zip(
            self._parts, self.vectors(model, dimensions), strict=True
        ):
            slots = np.flatnonzero(mask & ~vectors.settled.values)
            found += [partition.memories[slot] for slot in slots]
        return found

    def newest(self, among: Mask | None = None) -> Iterator[tuple[Memory, float]]:
        return self.ranked(self._updated, among)

    def ranked(self, scores: Scores, among: Mask | None = None) -> Iterator[tuple[Memory, float]]:
        """Best first, then newest, in the same order in every process. Sorts only what is read."""
        left = np.flatnonzero(self.visible if among is None else self.visible & among)
        size = _FIRST_BATCH
        while len(left):
            values = scores[left] if len(left) < len(scores) else scores
            taken = values >= (np.partition(values, -size)[-size] if len(left) > size else -np.inf)
            batch = left[taken]
            batch = batch[
                np.lexsort((self._tiebreak[batch], -self._updated[batch], -scores[batch]))
            ]
            yield from zip(
                map(self._memory_at(), batch.tolist()), scores[batch].tolist(), strict=True
            )
            left, size = left[~taken], size * 8

    def _memory_at(self) -> Callable[[int], Memory]:
        if len(self._parts) == 1:
            return self._parts[0][0].memories.__getitem__

        def at(position: int) -> Memory:
            part = bisect_right(self._starts, position) - 1
            return self._parts[part][0].memories[position - self._starts[part]]

        return at

    def vectors(self, model: str, dimensions: int) -> list[Vectors]:
        stored = self._index.stored_vectors
        return [partition.vectors(model, dimensions, stored) for partition, _ in self._parts]
