"""Features of a text's form, such as whether it is a question. The word lists are English."""

import re

from solid_memory.index.words import terms

# Bit flags for a text that starts with a speaker's name, ends with a question mark, is in the first
# person, or has a word about time.
SPOKEN, QUESTION, PERSONAL, TIMED = 1, 2, 4, 8
SPEAKER = "said by "
OPENER = "opens with "
"""Prefixes for synthetic index terms. They contain a space, so no real word collides with them."""

_SPEAKER_LABEL = re.compile(
    r"[\[<*]{0,2}(\w[\w.'-]{0,24}(?: \w[\w.'-]{0,24}){0,2})(?:\*{0,2}[:：](?!//)|[\]>]) ?"
)
_FIRST_PERSON = frozenset(terms("i my me we our"))
_TIME_WORDS = frozenset(
    terms(
        """yesterday today tonight tomorrow ago last next recently since weekend week month year
        monday tuesday wednesday thursday friday saturday sunday january february march april
        june july august september october november december"""
    )
)


def extract_features(text: str, text_terms: list[str]) -> tuple[int, list[str]]:
    """Return a text's feature flags, and synthetic terms for its speaker or else its first word."""
    label = _SPEAKER_LABEL.match(text)
    features = (
        (SPOKEN if label else 0)
        | (QUESTION if text[-8:].rstrip().endswith(("?", "？")) else 0)
        | (0 if _FIRST_PERSON.isdisjoint(text_terms) else PERSONAL)
        | (0 if _TIME_WORDS.isdisjoint(text_terms) else TIMED)
    )
    if label:
        return features, [SPEAKER + term for term in terms(label[1])]
    return features, [OPENER + term for term in text_terms[:1]]
