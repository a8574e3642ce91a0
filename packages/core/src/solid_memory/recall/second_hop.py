"""Finding the memories that the best matches refer to, by the rare words that they share.

"How are my running shoes?" matches "My running shoes are Kayanos", which leads to "The Kayanos
pinch".
"""

import math
from collections import defaultdict

import numpy as np

from solid_memory.index.column import Mask, Scores
from solid_memory.index.passages import best_passage
from solid_memory.index.selection import Selection
from solid_memory.index.words import query_terms
from solid_memory.recall.question import COMMON

_SEEDS = 5
# Only this many characters of a seed are read.
_READ = 4000
# A seed that scores this much less than the best one counts 1/e as much.
_FALLOFF = 3
# A term is rare if it is in at most this share of the memories, up to `_MOST` of them. In a small
# store, it may be in `_FEW`.
_RARE_SHARE, _FEW, _MOST = 0.02, 8, 32
# This is added to the weight of a seed's rare terms, so that a single one is not the whole of it.
_PRIOR_WEIGHT = 8.0


def shared_rare_words(
    selection: Selection, scores: Scores, matched: Mask, asked: list[str]
) -> Scores:
    """Return how much of the best matches' rare words each memory has, from 0 to 1."""
    total, known = np.zeros(len(scores), np.float32), set(asked)
    count = int(np.count_nonzero(selection.visible))
    most = max(2, min(_FEW, COMMON * count), min(_RARE_SHARE * count, _MOST))
    seeds, memory_at = selection.best(scores, matched, _SEEDS), selection.memory_at()
    passages = (best_passage(memory_at(seed).text[:_READ], known) for seed in seeds)
    seed_terms = list(map(query_terms, passages))
    rare = selection.corpus.rare(sorted(set().union(*seed_terms) - known), most)
    for seed, terms in zip(seeds, seed_terms, strict=True):
        shares: defaultdict[int, float] = defaultdict(float)
        whole = _PRIOR_WEIGHT
        for weight, positions in filter(None, map(rare.get, terms)):
            whole += weight
            for position in positions.tolist():
                shares[position] += weight
        if shares.pop(seed, None) and shares:
            # A seed gains as much as the memory that it helps most, and so stays ahead of it.
            shares[seed] = max(shares.values())
            scale = math.exp((scores[seed] - scores[seeds[0]]) / _FALLOFF) / whole
            total[[*shares]] += np.multiply([*shares.values()], scale)
    # The best match was found by the query itself, and stays the best.
    total[seeds[:1]] = total.max(initial=0)
    return np.minimum(total, 1, out=total)
