"""Cutting a long text into passages, so that one fact in it is not drowned by the rest."""

import re

from solid_memory.index.words import terms

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")


def passages(text: str, size: int) -> list[str]:
    """Split a text into passages of about `size` bytes, between sentences where possible.

    A text of up to twice that size stays whole.
    """
    length = len(text) if text.isascii() else len(text.encode())
    if length <= 2 * size:
        return [text]
    width = size * len(text) // length
    found, current = [], ""
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        pieces = [sentence]
        if len(sentence) > 2 * width:
            pieces = re.findall(rf"(?s).{{1,{width}}}(?:\s+|$)|.{{1,{width}}}", sentence)
        for piece in pieces:
            if current and len(current) + len(piece) > width:
                found.append(current)
                current = ""
            current = f"{current} {piece}" if current else piece
    return [*found, current]


def best_passage(text: str, wanted: set[str], size: int = 800) -> str:
    """Return the first of a text's passages that holds the most of some terms."""
    found = passages(text, size)
    return max(found, key=lambda p: len(wanted.intersection(terms(p)))) if found[1:] else found[0]
