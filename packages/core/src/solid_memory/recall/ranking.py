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
# How much of its words a turn lends to those one and two after it, and before it.
_LENT_FORWARD, _LENT_BACK = (0.5, 0.3), (0.2, 0.2)
# In a long query, only this many of the rarest terms are lent.
_LENDING = 256
# Names are looked for in this many characters at the start of a query.
_NAMING = 5000
_FULL_TURN = 40
_TOLD_WITHIN = 7 * 86400
_TIME_ZONES = 12 * 3600
# A word in this share of the memories tells them apart too little to be worth embedding or lending.
_COMMON = 0.1
# The mean and the spread of unrelated texts' cosines.
_UNRELATED, _NOISE = 0.04, 0.075
_FAINT, _LIKELY, _CERTAIN = 0.12, 0.18, 0.33
_OF_THE_BEST = 0.4
_ABOUT_A_PERSON = re.compile(r"\b(?:i|me|my|we|our|she|her|he|his|him|they|their|user)\b", re.I)
_ASKS_WHEN = re.compile(r"\b(?:^when|how long|(?:what|which) (?:year|month|day|date|time))\b", re.I)
_VAGUE = frozenset(
    terms("know remember happen go talk discuss say tell mention learn all anything news user up")
)
# A word with a letter, and a digit or a sign that prose lacks. Ordinals and decades are none.
_IDENTIFIER = re.compile(
    r"(?<![\w.@/+-])(?!\d+(?:st|nd|rd|th|s)\b)"
    r"(?=[\w.@/+-]*?[\d_@])(?=[\d_.@/+-]*+[^\W\d_])[\w.@/+-]++"
)
_ALL_ABOUT = re.compile(r"\b(?:know|remember)\w* about\b", re.I)
_WORD = re.compile(r"\w+(?:['’]s)?")
Test = Callable[[Memory], bool]


class Ranking(NamedTuple):
    scores: Scores
    matched: Mask
    signals: dict[str, Scores]

    def explain(self, position: int) -> dict[str, float]:
        return {name: float(v[position]) for name, v in self.signals.items() if v[position]}


def without_names(selection: Selection, query: str) -> str:
    """The query to embed. A name that is in many memories would swamp the rest of it."""
    names, least = _names(selection, query), _COMMON * np.count_nonzero(selection.visible)
    if not names:
        return query
    rest = _WORD.sub(lambda w: "" if len(names.get(w[0], ())) > least else w[0], query)
    return " ".join(rest.split()) if _WORD.search(rest) else query


def rank(selection: Selection, query: str, cosines: Scores | None, passes: Test | None) -> Ranking:
    """`cosines` are 0 for unrelated texts, and NaN for memories that have no vector yet."""
    visible, corpus = selection.visible, selection.corpus
    matches = corpus.match(query_terms(query))
    found, matched = {"keywords": matches.bm25}, matches.bm25 > 0
    share = matches.share()
    if cosines is not None:
        found["meaning"] = _meaning(cosines, visible, share)
        matched |= _related(selection, cosines, query, matched, passes)
    found["every word"] = (share > 0.999).astype(np.float32)
    if wanted := [term for each in {*_IDENTIFIER.findall(query)} for term in terms(each)[-1:]]:
        found["identifier"] = np.zeros(len(visible), np.float32)
        found["identifier"][corpus.holding(wanted)] = 1
    if (links := selection.links()) is not None:
        own = reduce(np.add, (WEIGHTS[name] * each for name, each in found.items()))
        seen = np.where(visible, own, -np.inf)
        found["nearby words"] = _lent(matches, links, np.count_nonzero(visible))
        found["nearby turns"] = np.maximum(_best_nearby(seen, links) - own, 0)
        found["substance"] = _substance(selection, links)
        matched |= found["nearby words"] > 0
    if names := _names(selection, query):
        found["speaker"] = _by_others(selection, names)
    date = named_date(query)
    rest = query.replace(date.words, "") if date else query
    is_about_all = not date and _ALL_ABOUT.search(query)
    is_vague = bool(date or is_about_all) and _VAGUE.issuperset(query_terms(f"{rest} happened"))
    if date and (is_vague or date.narrows_a_topic):
        found["date"] = _dated(selection, date)
        # "What happened in May?" is about any memory of that time, and "quarks in May" is not.
        matched |= is_vague & (found["date"] == 1)
    elif is_vague and is_about_all:
        matched |= visible
    if _ASKS_WHEN.search(query):
        found["time words"] = (corpus.traits & text_features.TIMED > 0).astype(np.float32)
    signals = {name: WEIGHTS[name] * each for name, each in found.items()}
    return Ranking(reduce(np.add, signals.values()), matched, signals)


def _names(selection: Selection, query: str) -> dict[str, Positions]:
    """The query's words that name a frequent speaker or subject, with their memories."""
    least, found = max(3, _COMMON / 2 * np.count_nonzero(selection.visible)), {}
    for at, word in enumerate(dict.fromkeys(_WORD.findall(query[:_NAMING]))):
        term = "".join(terms(word)[:1])
        is_proper = at and word[0].isupper() and len(term) > 1
        roles = (
            (text_features.SPEAKER, text_features.OPENER) if is_proper else (text_features.SPEAKER,)
        )
        positions = selection.corpus.holding(role + term for role in roles)
        if len(positions) >= least:
            found[word] = positions
    return found


