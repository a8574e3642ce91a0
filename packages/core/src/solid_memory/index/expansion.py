"""Finding the rows that match a query's words only approximately."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from solid_memory.index import variants
from solid_memory.index.column import Mask, Positions, joined
from solid_memory.index.english import is_english, is_english_stem
from solid_memory.index.languages import language_of
from solid_memory.index.postings import Postings
from solid_memory.index.vocabulary import is_word
from solid_memory.index.words import PART, literal_words

# What one approximate match counts for in BM25, where one exact occurrence counts for 1.
_FORM, _TYPO = 0.45, 0.25
_MAX_WORDS = 12
# A query looks up at most this many pairs of a word and a partition.
_MAX_LOOKUPS = 256
# Only this many words at the start of a query can match approximately.
_WORDS_READ, _CHARACTERS_READ = 200, 5000


class Expansion:
    """The approximate matches in some partitions.

    Every decision depends only on spellings and on the allowed rows, so hidden rows have no effect.
    """

    def __init__(
        self,
        parts: Sequence[tuple[Postings, int]],
        allowed: Mask,
        is_foreign: Callable[[Positions], Mask] | None,
    ) -> None:
        """Take each partition with its first row, and a test for rows that are not in English."""
        if len(parts) > 1:
            counts = np.add.reduceat(allowed, [start for _, start in parts], dtype=np.intp)
            largest = np.argsort(-counts, kind="stable")[
                : min(np.count_nonzero(counts), _MAX_LOOKUPS)
            ]
            parts = [parts[i] for i in largest.tolist()]
        self._parts, self._allowed, self._is_foreign = parts, allowed, is_foreign

    def matches(
        self, text: str, words: dict[str, str], exact: Callable[[int], Positions]
    ) -> dict[int, tuple[Positions, float]]:
        """Return, by each term's number, the rows that match it approximately and their weight.

        `words` has the word of the query behind each term, and `exact` gives a term's own rows.
        """
        found: dict[int, tuple[Positions, float]] = {}
        asked = [*zip(range(_WORDS_READ), words, words.values(), strict=False)]
        in_names = self._held([PART + term for term in words][:_WORDS_READ])
        for i, term, _ in asked if in_names else ():
            if PART + term in in_names and len(rows := self._rows([PART + term])):
                found[i] = rows, _FORM
        open_words = [each for each in asked if self._may_vary(each[2], exact(each[0]))]
        if not open_words:
            return found

        literal, is_foreign_query = literal_words(text[:_CHARACTERS_READ]), language_of(text) > 0
        open_words = [each for each in open_words if each[2] not in literal]
        open_words.sort(key=lambda each: len(exact(each[0])))
        del open_words[_MAX_WORDS:]
        self._parts = self._parts[: _MAX_LOOKUPS // max(len(open_words), 1)]
        for i, term, word in open_words:
            is_plain = not is_foreign_query and is_english(word)
            rows = self._forms(word, term, is_plain)
            if i in found:
                rows = np.append(rows, found[i][0])
            if len(rows):
                found[i] = rows, _FORM
            elif not len(exact(i)) and len(
                rows := self._typos(word, term, is_plain, is_foreign_query)
            ):
                found[i] = rows, _TYPO
        return found

    def _may_vary(self, word: str, exact: Positions) -> bool:
        """Return whether to look further for a word. Stemming is enough for known English ones."""
        if len(exact) and is_english(word):
            return self._is_foreign is not None and bool(self._is_foreign(exact).all())
        return is_word(word) and (len(word) > 3 or not word.isascii())

    def _forms(self, word: str, term: str, is_plain: bool) -> Positions:
        """Return the rows with another form of a word, a compound of it, or both of its halves."""
        forms = variants.forms(word, term, is_plain, [p.vocabulary() for p, _ in self._parts])
        found = [self._rows([form for form, is_doubtful in forms.items() if not is_doubtful])]
        if self._is_foreign and any(forms.values()):
            rows = self._rows([form for form, is_doubtful in forms.items() if is_doubtful])
            found.append(rows[self._is_foreign(rows)])
        if not is_plain:
            pairs = [((a, PART + a), (b, PART + b)) for a, b in variants.halves(word)]
            held = self._held([each for first, second in pairs for each in (*first, *second)])
            for first, second in pairs:
                if not held.isdisjoint(first) and not held.isdisjoint(second):
                    found.append(np.intersect1d(self._rows(first), self._rows(second)))
        return joined(found, np.intp)

    def _typos(self, word: str, term: str, is_plain: bool, is_foreign_query: bool) -> Positions:
        """Return the rows with a word that is one letter away."""
        vocabularies = [postings.vocabulary() for postings, _ in self._parts]
        near = self._held(variants.typos(word, term, is_plain, vocabularies))
        if is_foreign_query:
            # No word list says that "Mutter" and "Butter", or "madre" and "padre", are both words.
            near = {each for each in near if len(word) > 6 or each[1:] != term[1:]}
        return self._rows([each for each in near if not (is_plain and is_english_stem(each))])

    def _held(self, terms: Iterable[str]) -> set[str]:
        """Return those of some terms that any row has, even a hidden one."""
        wanted = set(terms)
        return {term for postings, _ in self._parts for term in postings.held(wanted)}

    def _rows(self, terms: Sequence[str]) -> Positions:
        """Return the allowed rows that have any of some terms, with repeats."""
        if not terms:
            return np.empty(0, np.intp)
        numbers = dict.fromkeys(terms, 0)
        found = [rows + start for each, start in self._parts for _, rows, _ in each.runs(numbers)]
        rows = joined(found, np.intp)
        return rows.compress(self._allowed[rows])
