"""Reading a text file line by line, with a limit on the size of a record."""

from collections.abc import Iterator

from solid_memory.errors import LimitError
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.plugins.formats import Source

RECORD_CHARACTERS = 8 * DOCUMENT_BYTES
"""The limit on one record. The largest allowed document fits, however it is escaped."""


def too_long(line: int) -> LimitError:
    """Return the error for a record that is over the limit."""
    return LimitError(
        f"line {line}: a record is over the limit of {RECORD_CHARACTERS:,} characters"
    )


def check_size(line: int, size: int) -> None:
    """Raise `LimitError` if the record that starts on this line is over the limit."""
    if size > RECORD_CHARACTERS:
        raise too_long(line)


def numbered_lines(source: Source, newline: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield each line of a file with its number, counting from 1."""
    with source.text(newline) as text:
        for number, line in enumerate(iter(lambda: text.readline(RECORD_CHARACTERS), ""), 1):
            if len(line) == RECORD_CHARACTERS:
                raise too_long(number)
            yield number, line
