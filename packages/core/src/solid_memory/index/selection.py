"""Ranking the memories that one query may see, across partitions."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, islice, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from solid_memory.backends.resource import partition_of
from solid_memory.index.batches import batches
from solid_memory.index.column import Column, Mask, Matrix, Positions, Scores, joined
from solid_memory.index.index import Index
from solid_memory.index.keywords import Corpus
from solid_memory.index.partition import Partition, Rule
from solid_memory.index.vectors import Metric, Use, Vectors, unit_query
from solid_memory.lazy import lazy
from solid_memory.model.data import Memory

_REFINED = 256
_ENOUGH_LEADERS = 20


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
        hidden: Callable[[Partition], Mask | None] | None = None,
    ) -> None:
        """`hidden` returns the slots of a partition to leave out although the rule allows them."""
        self._index = index
        self._vectors: dict[tuple[str, int], list[Vectors]] = {}
        loaded = index.partitions(partitions)
        self.parts = [(p, p.mask(rule, expired_rule)) for p in loaded if p.slots]
        for at, (partition, mask) in enumerate(self.parts):
            if hidden and (slots := hidden(partition)) is not None:
                self.parts[at] = partition, mask > slots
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
        return Corpus([(partition.postings(), mask) for partition, mask in self.parts])

    def created(self) -> Scores:
        return joined([partition.created.values for partition, _ in self.parts], np.float64)

    def links(self) -> Links | None:
        """None if no memory is part of a conversation."""
        parts = [partition.conversations() for partition, _ in self.parts]
        if not any(each.by_name for each in parts):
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

    def cosines(self, model: str, vector: Matrix, use: Use = "exact") -> Scores:
        """NaN for a memory with no vector of this model. A signal is exact only at the top."""
        query = unit_query(vector)
        vectors = self.vectors(model, len(query))
        scores, error = self._estimates(vectors, query, self.visible, use)
        if error:
            best, _ = next(batches(scores, self.visible > np.isnan(scores), _REFINED))
            scores[best] = self._exact(vectors, query, best)
        return scores

    def nearest(
        self, model: str, vector: Matrix, among: Mask | None, metric: Metric = "cosine"
    ) -> Iterator[tuple[Memory, float | None]]:
        """Rank by the exact cosine, inner product or negated Euclidean distance, highest first.

        Those with no vector of this model come last, newest first.
        """
        memory_at, dimensions = self.memory_at(), vector.shape[1]
        vectors, wanted = self.vectors(model, dimensions), self._among(among)
        if metric == "cosine" and any(each.is_huge for each in vectors):
            wanted = wanted.copy()
            for position, score in self._leading(vectors, unit_query(vector), wanted):
                wanted[position] = False
                yield memory_at(position), score
        for position, score in (
            self._by_cosine(vectors, unit_query(vector), wanted)
            if metric == "cosine"
            else self._by_metric(vectors, vector, metric, wanted)
        ):
            yield memory_at(position), score
        lacking = wanted & self.lacking(model, dimensions)
        yield from ((memory, None) for memory, _ in self.newest(lacking))

    def has_vectors(self, model: str, dimensions: int) -> bool:
        """Whether each visible memory has one."""
        is_complete = all(each.is_complete for each in self.vectors(model, dimensions))
        return is_complete or not self.lacking(model, dimensions).any()

    def lacking(self, model: str, dimensions: int) -> Mask:
        counts = joined([each.counts.values for each in self.vectors(model, dimensions)], np.intp)
        lacking: Mask = self.visible & (counts == 0)
        return lacking

    def unembedded(self, model: str, dimensions: int, among: Mask | None = None) -> list[Memory]:
        """Newest first."""
        if all(each.is_complete for each in self.vectors(model, dimensions)):
            return []
        settled = joined([v.settled.values for v in self.vectors(model, dimensions)], np.bool_)
        positions = ((self.visible if among is None else among) > settled).nonzero()[0]
        if len(positions):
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
        for batch, _ in batches(scores, self._among(among)):
            yield batch[self._order(batch, scores[batch])]

    def memory_at(self) -> Callable[[int], Memory]:
        if len(self.parts) == 1:
            return self.parts[0][0].at

        def at(position: int) -> Memory:
            part = bisect_right(self._starts, position) - 1
            return self.parts[part][0].at(position - self._starts[part])

        return at

    def position_of(self, memory: Memory) -> int:
        """Return the position of a memory that this selection has given."""
        partition, start = self._by_name[partition_of(memory)]
        return start + partition.slots[memory.id]

    @lazy
    def _by_name(self) -> dict[str, tuple[Partition, int]]:
        return {p.name: (p, start) for (p, _), start in zip(self.parts, self._starts, strict=False)}

    def vectors(self, model: str, dimensions: int) -> list[Vectors]:
        if (found := self._vectors.get((model, dimensions))) is None:
            found = [self._index.vectors(part, model, dimensions) for part, _ in self.parts]
            self._vectors[model, dimensions] = found
        return found

    def _among(self, among: Mask | None) -> Mask:
        return self.visible if among is None else self.visible & among

    def _order(self, positions: Positions, scores: Scores) -> Positions:
        return np.lexsort((self._tiebreak[positions], -self._updated[positions], -scores))

    def _leading(
        self, vectors: list[Vectors], query: Matrix, wanted: Mask
    ) -> Iterator[tuple[int, float]]:
        """The best by an approximate search, if it is sure of enough of them."""
        found = [each.leaders(query, part) for each, part in self._split(vectors, wanted)]
        leading, floor = joined([f[0] for f in found], np.bool_), max(f[1] for f in found)
        sure = takewhile(lambda pair: pair[1] >= floor, self._by_cosine(vectors, query, leading))
        first = list(islice(sure, _ENOUGH_LEADERS))
        return chain(first, sure) if len(first) == _ENOUGH_LEADERS else iter(())

    def _by_cosine(
        self, vectors: list[Vectors], query: Matrix, wanted: Mask
    ) -> Iterator[tuple[int, float]]:
        estimates, error = self._estimates(vectors, query, wanted, "shortlist")
        rescore = partial(self._exact, vectors, query) if error else estimates.take
        return self._refined(vectors, wanted, estimates, error, rescore)

    def _by_metric(
        self, vectors: list[Vectors], vector: Matrix, metric: Metric, wanted: Mask
    ) -> Iterator[tuple[int, float]]:
        def rescore(positions: Positions) -> Scores:
            groups = self._grouped(vectors, positions)
            return joined([each.scores(vector, metric, slots) for each, slots in groups], float)

        parts = self._split(vectors, wanted)
        ceilings = joined([each.ceilings(vector, metric, part) for each, part in parts], float)
        return self._refined(vectors, wanted, ceilings, 0, rescore)

    def _refined(
        self,
        vectors: list[Vectors],
        wanted: Mask,
        estimates: Scores,
        error: float,
        rescore: Callable[[Positions], Scores],
    ) -> Iterator[tuple[int, float]]:
        """Rank by exact scores, none of which is more than `error` above its estimate."""
        positions, scores = np.empty(0, np.intp), estimates[:0]
        is_complete = all(each.is_complete for each in vectors)
        scored = wanted if is_complete else wanted > np.isnan(estimates)
        for batch, bar in batches(estimates, scored):
            exact = rescore(batch)
            if len(positions):
                batch, exact = np.append(positions, batch), np.append(scores, exact)
            order = self._order(batch, exact)
            positions, scores = batch[order], exact[order]
            # The rest could yet be passed by one whose estimate is under the bar.
            sure = np.count_nonzero(scores >= bar + error)
            yield from zip(positions[:sure].tolist(), scores[:sure].tolist(), strict=True)
            positions, scores = positions[sure:], scores[sure:]

    def _split(self, vectors: list[Vectors], mask: Mask) -> Iterator[tuple[Vectors, Mask]]:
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
        """`positions` must be in order."""
        if len(vectors) == 1:
            return vectors[0].exact(query, positions)
        groups = self._grouped(vectors, positions)
        return joined([each.exact(query, slots) for each, slots in groups], np.float32)

    def _grouped(
        self, vectors: list[Vectors], positions: Positions
    ) -> Iterator[tuple[Vectors, Positions]]:
        """Turn positions, which must be in order, into the slots of each partition."""
        groups = np.split(positions, positions.searchsorted(self._starts[1:-1]))
        parts = zip(vectors, groups, self._starts, strict=False)
        return ((each, group - start) for each, group, start in parts if len(group))
