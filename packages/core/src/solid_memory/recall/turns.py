"""The signals that a turn of a conversation gets from its form and from the turns around it."""

import numpy as np

from solid_memory.index import text_features
from solid_memory.index.column import Scores
from solid_memory.index.keywords import Matches, saturated
from solid_memory.index.selection import Links, Selection
from solid_memory.recall.question import COMMON

# The weight with which a turn's words count for the next two turns, and for the previous two.
_FORWARD_WEIGHTS, _BACKWARD_WEIGHTS = (0.5, 0.3), (0.2, 0.2)
# In a long query, only this many of the rarest terms count for neighbouring turns.
_NEARBY_TERMS = 256
# A turn with fewer terms than this is marked down as short.
_FULL_TURN = 40


def nearby_words(matches: Matches, links: Links, count: int | np.intp) -> Scores:
    """Return how much each turn's BM25 score rises if its neighbours' words count as its own.

    This finds an answer by the words of its question.
    """
    gain, max_passages = np.zeros(len(links.after)), max(20, COMMON * int(count))
    for weight, positions, frequencies in matches.rare_terms(max_passages, _NEARBY_TERMS):
        own, borrowed, reached = np.zeros(len(gain)), np.zeros(len(gain)), []
        own[positions] = frequencies
        for step, shares in ((links.after, _FORWARD_WEIGHTS), (links.before, _BACKWARD_WEIGHTS)):
            turns = positions
            for share in shares:
                reached.append(turns := step[turns])
                borrowed[turns] += share * frequencies
        turns = np.concatenate(reached)
        gain[turns] += weight * (saturated(own[turns] + borrowed[turns]) - saturated(own[turns]))
    return gain[:-1]


def best_nearby(own: Scores, links: Links) -> Scores:
    """Return the best score within two turns of each position."""
    best = np.append(own, -np.inf)
    for _ in range(2):
        best = np.maximum(best, np.maximum(best[links.before], best[links.after]))
    return best[:-1]


def substance(selection: Selection, links: Links) -> Scores:
    """Return a penalty for each turn that is short, a question, or not in the first person."""
    corpus = selection.corpus
    scores = np.log(np.clip(corpus.memory_lengths(), 1, _FULL_TURN) / _FULL_TURN)
    scores -= corpus.features & text_features.QUESTION > 0
    scores -= corpus.features & text_features.PERSONAL == 0
    return np.where(
        (corpus.features & text_features.SPOKEN > 0) & (links.conversations >= 0), scores, 0
    )


def conversation_penalty(scores: Scores, links: Links) -> Scores:
    """Return how far the best turn of each turn's conversation is behind the best turn of all."""
    numbers = links.conversations
    best = np.full(numbers.max() + 2, -np.inf, scores.dtype)
    np.maximum.at(best, numbers, scores)
    best[-1] = top = best[:-1].max(initial=-np.inf)
    # A memory that is in no conversation loses nothing.
    return (
        np.nan_to_num(best - top, nan=0, neginf=0)[numbers]
        if top > -np.inf
        else np.zeros(len(numbers))
    )
