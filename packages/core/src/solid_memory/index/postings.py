"""The inverted index of one partition: which passages contain each term, and how often."""

from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solid_memory.index.column import Column, Mask
from solid_memory.index.passages import passages
from solid_memory.index.text_features import extract_features
from solid_memory.index.vocabulary import Vocabulary
from solid_memory.index.words import extra_terms, terms
from solid_memory.model.data import Memory

Integers = NDArray[np.int32]
Run = tuple[int, Integers, Integers]
"""A query term's number, some rows that contain the term, and its count in each."""
_PASSAGE_BYTES = 800
_EMPTY: Integers = np.empty(0, np.int32)


class Packed(NamedTuple):
    """Many terms' postings, concatenated so that they load and compact without a Python loop."""

    terms: dict[str, int]
    """The number of each term, which is its index in `starts`."""
    starts: Integers
    rows: Integers
    counts: Integers


class Postings:
    """The postings of one partition. Each row is one passage, and `len` counts the slots."""

    def __init__(self, packed: Packed | None = None) -> None:
        self.packed = packed or Packed({}, np.zeros(1, np.int32), _EMPTY, _EMPTY)
        self._unpacked: dict[str, array[int]] = {}
        """For each term, the pairs of a row and a count that were added since the last `keep`."""
        self.lengths = Column(np.float32)
        self.slots = Column(np.intp)
        """The slot of each row. Most memories are one passage."""
        self.features = Column(np.uint8)
        """The flags from `text_features` for each slot."""
        self._vocabulary: tuple[Vocabulary, int] | None = None
        """The vocabulary once a query has needed it, and how many unpacked terms it covers."""

    def __len__(self) -> int:
        return len(self.features)

    def count(self, term: str) -> int:
        """Return how many rows hold a term, those of dead slots included."""
        count = len(self._unpacked.get(term, ())) // 2
        if (i := self.packed.terms.get(term)) is not None:
            count += self.packed.starts.item(i + 1) - self.packed.starts.item(i)
        return count

    def held(self, terms: set[str]) -> set[str]:
        """Return those of some terms that any row holds, even that of a dead slot."""
        return (self.packed.terms.keys() & terms) | (self._unpacked.keys() & terms)

    def vocabulary(self) -> Vocabulary:
        """Return the words of all rows, brought up to date."""
        # It is detached while it changes, so that an exception discards it.
        known, self._vocabulary = self._vocabulary, None
        vocabulary, covered = known or (Vocabulary(), 0)
        if known is None:
            vocabulary.add(self.packed.terms)
        if missing := len(self._unpacked) - covered:
            new = islice(reversed(self._unpacked), missing)
            vocabulary.add(term for term in new if term not in self.packed.terms)
        self._vocabulary = vocabulary, len(self._unpacked)
        return vocabulary

    def runs(self, numbers: dict[str, int]) -> list[Run]:
        """Return the postings of some numbered terms. Each term's rows are in ascending order."""
        terms, starts, rows, counts = self.packed
        found = []
        for term in numbers.keys() & terms.keys():
            start, end = starts[(i := terms[term]) : i + 2].tolist()
            found.append((numbers[term], rows[start:end], counts[start:end]))
        for term in numbers.keys() & self._unpacked.keys():
            pairs = np.array(self._unpacked[term])
            found.append((numbers[term], pairs[::2], pairs[1::2]))
        return found

    def extend(self, memories: Iterable[Memory]) -> None:
        """Index the memories of the next slots."""
        pairs, first_row = self._unpacked, len(self.lengths)
        lengths: list[int] = []
        slots, features = [], []
        for slot, memory in enumerate(memories, len(self)):
            for i, passage in enumerate(passages(memory.text, _PASSAGE_BYTES)):
                found, row = terms(passage), first_row + len(lengths)
                lengths.append(len(found))
                slots.append(slot)
                if i == 0:
                    flags, more = extract_features(memory.text, found)
                    features.append(flags)
                    found += more
                    if tags := " ".join(memory.keywords):
                        found += terms(tags) + extra_terms(tags)
                found += extra_terms(passage)
                for term, count in Counter(found).items():
                    if (posting := pairs.get(term)) is None:
                        posting = pairs[term] = array("i")
                    posting.append(row)
                    posting.append(count)
        self.lengths.extend(lengths)
        self.slots.extend(slots)
        self.features.extend(features)

    def keep(self, alive: Mask) -> None:
        """Pack all postings, drop the dead slots' rows and unused terms, and renumber the rest."""
        self._vocabulary = None
        old, known = self.packed, self.packed.terms
        added = [known.setdefault(term, len(known)) for term in self._unpacked]
        pairs = np.frombuffer(b"".join(self._unpacked.values()), np.int32)
        sizes = [len(posting) // 2 for posting in self._unpacked.values()]
        earlier = np.arange(len(old.starts) - 1, dtype=np.int32).repeat(np.diff(old.starts))
        numbers = np.concatenate([earlier, np.array(added, np.int32).repeat(sizes)])
        rows, counts = np.append(old.rows, pairs[::2]), np.append(old.counts, pairs[1::2])

        living = alive[self.slots.values]
        order = living[rows].nonzero()[0]
        order = order[numbers[order].argsort(kind="stable")]
        held = np.bincount(numbers[order], minlength=len(known))
        self.packed = Packed(
            {term: number for number, term in enumerate(compress(known, held.tolist()))},
            np.append(0, held[held > 0].cumsum()).astype(np.int32),
            (living.cumsum(dtype=np.int32) - 1)[rows[order]],
            counts[order],
        )
        self._unpacked = {}
        self.lengths.keep(living)
        self.slots.keep(living)
        self.slots.values[:] = (np.cumsum(alive) - 1)[self.slots.values]
        self.features.keep(alive)
