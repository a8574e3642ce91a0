"""Reading the records in a JSON file of any size, one at a time and with their line numbers."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, TextIO

from solid_memory.errors import InvalidInputError
from solid_memory.plugins.formats import Entry, Invalid, Source
from solid_memory.transfer.formats.lines import RECORD_CHARACTERS, too_long

_CHUNK = 1 << 16
_LONGEST_TOKEN = 16
_SPACE = re.compile(r"\s*")
_START = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_decode = json.JSONDecoder().raw_decode


def is_json(head: str) -> bool:
    """Return whether a file starts like a JSON object or an array of objects."""
    return _START.match(head) is not None


def first_key(head: str, *keys: str) -> str | None:
    """Find which of several keys comes first in a JSON file, in order to recognise its format.

    Args:
        head: The start of the file.
        *keys: The keys to look for, at any depth. They are used as regular expressions.

    Returns:
        The first key found, or None if there is none or the file does not look like JSON.
    """
    found = is_json(head) and re.search(rf'"({"|".join(keys)})"\s*:', head)
    return found[1] if found else None


def not_an_object(line: int) -> Entry:
    """Return the entry for a record that should have been a JSON object."""
    return Entry(line, Invalid("it is not a JSON object"))


def json_records(
    source: Source, lists: Collection[str] = ()
) -> Iterator[tuple[int, str | None, Any]]:
    """Read the values in a JSON Lines file or a JSON array, without loading the whole file.

    Args:
        source: The file to read.
        lists: The keys of a top-level object whose arrays should be read item by item.

    Yields:
        A `(line, key, value)` tuple for each value. `key` is None for an ordinary value, and the
            array's key for an item from one of `lists`. After those items comes the rest of their
            object, with the key "".

    Raises:
        InvalidInputError: If the file is not valid JSON.
        LimitError: If one value is too long.
    """
    with source.text() as text:
        scanner = _Scanner(text)
        while start := scanner.peek():
            if start == "[":
                yield from scanner.array(None)
            elif start == "{" and lists:
                yield from scanner.object_with_lists(lists)
            else:
                yield scanner.line, None, scanner.value()


class _Scanner:
    """Parses JSON from a buffer that holds little more than the current value."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text, self._at = "", 0
        self.line = 1

    def peek(self) -> str:
        """Skip white space and return the next character, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        """Parse and return the next value, reading more of the file until it is complete."""
        self.peek()
        while True:
            near_end = len(self._text) - _LONGEST_TOKEN
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > near_end or error.msg.startswith("Unterminated")
                if is_cut and self._read_more():
                    continue
                lines = self._text.count("\n", self._at, error.pos)
                where = f" at line {self.line + lines}" if lines else ""
                raise self._error(
                    error.msg.removesuffix(" at").removesuffix(" starting") + where
                ) from None
            except (RecursionError, ValueError):
                raise self._error("a value is too deep or too long") from None
            if end <= near_end or not self._read_more():
                self._advance(end)
                return value

    def array(self, key: str | None) -> Iterator[tuple[int, str | None, Any]]:
        """Yield the line, the given key and the value of each item in the next array."""
        for _ in self._members("]"):
            yield self.line, key, self.value()

    def object_with_lists(self, lists: Collection[str]) -> Iterator[tuple[int, str | None, Any]]:
        """Yield the items of the next object's arrays that are in `lists`, and then the rest."""
        line, rest, has_lists = self.line, {}, False
        for _ in self._members("}"):
            if self.peek() != '"':
                raise self._error("expecting a name in double quotes")
            key = self.value()
            self._expect(":")
            if key in lists and self.peek() == "[":
                has_lists = True
                yield from self.array(key)
            else:
                rest[key] = self.value()
        yield line, "" if has_lists else None, rest

    def _members(self, closing: str) -> Iterator[None]:
        """Yield once at the start of each member of an array or object, and skip the commas."""
        self._advance(self._at + 1)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._advance(self._at + 1)

    def _expect(self, wanted: str) -> None:
        if (found := self.peek()) != wanted:
            raise self._error(f"expecting {wanted!r}" if found else "the file is cut short")
        self._advance(self._at + 1)

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Read more of the file into the buffer, and return False if none is left."""
        held = len(self._text) - self._at
        if held >= RECORD_CHARACTERS:
            raise too_long(self.line)
        if more := self._file.read(max(_CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _error(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"line {self.line}: it is not valid JSON ({cause})")
