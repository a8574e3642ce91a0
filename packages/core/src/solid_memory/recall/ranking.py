"""`recall`'s score: a sum of signals, each in rough log-odds.

`docs/reference/recall.md` lists them.
"""

import re
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from solid_memory.index import text_features
from solid_memory.index.column import Mask, Positions, Scores
from solid_memory.index.selection import Selection
from solid_memory.index.words import query_terms, terms
from solid_memory.recall import turns
from solid_memory.recall.dates import NamedDate
from solid_memory.recall.question import Question, names_in
from solid_memory.recall.request import Filter
from solid_memory.recall.second_hop import shared_rare_words

WEIGHTS = {
    "keywords": 0.4,
    "meaning": 1.1,
    "every word": 1.5,
    "identifier": 6.0,
    "nearby words": 0.3,
    "nearby turns": 0.2,
    "substance": 0.6,
    "fact": 1.0,
    "small talk": 2.5,
    "length": 1.0,
    "assistant": 1.5,
    "speaker": 4.0,
    "date": 3.5,
    "time words": 1.5,
    "conversation": 0.2,
    "second hop": 4.0,
}
# A text with more terms than this has more chances to match by luck, up to a largest penalty.
_USUAL_LENGTH, _MAX_LENGTH_PENALTY = 80, 2.5
# It takes about this many long texts to crowd the others out, and fewer lose less.
_CROWD = 10
# People mention an event for a while afterwards, so the date signal decays over this many seconds.
_DATE_DECAY = 7 * 86400
# The mean and the spread of unrelated texts' cosines.
_UNRELATED, _NOISE = 0.04, 0.075
# Thresholds of cosine for a match by meaning. `_close_in_meaning` applies them.
_FAINT, _LIKELY, _CERTAIN = 0.12, 0.18, 0.33
_SHARE_OF_BEST = 0.4
_ABOUT_A_PERSON = re.compile(r"\b(?:i|me|my|we|our|she|her|he|his|him|they|their|user)\b", re.I)
_ASKS = re.compile("[?？؟]")
_ONE_WORD = re.compile(r"\s*[^\W\d\u2e80-\uffff]{1,30}[?.\s]*")
_ASKS_WHEN = re.compile(r"\b(?:^when|how long|(?:what|which) (?:year|month|day|date|time))\b", re.I)
_ASKS_THE_ASSISTANT = re.compile(
    r"\b(?:(?:did|had|have) you|your|assistant"
    r"|you(?:'ve|'d)? (?:\w{3,20}ed|said|told|gave|wrote|made|sent|came))\b",
    re.IGNORECASE,
)
# An identifier has a letter, and also a digit, "_" or "@". Ordinals and decades don't count.
_IDENTIFIER = re.compile(
    r"(?<![\w.@/+-])(?!\d+(?:st|nd|rd|th|s)\b)"
    r"(?=[\w.@/+-]*?[\d_@])(?=[\d_.@/+-]*+[^\W\d_])[\w.@/+-]++"
)


class Ranking(NamedTuple):
    """The score at each position, the mask of those that match, and the weighted signals."""

    scores: Scores
    matched: Mask
    signals: dict[str, Scores]

    def explain(self, position: int) -> dict[str, float]:
        """Return the signals that are not 0 for one memory, by name."""
        return {name: float(v[position]) for name, v in self.signals.items() if v[position]}


def rank(
    selection: Selection,
    question: Question,
    cosines: Scores | None,
    wanted: Filter | None,
    for_matching: Scores | None = None,
) -> Ranking:
    """Score every memory in a selection for a question, and decide which of them match it.

    `cosines` is None if there is no model. Otherwise it has 0 for an unrelated text, and NaN for a
    memory that has no vector yet. `wanted` is the request's filter, if it has one. If `cosines`
    are good only for ordering, `for_matching` has those that decide which memories match.
    """
    visible, corpus, signals = selection.visible, selection.corpus, dict[str, Scores]()

    def add(name: str, values: Scores | Mask) -> None:
        signals[name] = values * np.float32(WEIGHTS[name])

    def total() -> Scores:
        return reduce(np.add, signals.values())

    if question.asks_for_all:
        # "What happened in May?" matches every memory of that time, whatever it says.
        question, cosines = question._replace(topic=""), None
    asked = query_terms(question.topic)
    matches = corpus.match_text(question.topic)
    matched, coverage = matches.bm25 > 0, matches.coverage()
    # In other languages, one shared character or small word is often chance.
    add("keywords", matches.bm25 if question.is_english else matches.bm25 * coverage)
    if cosines is not None:
        meaning = _meaning(cosines, visible, coverage)
        # "Take care!" is close to "my health", and yet says nothing about it.
        chatter = (corpus.features & text_features.SMALL_TALK > 0).nonzero()[0]
        meaning[chatter] = np.minimum(meaning[chatter], 0.3 * meaning[chatter])
        add("meaning", meaning)
        absolute = cosines if for_matching is None else for_matching
        matched |= _close_in_meaning(selection, absolute, question, matched, wanted)
    add("every word", coverage > 0.999)
    if codes := [t for each in {*_IDENTIFIER.findall(question.topic)} for t in terms(each)[-1:]]:
        add("identifier", np.bincount(corpus.containing(codes), minlength=len(visible)) > 0)
    if (links := selection.links()) is not None:
        own = total()
        add("nearby words", turns.nearby_words(matches, links, np.count_nonzero(visible)))
        best_nearby = turns.best_nearby(np.where(visible, own, -np.inf), links)
        add("nearby turns", np.maximum(best_nearby - own, 0))
        add("substance", turns.substance(selection, links))
        add("fact", (links.conversations < 0) & (corpus.features & text_features.SPOKEN == 0))
        matched |= signals["nearby words"] > 0
    for name, values in _by_form(selection, question):
        add(name, values)
    if question.date:
        add("date", on_date := _date_scores(selection, question.date))
        matched |= question.asks_for_all & (on_date == 1)
    elif question.asks_for_all:
        matched |= visible
    if not question.asks_for_all:
        so_far = total()
        add("second hop", shared_rare_words(selection, so_far, matched, asked))
        if links is not None:
            seen = np.where(visible, so_far, -np.inf)
            add("conversation", turns.conversation_penalty(seen, links))
    return Ranking(total(), matched, signals)


