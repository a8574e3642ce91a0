"""`Language`: one language's table of time phrases, and the templates in which it is written.

A table maps a meaning, which `periods.py` defines, to templates that are separated by ";":

    word        This word. Case and accents are ignored, and a space also matches "-" and "'".
    (a|b c)     One of these.
    [a|b c]     One of these, or nothing.
    <a|b c>     One of these, which comes first and is not part of the phrase.
    {unit}      A word from one of the language's lists, or a number.

A list has its entries in order and separated by ",", with "|" between the forms of an entry.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property

from solid_memory.recall.time_phrases.folding import fold, tokens

DATE = "\ufffc"
"""The character that stands for the phrase, `{date}`, in a template of a relation."""
FEW, COUPLE = -1, -2
"""The values of `{count}` for "a few" and "a couple of"."""

_ELEMENT = re.compile(r"[(\[<][^)\]>]*.|\S+")
_GAP, _GAP_BEFORE_YEAR = r"[\s'-]{0,3}", r"[\s',.-]{0,3}"
# \w misses the vowel signs of Hindi.
_LETTER = "[\\w\u0900-\u0963]"
_DIGITS = {"count": "[0-9]{1,3}", "day": "[0-9][0-9]?", "year": "(?:19|20)[0-9][0-9]"}
_UNIT_SLOTS = ("one", "two", "current", "previous")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Language:
    """The words and templates with which one language names a time."""

    phrases: Mapping[str, str]
    past_phrases: Mapping[str, str] = field(default_factory=dict)
    """Phrases that count only in a sentence about the past, such as "on Thursday"."""
    shared_phrases: Mapping[str, str] = field(default_factory=dict)
    """Phrases that are also words of another language, and need other words of this one."""
    false_friends: str = ""
    """Templates for text that looks like a phrase, or overlaps one, and names no time."""
    relations: Mapping[str, str]
    """The words around a phrase that belong to it, such as "on {date}" and "since {date}"."""
    months: str
    weekdays: str
    """The days of the week, from Monday."""
    units: str
    """The words for day, week, month and year."""
    one_unit: str = ""
    """The forms of `units` that mean one of them with no number, for `{one}`."""
    two_units: str = ""
    """The forms of `units` that mean two of them with no number, for `{two}`."""
    current_unit: str = ""
    """The words that mean this day, week, month or year, for `{current}`."""
    previous_unit: str = ""
    """The words that mean the last day, week, month or year, for `{previous}`."""
    counts: str
    """The numbers, from one."""
    few: str = ""
    couple: str = ""
    ordinal: str = ""
    """The endings that the number of a day may have."""
    seasons: str = ""
    """The seasons, from spring."""
    thirds: str = ""
    """The words for the start, the middle and the end of a month or a year."""
    weeks: str = ""
    """The words for the first four weeks of a month, and for the last."""
    past: str
    """A regular expression for the past tense. It sees lower-case text with its accents."""
    future: str = ""
    """The same for a plan or a request for advice. The one that matches first decides."""
    vague: str
    """The words of questions with no topic. They also show that a query is in this language."""
    is_spaced: bool = True
    """False if a word may be joined to the next, as in Chinese or by a Korean particle."""
    first_weekday: int = 0

    @cached_property
    def lists(self) -> dict[str, dict[str, int]]:
        """The value of each folded word, by the name of the slot that it can fill."""
        counts = _values(self.counts, 1)
        return {
            "month": _values(self.months, 1),
            "weekday": _values(self.weekdays),
            "unit": _values(self.units),
            "one": _values(self.one_unit),
            "two": _values(self.two_units),
            "current": _values(self.current_unit),
            "previous": _values(self.previous_unit),
            "count": counts | _values(self.few, FEW) | _values(self.couple, COUPLE),
            "day": {} if self.is_spaced else counts,
            "year": {},
            "season": _values(self.seasons),
            "third": _values(self.thirds),
            "week": _values(self.weeks),
            "date": {DATE: 0},
        }

    @cached_property
    def slot_cues(self) -> dict[str, frozenset[str]]:
        """For each slot, tokens of which a text must have one to fill it."""
        return {
            slot: frozenset([*map(_cue, words), *("0123456789" if slot in _DIGITS else "")])
            for slot, words in self.lists.items()
        }

    @cached_property
    def false_friend_templates(self) -> list["Template"]:
        return list(self.templates({"": self.false_friends}))

    @cached_property
    def relation_templates(self) -> list["Template"]:
        return list(self.templates(self.relations))

    @cached_property
    def _vague_words(self) -> frozenset[str]:
        return frozenset(fold(self.vague).split())

    def templates(self, table: Mapping[str, str], condition: str = "") -> Iterator["Template"]:
        """Yield the templates of one of this language's tables."""
        for meaning, texts in table.items():
            for text in filter(str.strip, fold(texts).split(";")):
                yield Template(self, meaning, text, condition)

    def evidence(self, folded: str, words: Set[str]) -> int:
        """Return how many of this language's common words a text has. `words` are its tokens."""
        if self.is_spaced:
            return len(self._vague_words & words)
        return sum(word in folded for word in self._vague_words)

    def is_vague(self, folded: str) -> bool:
        """Return whether a text has no word that names a topic."""
        if self.is_spaced:
            return not any(_is_telling(word[0]) for word in {*tokens(folded)} - self._vague_words)
        for word in sorted(self._vague_words, key=lambda word: (-len(word), word)):
            folded = folded.replace(word, " ")
        return not any(map(_is_telling, folded))

    def is_past(self, sentence: str) -> bool:
        """Return whether a sentence is about the past, as far as its verbs show."""
        sentence = sentence.lower().replace("’", "'")
        if not (past := re.search(self.past, sentence)):
            return False
        future = re.search(self.future, sentence) if self.future else None
        return not future or past.start() < future.start()


