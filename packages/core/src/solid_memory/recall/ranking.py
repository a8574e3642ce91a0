"""`recall`'s score: a sum of signals, each in rough log-odds. `docs/recall.md` lists them."""

import math
import re
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from solid_memory.index import text_features
from solid_memory.index.column import Mask, Positions, Scores
from solid_memory.index.keywords import Matches, saturated
from solid_memory.index.selection import Links, Selection
from solid_memory.index.words import query_terms, terms
from solid_memory.model.data import Memory
from solid_memory.recall.dates import NamedDate, named_date

WEIGHTS = {
    "keywords": 0.4,
    "meaning": 1.0,
    "every word": 1.5,
    "identifier": 6.0,
    "nearby words": 0.3,
    "nearby turns": 0.3,
    "substance": 0.6,
    "speaker": 2.5,
    "date": 3.5,
    "time words": 1.5,
}
# The weight with which a turn's words count for the next two turns, and for the previous two.
_FORWARD_WEIGHTS, _BACKWARD_WEIGHTS = (0.5, 0.3), (0.2, 0.2)
# In a long query, only this many of the rarest terms count for neighbouring turns.
_NEARBY_TERMS = 256
# Names are looked for in this many characters at the start of a query.
_NAME_CHARACTERS = 5000
# A turn with fewer terms than this is marked down as short.
_FULL_TURN = 40
# People mention an event for a while afterwards, so the date signal decays over this many seconds.
_DATE_DECAY = 7 * 86400
_TIME_ZONE_SLACK = 12 * 3600
# A word that is in more than this share of the memories does little to tell them apart. It does not
# count for neighbouring turns, and if it is a name it is not embedded.
_COMMON = 0.1
# The mean and the spread of unrelated texts' cosines.
_UNRELATED, _NOISE = 0.04, 0.075
# Thresholds of cosine for a match by meaning. `_close_in_meaning` applies them.
_FAINT, _LIKELY, _CERTAIN = 0.12, 0.18, 0.33
_SHARE_OF_BEST = 0.4
_ABOUT_A_PERSON = re.compile(r"\b(?:i|me|my|we|our|she|her|he|his|him|they|their|user)\b", re.I)
_ASKS_WHEN = re.compile(r"\b(?:^when|how long|(?:what|which) (?:year|month|day|date|time))\b", re.I)
_VAGUE = frozenset(
    terms("know remember happen go talk discuss say tell mention learn all anything news user up")
)
# An identifier has a letter, and also a digit, "_" or "@". Ordinals and decades don't count.
_IDENTIFIER = re.compile(
    r"(?<![\w.@/+-])(?!\d+(?:st|nd|rd|th|s)\b)"
    r"(?=[\w.@/+-]*?[\d_@])(?=[\d_.@/+-]*+[^\W\d_])[\w.@/+-]++"
)
_ALL_ABOUT = re.compile(r"\b(?:know|remember)\w* about\b", re.I)
_WORD = re.compile(r"\w+(?:['’]s)?")
Test = Callable[[Memory], bool]


class Ranking(NamedTuple):
    """The score at each position, the mask of those that match, and the weighted signals."""

    scores: Scores
    matched: Mask
    signals: dict[str, Scores]

    def explain(self, position: int) -> dict[str, float]:
        """Return the signals that are not 0 for one memory, by name."""
        return {name: float(v[position]) for name, v in self.signals.items() if v[position]}


def without_names(selection: Selection, query: str) -> str:
    """Return the query without names that many memories have, as they would swamp its vector."""
    names, threshold = _names(selection, query), _COMMON * np.count_nonzero(selection.visible)
    if not names:
        return query
    rest = _WORD.sub(lambda w: "" if len(names.get(w[0], ())) > threshold else w[0], query)
    return " ".join(rest.split()) if _WORD.search(rest) else query


def rank(selection: Selection, query: str, cosines: Scores | None, passes: Test | None) -> Ranking:
    """Score every memory in a selection for a query, and decide which of them match it.

    `cosines` is None if there is no model. Otherwise it has 0 for an unrelated text, and NaN for a
    memory that has no vector yet. `passes` is the request's filter, if it has one.
    """
    visible, corpus = selection.visible, selection.corpus
    matches = corpus.match(query_terms(query))
    found, matched = {"keywords": matches.bm25}, matches.bm25 > 0
    coverage = matches.coverage()
    if cosines is not None:
        found["meaning"] = _meaning(cosines, visible, coverage)
        matched |= _close_in_meaning(selection, cosines, query, matched, passes)
    found["every word"] = (coverage > 0.999).astype(np.float32)
    if wanted := [term for each in {*_IDENTIFIER.findall(query)} for term in terms(each)[-1:]]:
        found["identifier"] = np.zeros(len(visible), np.float32)
        found["identifier"][corpus.containing(wanted)] = 1
    if (links := selection.links()) is not None:
        own = reduce(np.add, (WEIGHTS[name] * each for name, each in found.items()))
        seen = np.where(visible, own, -np.inf)
        found["nearby words"] = _nearby_words(matches, links, np.count_nonzero(visible))
        found["nearby turns"] = np.maximum(_best_nearby(seen, links) - own, 0)
        found["substance"] = _substance(selection, links)
        matched |= found["nearby words"] > 0
    if names := _names(selection, query):
        found["speaker"] = _speaker_penalty(selection, names)
    date = named_date(query)
    rest = query.replace(date.words, "") if date else query
    is_about_all = not date and _ALL_ABOUT.search(query)
    is_vague = bool(date or is_about_all) and _VAGUE.issuperset(query_terms(f"{rest} happened"))
    if date and (is_vague or date.narrows_a_topic):
        found["date"] = _date_scores(selection, date)
        # "What happened in May?" matches every memory of that time, but "quarks in May" does not.
        matched |= is_vague & (found["date"] == 1)
    elif is_vague and is_about_all:
        matched |= visible
    if _ASKS_WHEN.search(query):
        found["time words"] = (corpus.features & text_features.TIMED > 0).astype(np.float32)
    signals = {name: WEIGHTS[name] * each for name, each in found.items()}
    return Ranking(reduce(np.add, signals.values()), matched, signals)