def _by_form(selection: Selection, question: Question) -> Iterator[tuple[str, Scores | Mask]]:
    """Yield the signals that depend on who says a text and how, and not on its subject."""
    features, lengths = selection.corpus.features, selection.corpus.memory_lengths()
    present = np.bitwise_or.reduce(features, initial=0)
    if present & text_features.SMALL_TALK:
        yield "small talk", -(features & text_features.SMALL_TALK > 0).astype(np.float32)
    if long := np.count_nonzero(selection.visible & (lengths > _USUAL_LENGTH)):
        excess = np.log(np.maximum(lengths / _USUAL_LENGTH, 1))
        yield "length", np.minimum(excess, _MAX_LENGTH_PENALTY) * -min(1, (long - 1) / _CROWD)
    if present & text_features.BY_ASSISTANT and not _ASKS_THE_ASSISTANT.search(question.text):
        yield "assistant", -(features & text_features.BY_ASSISTANT > 0).astype(np.float32)
    if names := names_in(selection, question):
        yield "speaker", _speaker_penalty(selection, names)
    if _ASKS_WHEN.search(question.text):
        yield "time words", features & text_features.TIMED > 0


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
    """Return each cosine as a number of standard deviations above the mean."""
    missing = np.isnan(cosines)
    counted = visible > missing
    sample = cosines if (is_complete := counted.all()) else cosines[counted]
    # The mean of a small sample is unreliable, so it is shrunk towards 0, that of unrelated texts.
    mean, spread = sample.sum() / (len(sample) + 2), max(sample.std() if len(sample) else 0, _NOISE)
    deviations = (cosines - mean) / spread
    # Below -1 the differences mean little, but they still decide the order if nothing else does.
    scores: Scores = np.maximum(deviations, 0.01 * deviations - 0.99)
    if is_complete:
        return scores
    if (visible & missing).any():
        # Until it is embedded, a memory with all of the query's words counts as very near.
        return np.where(missing, 5 * coverage, scores)
    return np.where(missing, 0, scores)


def _close_in_meaning(
    selection: Selection, cosines: Scores, question: Question, matched: Mask, wanted: Filter | None
) -> Mask:
    """Return a mask of the memories that are close in meaning.

    A partition has none if no keyword matched in it and its best cosine could be chance. Each is
    judged on its own and before any filter, so that a narrower search never loses a match.
    """
    visible, each, text = selection.visible, selection.per_partition, question.text
    best = each(np.fmax, cosines * visible)
    by_chance = _UNRELATED + _NOISE * np.sqrt(2 * np.log(each(np.add, visible.astype(int)) + 25))
    needed, threshold = np.minimum(by_chance, _CERTAIN), best.max(initial=0) * _SHARE_OF_BEST
    # A question about a person, or a one-word topic, probably has an answer in other words. Other
    # languages often leave the person out.
    if _ABOUT_A_PERSON.search(text) or (not question.is_english and _ASKS.search(text)):
        needed, threshold = _FAINT, 0
    elif wanted is not None:
        # Memories that the filter rejects must not raise the threshold for those that it accepts.
        nearest = selection.ranked(cosines, cosines > _FAINT)
        passing = next((cosine for memory, cosine in nearest if wanted.passes(memory)), 0)
        threshold = passing * _SHARE_OF_BEST
    if _ONE_WORD.fullmatch(question.topic):
        needed = np.minimum(needed, _LIKELY)
    has_answer = each(np.logical_or, matched) | (best > needed)
    close: Mask = has_answer & (cosines > np.maximum(_FAINT, threshold))
    return close


def _date_scores(selection: Selection, date: NamedDate) -> Scores:
    """Return 1 for a memory that names a date or was made on it, and less if made soon after."""
    created, scores = selection.created(), np.zeros(len(selection.visible))
    if date.is_exact:
        scores[selection.corpus.match(query_terms(date.words)).coverage() > 0.999] = 1
    starts, ends = np.array([(-np.inf, -np.inf), *date.spans]).T
    latest = np.searchsorted(starts, created, side="right") - 1
    late = created - ends[latest]
    within = (created >= starts[latest]) & (late < 0)
    decayed = (0.35 if date.is_relative else 0.7) * np.exp(-np.maximum(late, 0) / _DATE_DECAY)
    return np.maximum(scores, np.where(within, 1, decayed))
