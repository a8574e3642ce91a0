"""Finding the date that a query names, and the periods that it means in the user's time zone."""

import re
from bisect import bisect_right
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

from solid_memory.model.zones import user_zone
from solid_memory.recall.time_phrases.finding import Phrase, find_phrases, find_relation
from solid_memory.recall.time_phrases.folding import fold, unfolded_positions
from solid_memory.recall.time_phrases.language import Language
from solid_memory.recall.time_phrases.periods import (
    MAY_BE_AHEAD,
    YEAR,
    Period,
    periods_of,
    related_periods,
)

Span = tuple[float, float]
"""The start and the end of a period, as Unix timestamps."""

# Only this many of a query's phrases are considered.
_PHRASES = 8
# A full stop after a short word or a number may belong to "Dr." or "10. März".
_SENTENCE_END = r"(?:[?!。？！؟।\n]|(?:(?<=[^\W\d]{4})|(?<=[a-z]{3}))\.(?=\s\D))[?!。？！\s]*"
_QUOTED = (
    r"""["“„«《「『`][^"“”«»《》「」『』`?？\n]{1,100}["”“»》」』`]"""
    r"|(?<!\w)['‘][^'’?\n]{1,100}['’](?!\w)"
)


class NamedDate(NamedTuple):
    """The words of a query that name a date, and the periods that they could mean."""

    words: str
    """The phrase as the query has it, without a preposition such as "on"."""
    spans: list[Span]
    """The periods, sorted by their start."""
    is_exact: bool
    """Whether the same words in a memory would mean the same date."""
    narrows_a_topic: bool
    """Whether to favour memories from that time. It is false for plans, as in "book in May"."""
    rest: str
    """The query without the phrase and its preposition. It may be empty."""
    asks_for_all: bool
    """Whether the rest names no topic, as in "What happened yesterday?"."""
    is_relative: bool
    """Whether the phrase counts from the day on which it is said, as "yesterday" does."""


def named_date(query: str) -> NamedDate | None:
    """Return the date that a query names, or None. One with no year matches any recent year.

    Of several dates, this is the first with a day or a year, or else the first about the past.
    """
    text = fold(query)
    language, phrases = find_phrases(text, query.isascii())
    if not phrases:
        return None
    reader = _Reader(query, text, language)
    readings = [each for phrase in phrases[:_PHRASES] if (each := reader.read(phrase))]
    if not readings:
        return None
    best = max(readings, key=lambda each: (_has_a_number(each.phrase), each.narrows_a_topic))
    cuts = [best.cut]
    if pair := _date_in_a_year(readings):
        best, year = pair
        inside = [each for each in best.periods if each[0].year == year.periods[0][0].year]
        best = best._replace(periods=inside, narrows_a_topic=year.narrows_a_topic or best.is_exact)
        cuts = [best.cut, year.cut]
    if not (spans := _spans(best.periods)):
        return None
    rest = query
    for start, end in sorted(cuts, reverse=True):
        rest = _joined(rest[:start], rest[end:])
    return NamedDate(
        words=best.words,
        spans=spans,
        is_exact=best.is_exact,
        narrows_a_topic=best.narrows_a_topic,
        rest=rest,
        asks_for_all=language.is_vague(fold(rest)),
        is_relative=best.phrase.meaning != "date" or pair is not None,
    )


class _Reading(NamedTuple):
    """What one phrase of a query means."""

    phrase: Phrase
    words: str
    cut: tuple[int, int]
    """Where the phrase and its preposition are in the query."""
    periods: list[Period]
    is_exact: bool
    narrows_a_topic: bool


