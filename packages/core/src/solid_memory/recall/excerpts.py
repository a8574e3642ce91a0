"""Cutting a long text down to the part that matches a query."""

import re
from collections import Counter

from solid_memory.index.passages import passages
from solid_memory.index.words import query_terms, terms

CUT = "[…]"
"""The mark that stands for the words that were left out."""
_SPEAKER = re.compile(r"\w[\w .'-]{0,63}: ")
_SHORTEST, _PASSAGES_SHOWN = 40, 6


def excerpt(text: str, query: str, length: int = 1000) -> str:
    """Return a text, or the part of it that best matches a query if it is too long to show.

    Args:
        text: A memory's text.
        query: The query that found it. If it has none of its words, the text's start is returned.
        length: The most characters to return. It counts as 40 if it is less.

    Returns:
        The text as it is if it fits. Otherwise a passage, with "[…]" wherever words are left out,
        after the text's label for its speaker if it has one.
    """
    return text if len(text) <= length else Excerpts(text, query, length).of_length(length)


class Excerpts:
    """Makes excerpts of one text for one query, of about a given length or shorter."""

    def __init__(self, text: str, query: str, length: int) -> None:
        self._text = text
        speaker = _SPEAKER.match(text)
        self._label = speaker[0] if speaker else ""
        size = max(length // _PASSAGES_SHOWN, _SHORTEST // 2)
        self._passages = passages(text[len(self._label) :], size)
        wanted = set(query_terms(query))
        self._found = [wanted.intersection(terms(each)) for each in self._passages if wanted]
        # A term that is in few of the passages says the most about where to look.
        counts = Counter(term for each in self._found for term in each)
        self._weights = {term: count**-0.5 for term, count in counts.items()}

    def of_length(self, length: int) -> str:
        """Return the excerpt that has at most `length` characters."""
        length = max(length, _SHORTEST)
        if len(self._text) <= length:
            return self._text
        label = self._label if len(self._label) < length // 2 else ""
        room = length - len(label) - 2 * len(f"{CUT} ")
        start, end = self._best_window(room)
        if start == 0:
            label, body, room = "", self._text, length - len(f" {CUT}")
        else:
            label, body = f"{label}{CUT} ", " ".join(self._passages[start : end + 1])
        if len(body) <= room and end + 1 >= len(self._passages):
            return label + body
        kept = body[:room]
        if len(body) > room and (space := kept.rfind(" ", room - 15)) > 0:
            kept = kept[:space]
        return f"{label}{kept.rstrip()} {CUT}"

    def _best_window(self, room: int) -> tuple[int, int]:
        """Return the range of the passages that fit in `room` and hold the most of the query."""
        best, window = 0.0, (0, 0)
        for start, found in enumerate(self._found):
            if found or start == 0:
                end, used = start + 1, len(self._passages[start])
                while end < len(self._found) and used + len(self._passages[end]) < room:
                    end, used = end + 1, used + 1 + len(self._passages[end])
                matched = sorted(set().union(*self._found[start:end]))
                if (score := sum(map(self._weights.__getitem__, matched))) > best:
                    best, window = score, (start, end)
        return window
