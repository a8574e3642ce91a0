"""Reading a query: its topic, the time that it names, and the people that it asks about."""

import re
from typing import NamedTuple

import numpy as np

from solid_memory.errors import LimitError
from solid_memory.index.column import Positions
from solid_memory.index.english import is_english
from solid_memory.index.languages import ENGLISH, language_of
from solid_memory.index.selection import Selection
from solid_memory.index.text_features import OPENER, SPEAKER
from solid_memory.index.words import query_terms, stems, terms
from solid_memory.model.fields import STRING
from solid_memory.model.limits import QUERY_CHARACTERS
from solid_memory.recall.dates import NamedDate, named_date

COMMON = 0.1
"""A word that is in more than this share of the memories does little to tell them apart."""
# Names are looked for in this many characters at the start of a query.
_NAME_CHARACTERS = 5000
_WORD = re.compile(r"\w+(?:['’]s)?")
# In "What do you know about my health?", only the last two words say what is wanted.
_FRAME = re.compile(
    r"\s*(?:(?:what|all|anything|everything)(?: else)? (?:do |does )?(?:you|we|my \w+|the \w+)"
    r"(?: all| already| still)? (?:know|remember|recall)s?|do you (?:know|remember) anything"
    r"|tell me(?: all| everything| what you know)?) about\b",
    re.IGNORECASE,
)
_ALL_ABOUT = re.compile(r"\b(?:know|remember)\w* about\b", re.IGNORECASE)
_VAGUE = frozenset(
    terms("know remember happen go talk discuss say tell mention learn all anything news user up")
)


class Question(NamedTuple):
    """A query, and what has been read from it."""

    text: str
    topic: str
    """The text without the words that only frame it or name a time. It can be empty."""
    is_english: bool
    """Whether the text shows no sign of another language."""
    date: NamedDate | None
    """The time from which memories are wanted, if the query names one."""
    asks_for_all: bool
    """Whether it wants every memory, or every memory of its date, and has no other topic."""
    name_terms: dict[str, list[str]]
    """For each word, the terms that a memory has if that word is its speaker or its subject."""


def read_question(text: str) -> Question:
    """Check a query, and find its topic and its date."""
    if len(STRING.clean("query", text)) > QUERY_CHARACTERS:
        raise LimitError(f"the query is over the limit of {QUERY_CHARACTERS:,} characters")
    date = named_date(text)
    topic = date.rest if date else text
    frame = _FRAME.match(topic)
    topic = topic[frame.end() :].lstrip() if frame else topic
    is_open = frame or _ALL_ABOUT.search(topic)
    is_vague = bool(is_open) and _VAGUE.issuperset(query_terms(f"{topic} happened"))
    asks_for_all = is_vague or bool(date and date.asks_for_all)
    is_wanted = date and (asks_for_all or date.narrows_a_topic)
    # A date such as "8 May" means the same in a memory, but "yesterday" does not.
    if date and not date.is_relative and not asks_for_all:
        topic = text
    in_english = language_of(text, is_english) == ENGLISH
    return Question(
        text, topic, in_english, date if is_wanted else None, asks_for_all, _name_terms(text)
    )


def _name_terms(query: str) -> dict[str, list[str]]:
    words = list(dict.fromkeys(_WORD.findall(query[:_NAME_CHARACTERS])))
    # A plain word's term is just its stem, and one call finds all of those.
    found = [
        stem if word.isascii() and word.isalpha() else "".join(terms(word)[:1])
        for word, stem in zip(words, stems([word.lower() for word in words]), strict=True)
    ]
    return {
        word: [SPEAKER + term, OPENER + term]
        if i and word[0].isupper() and len(term) > 1
        else [SPEAKER + term]
        for i, (word, term) in enumerate(zip(words, found, strict=True))
    }


def names_in(selection: Selection, question: Question) -> dict[str, Positions]:
    """Return the query's words that name a frequent speaker or subject, with their positions."""
    threshold, found = max(3, COMMON / 2 * np.count_nonzero(selection.visible)), {}
    for word, roles in question.name_terms.items():
        # Most words name no one, and counting is quicker than fetching their positions.
        if selection.corpus.at_most(roles) >= threshold:
            positions = selection.corpus.containing(roles)
            if len(positions) >= threshold:
                found[word] = positions
    return found


def common_names(selection: Selection, question: Question) -> dict[str, Positions]:
    """Return the names in a query that so many memories have that they would swamp its vector."""
    threshold = COMMON * np.count_nonzero(selection.visible)
    names = names_in(selection, question).items()
    return {name: positions for name, positions in names if len(positions) > threshold}


def text_to_embed(selection: Selection, question: Question) -> str:
    """Return the query's topic without its common names, unless that would leave nothing."""
    topic = question.topic
    if names := common_names(selection, question):
        rest = _WORD.sub(lambda word: "" if word[0] in names else word[0], topic)
        topic = " ".join(rest.split()) if _WORD.search(rest) else topic
    return topic
