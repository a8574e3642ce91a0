"""Finding the memories that the best matches refer to, by the rare words that they share.

"How are my running shoes?" matches "My running shoes are Kayanos", which leads to "The Kayanos
pinch".
"""

import math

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
# A term is rare if it is in at most this share of the memories, or in at most this many
# without being common.
_RARE_SHARE, _RARE_COUNT = 0.02, 8
# This is added to the weight of a seed's rare terms, so that a single one is not the whole of it.
_PRIOR_WEIGHT = 8


def shared_rare_words(
    selection: Selection, scores: Scores, matched: Mask, asked: list[str]
) -> Scores:
    """Return how much of the best matches' rare words each memory has, from 0 to 1."""
    total, known = np.zeros(len(scores), np.float32), set(asked)
    count = int(np.count_nonzero(selection.visible))
    most = max(2, min(_RARE_COUNT, COMMON * count), _RARE_SHARE * count)
    seeds, memory_at = selection.best(scores, matched, _SEEDS), selection.memory_at()
    for seed in seeds:
        found = query_terms(best_passage(memory_at(seed).text[:_READ], known))
        rare = [*selection.corpus.rare([term for term in found if term not in known], most)]
        if not rare:
            continue
        positions = np.concatenate([term.positions for term in rare])
        weights = np.repeat([t.weight for t in rare], [len(t.positions) for t in rare])
        scale = math.exp((scores[seed] - scores[seeds[0]]) / _FALLOFF)
        shares = np.bincount(positions, weights, len(scores))
        # A seed gains as much as the memory that it helps most, and so stays ahead of it.
        shares[seed] = 0
        shares[seed] = shares.max()
        total += shares * (scale / (sum(term.weight for term in rare) + _PRIOR_WEIGHT))
    # The best match was found by the query itself, and stays the best.
    total[seeds[:1]] = total.max(initial=0)
    return np.minimum(total, 1)
