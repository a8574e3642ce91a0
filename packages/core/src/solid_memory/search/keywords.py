"""The postings of one partition, and BM25 over them."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solid_memory.model.data import Memory
from solid_memory.search.column import Column, Mask, Scores, joined
from solid_memory.search.passages import passages
from solid_memory.search.traits import describe
from solid_memory.search.words import terms

Positions = NDArray[np.intp]
_K1 = 1.2
_B = 0.75
_PASSAGE_BYTES = 800


class Postings:
    """For each term, pairs of a passage's row and how often the term occurs in it."""

    def __init__(self) -> None:
        self.pairs: dict[str, array[int]] = {}
        self.lengths = Column(np.float32)
        self.owners = Column(np.intp)
        """The slot of each row. Most memories are one passage."""
        self.traits = Column(np.uint8)
        """Of each slot."""

    def __len__(self) -> int:
        return len(self.traits)

    def extend(self, memories: Iterable[Memory]) -> None:
        pairs, first_row = self.pairs, len(self.lengths)
        lengths: list[int] = []
        owners, traits = [], []
        for slot, memory in enumerate(memories, len(self)):
            for at, passage in enumerate(passages(memory.text, _PASSAGE_BYTES)):
                found, row = terms(passage), first_row + len(lengths)
                lengths.append(len(found))
                owners.append(slot)
                if at == 0:
                    its_traits, more = describe(memory.text, found)
                    traits.append(its_traits)
                    found += more + terms(" ".join(memory.keywords)) if memory.keywords else more
                for term, count in Counter(found).items():
                    if (posting := pairs.get(term)) is None:
                        posting = pairs[term] = array("i")
                    posting.append(row)
                    posting.append(count)
        self.lengths.extend(lengths)
        self.owners.extend(owners)
        self.traits.extend(traits)

    def keep(self, alive: Mask) -> None:
        """Renumber the rows without those of dead slots, of which no term remains."""
        living = alive[self.owners.values]
        renumbered = np.cumsum(living, dtype=np.int32) - 1
        kept = {}
        for term, posting in self.pairs.items():
            rows = np.array(posting).reshape(-1, 2)
            rows = rows[living[rows[:, 0]]]
            if len(rows):
                rows[:, 0] = renumbered[rows[:, 0]]
                kept[term] = array("i", rows.tobytes())
        self.pairs = kept
        self.lengths.keep(living)
        self.owners.keep(living)
        self.owners.values[:] = (np.cumsum(alive) - 1)[self.owners.values]
        self.traits.keep(alive)


class Term(NamedTuple):
    weight: float
    positions: Positions
    """The memories that hold it."""
    strengths: Scores
    """Its frequency in each, allowing for length."""


class Matches(NamedTuple):
    bm25: Scores
    terms: list[Term]

    def share(self) -> Scores:
        """How much of the query each text holds, from 0 to 1, with rare terms counting more."""
        held = np.zeros(len(self.bm25))
        for term in self.terms:
            held[term.positions] += term.weight
        return held / (sum(term.weight for term in self.terms) or 1)


def saturated(strengths: Scores) -> Scores:
    return (_K1 + 1) * strengths / (strengths + _K1)


class Corpus:
    """Several partitions' postings, end to end, with only what their masks allow."""

    def __init__(self, parts: Sequence[tuple[Postings, Mask]]) -> None:
        self._parts = [postings for postings, _ in parts]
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
        known = (term for term in terms if any(term in each.pairs for each in self._parts))
        rows = joined([self._rows(term)[0] for term in known], np.intp)
        return rows if self.owners is None else self.owners[rows]

    def match(self, query_terms: Iterable[str]) -> Matches:
        """A memory's score is that of its best passage."""
        scores, found = np.zeros(len(self.lengths)), []
        every = self._count == len(self.lengths)
        total = float(self.lengths.sum() if every else self.lengths.sum(where=self._allowed)) or 1
        for term in query_terms:
            rows, counts = self._rows(term)
            holding = max(1, len(rows))
            weight = math.log(1 + max(self._count - holding + 0.5, 0) / (holding + 0.5))
            strengths = counts / (1 - _B + self.lengths[rows] * (_B * self._count / total))
            scores[rows] += weight * saturated(strengths)
            found.append(
                Term(weight, rows if self.owners is None else self.owners[rows], strengths)
            )
        if self.owners is None:
            return Matches(scores, found)
        best, rows = np.zeros(self._size), np.flatnonzero(scores)
        np.maximum.at(best, self.owners[rows], scores[rows])
        return Matches(best, found)

    def _rows(self, term: str) -> tuple[Positions, NDArray[np.int32]]:
        rows, counts, start = [], [], 0
        for postings in self._parts:
            if (posting := postings.pairs.get(term)) is not None:
                pairs = np.array(posting)
                rows.append(np.add(pairs[::2], start, dtype=np.intp))
                counts.append(pairs[1::2])
            start += len(postings.lengths)
        all_rows, all_counts = joined(rows, np.intp), joined(counts, np.int32)
        if self._count == len(self.lengths):
            return all_rows, all_counts
        allowed = self._allowed[all_rows]
        return all_rows[allowed], all_counts[allowed]
