"""Features of a text's form, such as whether it is a question. The word lists are English."""

import re

from solid_memory.index.languages import language_of
from solid_memory.index.words import terms

# Bit flags for a text that starts with a speaker's name, ends with a question mark, is in the first
# person, has a word about time, is said by an assistant, or is only a pleasantry.
SPOKEN, QUESTION, PERSONAL, TIMED, BY_ASSISTANT, SMALL_TALK = 1, 2, 4, 8, 16, 32
LANGUAGE_SHIFT = 6
"""The two highest bits hold the result of `language_of`."""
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
_ASSISTANTS = frozenset(("assistant", "ai", "bot", "chatbot", "model", "chatgpt", "claude"))
_PLEASANTRIES = frozenset(
    terms(
        """a about absolutely agree all alright always am amazing an and any anything anytime are
        appreciate awesome be bye can care cheers cool course d day definitely do doing else fine
        for get glad go good goodbye got great ha haha happy have hear hello help hey hi hmm hope
        how i if is it just keep know later let ll lol lot m make me more morning much need nice
        night no noted now of oh ok okay perfect please posted problem re really right s see sense
        so soon sorry sound sure take talk thank that the there thing think this to too totally try
        up very welcome well what will with wonderful worry wow yeah yep yes you your"""
    )
)


def extract_features(text: str, text_terms: list[str]) -> tuple[int, list[str]]:
    """Return a text's feature flags, and synthetic terms for its speaker or else its first word."""
    label = _SPEAKER_LABEL.match(text)
    speaker = terms(label[1]) if label else []
    said = text_terms[len(speaker) :]
    features = (
        (SPOKEN if label else 0)
        | (QUESTION if text[-8:].rstrip().endswith(("?", "？")) else 0)
        | (0 if _FIRST_PERSON.isdisjoint(text_terms) else PERSONAL)
        | (0 if _TIME_WORDS.isdisjoint(text_terms) else TIMED)
        | (BY_ASSISTANT if label and label[1].lower() in _ASSISTANTS else 0)
        | (SMALL_TALK if said and _PLEASANTRIES.issuperset(said) else 0)
        | language_of(text) << LANGUAGE_SHIFT
    )
    if label:
        return features, [SPEAKER + term for term in speaker]
    return features, [OPENER + term for term in text_terms[:1]]
