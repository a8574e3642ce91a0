"""BM25 over the postings of several partitions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from solid_memory.index.column import Mask, Positions, Scores, joined
from solid_memory.index.expansion import Expansion
from solid_memory.index.postings import Postings
from solid_memory.index.text_features import LANGUAGE_SHIFT
from solid_memory.index.words import query_words

_K1 = 1.2
_B = 0.75


class Term(NamedTuple):
    """One term of a query, with its inverse document frequency as `weight`."""

    weight: float
    positions: Positions
    """The memories that contain the term."""
    frequencies: Scores
    """The term's frequency in each of those, normalised for the text's length."""


class Matches(NamedTuple):
    """The BM25 scores for a query, and the postings from which they were computed.

    The postings of all terms are concatenated, so that a long query needs no loop over them.
    """

    bm25: Scores
    weights: Scores
    """The inverse document frequency of each term."""
    sizes: Positions
    """How many passages contain each term."""
    positions: Positions
    frequencies: Scores
    is_one_row_each: bool

    def coverage(self) -> Scores:
        """Return how much of the query each memory contains, from 0 to 1. Rare terms count more."""
        held, positions = np.zeros(len(self.bm25), np.float32), self.positions
        shares = (self.weights / (self.weights.sum() or 1)).astype(np.float32).repeat(self.sizes)
        if not self.is_one_row_each:
            # A term counts once for a memory, however many of its passages hold it.
            terms = np.arange(len(self.sizes)).repeat(self.sizes)
            shares[1:][(positions[1:] == positions[:-1]) & (terms[1:] == terms[:-1])] = 0
        np.add.at(held, positions, shares)
        return held

    def rare_terms(self, max_passages: float, limit: int) -> Iterator[Term]:
        """Yield the terms that 1 to `max_passages` passages contain, up to the `limit` rarest."""
        chosen = np.flatnonzero((self.sizes > 0) & (self.sizes <= max_passages))
        if len(chosen) > limit:
            chosen = chosen[self.sizes[chosen].argsort(kind="stable")[:limit]]
        ends = self.sizes.cumsum()
        for i in chosen.tolist():
            span = slice(ends[i] - self.sizes[i], ends[i])
            yield Term(float(self.weights[i]), self.positions[span], self.frequencies[span])


def saturated(frequencies: Scores, weight: Scores | float = 1) -> Scores:
    """Return BM25's score for term frequencies, in which each repeat of a term adds less."""
    return weight * (_K1 + 1) * frequencies / (frequencies + _K1)


