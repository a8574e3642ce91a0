"""Text to the terms that it is indexed and compared by."""

import re
import threading
import unicodedata
from hashlib import blake2b
from typing import Literal

import Stemmer

VERSION = f"2 {Stemmer.version()} {unicodedata.unidata_version}"
"""Changes whenever the terms of a text could."""

# Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Kana, Hangul (whose particles are joined on), Thai, Lao, Burmese and Khmer.
_UNSPACED = f"{_HAN}\u3041-\u30fa\u30fc\uac00-\ud7af\u0e01-\u0edf\u1000-\u109f\u1780-\u17d3"
# \w misses the vowel signs of the Indic scripts.
_LETTER = f"(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
# Not compiled here, as that is slow and plain ASCII needs none of these three.
_WORD = f"[{_UNSPACED}]+|{_LETTER}++(?:[-.@/+]{_LETTER}++)*+"
_IS_UNSPACED, _IS_HAN = f"[{_UNSPACED}]", f"[{_HAN}]"
_ASCII_WORD = re.compile(r"\w++(?:[-.@/+]\w++)*+", re.ASCII)
_PIECE = re.compile(r".{1,500}\S{0,500}", re.DOTALL)
_JOINTS = re.compile("[-.@/+_]+")
_SUBJECT = re.compile("^(?:the )?user:? ")
_QUOTES = re.compile("[\"'\u2018-\u201f«»]")
# The common English words whose forms a stemmer can't join.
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
    """In pieces, as a long run of combining marks takes quadratic time."""
    return "".join([unicodedata.normalize(form, piece) for piece in _PIECE.findall(text)])


def _words(text: str, *, asking: bool = False) -> list[str]:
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
            # Outside Chinese, one sign of a longer word means too little to ask for.
            words += re.findall(_IS_HAN, word) if asking and len(word) > 1 else word
            words += (word[at : at + 2] for at in range(len(word) - 1))
        elif len(parts := _JOINTS.split(word)) > 1:
            # An identifier or an address counts whole, however it is joined, and by its parts.
            parts = [part for part in parts if part]
            words += [*parts, "".join(parts)] if len(parts) > 1 else parts
        else:
            words.append(word)
    return words


def _stems(words: list[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 100_000)
    # So many words would only flush the cache, which is slower than to stem them without one.
    stemmer = _local.stemmer if len(words) < _MANY_WORDS else Stemmer.Stemmer("english", 0)
    stems: list[str] = stemmer.stemWords(list(map(_BASE_FORMS.get, words, words)))
    return stems


def terms(text: str) -> list[str]:
    return _stems(_words(text))


def query_terms(text: str) -> list[str]:
    """The distinct terms of a query, without its stop words unless it has nothing else."""
    words = list(dict.fromkeys(_words(text, asking=True)))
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
