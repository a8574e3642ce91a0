"""Turning a text into the terms by which it is indexed, and the form in which it is compared."""

import re
import threading
import unicodedata
from hashlib import blake2b
from typing import Literal

import Stemmer

VERSION = f"3 {Stemmer.version()} {unicodedata.unidata_version}"
"""A string that changes whenever a text's terms could, which invalidates the snapshots."""

# Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Kana, Hangul (whose particles are joined on), Thai, Lao, Burmese and Khmer.
_UNSPACED = f"{_HAN}\u3041-\u30fa\u30fc\uac00-\ud7af\u0e01-\u0edf\u1000-\u109f\u1780-\u17d3"
# \w misses the vowel signs of the Indic scripts.
_LETTER = f"(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
# These three are not compiled on import, because that is slow and ASCII text needs none of them.
_WORD = f"[{_UNSPACED}]+|{_LETTER}++(?:[-.@/+]{_LETTER}++)*+"
_IS_UNSPACED, _IS_HAN = f"[{_UNSPACED}]", f"[{_HAN}]"
_ASCII_WORD = re.compile(r"\w++(?:[-.@/+]\w++)*+", re.ASCII)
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
_STOP_WORDS = frozenset(
    """a about an and any are as at be been being but by can could d did do does for from had has
    have he her hers him his how i if in into is it its ll m me my of on or our re s she should so
    some t than that the their them then there these they this those to us ve was we were what
    when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
_MANY_WORDS = 5000
_local = threading.local()


def _normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Normalise Unicode in pieces, because a long run of combining marks takes quadratic time."""
    return "".join([unicodedata.normalize(form, piece) for piece in _PIECE.findall(text)])


def _words(text: str, *, is_query: bool = False) -> list[str]:
    """Split a text into lower-case words without accents. Unspaced scripts give character pairs."""
    if text.isascii():
        found = _ASCII_WORD.findall(text.lower())
        if "".join(found).isalnum():
            return found
    else:
        bare = _ACCENTS.sub("", _normalised("NFKD", text))
        found = re.findall(_WORD, _normalised("NFC", bare).casefold().translate(_LETTERS))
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


def _stems(words: list[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 100_000)
    # A very long text would only flush the stemmer's cache, which is slower than using no cache.
    stemmer = _local.stemmer if len(words) < _MANY_WORDS else Stemmer.Stemmer("english", 0)
    stems: list[str] = stemmer.stemWords(list(map(_BASE_FORMS.get, words, words)))
    return stems


def terms(text: str) -> list[str]:
    """Return the stemmed words of a text, in order and with repeats."""
    return _stems(_words(text))


def query_terms(text: str) -> list[str]:
    """Return the distinct terms of a query, without its stop words unless it has nothing else."""
    words = list(dict.fromkeys(_words(text, is_query=True)))
    return list(dict.fromkeys(_stems([w for w in words if w not in _STOP_WORDS] or words)))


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