class _Reader:
    """Reads the phrases of one query in their context. `text` is the folded query."""

    def __init__(self, query: str, text: str, language: Language) -> None:
        self.query, self.text, self.language = query, text, language
        self.today: date = datetime.now(user_zone()).date()

    def read(self, phrase: Phrase) -> _Reading | None:
        """Return what a phrase means, or None if it does not say when something happened."""
        relation = find_relation(self.language, self.text, phrase)
        start, end, *cut = unfolded_positions(self.query, *phrase[:2], *relation[:2])
        is_exact = _has_a_number(phrase)
        sentence = self._sentences[bisect_right(self._sentence_starts, start) - 1]
        is_past = self.language.is_past(sentence)
        if phrase.condition == "past" and not is_past:
            return None
        if relation.meaning == "value":
            # In "the event whose date is 3 May", the phrase is still worth finding in a memory.
            if not is_exact:
                return None
            relation = relation._replace(meaning="on")
        if not is_exact and (self._is_aside(sentence) or self._is_title(phrase, start, end)):
            return None
        first_weekday = self.language.first_weekday
        if not (periods := periods_of(phrase.meaning, phrase.values, self.today, first_weekday)):
            return None
        periods = related_periods(relation.meaning, relation.values, periods, self.today)
        narrows = is_exact or is_past or phrase.meaning not in MAY_BE_AHEAD
        if relation.meaning != "on":
            (start, end), is_exact = cut, False
        return _Reading(phrase, self.query[start:end], (cut[0], cut[1]), periods, is_exact, narrows)

    @cached_property
    def _sentence_starts(self) -> list[int]:
        ends = (match.end() for match in re.finditer(_SENTENCE_END, self.query))
        return [0, *(end for end in ends if end < len(self.query))]

    @cached_property
    def _sentences(self) -> list[str]:
        starts = self._sentence_starts
        return [self.query[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]

    def _is_aside(self, sentence: str) -> bool:
        """Return whether a sentence is one of several that surround the query's question."""
        return len(self._sentences) > 2 and "?" in self.text and "?" not in fold(sentence)

    def _is_title(self, phrase: Phrase, start: int, end: int) -> bool:
        """Return whether a phrase is quoted, or has a capital within a sentence: "USA Today"."""
        if any(m.start() < start and end < m.end() for m in re.finditer(_QUOTED, self.query)):
            return True
        before = self.query[max(start - 2, 0) : start]
        return (
            self.query[start : start + 1].isupper()
            and before[:1].isalpha()
            and before.endswith(" ")
            and phrase.values.keys().isdisjoint(("month", "weekday"))
            and any(word.islower() for word in self.query.split())
        )


def _has_a_number(phrase: Phrase) -> bool:
    """Return whether a phrase gives a day of the month or a year, as "8 May" does."""
    return not phrase.values.keys().isdisjoint(("day", "year"))


def _date_in_a_year(readings: list[_Reading]) -> tuple[_Reading, _Reading] | None:
    """Return the two halves of a phrase such as "in May last year", if the readings are those."""
    if len(readings) == 2:
        for day, year in (readings, readings[::-1]):
            is_year = year.phrase.meaning in ("this", "last", "before last")
            if len(day.periods) > 2 and is_year and year.phrase.values.get("unit") == YEAR:
                return day, year
    return None


def _spans(periods: list[Period]) -> list[Span]:
    """Convert periods on the user's clock to timestamps, leaving out those that are empty."""
    zone, spans = user_zone(), []
    for period in periods:
        with suppress(OSError, OverflowError):  # Windows has no local time before 1970.
            start, end = (moment.replace(tzinfo=zone).timestamp() for moment in period)
            if start < end:
                spans.append((start, end))
    return spans


def _joined(before: str, after: str) -> str:
    """Join the text on both sides of a phrase that was cut out, with no stray space or comma."""
    left, right = before.rstrip(), after.lstrip()
    if not left or left[-1] in ",，、¿":
        right = right.lstrip(",，、.?!。？ ")
    needs_space = (before, after) != (left, right) and right[:1] not in ",.?!;:？。؟"
    return f"{left} {right}".strip() if needs_space else (left + right).strip()
