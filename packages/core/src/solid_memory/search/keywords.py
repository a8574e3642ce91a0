"""The postings of one partition, and BM25 over them."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from solid_memory.search.column import Column, Mask, Scores
from solid_memory.search.words import query_terms, terms

_K1 = 1.2
_B = 0.75


class Postings:
    """For each term, pairs of a slot and how often the term occurs in that slot's text."""

    def __init__(self) -> None:
        self.pairs: dict[str, array[int]] = {}
        self.lengths = Column(np.float32)

    def __len__(self) -> int:
        return len(self.lengths)

    def extend(self, texts: Iterable[str]) -> None:
        pairs, lengths = self.pairs, []
        for slot, text in enumerate(texts, len(self)):
            found = terms(text)
            lengths.append(len(found))
            for term, count in Counter(found).items():
                if (posting := pairs.get(term)) is None:
                    posting = pairs[term] = array("i")
                posting.append(slot)
                posting.append(count)
        self.lengths.extend(lengths)

    def keep(self, alive: Mask) -> None:
        """Renumber the slots without the dead ones, of which no term remains."""
        renumbered = np.cumsum(alive, dtype=np.int32) - 1
        kept = {}
        for term, posting in self.pairs.items():
            rows = np.array(posting).reshape(-1, 2)
            rows = rows[alive[rows[:, 0]]]
            if len(rows):
                rows[:, 0] = renumbered[rows[:, 0]]
                kept[term] = array("i", rows.tobytes())
        self.pairs = kept
        self.lengths.keep(alive)


class Matches(NamedTuple):
    bm25: Scores
    share: Scores
    """How much of the query each text holds, from 0 to 1, with rare terms counting more."""


def match(query: str, parts: Sequence[tuple[Postings, Mask]]) -> Matches:
    """Score the parts, end to end, as one corpus that holds only what their masks allow."""
    starts = np.cumsum([0, *(len(mask) for _, mask in parts)])
    bm25, share = np.zeros(starts[-1]), np.zeros(starts[-1])
    size = sum(np.count_nonzero(mask) for _, mask in parts)
    total = sum(float(postings.lengths.values.sum(where=mask)) for postings, mask in parts)
    if not total:
        return Matches(bm25, share)
    weights = 0.0
    for term in query_terms(query):
        hits = []
        for start, (postings, mask) in zip(starts, parts, strict=False):
            if (posting := postings.pairs.get(term)) is not None:
                pairs = np.array(posting)
                slots, counts = pairs[::2].astype(np.intp), pairs[1::2]
                if size < starts[-1]:
                    allowed = mask[slots]
                    slots, counts = slots[allowed], counts[allowed]
                hits.append((slots + start, counts, postings.lengths.values[slots]))
        holding = max(1, sum(len(slots) for slots, _, _ in hits))
        weight = math.log(1 + (size - holding + 0.5) / (holding + 0.5))
        weights += weight
        for slots, counts, lengths in hits:
            damping = _K1 * (1 - _B) + lengths * (_K1 * _B * size / total)
            bm25[slots] += weight * (_K1 + 1) * counts / (counts + damping)
            share[slots] += weight
    return Matches(bm25, share / (weights or 1))