def _by_others(selection: Selection, names: dict[str, Positions]) -> Scores:
    """Below 0 for what someone else says, or for a text that lacks the subject of others."""
    corpus, theirs = selection.corpus, np.concatenate([*names.values()])
    is_spoken = corpus.traits & text_features.SPOKEN > 0
    scores: Scores = -is_spoken.astype(np.float32)
    if not is_spoken[theirs].all():
        scores[:] = -0.7
        scores[corpus.holding(terms(name)[0] for name in names)] = -0.4
    scores[theirs] = 0
    return scores


def _meaning(cosines: Scores, visible: Mask, share: Scores) -> Scores:
    lacking = np.isnan(cosines)
    counted = visible > lacking
    sample = cosines if (is_whole := counted.all()) else cosines[counted]
    # The mean of a few says little, so it is drawn towards that of unrelated texts.
    mean, spread = sample.sum() / (len(sample) + 2), max(sample.std() if len(sample) else 0, _NOISE)
    scores: Scores = np.maximum((cosines - mean) / spread, -1)
    if is_whole:
        return scores
    if (visible & lacking).any():
        # Until it is embedded, a memory with all of the query's words counts as very near.
        return np.where(lacking, 5 * share, scores)
    return np.where(lacking, 0, scores)


def _related(
    selection: Selection, cosines: Scores, query: str, matched: Mask, passes: Test | None
) -> Mask:
    """None, unless the best is better than the best of so many unrelated texts would be."""
    visible, best = selection.visible, np.fmax.reduce(cosines * selection.visible, initial=0)
    has_match = bool(matched.any())
    if passes is not None:
        # What a filter leaves out must not raise the bar for what it lets in.
        nearest = selection.ranked(cosines, cosines > _FAINT)
        best = next((cosine for memory, cosine in nearest if passes(memory)), 0)
        has_match = any(passes(memory) for memory, _ in selection.newest(matched))
    by_chance = _UNRELATED + _NOISE * math.sqrt(2 * math.log(np.count_nonzero(visible) + 25))
    needed, least = min(by_chance, _CERTAIN), max(_FAINT, best * _OF_THE_BEST)
    if _ABOUT_A_PERSON.search(query):
        # Such a question is likely to have an answer here, and in quite other words.
        needed, least = _LIKELY, _FAINT
    return cosines > (least if has_match or best > needed else np.inf)


def _lent(matches: Matches, links: Links, count: int | np.intp) -> Scores:
    """What BM25 gains if a turn counts its neighbours' words, as an answer does a question's."""
    gain = np.zeros(len(links.after))
    for weight, positions, strengths in matches.rare_terms(max(20, _COMMON * int(count)), _LENDING):
        own, lent, reached = np.zeros(len(gain)), np.zeros(len(gain)), []
        own[positions] = strengths
        for step, shares in ((links.after, _LENT_FORWARD), (links.before, _LENT_BACK)):
            at = positions
            for share in shares:
                reached.append(at := step[at])
                lent[at] += share * strengths
        at = np.concatenate(reached)
        gain[at] += weight * (saturated(own[at] + lent[at]) - saturated(own[at]))
    return gain[:-1]


def _best_nearby(own: Scores, links: Links) -> Scores:
    """The best score within two turns."""
    best = np.append(own, -np.inf)
    for _ in range(2):
        best = np.maximum(best, np.maximum(best[links.before], best[links.after]))
    return best[:-1]


def _substance(selection: Selection, links: Links) -> Scores:
    """Below 0 for a turn that is short, asks rather than tells, or is not about its speaker."""
    corpus = selection.corpus
    lengths = (
        corpus.lengths if corpus.owners is None else np.bincount(corpus.owners, corpus.lengths)
    )
    scores = np.log(np.clip(lengths, 1, _FULL_TURN) / _FULL_TURN)
    scores -= corpus.traits & text_features.QUESTION > 0
    scores -= corpus.traits & text_features.PERSONAL == 0
    return np.where((corpus.traits & text_features.SPOKEN > 0) & links.is_turn, scores, 0)


def _dated(selection: Selection, date: NamedDate) -> Scores:
    """1 for a memory that was made on a date or names it, and less for one made soon after."""
    created, scores = selection.created(), np.zeros(len(selection.visible))
    if date.is_exact:
        scores[selection.corpus.match(query_terms(date.words)).share() > 0.999] = 1
    starts, ends = np.array([(-np.inf, -np.inf), *date.spans]).T
    latest = np.searchsorted(starts, created + _TIME_ZONES, side="right") - 1
    late = created - ends[latest]
    within = (created >= starts[latest]) & (late < 0)
    return np.maximum(
        scores, np.where(within, 1, 0.7 * np.exp(-np.maximum(late, 0) / _TOLD_WITHIN))
    )
