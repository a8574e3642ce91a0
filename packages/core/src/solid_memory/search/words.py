"""Text to the terms that it is indexed and compared by."""

import re
import threading
import unicodedata

import Stemmer

VERSION = f"1 {Stemmer.version()} {unicodedata.unidata_version}"
"""Changes whenever the terms of a text could."""

_ACCENTS = re.compile("[\u0300-\u036f]")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# \w misses the vowel signs of the Indic and South-East Asian scripts.
_WORD = re.compile(f"[{_UNSPACED}]+|(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0e4e])+")
_ASCII_WORD = re.compile(r"\w+", re.ASCII)
_QUOTES = re.compile("[\"'\u2018-\u201f«»]")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_STOP_WORDS = frozenset(
    """a about an and any are as at be been being but by can could d did do does for from had has
    have he her hers him his how i if in into is it its ll m me my of on or our re s she should so
    some t than that the their them then there these they this those to us ve was we were what
    when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
_local = threading.local()


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    words = []
    for word in _WORD.findall(unicodedata.normalize("NFC", bare).casefold()):
        if _IS_UNSPACED.match(word):
            words += [*word, *(word[at : at + 2] for at in range(len(word) - 1))]
        else:
            words.append(word)
    return words


def _stems(words: list[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 100_000)
    stems: list[str] = _local.stemmer.stemWords(words)
    return stems


def terms(text: str) -> list[str]:
    return _stems(_words(text))


def query_terms(text: str) -> list[str]:
    """The distinct terms of a query, without its stop words unless it has nothing else."""
    words = _words(text)
    return list(dict.fromkeys(_stems([w for w in words if w not in _STOP_WORDS] or words)))


def normal_text(text: str) -> str:
    """What two texts share if they differ only in case, spacing, quotes or closing punctuation."""
    folded = _QUOTES.sub("", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.split()).rstrip(".!。 ")
