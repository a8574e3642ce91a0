"""Finding the terms that may stand for a word of a query: other forms, compounds and typos.

Each function judges a term by its spelling alone. The caller keeps those that visible rows have.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from string import ascii_lowercase

from solid_memory.index.affixes import ENDINGS, LONGEST_ENDING, prefixes_for
from solid_memory.index.english import is_english_stem, is_listed
from solid_memory.index.stop_words import ENGLISH
from solid_memory.index.vocabulary import Vocabulary
from solid_memory.index.words import is_stop_word, stems

# The fewest letters that a part of a compound can have, and that the rest of it can have.
_MIN_PART, _MIN_REST = 4, 3
_MIN_TYPO = 5
# A shorter stem is one letter away from too many other words.
_DISTINCTIVE = 6
# The English stemmer has taken the last "e" or "s" off many endings in the index.
_STEMMED_ENDINGS = ENDINGS | {end[:-1] for end in ENDINGS if end.endswith(("e", "s"))}
_ENGLISH_SUFFIXES = """ed es ies ied ing ings ly al als ic ics er ate ated ating ation ations ion
ions ment ments ness ity ities ous ive ance ence able ible ize ism ful ant ants ent ents"""
# These are words, but as half of a longer one they are only an affix.
_AFFIXES = frozenset(("abl", "abil", "ant", "ate", "iti", "less", "ness", "out", "over", "under"))


def forms(
    word: str, term: str, is_english: bool, vocabularies: Sequence[Vocabulary]
) -> dict[str, bool]:
    """Return the inflected forms of a word, and the compounds that contain it.

    The value is true for a term that is more likely another English word, as "carpet" is for
    "carp". Such a term counts only in a text that is in another language.
    """
    found: dict[str, bool] = {}
    part = term if word.removeprefix(term) in ("e", "s", "es") else word
    if len(part) >= _MIN_PART:
        shortest, is_short = len(part) + _MIN_REST, len(word) == _MIN_PART
        for each in vocabularies:
            for other in (*each.starting(part), *each.ending(part, shortest)):
                if len(other) >= shortest:
                    found[other] = (is_english and is_short) or is_english_stem(other)
            for other in () if is_short and is_english else each.containing(part):
                if len(other) >= shortest and other not in found:
                    found[other] = is_english or is_english_stem(other)
    for root in _roots(word):
        size, is_whole = len(root), root in (word, term)
        for each in vocabularies:
            for other in each.starting(root):
                if other[size:] in _STEMMED_ENDINGS and found.get(other, True):
                    if len(other) == size:
                        found[other] = is_english
                    else:
                        found[other] = (is_english and not is_whole) or is_english_stem(other)
    return {other: v for other, v in found.items() if other != term and not is_stop_word(other)}


def _roots(word: str) -> set[str]:
    """Return what a word could be without its ending, with each prefix that it could have."""
    prefixes, shortest = prefixes_for(word), 4 if word.isascii() else 3
    roots = {
        base[:size]
        for base in (word[len(prefix) :] for prefix in prefixes if word.startswith(prefix))
        for size in range(max(shortest, len(base) - LONGEST_ENDING), len(base) + 1)
        if base[size:] in ENDINGS
    }
    return {prefix + root for prefix in prefixes for root in roots}


def halves(word: str) -> Iterator[tuple[str, str]]:
    """Return each pair of terms that a word could be a compound of."""
    cuts = range(_MIN_REST, len(word) - _MIN_REST + 1)
    # The stemmer also removes the "s" that joins the parts of a word such as "Arbeitszimmer".
    pairs = zip(stems([word[:i] for i in cuts]), stems([word[i:] for i in cuts]), strict=True)
    return (pair for pair in pairs if _AFFIXES.isdisjoint(pair) and ENGLISH.isdisjoint(pair))


def typos(word: str, term: str, is_english: bool, vocabularies: Sequence[Vocabulary]) -> set[str]:
    """Return terms that are one letter away from a word. Not all are in the vocabularies.

    An English word is taken to be spelt correctly, so "horse" does not find "house". If it is long,
    it finds its own misspellings.
    """
    if len(word) < _MIN_TYPO or (is_english and len(term) < _DISTINCTIVE):
        return set()
    found = set(stems([*_shortened_or_swapped(word), *(() if is_english else _resuffixed(word))]))
    # A typo can change how much the stemmer removes, which is the most from a long word.
    for base in {term} if is_english else {term, word, stems([f"abab{word}"])[0][4:]}:
        suffix = word[len(base) :]
        # A short stem has many neighbours, so the suffix must fit too: "quitation" is no word.
        must_fit = len(base) < _DISTINCTIVE and suffix not in ("", "e", "s", "es")
        found.update(
            other
            for other in _one_letter_off(base, vocabularies)
            if not must_fit or is_listed(other + suffix)
        )
    return {other for other in found if len(other) >= _MIN_REST and not is_stop_word(other)}


def _one_letter_off(term: str, vocabularies: Sequence[Vocabulary]) -> Iterator[str]:
    """Yield the words that a term becomes if one letter is changed or inserted."""
    size = len(term)
    # The change leaves one of these two as it is.
    start, end = term[: (size + 1) // 2], term[min((size + 1) // 2, size - 2) :]
    for each in vocabularies if size >= _MIN_REST else ():
        near = [other for other in each.starting(start) if 0 <= len(other) - size <= 1]
        near += each.ending(end, size, size + 1)
        yield from (other for other in near if _is_one_letter_off(term, other))


def _is_one_letter_off(term: str, other: str) -> bool:
    """Return whether changing or inserting one letter turns a term into another."""
    for i, letter in enumerate(term):
        if letter != other[i]:
            return term[i + (len(term) == len(other)) :] == other[i + 1 :]
    return len(other) > len(term)


def _shortened_or_swapped(word: str) -> list[str]:
    """Return a word without each of its letters, and with each pair of neighbours swapped."""
    shorter = [word[:i] + word[i + 1 :] for i in range(len(word))]
    return shorter + [
        word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1)
    ]


def _resuffixed(word: str) -> list[str]:
    """Return a word with a misspelt English suffix corrected, which the stemmer then removes."""
    misspelt, cuts = _misspelt_suffixes(), range(_MIN_REST, len(word))
    return [word[:i] + suffix for i in cuts for suffix in misspelt.get(word[i:], ())]


@cache
def _misspelt_suffixes() -> dict[str, list[str]]:
    """Return the suffixes that each string is one wrong or missing letter away from."""
    found: dict[str, list[str]] = {}
    for suffix in _ENGLISH_SUFFIXES.split():
        for i in range(len(suffix)):
            for letter in ("", *ascii_lowercase):
                found.setdefault(suffix[:i] + letter + suffix[i + 1 :], []).append(suffix)
    return found
