"""Telling whether a word is ordinary English, and so is neither a typo nor a foreign form."""

from functools import cache
from importlib.resources import files

from solid_memory.index.vocabulary import starting
from solid_memory.index.words import stems

_SUFFIXES = ("s", "ed", "ing", "ly", "ize", "ate", "ion", "ment", "ity", "ive", "able", "ful", "al")


@cache
def _listed() -> list[str]:
    """Return the sorted words of the list, which come after its header and a blank line."""
    text = files("solid_memory.index").joinpath("english.txt").read_text("ascii")
    return text.partition("\n\n")[2].split()


@cache
def _listed_set() -> frozenset[str]:
    return frozenset(_listed())


def is_listed(word: str) -> bool:
    """Return whether a word is a common English word or name, or the plural of one."""
    return word in _listed_set() or word.removesuffix("s") in _listed_set()


def is_english(word: str) -> bool:
    """Return whether a word is a common English word or name, or is made from one by a suffix."""
    if is_listed(word):
        return True
    return word.isascii() and word.endswith(_SUFFIXES) and is_english_stem(stems([word])[0])


def is_english_stem(term: str) -> bool:
    """Return whether a term is the stem of a common English word or name."""
    # The stemmer can change a stem's last letter, as in "happi".
    return term.isascii() and (
        term in _listed_set() or term in stems(starting(_listed(), term[:-1]))
    )
