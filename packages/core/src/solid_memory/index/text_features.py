"""What a text's form says about it, whatever it is about. The word lists are English."""

import re

from solid_memory.index.words import terms

SPOKEN, QUESTION, PERSONAL, TIMED = 1, 2, 4, 8
SPEAKER = "said by "
OPENER = "opens with "
"""The starts of two terms that no word can be."""

_LABEL = re.compile(
    r"[\[<*]{0,2}(\w[\w.'-]{0,24}(?: \w[\w.'-]{0,24}){0,2})(?:\*{0,2}[:：](?!//)|[\]>]) ?"
)
_FIRST_PERSON = frozenset(terms("i my me we our"))
_TIMES = frozenset(
    terms(
        """yesterday today tonight tomorrow ago last next recently since weekend week month year
        monday tuesday wednesday thursday friday saturday sunday january february march april
        june july august september october november december"""
    )
)


def describe(text: str, found: list[str]) -> tuple[int, list[str]]:
    """A text's traits, given its terms, and the terms for who says it or what it opens with."""
    label = _LABEL.match(text)
    traits = (
        (SPOKEN if label else 0)
        | (QUESTION if text[-8:].rstrip().endswith(("?", "？")) else 0)
        | (0 if _FIRST_PERSON.isdisjoint(found) else PERSONAL)
        | (0 if _TIMES.isdisjoint(found) else TIMED)
    )
    if label:
        return traits, [SPEAKER + term for term in terms(label[1])]
    return traits, [OPENER + term for term in found[:1]]
