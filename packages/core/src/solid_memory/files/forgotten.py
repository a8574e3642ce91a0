"""Keeping a forgotten section's lines out of new memories, even if they move or are reformatted."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W_]+")
_MARKER = re.compile(r"[\s>*+-]*(\d+[.)]\s+)?(\[[ xX]\])?")


class ForgottenLines:
    """The lines of forgotten sections, compared by their words alone."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._headings: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
        """Maps each line's words to the words of every heading that the line was under."""
        for text in texts:
            lines = text.split("\n")
            for words in filter(None, map(_words, lines)):
                self._headings.setdefault(words, set()).add(_title(lines[0]))

    def without_forgotten(self, heading: str, body: str) -> str:
        """Return a section's text without its forgotten lines, or "" if no words remain."""

        def is_forgotten(line: str) -> bool:
            under = self._headings.get(words := _words(line), ())
            # A one-word line, such as "- yes", means something else under another heading.
            return bool(under) and (len(words) > 1 or not heading or _title(heading) in under)

        kept = "\n".join(line for line in body.split("\n") if not is_forgotten(line)).strip()
        return f"{heading}\n\n{kept}".strip() if _WORD.search(kept) else ""


def _words(line: str) -> tuple[str, ...]:
    """Return a line's words in lower case, without its bullet, number or checkbox."""
    return tuple(_WORD.findall(_MARKER.sub("", line, 1).casefold()))


def _title(heading: str) -> tuple[str, ...]:
    """Return the words of the last title in a heading such as "Project / Health"."""
    return _words(heading.rpartition(" / ")[2])
