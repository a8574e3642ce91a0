"""The words of one partition, ordered so that they can be found by their start, end or middle."""

from bisect import bisect_left, insort
from collections.abc import Iterable

_LAST_CHARACTER = "\U0010ffff"
# Only a word of this many letters is searched for a part in its middle.
_LONG = 11
_MAX_LETTERS = 48
_MAX_INSERTIONS = 100


class Vocabulary:
    """The terms that are words. It includes those of hidden and dead rows."""

    def __init__(self) -> None:
        self._forwards: list[str] = []
        self._backwards: list[str] = []
        self._long = " "

    def add(self, terms: Iterable[str]) -> None:
        """Add terms that it does not have yet, except numbers and synthetic terms."""
        words = [term for term in terms if is_word(term)]
        self._long += "".join([f"{word} " for word in words if len(word) >= _LONG])
        for known, new in ((self._forwards, words), (self._backwards, [w[::-1] for w in words])):
            if len(new) > _MAX_INSERTIONS:
                known.extend(new)
                known.sort()
            else:
                for word in new:
                    insort(known, word)

    def starting(self, start: str) -> list[str]:
        """Return the words that start with some letters."""
        return starting(self._forwards, start)

    def ending(self, end: str, shortest: int, longest: int = _MAX_LETTERS) -> list[str]:
        """Return the words that end with some letters, and whose length is within two bounds."""
        found = starting(self._backwards, end[::-1])
        return [word[::-1] for word in found if shortest <= len(word) <= longest]

    def containing(self, part: str) -> list[str]:
        """Return the long words that have some letters anywhere in them."""
        text, found, end = self._long, [], 0
        while (at := text.find(part, end)) >= 0:
            found.append(text[text.rfind(" ", 0, at) + 1 : (end := text.find(" ", at))])
        return found


def is_word(term: str) -> bool:
    """Return whether a term is made of letters, and is long enough to have other forms."""
    if not 3 <= len(term) <= _MAX_LETTERS:
        return False
    # The vowel signs of the Indic scripts are not letters to `isalpha`.
    return term.isalpha() or ("\u0900" <= term[0] <= "\u0dff" and not any(map(str.isdigit, term)))


def starting(ordered: list[str], start: str) -> list[str]:
    """Return the strings of a sorted list that have a given start."""
    first = bisect_left(ordered, start)
    return ordered[first : bisect_left(ordered, start + _LAST_CHARACTER, first)]
