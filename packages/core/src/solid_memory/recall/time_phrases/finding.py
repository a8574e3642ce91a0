"""Finding the time phrases in a folded text, and the language that they are in."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cache
from itertools import islice
from typing import NamedTuple

from solid_memory.recall.time_phrases.folding import tokens
from solid_memory.recall.time_phrases.language import DATE, Language, Template
from solid_memory.recall.time_phrases.languages import ENGLISH, LATIN_SCRIPT, all_languages

# Only this many matches of each template are looked at, and only this far for a preposition.
_MATCHES, _REACH = 20, 40
_YEAR = "(?P<year>(?:19|20)[0-9][0-9])"
_DAY, _MONTH = "(?P<day>[0-9][0-9]?)", "(?P<month>1[0-2]|0?[1-9])"
# "8/5/2023" fits the last two, and is read by the earlier.
_DIGIT_FORMS = (
    f"{_YEAR}[-/]{_MONTH}(?:[-/]{_DAY}(?:t[0-9:]{{5,8}}z?)?)?",
    rf"{_YEAR}\. ?{_MONTH}\. ?{_DAY}",
    f"{_DAY}[./-]{_MONTH}[./-]{_YEAR}",
    f"{_MONTH}/{_DAY}/{_YEAR}",
)
# What joins a phrase to a longer name or number, as in "today.txt", "INV-2023-05" and "2.5 years".
_JOINED_BEFORE = re.compile(r"(?<=[a-z0-9][-./@])|(?<=[0-9],)[0-9]|(?<=[_#])")
_JOINED_AFTER = re.compile(r"[./@][a-z0-9]|-[0-9]|[_(]")


class Phrase(NamedTuple):
    """A part of a folded text, and what it says. A false friend has no meaning."""

    start: int
    end: int
    meaning: str
    values: dict[str, int]
    condition: str = ""
    """For one of the `past_phrases` this is "past", and for the `shared_phrases` "shared"."""


def find_phrases(text: str, is_ascii: bool) -> tuple[Language, list[Phrase]]:
    """Return the language of a folded text's time phrases, and the phrases in order.

    `is_ascii` says whether the text was ASCII before it was folded.
    """
    words, index = set(tokens(text)), _index(text.isascii())
    found: dict[Language, list[Phrase]] = {}
    for template in {each: None for cue in sorted(index.keys() & words) for each in index[cue]}:
        if phrases := _phrases(template, text, words):
            found.setdefault(template.language, []).extend(phrases)
    in_digits = [] if words.isdisjoint("12") else list(_in_digits(text))
    if not found and not in_digits:
        return ENGLISH, []
    languages = LATIN_SCRIPT if text.isascii() else all_languages()
    evidence = {language: language.evidence(text, words) for language in languages}
    language = _likeliest(found, evidence, bool(in_digits))
    phrases = found.get(language, []) + in_digits
    if is_ascii and any(evidence[each] >= evidence[language] for each in {*evidence} - {language}):
        phrases = [phrase for phrase in phrases if phrase.condition != "shared"]
    for template in language.false_friend_templates:
        phrases += _phrases(template, text, words)
    return language, [p for p in _without_overlaps(phrases) if p.meaning and _stands_alone(text, p)]


def find_relation(language: Language, text: str, phrase: Phrase) -> Phrase:
    """Return a phrase together with the words that relate it to its sentence, such as "since"."""
    before = text[max(phrase.start - _REACH, 0) : phrase.start].replace(DATE, " ")
    window = before + DATE + text[phrase.end : phrase.end + _REACH].replace(DATE, " ")
    words = set(tokens(window))
    found = [(m, each) for each in language.relation_templates for m in each.matches(window, words)]
    if not found:
        return Phrase(phrase.start, phrase.end, "on", {})
    match, template = max(found, key=lambda each: len(each[0][0]))
    start = phrase.start - len(before) + match.start("phrase")
    end = phrase.end - len(before) - 1 + match.end("phrase")
    return Phrase(start, end, template.meaning, template.values(match))


@cache
def _index(is_latin: bool) -> dict[str, list[Template]]:
    """Return the templates by cue, so that a text is searched only for those that it may hold."""
    index: dict[str, list[Template]] = {}
    for language in LATIN_SCRIPT if is_latin else all_languages():
        for template in _templates(language):
            for cue in max(template.cues, key=lambda cues: min(map(len, cues))):
                index.setdefault(cue, []).append(template)
    return index


@cache
def _templates(language: Language) -> list[Template]:
    return [
        *language.templates(language.phrases),
        *language.templates(language.past_phrases, "past"),
        *language.templates(language.shared_phrases, "shared"),
    ]


def _phrases(template: Template, text: str, words: Set[str]) -> list[Phrase]:
    return [
        Phrase(*match.span("phrase"), template.meaning, template.values(match), template.condition)
        for match in islice(template.matches(text, words), _MATCHES)
    ]


def _in_digits(text: str) -> Iterator[Phrase]:
    for form in _DIGIT_FORMS if re.search("[0-9][-./] ?[0-9]", text) else ():
        for match in islice(re.finditer(f"(?<![a-z0-9]){form}(?![a-z0-9])", text), _MATCHES):
            values = {slot: int(digits) for slot, digits in match.groupdict().items() if digits}
            yield Phrase(*match.span(), "date", values)


def _likeliest(
    found: dict[Language, list[Phrase]], evidence: dict[Language, int], has_digits: bool
) -> Language:
    """Return the language with the most common words in the text, or else the longest phrase."""

    def is_possible(language: Language) -> bool:
        if language not in found:
            # One word, such as "war" or "die", is too little to show that a text is not English.
            return has_digits and evidence[language] > 1
        return language not in LATIN_SCRIPT or evidence[language] >= evidence[ENGLISH]

    def likelihood(language: Language) -> tuple[int, int]:
        lengths = (phrase.end - phrase.start for phrase in found.get(language, ()))
        return evidence[language], max(lengths, default=0)

    return max(filter(is_possible, evidence), key=likelihood, default=ENGLISH)


def _without_overlaps(phrases: Iterable[Phrase]) -> Iterator[Phrase]:
    """Of phrases that overlap, yield the one that starts first, or else the longest."""
    end = 0
    for phrase in sorted(phrases, key=lambda p: (p.start, -p.end, bool(p.meaning), p.condition)):
        if phrase.start >= end:
            end = phrase.end
            yield phrase


def _stands_alone(text: str, phrase: Phrase) -> bool:
    if not text[phrase.start].isascii():
        return True
    is_joined = _JOINED_BEFORE.match(text, phrase.start) or _JOINED_AFTER.match(text, phrase.end)
    return not is_joined