class Corpus:
    """The postings of several partitions, concatenated and limited to what their masks allow."""

    def __init__(self, parts: Sequence[tuple[Postings, Mask]]) -> None:
        self._parts = [postings for postings, _ in parts]
        first_rows = accumulate((len(each.lengths) for each in self._parts), initial=0)
        self._starts = list(zip(self._parts, first_rows, strict=False))
        self._size = sum(len(mask) for _, mask in parts)
        self.lengths = joined([each.lengths.values for each in self._parts], np.float32)
        self.features = joined([each.features.values for each in self._parts], np.uint8)
        self._allowed = joined([mask for _, mask in parts], np.bool_)
        self.positions: Positions | None = None
        """The position of each row's memory, or None if every memory is a single row."""
        if len(self.lengths) > self._size:
            starts = np.cumsum([0, *map(len, self._parts)])
            shifted = [p.slots.values + n for p, n in zip(self._parts, starts, strict=False)]
            self.positions = joined(shifted, np.intp)
            self._allowed = self._allowed[self.positions]
        self._count = int(np.count_nonzero(self._allowed))

    def memory_lengths(self) -> Scores:
        """Return the number of terms in each memory."""
        if self.positions is None:
            return self.lengths
        return np.bincount(self.positions, self.lengths).astype(np.float32)

    def containing(self, terms: Iterable[str]) -> Positions:
        """Return the positions of the memories that contain any of the terms, with repeats."""
        numbers = dict.fromkeys(terms, 0)
        found = [
            rows + start
            for postings, start in self._starts
            for _, rows, _ in postings.runs(numbers)
        ]
        rows = joined(found, np.intp)
        if len(rows) and self._count < len(self.lengths):
            rows = rows[self._allowed[rows]]
        return rows if self.positions is None else self.positions[rows]

    def at_most(self, terms: Iterable[str]) -> int:
        """Return a quick upper bound on the number of passages that hold any of the terms."""
        return sum([each.count(term) for term in terms for each in self._parts])

    def rare(self, terms: Iterable[str], most: float) -> dict[str, tuple[float, Positions]]:
        """Return the weight and the positions of each term that from 2 to `most` passages hold."""
        # The totals include hidden rows, so they rule out only what is frequent even without those.
        bound, parts = most + len(self.lengths) - self._count, self._parts
        count = parts[0].count if len(parts) == 1 else lambda term: self.at_most((term,))
        candidates = [term for term in terms if 1 < count(term) <= bound]
        rows, _, sizes = self._postings(candidates)
        positions = rows if self.positions is None else self.positions[rows]
        spans = zip(candidates, pairwise(accumulate(sizes.tolist(), initial=0)), strict=True)
        return {
            term: (math.log(self._count / (end - start)), positions[start:end])
            for term, (start, end) in spans
            if 1 < end - start <= most
        }

    def match(self, query_terms: Sequence[str]) -> Matches:
        """Score all memories for some distinct terms. Each gets the score of its best passage."""
        return self._scored(*self._postings(query_terms))

    def match_text(self, query: str) -> Matches:
        """Score all memories as `match` does for a query's terms, and with approximate matches.

        Another form of a word, a compound or a typo counts as a fraction of the term itself.
        """
        words = query_words(query)
        rows, counts, sizes = self._postings(list(words))
        if not self._count:
            return self._scored(rows, counts, sizes)
        starts = [0, *accumulate(sizes.tolist())]
        has_foreign = self.features.max() >> LANGUAGE_SHIFT
        expansion = Expansion(
            self._starts, self._allowed, self._is_foreign if has_foreign else None
        )
        found = expansion.matches(query, words, lambda i: rows[starts[i] : starts[i + 1]])
        for i in sorted(found, reverse=True):
            (near, weight), start, end = found[i], starts[i], starts[i + 1]
            # `unique` takes the first of equal rows, which is the exact match if there is one.
            merged, first = np.unique(np.append(rows[start:end], near), return_index=True)
            shares = np.append(counts[start:end], np.full(len(near), weight, np.float32))[first]
            rows = np.concatenate([rows[:start], merged, rows[end:]])
            counts = np.concatenate([counts[:start], shares, counts[end:]])
            sizes[i] = len(merged)
        return self._scored(rows, counts, sizes)

    def _is_foreign(self, rows: Positions) -> Mask:
        """Return which of some rows belong to a memory that is not in English."""
        features = self.features[rows if self.positions is None else self.positions[rows]]
        foreign: Mask = features >= 1 << LANGUAGE_SHIFT
        return foreign

    def _scored(self, rows: Positions, counts: Scores, sizes: Positions) -> Matches:
        is_all = self._count == len(self.lengths)
        total = float(self.lengths.sum() if is_all else self.lengths.sum(where=self._allowed)) or 1
        length_norm = 1 / (1 - _B + self.lengths * np.float32(_B * self._count / total))
        found_in = np.maximum(sizes, 1)
        weights = np.log1p(np.maximum(self._count + 0.5 - found_in, 0) / (found_in + 0.5))
        frequencies = counts * length_norm.take(rows)
        scores = np.zeros(len(self.lengths), np.float32)
        np.add.at(scores, rows, saturated(frequencies, weights.astype(np.float32).repeat(sizes)))
        if self.positions is None:
            return Matches(scores, weights, sizes, rows, frequencies, True)
        best, scored = np.zeros(self._size, np.float32), np.flatnonzero(scores)
        np.maximum.at(best, self.positions[scored], scores[scored])
        return Matches(best, weights, sizes, self.positions[rows], frequencies, False)

    def _postings(self, terms: Sequence[str]) -> tuple[Positions, Scores, Positions]:
        """Return the allowed rows and their counts, term after term, and each term's total."""
        numbers = dict(zip(terms, range(len(terms)), strict=True))
        runs = [(*run, start) for postings, start in self._starts for run in postings.runs(numbers)]
        if not runs:
            return np.empty(0, np.intp), np.empty(0, np.float32), np.zeros(len(terms), np.intp)
        runs.sort(key=itemgetter(0))
        run_terms, run_rows, run_counts, starts = zip(*runs, strict=True)
        rows = np.concatenate(run_rows, dtype=np.intp)
        counts = np.concatenate(run_counts, dtype=np.float32)
        sizes = np.array([*map(len, run_rows)])
        if len(self._parts) > 1:
            rows += np.repeat(starts, sizes)
        if self._count < len(self.lengths):
            allowed = self._allowed[rows]
            sizes = np.add.reduceat(allowed, sizes.cumsum() - sizes, dtype=np.intp)
            rows, counts = rows[allowed], counts[allowed]
        return rows, counts, np.bincount(run_terms, sizes, len(terms)).astype(np.intp)