class Template:
    """One way to say something. Its pattern is compiled only when a text has all of its cues."""

    def __init__(self, language: Language, meaning: str, text: str, condition: str) -> None:
        self.language, self.meaning, self.condition = language, meaning, condition
        self._elements = [
            (each[0], each[1:-1].split("|")) if each[0] in "([<" else ("(", [each])
            for each in _ELEMENT.findall(text)
        ]
        self.cues = [self._cues(choices) for kind, choices in self._elements if kind != "["]
        """For each element that is required, tokens of which a text must have one."""

    def matches(self, folded: str, words: Set[str]) -> Iterator[re.Match[str]]:
        """Yield the matches in a text whose tokens are `words`. The phrase is group "phrase"."""
        return iter(()) if any(map(words.isdisjoint, self.cues)) else self._pattern.finditer(folded)

    def values(self, match: re.Match[str]) -> dict[str, int]:
        """Return the number that fills each slot of a match."""
        values = {}
        for slot, text in match.groupdict().items():
            if text and slot != "phrase":
                known = self.language.lists[slot.removeprefix("end_")]
                value = int(text) if text.isdecimal() else _lookup(known, text)
                values["unit" if slot in _UNIT_SLOTS else slot] = value
        return values | {"count": 2} if match.groupdict().get("two") else values

    def _cues(self, choices: list[str]) -> frozenset[str]:
        if choices[0][0] == "{":
            return self.language.slot_cues[choices[0][1:-1].removeprefix("end_")]
        return frozenset(map(_cue, choices))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        context, body, has_begun = "", "", False
        for kind, choices in self._elements:
            either = "|".join(map(self._words, sorted(choices, key=len, reverse=True)))
            gap = _GAP_BEFORE_YEAR if choices[0].startswith("{year}") else _GAP
            part = f"{gap}(?:{either})" if has_begun else f"(?:{either})"
            if kind == "<":
                context = part + _GAP
            elif kind == "[":
                body += f"(?:{part})?" if has_begun else f"(?:{part}{_GAP})?"
            else:
                body, has_begun = body + part, True
        if self.language.is_spaced:
            return re.compile(f"(?<!{_LETTER}){context}(?P<phrase>{body})(?!{_LETTER})")
        return re.compile(f"(?!(?<=[0-9])[0-9]){context}(?P<phrase>{body})")

    def _words(self, text: str) -> str:
        return _GAP.join(self._slot(w[1:-1]) if w[0] == "{" else re.escape(w) for w in text.split())

    def _slot(self, name: str) -> str:
        slot = name.removeprefix("end_")
        choices = [*map(self._words, sorted(self.language.lists[slot], key=len, reverse=True))]
        if slot in _DIGITS:
            choices.append(f"(?<![0-9]){_DIGITS[slot]}(?![0-9])")
        pattern = f"(?P<{name}>{'|'.join(choices)})"
        if slot == "day" and self.language.ordinal:
            pattern += f"(?:{'|'.join(map(re.escape, fold(self.language.ordinal).split('|')))})?"
        return pattern


def _is_telling(character: str) -> bool:
    """Return whether a character is a letter, a digit or a symbol such as an emoji."""
    return character.isalnum() or unicodedata.category(character) == "So"


def _values(entries: str, first: int = 0) -> dict[str, int]:
    return {
        " ".join(form.split()): value
        for value, entry in enumerate(fold(entries).split(","), first)
        for form in entry.split("|")
        if form.strip()
    }


def _lookup(known: dict[str, int], text: str) -> int:
    """Return the value of a word of a list, however its parts are spaced."""
    if text in known:
        return known[text]
    joined = re.sub(r"[\s'-]", "", text)
    return next(value for word, value in known.items() if word.replace(" ", "") == joined)


def _cue(words: str) -> str:
    """Return the longest token of some words, which is likely to be the rarest."""
    return words if words.isascii() and words.isalpha() else max(reversed(tokens(words)), key=len)
