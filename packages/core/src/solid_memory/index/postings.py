"""Which passages of one partition hold each term, and how often."""

from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solid_memory.index.column import Column, Mask
from solid_memory.index.passages import passages
from solid_memory.index.text_features import describe
from solid_memory.index.words import terms
from solid_memory.model.data import Memory

Integers = NDArray[np.int32]
Run = tuple[int, Integers, Integers]
"""The number of a query's term, some rows that hold it, and how often each does."""
_PASSAGE_BYTES = 800
_NONE: Integers = np.empty(0, np.int32)


class Packed(NamedTuple):
    """Many terms' postings, end to end, which load and compact without a loop over them."""

    terms: dict[str, int]
    """The number of each."""
    starts: Integers
    rows: Integers
    counts: Integers


class Postings:
    def __init__(self, packed: Packed | None = None) -> None:
        self.packed = packed or Packed({}, np.zeros(1, np.int32), _NONE, _NONE)
        self._later: dict[str, array[int]] = {}
        """Pairs of a row and a count, since the last `keep`."""
        self.lengths = Column(np.float32)
        self.owners = Column(np.intp)
        """The slot of each row. Most memories are one passage."""
        self.traits = Column(np.uint8)
        """Of each slot."""

    def __len__(self) -> int:
        return len(self.traits)

    def runs(self, numbers: dict[str, int]) -> list[Run]:
        """Return the postings of some numbered terms. One term's are in the order of their rows."""
        terms, starts, rows, counts = self.packed
        found = []
        for term in numbers.keys() & terms.keys():
            start, end = starts[(at := terms[term]) : at + 2].tolist()
            found.append((numbers[term], rows[start:end], counts[start:end]))
        for term in numbers.keys() & self._later.keys():
            pairs = np.array(self._later[term])
            found.append((numbers[term], pairs[::2], pairs[1::2]))
        return found

    def extend(self, memories: Iterable[Memory]) -> None:
        pairs, first_row = self._later, len(self.lengths)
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
        """Pack all, and renumber the rows without those of dead slots, of which no term remains."""
        old, known = self.packed, self.packed.terms
        added = [known.setdefault(term, len(known)) for term in self._later]
        pairs = np.frombuffer(b"".join(self._later.values()), np.int32)
        sizes = [len(posting) // 2 for posting in self._later.values()]
        earlier = np.arange(len(old.starts) - 1, dtype=np.int32).repeat(np.diff(old.starts))
        numbers = np.concatenate([earlier, np.array(added, np.int32).repeat(sizes)])
        rows, counts = np.append(old.rows, pairs[::2]), np.append(old.counts, pairs[1::2])

        living = alive[self.owners.values]
        order = living[rows].nonzero()[0]
        order = order[numbers[order].argsort(kind="stable")]
        held = np.bincount(numbers[order], minlength=len(known))
        self.packed = Packed(
            {term: number for number, term in enumerate(compress(known, held.tolist()))},
            np.append(0, held[held > 0].cumsum()).astype(np.int32),
            (living.cumsum(dtype=np.int32) - 1)[rows[order]],
            counts[order],
        )
        self._later = {}
        self.lengths.keep(living)
        self.owners.keep(living)
        self.owners.values[:] = (np.cumsum(alive) - 1)[self.owners.values]
        self.traits.keep(alive)
