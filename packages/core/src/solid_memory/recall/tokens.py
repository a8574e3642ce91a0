"""Estimating, without a tokenizer, the most tokens that a language model will count in a text.

The costs are set for GPT-2's tokenizer, which needs more tokens than later ones for nearly every
text, and for the later ones that make each digit a token.
"""

import math
import re

_PIECE = re.compile(r" ?[A-Za-z]+| ?[!-/:-@\[-`{-~]|[^A-Za-z]")
_WORD = re.compile(r"[a-z]+")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{5}|[aeiou]{4}|q[^u]|^[^aeiouy]+$|[jvxz][^aeiouy]")
# Each of these is one token. Few of them are words of another language.
_COMMON = frozenset(
    """about after all also always and any are assistant back be because been before being but can
    could day did does doing each even every feel first for from get going good got great had has
    have help her here him his how if into it its just keep know last like love make many more most
    much my need new not now of off one only or other our out over people really said same see she
    should some something still such sure take than thanks that the their them then there these
    they thing things think this those through time too under up use used user using very want was
    way well went were what when where which while who why will with work would you
    your""".split()  # noqa: SIM905
)
_SHORT = frozenset("a i s t m d an am as at by do he in is ll me no on re so to us ve we".split())  # noqa: SIM905
_ENGLISH_SHARE = 0.2
# Most words that end in these are borrowed, or name a drug. They are split into many tokens.
_UNUSUAL_ENDINGS = ("a", "i", "o", "u", "in", "ine", "ide", "ole", "ol", "il", "ban", "am", "ab")


def estimate_tokens(text: str) -> int:
    """Return a number of tokens that real tokenizers are unlikely to exceed for a line of text."""
    words = _WORD.findall(text.lower())
    is_english = sum(map(_COMMON.__contains__, words)) > max(1, _ENGLISH_SHARE * len(words))
    return math.ceil(sum(_cost(piece, is_english) for piece in _PIECE.findall(text)))


def _cost(piece: str, is_english: bool) -> float:
    if not piece.isascii():
        return len(piece.encode(errors="replace"))  # A token is at least one byte.
    word = piece.lstrip(" ")
    lower, length = word.lower(), len(word)
    if not word.isalpha() or length == 1:
        return 1
    is_plain = word.islower() or word.istitle()
    if is_plain and (lower in _COMMON or lower in _SHORT):
        return 1
    if not is_plain or _UNPRONOUNCEABLE.search(lower):
        return 0.4 + 0.8 * length
    is_usual = word.islower() and length < 12 and not word.endswith(_UNUSUAL_ENDINGS)
    if is_english and is_usual and piece[0] == " ":
        return max(1, length / 4.5)
    return 0.6 + 0.45 * length
