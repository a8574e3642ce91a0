"""Features of a text's form, such as whether it is a question. The word lists are English."""

import re

from solid_memory.index.english import is_english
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
_ASSISTANTS = frozenset(("assistant", "ai", "bot", "chatbot", "chatgpt"))
_SMALL_TALK_WORDS = 16
# Small talk has one of these words, and hardly any other words than these and the next ones.
_GREETINGS = frozenset(
    terms(
        """absolutely alright anytime appreciate awesome bye cheers cool definitely glad good
        goodbye great ha haha hello hey hi hmm lol nice oh ok okay perfect please sorry sure thank
        totally welcome wonderful wow yeah yep yes you yourself"""
    )
)
_PLEASANTRIES = _GREETINGS | frozenset(
    terms(
        """a about agree all always am amazing an and any anything are be can care course d day do
        doing else fine for get go got happy have hear help hope how i if is it just keep know later
        let ll lot m make me more morning much need night no noted now of posted problem re really
        right s see sense so soon sound take talk that the there thing think this to too try up very
        well what will with worry your anyway don feel one t today"""
    )
)


def _is_small_talk(said: list[str]) -> bool:
    if len(said) > _SMALL_TALK_WORDS or _GREETINGS.isdisjoint(said):
        return False
    return 6 * sum(term not in _PLEASANTRIES for term in said) <= len(said)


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
        | (SMALL_TALK if _is_small_talk(said) else 0)
        | language_of(text, is_english) << LANGUAGE_SHIFT
    )
    if label:
        return features, [SPEAKER + term for term in speaker]
    return features, [OPENER + term for term in text_terms[:1]]