def _names(selection: Selection, query: str) -> dict[str, Positions]:
    """Return the query's words that name a frequent speaker or subject, with their positions."""
    threshold, found = max(3, _COMMON / 2 * np.count_nonzero(selection.visible)), {}
    for i, word in enumerate(dict.fromkeys(_WORD.findall(query[:_NAME_CHARACTERS]))):
        term = "".join(terms(word)[:1])
        is_proper = i and word[0].isupper() and len(term) > 1
        roles = (
            (text_features.SPEAKER, text_features.OPENER) if is_proper else (text_features.SPEAKER,)
        )
        positions = selection.corpus.containing(role + term for role in roles)
        if len(positions) >= threshold:
            found[word] = positions
    return found


def _speaker_penalty(selection: Selection, names: dict[str, Positions]) -> Scores:
    """Return a penalty for each memory that is not said by, or about, one of the named people."""
    corpus, named = selection.corpus, np.concatenate([*names.values()])
    is_spoken = corpus.features & text_features.SPOKEN > 0
    scores: Scores = -is_spoken.astype(np.float32)
    if not is_spoken[named].all():
        scores[:] = -0.7
        scores[corpus.containing(terms(name)[0] for name in names)] = -0.4
    scores[named] = 0
    return scores


def _meaning(cosines: Scores, visible: Mask, coverage: Scores) -> Scores:
    """Return each cosine as a number of standard deviations above the mean, and at least -1."""
    missing = np.isnan(cosines)
    counted = visible > missing
    sample = cosines if (is_complete := counted.all()) else cosines[counted]
    # The mean of a small sample is unreliable, so it is shrunk towards 0, that of unrelated texts.
    mean, spread = sample.sum() / (len(sample) + 2), max(sample.std() if len(sample) else 0, _NOISE)
    scores: Scores = np.maximum((cosines - mean) / spread, -1)
    if is_complete:
        return scores
    if (visible & missing).any():
        # Until it is embedded, a memory with all of the query's words counts as very near.
        return np.where(missing, 5 * coverage, scores)
    return np.where(missing, 0, scores)


def _close_in_meaning(
    selection: Selection, cosines: Scores, query: str, matched: Mask, passes: Test | None
) -> Mask:
    """Return a mask of the memories that are close in meaning.

    It is empty if no keyword matched and the best cosine could be chance among this many texts.
    """
    visible, best = selection.visible, np.fmax.reduce(cosines * selection.visible, initial=0)
    has_match = bool(matched.any())
    if passes is not None:
        # Memories that the filter rejects must not raise the threshold for those that it accepts.
        nearest = selection.ranked(cosines, cosines > _FAINT)
        best = next((cosine for memory, cosine in nearest if passes(memory)), 0)
        has_match = any(passes(memory) for memory, _ in selection.newest(matched))
    by_chance = _UNRELATED + _NOISE * math.sqrt(2 * math.log(np.count_nonzero(visible) + 25))
    needed, threshold = min(by_chance, _CERTAIN), max(_FAINT, best * _SHARE_OF_BEST)
    if _ABOUT_A_PERSON.search(query):
        # A question about a person probably has an answer here, even if in very different words.
        needed, threshold = _LIKELY, _FAINT
    return cosines > (threshold if has_match or best > needed else np.inf)


def _nearby_words(matches: Matches, links: Links, count: int | np.intp) -> Scores:
    """Return how much each turn's BM25 score rises if its neighbours' words count as its own.

    This finds an answer by the words of its question.
    """
    gain, max_passages = np.zeros(len(links.after)), max(20, _COMMON * int(count))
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


def _best_nearby(own: Scores, links: Links) -> Scores:
    """Return the best score within two turns of each position."""
    best = np.append(own, -np.inf)
    for _ in range(2):
        best = np.maximum(best, np.maximum(best[links.before], best[links.after]))
    return best[:-1]


def _substance(selection: Selection, links: Links) -> Scores:
    """Return a penalty for each turn that is short, a question, or not in the first person."""
    corpus = selection.corpus
    positions = corpus.positions
    lengths = corpus.lengths if positions is None else np.bincount(positions, corpus.lengths)
    scores = np.log(np.clip(lengths, 1, _FULL_TURN) / _FULL_TURN)
    scores -= corpus.features & text_features.QUESTION > 0
    scores -= corpus.features & text_features.PERSONAL == 0
    return np.where((corpus.features & text_features.SPOKEN > 0) & links.is_turn, scores, 0)


def _date_scores(selection: Selection, date: NamedDate) -> Scores:
    """Return 1 for a memory that names a date or was made on it, and less if made soon after."""
    created, scores = selection.created(), np.zeros(len(selection.visible))
    if date.is_exact:
        scores[selection.corpus.match(query_terms(date.words)).coverage() > 0.999] = 1
    starts, ends = np.array([(-np.inf, -np.inf), *date.spans]).T
    latest = np.searchsorted(starts, created + _TIME_ZONE_SLACK, side="right") - 1
    late = created - ends[latest]
    within = (created >= starts[latest]) & (late < 0)
    decayed = 0.7 * np.exp(-np.maximum(late, 0) / _DATE_DECAY)
    return np.maximum(scores, np.where(within, 1, decayed))
