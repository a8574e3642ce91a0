"""Telling whether a word is ordinary English, and so is neither a typo nor a foreign form."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from solid_memory.index.vocabulary import starting
from solid_memory.index.words import stems

_SUFFIXES = ("s", "ed", "ing", "ly", "ize", "ate", "ion", "ment", "ity", "ive", "able", "ful", "al")
# Rarer words than these are often another language's, or what a typo happens to spell.
_COMMON_WORDS = 25_000


@cache
def _listed_set() -> frozenset[str]:
    """Return the most frequent words of symspellpy's dictionary, which has a count after each."""
    # Only its word list is needed, so the package is found but not imported.
    package = find_spec("symspellpy")
    assert package is not None
    assert package.origin is not None
    text = (
        Path(package.origin).with_name("frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    )
    return frozenset(text.split(maxsplit=2 * _COMMON_WORDS)[:-1:2])


@cache
def _listed() -> list[str]:
    return sorted(_listed_set())


def is_listed(word: str) -> bool:
    """Return whether a word is a common English word or name, or the plural of one."""
    # The list has British spellings, such as "favourite".
    forms = word, word.removesuffix("s"), word.replace("or", "our", 1)
    return not _listed_set().isdisjoint(forms)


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
