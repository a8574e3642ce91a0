"""Turning a text into the terms by which it is indexed, and the form in which it is compared."""

import re
import threading
import unicodedata
from functools import cache
from hashlib import blake2b
from typing import Literal

import Stemmer

from solid_memory.index import stop_words
from solid_memory.index.languages import language_of

VERSION = f"3 {Stemmer.version()} {unicodedata.unidata_version}"
"""A string that changes whenever a text's terms could, which invalidates the snapshots."""
PART = "part of "
"""The prefix of the term for a part of a camelCase name. No real word has a space in it."""

# Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]")
_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"}
    # Hebrew and Arabic write these letters differently at the end of a word.
    | dict(zip("ךםןףץةى", "כמנפצهي", strict=True))
)
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Kana, Hangul (whose particles are joined on), Thai, Lao, Burmese and Khmer.
_UNSPACED = f"{_HAN}\u3041-\u30fa\u30fc\uac00-\ud7af\u0e01-\u0edf\u1000-\u109f\u1780-\u17d3"
# \w misses the vowel signs of the Indic scripts.
_LETTER = f"(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
# These four are not compiled on import, because that is slow and ASCII text needs none of them.
_WORD = f"[{_UNSPACED}]+|{_LETTER}++(?:[-.@/+]{_LETTER}++)*+"
_IS_UNSPACED, _IS_HAN = f"[{_UNSPACED}]", f"[{_HAN}]"
# A flag is a pair of characters. Skin tones and variation selectors are left out.
_EMOJI = (
    "[\U0001f1e6-\U0001f1ff]{2}|[\u231a\u231b\u23e9-\u23fa\u2600-\u2775\u2795-\u27bf\u2b05-\u2b55"
    "\U0001f004\U0001f0cf\U0001f170-\U0001f19a\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
)
_ASCII_WORD = re.compile(r"\w++(?:[-.@/+]\w++)*+", re.ASCII)
_SYMBOL_NAME = re.compile(
    r"(?<![a-z0-9_])(?:[a-gj]#(?![a-z#])|c\+\+|(?:asp|vb|ado)?\.net(?![a-z]))", re.ASCII
)
_SPELT_SYMBOLS = frozenset(("cpp", "dotnet", *(f"{letter}sharp" for letter in "abcdefgj")))
_INNER_CAPITAL = re.compile("[A-Z](?<=[A-Za-z0-9].)(?:(?<=[a-z].)|[a-z])")
_CAMEL_CASE = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{1,60}?(?:(?<=[a-z])[A-Z]|[A-Z][a-z]{2}))"
    r"[A-Za-z0-9]{3,64}+(?![A-Za-z0-9])"
)
_CAMEL_PART = re.compile("[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_IDENTIFIER_SIGN = re.compile(r"[\d_@]|\w[./]\w|[a-z][A-Z]")
_PIECE = re.compile(r".{1,500}\S{0,500}", re.DOTALL)
_SEPARATORS = re.compile("[-.@/+_]+")
_SUBJECT = re.compile("^(?:the )?user:? ")
_QUOTES = re.compile("[\"'\u2018-\u201f«»]")
# Irregular forms of common English words, which a stemmer can't reduce to their base.
_BASE_FORMS = {
    form: base
    for base, *forms in map(
        str.split,
        """become became, begin began begun, break broke broken, bring brought, build built,
        buy bought, catch caught, child children, choose chose chosen, come came, draw drew drawn,
        drink drank, drive drove driven, eat ate eaten, fall fell fallen, feel felt, find found,
        fly flew flown, forget forgot forgotten, get got gotten, give gave given, go went gone goes,
        grow grew grown, hear heard, hold held, keep kept, know knew known, leave left, lose lost,
        make made, man men, meet met, pay paid, ride rode, run ran, say said, see saw seen,
        sell sold, send sent, sing sang sung, sleep slept, speak spoke spoken, spend spent,
        swim swam, take took taken, teach taught, tell told, think thought, wear wore worn,
        woman women, write wrote written""".split(","),  # noqa: SIM905
    )
    for form in forms
}
_MANY_WORDS = 5000
_local = threading.local()


def _normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Normalise Unicode in pieces, because a long run of combining marks takes quadratic time."""
    if len(text) <= 500:
        return unicodedata.normalize(form, text)
    return "".join([unicodedata.normalize(form, piece) for piece in _PIECE.findall(text)])


def _spell_symbols(lower: str) -> str:
    """Write names such as "c#", "c++" and ".net" in letters, so that each is a word of its own."""
    if "#" not in lower and "++" not in lower and ".net" not in lower:
        return lower

    def spelt(match: re.Match[str]) -> str:
        name = match[0]
        if name.endswith("net"):
            return f"{name} dotnet " if name[0] != "." else " dotnet "
        return " cpp " if name == "c++" else f" {name[0]}sharp "

    return _SYMBOL_NAME.sub(spelt, lower)


def _words(text: str, *, is_query: bool = False) -> list[str]:
    """Split a text into lower-case words without accents. Unspaced scripts give character pairs."""
    if text.isascii():
        found = _ASCII_WORD.findall(_spell_symbols(text.lower()))
        if "".join(found).isalnum():
            return found
    else:
        bare = _ACCENTS.sub("", _normalised("NFKD", text))
        lower = _normalised("NFC", bare).casefold().translate(_LETTERS)
        found = re.findall(_WORD, _spell_symbols(lower))
    words: list[str] = []
    for word in found:
        if not word.isascii() and re.match(_IS_UNSPACED, word):
            # Except in Chinese, one character of a longer word means too little to search for.
            words += re.findall(_IS_HAN, word) if is_query and len(word) > 1 else word
            words += (word[i : i + 2] for i in range(len(word) - 1))
        elif len(parts := _SEPARATORS.split(word)) > 1:
            # An identifier or address gives its parts, and also the whole without punctuation.
            parts = [part for part in parts if part]
            words += [*parts, "".join(parts)] if len(parts) > 1 else parts
        else:
            words.append(word)
    return words


def stems(words: list[str]) -> list[str]:
    """Return the English stem of each lower-case word."""
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 100_000)
    # A very long text would only flush the stemmer's cache, which is slower than using no cache.
    stemmer = _local.stemmer if len(words) < _MANY_WORDS else Stemmer.Stemmer("english", 0)
    found: list[str] = stemmer.stemWords(list(map(_BASE_FORMS.get, words, words)))
    return found


def terms(text: str) -> list[str]:
    """Return the stemmed words of a text, in order and with repeats."""
    return stems(_words(text))


def extra_terms(text: str) -> list[str]:
    """Return the terms that find a text but are not its words: emoji and camelCase parts."""
    found = _emoji(text)
    if _INNER_CAPITAL.search(text):
        parts = _CAMEL_PART.findall(" ".join(_CAMEL_CASE.findall(text)))
        found += [PART + stem for stem in stems([part.lower() for part in parts])]
    return found


def _emoji(text: str) -> list[str]:
    return [] if text.isascii() else re.findall(_EMOJI, text)


def query_words(text: str) -> dict[str, str]:
    """Return the terms that `query_terms` does, each with a word of the query that has it."""
    words = list(dict.fromkeys(_words(text, is_query=True) + _emoji(text)))
    kept = [word for word in words if word not in stop_words.ENGLISH]
    if not _foreign_stop_words()[0].isdisjoint(kept) and language_of(text):
        kept = _without_foreign_stop_words(words, kept)
    kept = kept or words
    return dict(zip(stems(kept), kept, strict=True))


def query_terms(text: str) -> list[str]:
    """Return the distinct terms of a query, without its stop words unless it has nothing else."""
    return list(query_words(text))


def literal_words(text: str) -> set[str]:
    """Return the words of a query that must match exactly, such as the parts of an identifier."""
    identifiers = " ".join(filter(_IDENTIFIER_SIGN.search, re.findall(r"[\w.@/+-]+", text)))
    return {*_words(identifiers), *_SPELT_SYMBOLS}


def is_stop_word(word: str) -> bool:
    """Return whether a word is a function word in any language that has a list."""
    return word in stop_words.ENGLISH or word in _foreign_stop_words()[0]


@cache
def _foreign_stop_words() -> tuple[frozenset[str], list[frozenset[str]]]:
    """Return the stop words of all other languages, and those of each, spelt as words are."""
    lists = [
        frozenset(
            unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", listed)))
            .translate(_LETTERS)
            .split()
        )
        for listed in stop_words.OTHER.values()
    ]
    return frozenset().union(*lists), lists


def _without_foreign_stop_words(words: list[str], kept: list[str]) -> list[str]:
    """Remove from `kept` the stop words of the language that has the most of a query's words.

    One list for all would not do, since "mes" is "my" in French but "month" in Spanish.
    """
    found = [each.intersection(words) for each in _foreign_stop_words()[1]]
    most = max(map(len, found))
    stop = frozenset().union(*(each for each in found if len(each) == most))
    # A pair of Chinese function characters, such as "我的", is a stop word too.
    return [w for w in kept if w not in stop and not (w >= "\u3400" and stop.issuperset(w))]


def fold(text: str) -> str:
    """Return a text in a form that is the same whatever its letter case and Unicode form."""
    if text.isascii():
        return text.lower()
    return _normalised("NFC", _normalised("NFKC", text).casefold())


def fold_label(label: str) -> str:
    """Return a tag in a form that is the same whatever its case, Unicode form and spacing."""
    return "".join(fold(label).split())


def normal_text(text: str) -> str:
    """Return the form in which two texts are compared to tell whether they say the same.

    It ignores case, spacing, quotes, closing punctuation and a leading "User" or "The user".
    """
    folded = text.lower() if text.isascii() else _normalised("NFKC", text).casefold()
    words = " ".join(_QUOTES.sub("", folded).split()).rstrip(".!。 ")
    return _SUBJECT.sub("", words)


def text_key(text: str) -> int:
    """Return a 64-bit hash of the text's normal form, or 0 if that form is empty."""
    normal = normal_text(text).encode()
    return int.from_bytes(blake2b(normal, digest_size=8).digest(), signed=True) if normal else 0
