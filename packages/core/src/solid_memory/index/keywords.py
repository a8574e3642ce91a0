"""BM25 over the postings of several partitions."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from solid_memory.index.column import Mask, Positions, Scores, joined
from solid_memory.index.postings import Postings

_K1 = 1.2
_B = 0.75


class Term(NamedTuple):
    weight: float
    positions: Positions
    """The memories that hold it."""
    strengths: Scores
    """Its frequency in each, allowing for length."""


class Matches(NamedTuple):
    """The postings of all terms are end to end, so that a long query needs no loop over them."""

    bm25: Scores
    weights: Scores
    """Of each term."""
    sizes: Positions
    """How many passages hold each term."""
    positions: Positions
    strengths: Scores
    is_one_row_each: bool

    def share(self) -> Scores:
        """How much of the query each text holds, from 0 to 1, with rare terms counting more."""
        held, positions = np.zeros(len(self.bm25), np.float32), self.positions
        shares = (self.weights / (self.weights.sum() or 1)).astype(np.float32).repeat(self.sizes)
        if not self.is_one_row_each:
            # A term counts once for a memory, however many of its passages hold it.
            terms = np.arange(len(self.sizes)).repeat(self.sizes)
            shares[1:][(positions[1:] == positions[:-1]) & (terms[1:] == terms[:-1])] = 0
        np.add.at(held, positions, shares)
        return held

    def rare_terms(self, largest: float, most: int) -> Iterator[Term]:
        """Yield the terms that from 1 to `largest` passages hold, or the `most` rarest of those."""
        chosen = np.flatnonzero((self.sizes > 0) & (self.sizes <= largest))
        if len(chosen) > most:
            chosen = chosen[self.sizes[chosen].argsort(kind="stable")[:most]]
        ends = self.sizes.cumsum()
        for at in chosen.tolist():
            span = slice(ends[at] - self.sizes[at], ends[at])
            yield Term(float(self.weights[at]), self.positions[span], self.strengths[span])


def saturated(strengths: Scores, weight: Scores | float = 1) -> Scores:
    return weight * (_K1 + 1) * strengths / (strengths + _K1)


class Corpus:
    """Several partitions' postings, end to end, with only what their masks allow."""

    def __init__(self, parts: Sequence[tuple[Postings, Mask]]) -> None:
        self._parts = [postings for postings, _ in parts]
        first_rows = accumulate((len(each.lengths) for each in self._parts), initial=0)
        self._starts = list(zip(self._parts, first_rows, strict=False))
        self._size = sum(len(mask) for _, mask in parts)
        self.lengths = joined([each.lengths.values for each in self._parts], np.float32)
        self.traits = joined([each.traits.values for each in self._parts], np.uint8)
        self._allowed = joined([mask for _, mask in parts], np.bool_)
        self.owners: Positions | None = None
        """The position of each row's memory, if any has several."""
        if len(self.lengths) > self._size:
            starts = np.cumsum([0, *map(len, self._parts)])
            shifted = [p.owners.values + at for p, at in zip(self._parts, starts, strict=False)]
            self.owners = joined(shifted, np.intp)
            self._allowed = self._allowed[self.owners]
        self._count = int(np.count_nonzero(self._allowed))

    def holding(self, terms: Iterable[str]) -> Positions:
        numbers = dict.fromkeys(terms, 0)
        found = [
            rows + start
            for postings, start in self._starts
            for _, rows, _ in postings.runs(numbers)
        ]
        rows = joined(found, np.intp)
        if len(rows) and self._count < len(self.lengths):
            rows = rows[self._allowed[rows]]
        return rows if self.owners is None else self.owners[rows]

    def match(self, query_terms: Sequence[str]) -> Matches:
        """Score some distinct terms. A memory's score is that of its best passage."""
        rows, counts, sizes = self._postings(query_terms)
        every = self._count == len(self.lengths)
        total = float(self.lengths.sum() if every else self.lengths.sum(where=self._allowed)) or 1
        shortness = 1 / (1 - _B + self.lengths * np.float32(_B * self._count / total))
        holding = np.maximum(sizes, 1)
        weights = np.log1p(np.maximum(self._count + 0.5 - holding, 0) / (holding + 0.5))
        strengths = counts * shortness.take(rows)
        scores = np.zeros(len(self.lengths), np.float32)
        np.add.at(scores, rows, saturated(strengths, weights.astype(np.float32).repeat(sizes)))
        if self.owners is None:
            return Matches(scores, weights, sizes, rows, strengths, True)
        best, scored = np.zeros(self._size, np.float32), np.flatnonzero(scores)
        np.maximum.at(best, self.owners[scored], scores[scored])
        return Matches(best, weights, sizes, self.owners[rows], strengths, False)

    def _postings(self, terms: Sequence[str]) -> tuple[Positions, Scores, Positions]:
        """Return the allowed rows and counts of one term after another, and how many each has."""
        numbers = dict(zip(terms, range(len(terms)), strict=True))
        runs = [(*run, start) for postings, start in self._starts for run in postings.runs(numbers)]
        if not runs:
            return np.empty(0, np.intp), np.empty(0, np.float32), np.zeros(len(terms), np.intp)
        runs.sort(key=itemgetter(0))
        of_terms, its_rows, its_counts, starts = zip(*runs, strict=True)
        rows = np.concatenate(its_rows, dtype=np.intp)
        counts = np.concatenate(its_counts, dtype=np.float32)
        sizes = np.array([*map(len, its_rows)])
        if len(self._parts) > 1:
            rows += np.repeat(starts, sizes)
        if self._count < len(self.lengths):
            allowed = self._allowed[rows]
            sizes = np.add.reduceat(allowed, sizes.cumsum() - sizes, dtype=np.intp)
            rows, counts = rows[allowed], counts[allowed]
        return rows, counts, np.bincount(of_terms, sizes, len(terms)).astype(np.intp)
