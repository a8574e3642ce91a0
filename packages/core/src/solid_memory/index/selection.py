"""Ranking the memories that one query may see, across partitions."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, islice, pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solid_memory.backends.resource import partition_of
from solid_memory.index.batches import batches
from solid_memory.index.column import Column, Mask, Matrix, Positions, Scores, joined
from solid_memory.index.index import Index
from solid_memory.index.keywords import Corpus
from solid_memory.index.partition import Partition, Rule
from solid_memory.index.vectors import Metric, Use, Vectors, unit_query
from solid_memory.lazy import lazy
from solid_memory.model.data import Memory

_RESCORED = 512
_MIN_CERTAIN = 20


class Links(NamedTuple):
    """The positions of the turns before and after each position, or -1 where there is none.

    `before` and `after` end with an extra -1, so that following a link from -1 gives -1 again.
    """

    before: Positions
    after: Positions
    conversations: Positions
    """The number of each position's conversation, or -1 if it is in none."""


class Selection:
    """The memories that one query may see. It is valid only while the index is locked.

    Its arrays cover the slots of all its partitions, concatenated. An index into them is called a
    position. `visible` is the mask of the positions that the query may see.
    """

    def __init__(
        self,
        index: Index,
        partitions: Iterable[str],
        rule: Rule | None = None,
        expired_rule: Rule | None = None,
        hidden: Callable[[Partition], Mask | None] | None = None,
    ) -> None:
        """Select what the rules allow, except the slots that `hidden` returns for a partition."""
        self._index = index
        self._vectors: dict[tuple[str, int], list[Vectors]] = {}
        self._last_scan: tuple[Matrix, str, Scores, float] | None = None
        """The last arguments and result of `cosines`, which `nearest` need not compute again."""
        loaded = index.partitions(partitions)
        self.parts = [(p, p.mask(rule, expired_rule)) for p in loaded if p.slots]
        for i, (partition, mask) in enumerate(self.parts):
            if hidden and (slots := hidden(partition)) is not None:
                self.parts[i] = partition, mask > slots
        self._starts = list(accumulate((len(mask) for _, mask in self.parts), initial=0))
        self.visible: Mask = joined([mask for _, mask in self.parts], np.bool_)

    @lazy
    def _updated(self) -> Scores:
        return joined([partition.updated.values for partition, _ in self.parts], np.float64)

    @lazy
    def _tiebreak(self) -> Positions:
        return joined([partition.tiebreak.values for partition, _ in self.parts], np.uint32)

    @lazy
    def corpus(self) -> Corpus:
        """The keyword postings of the visible memories."""
        return Corpus([(partition.postings(), mask) for partition, mask in self.parts])

    def created(self) -> Scores:
        """Return the creation time at each position, as a Unix timestamp."""
        return joined([partition.created.values for partition, _ in self.parts], np.float64)

    def per_partition(self, combine: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Combine the values of each partition, and return the result at each of its positions."""
        if len(self.parts) < 2:
            return np.asarray(combine.reduce(values, initial=0, keepdims=True))  # It broadcasts.
        return combine.reduceat(values, self._starts[:-1]).repeat(np.diff(self._starts))

    def links(self) -> Links | None:
        """Return the links between turns, or None if no memory is part of a conversation."""
        parts = [partition.conversations() for partition, _ in self.parts]
        if not any(each.by_name for each in parts):
            return None

        firsts = accumulate((len(each.by_name) for each in parts), initial=0)
        numbered = zip((each.numbers.values for each in parts), firsts, strict=False)
        numbers = joined([np.where(n < 0, -1, n + i) if i else n for n, i in numbered], np.intp)
        hidden = np.append((numbers >= 0) > self.visible, False)

        def concatenated(columns: list[Column]) -> Positions:
            shifted = (
                np.where(each.values < 0, -1, each.values + start) if start else each.values
                for each, start in zip(columns, self._starts, strict=False)
            )
            links = np.concatenate([*shifted, [-1]])
            # Link past hidden turns, so that they have no effect on the ranking.
            while len(blocked := np.flatnonzero(hidden[links])):
                links[blocked] = links[links[blocked]]
            return links

        before, after = [each.before for each in parts], [each.after for each in parts]
        return Links(concatenated(before), concatenated(after), numbers)

    def cosines(self, model: str, vector: Matrix, use: Use = "exact") -> Scores:
        """Return each memory's cosine with a vector, or NaN if it has no vector of this model.

        With `use="signal"`, only the highest cosines are sure to be exact.
        """
        query = unit_query(vector)
        vectors = self.vectors(model, len(query))
        scores, error = self._estimates(vectors, query, self.visible, use)
        if error:
            best, _ = next(batches(scores, self.visible > np.isnan(scores), _RESCORED))
            scores[best] = self._exact(vectors, query, best)
        self._last_scan = vector, model, scores, error
        return scores

    def nearest(
        self, model: str, vector: Matrix, among: Mask | None, metric: Metric = "cosine"
    ) -> Iterator[tuple[Memory, float | None]]:
        """Yield memories by exact cosine, inner product or negated distance, highest first.

        Those with no vector of this model come last, newest first, with None as their score.
        """
        memory_at, dimensions = self.memory_at(), vector.shape[1]
        vectors, wanted = self.vectors(model, dimensions), self._among(among)
        scan = self._last_scan
        known = scan[2:] if scan and scan[0] is vector and scan[1] == model else None
        if metric == "cosine" and not known and any(each.is_huge for each in vectors):
            wanted = wanted.copy()
            for position, score in self._approximate_best(vectors, unit_query(vector), wanted):
                wanted[position] = False
                yield memory_at(position), score
        for position, score in (
            self._by_cosine(vectors, unit_query(vector), wanted, known)
            if metric == "cosine"
            else self._by_metric(vectors, vector, metric, wanted)
        ):
            yield memory_at(position), score
        missing = wanted & self.without_vectors(model, dimensions)
        yield from ((memory, None) for memory, _ in self.newest(missing))

    def closeness(self, model: str, vector: Matrix, metric: Metric) -> Scores:
        """Return nearly the scores that `nearest` gives, or NaN for a memory with no vector."""
        parts = self._split(self.vectors(model, vector.shape[1]), self.visible)
        return joined([each.upper_bounds(vector, metric, part) for each, part in parts], float)

    def vector_sum(self, model: str, dimensions: int, positions: Positions) -> Matrix:
        """Return the sum of the unit vectors at some positions, which must be sorted."""
        groups = self._grouped(self.vectors(model, dimensions), positions)
        sums = (each.rows.values[each.rows_of(slots)].sum(axis=0) for each, slots in groups)
        return sum(sums, np.zeros(dimensions, np.float32))

    def has_vectors(self, model: str, dimensions: int) -> bool:
        """Return whether every visible memory has a vector of this model."""
        is_complete = all(each.is_complete for each in self.vectors(model, dimensions))
        return is_complete or not self.without_vectors(model, dimensions).any()

    def without_vectors(self, model: str, dimensions: int) -> Mask:
        """Return a mask of the visible memories that have no vector of this model."""
        counts = joined([each.counts.values for each in self.vectors(model, dimensions)], np.intp)
        missing: Mask = self.visible & (counts == 0)
        return missing

    def unembedded(self, model: str, dimensions: int, among: Mask | None = None) -> list[Memory]:
        """Return the memories that still have to be embedded with this model, newest first."""
        positions = self._unembedded(model, dimensions, among)
        if len(positions):
            positions = positions[np.argsort(-self._updated[positions])]
        return list(map(self.memory_at(), positions.tolist()))

    def count_unembedded(self, model: str, dimensions: int, among: Mask) -> int:
        """Return how many of some memories still have to be embedded with this model."""
        return len(self._unembedded(model, dimensions, among))

    def _unembedded(self, model: str, dimensions: int, among: Mask | None) -> Positions:
        vectors = self.vectors(model, dimensions)
        if all(each.is_complete for each in vectors):
            return np.empty(0, np.intp)
        done = joined([each.embedded.values for each in vectors], np.bool_)
        return ((self.visible if among is None else among) > done).nonzero()[0]

    def newest(self, among: Mask | None = None) -> Iterator[tuple[Memory, float]]:
        """Yield the visible memories with the times of their last changes, newest first."""
        return self.ranked(self._updated, among)

    def ranked(self, scores: Scores, among: Mask | None = None) -> Iterator[tuple[Memory, float]]:
        """Yield the visible memories with their scores, highest first, sorting only what is read.

        Of equal scores the newest comes first, and the order is the same in every process.
        """
        memory_at = self.memory_at()
        for unsorted, _ in batches(scores, self._among(among)):
            batch = unsorted[self._order(unsorted, scores[unsorted])]
            yield from zip(map(memory_at, batch.tolist()), scores[batch].tolist(), strict=True)

    def best(self, scores: Scores, among: Mask, count: int) -> list[int]:
        """Return the positions of the first few memories that `ranked` would yield."""
        for batch, _ in batches(scores, self._among(among), count):
            return list(batch[self._order(batch, scores[batch])[:count]].tolist())
        return []

    def memory_at(self) -> Callable[[int], Memory]:
        """Return a function from a position to its memory."""
        if len(self.parts) == 1:
            return self.parts[0][0].memory_at

        def lookup(position: int) -> Memory:
            part = bisect_right(self._starts, position) - 1
            return self.parts[part][0].memory_at(position - self._starts[part])

        return lookup

    def position_of(self, memory: Memory) -> int:
        """Return the position of a memory that came from this selection."""
        partition, start = self._by_name[partition_of(memory)]
        return start + partition.slots[memory.id]

    @lazy
    def _by_name(self) -> dict[str, tuple[Partition, int]]:
        return {p.name: (p, start) for (p, _), start in zip(self.parts, self._starts, strict=False)}

    def vectors(self, model: str, dimensions: int) -> list[Vectors]:
        """Return a model's vectors for each partition, loading them if needed."""
        if (found := self._vectors.get((model, dimensions))) is None:
            found = [self._index.vectors(part, model, dimensions) for part, _ in self.parts]
            self._vectors[model, dimensions] = found
        return found

    def _among(self, among: Mask | None) -> Mask:
        return self.visible if among is None else self.visible & among

    def _order(self, positions: Positions, scores: Scores) -> Positions:
        return np.lexsort((self._tiebreak[positions], -self._updated[positions], -scores))

    def _approximate_best(
        self, vectors: list[Vectors], query: Matrix, wanted: Mask
    ) -> Iterator[tuple[int, float]]:
        """Return the best matches of an approximate search, or none if too few are certain."""
        found = [each.shortlist(query, part) for each, part in self._split(vectors, wanted)]
        shortlist, floor = joined([f[0] for f in found], np.bool_), max(f[1] for f in found)
        sure = takewhile(lambda pair: pair[1] >= floor, self._by_cosine(vectors, query, shortlist))
        first = list(islice(sure, _MIN_CERTAIN))
        return chain(first, sure) if len(first) == _MIN_CERTAIN else iter(())

    def _by_cosine(
        self,
        vectors: list[Vectors],
        query: Matrix,
        wanted: Mask,
        known: tuple[Scores, float] | None = None,
    ) -> Iterator[tuple[int, float]]:
        estimates, error = known or self._estimates(vectors, query, wanted, "shortlist")
        rescore = partial(self._exact, vectors, query) if error else estimates.take
        return self._rescored(vectors, wanted, estimates, error, rescore)

    def _by_metric(
        self, vectors: list[Vectors], vector: Matrix, metric: Metric, wanted: Mask
    ) -> Iterator[tuple[int, float]]:
        def rescore(positions: Positions) -> Scores:
            groups = self._grouped(vectors, positions)
            return joined([each.scores(vector, metric, slots) for each, slots in groups], float)

        parts = self._split(vectors, wanted)
        bounds = joined([each.upper_bounds(vector, metric, part) for each, part in parts], float)
        return self._rescored(vectors, wanted, bounds, 0, rescore)

    def _rescored(
        self,
        vectors: list[Vectors],
        wanted: Mask,
        estimates: Scores,
        error: float,
        rescore: Callable[[Positions], Scores],
    ) -> Iterator[tuple[int, float]]:
        """Yield positions by exact score, highest first, rescoring one batch at a time.

        No exact score may be more than `error` above its estimate.
        """
        positions, scores = np.empty(0, np.intp), estimates[:0]
        is_complete = all(each.is_complete for each in vectors)
        scored = wanted if is_complete else wanted > np.isnan(estimates)
        for batch, threshold in batches(estimates, scored):
            exact = rescore(batch)
            if len(positions):
                batch, exact = np.append(positions, batch), np.append(scores, exact)
            order = self._order(batch, exact)
            positions, scores = batch[order], exact[order]
            # The others must wait, because a memory in a later batch could still beat them.
            sure = np.count_nonzero(scores >= threshold + error)
            yield from zip(positions[:sure].tolist(), scores[:sure].tolist(), strict=True)
            positions, scores = positions[sure:], scores[sure:]

    def _split(self, vectors: list[Vectors], mask: Mask) -> Iterator[tuple[Vectors, Mask]]:
        """Pair each partition's vectors with that partition's part of a mask."""
        spans = zip(vectors, pairwise(self._starts), strict=True)
        return ((each, mask[start:end]) for each, (start, end) in spans)

    def _estimates(
        self, vectors: list[Vectors], query: Matrix, wanted: Mask, use: Use
    ) -> tuple[Scores, float]:
        if len(vectors) == 1:
            return vectors[0].estimate(query, wanted, use)
        found = [each.estimate(query, part, use) for each, part in self._split(vectors, wanted)]
        return joined([each[0] for each in found], np.float32), max([0, *(e[1] for e in found)])

    def _exact(self, vectors: list[Vectors], query: Matrix, positions: Positions) -> Scores:
        """Return the exact cosines at some positions, which must be in ascending order."""
        if len(vectors) == 1:
            return vectors[0].exact(query, positions)
        groups = self._grouped(vectors, positions)
        return joined([each.exact(query, slots) for each, slots in groups], np.float32)

    def _grouped(
        self, vectors: list[Vectors], positions: Positions
    ) -> Iterator[tuple[Vectors, Positions]]:
        """Turn positions, which must be in ascending order, into the slots of each partition."""
        groups = np.split(positions, positions.searchsorted(self._starts[1:-1]))
        parts = zip(vectors, groups, self._starts, strict=False)
        return ((each, group - start) for each, group, start in parts if len(group))
