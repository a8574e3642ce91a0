"""The form in which phrases are compared: lower case, no accents, and ASCII digits."""

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

# Latin, Greek and Cyrillic accents, the optional vowels of Hebrew and Arabic, and the Hindi nukta.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\u0670\u093c]")
_VARIANTS = str.maketrans("łıىँ’ʼ–־،؟।", "liيं''--,?。")
_TOKEN = re.compile("[a-z]+|[\u00df-\u0963]+|\\S")


@lru_cache(4096)
def _fold_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", character).casefold())
    return unicodedata.normalize("NFC", bare).translate(_VARIANTS)


def fold(text: str) -> str:
    """Return a text in lower case, without accents, and with ASCII digits."""
    return text.lower() if text.isascii() else "".join(map(_fold_character, text))


def unfolded_positions(text: str, *positions: int) -> list[int]:
    """Convert positions in `fold(text)` to positions in the text, whose length may differ."""
    if text.isascii():
        return list(positions)
    ends = list(accumulate(map(len, map(_fold_character, text))))
    return [bisect_right(ends, position) for position in positions]


def tokens(folded: str) -> list[str]:
    """Split a folded text into words. Each digit, sign and East Asian character is a token."""
    return _TOKEN.findall(folded)
