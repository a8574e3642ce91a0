"""The table of each language. `language.py` explains how one is written.

Where a query fits two languages equally well, the one that is listed first here is chosen.
"""

from functools import cache

from solid_memory.recall.time_phrases.language import Language
from solid_memory.recall.time_phrases.languages.english import ENGLISH
from solid_memory.recall.time_phrases.languages.germanic import DUTCH, GERMAN
from solid_memory.recall.time_phrases.languages.romance import FRENCH, ITALIAN, PORTUGUESE, SPANISH
from solid_memory.recall.time_phrases.languages.slavic import POLISH, RUSSIAN, UKRAINIAN
from solid_memory.recall.time_phrases.languages.turkish import TURKISH

__all__ = ["ENGLISH", "LATIN_SCRIPT", "all_languages"]

LATIN_SCRIPT = (ENGLISH, GERMAN, DUTCH, SPANISH, FRENCH, ITALIAN, PORTUGUESE, POLISH, TURKISH)


@cache
def all_languages() -> tuple[Language, ...]:
    """Return every language. Those that a query in Latin script does not need are loaded here."""
    from solid_memory.recall.time_phrases.languages.east_asian import CHINESE, JAPANESE, KOREAN
    from solid_memory.recall.time_phrases.languages.hindi import HINDI
    from solid_memory.recall.time_phrases.languages.semitic import ARABIC, HEBREW

    return *LATIN_SCRIPT, RUSSIAN, UKRAINIAN, ARABIC, HEBREW, HINDI, CHINESE, JAPANESE, KOREAN
