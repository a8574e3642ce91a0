"""The records in a JSON file, one at a time and with their lines, however large it is."""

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
    return _START.match(head) is not None


def first_key(head: str, *keys: str) -> str | None:
    """Which of these keys comes first in the start of a JSON file."""
    found = is_json(head) and re.search(rf'"({"|".join(keys)})"\s*:', head)
    return found[1] if found else None


def not_an_object(line: int) -> Entry:
    return Entry(line, Invalid("it is not a JSON object"))


def json_records(
    source: Source, lists: Collection[str] = ()
) -> Iterator[tuple[int, str | None, Any]]:
    """Each value in JSON Lines or an array. An object's `lists` are unpacked too, under their key.

    What is left of such an object follows under the key "".
    """
    with source.text() as text:
        scanner = _Scanner(text)
        while start := scanner.peek():
            if start == "[":
                yield from scanner.array(None)
            elif start == "{" and lists:
                yield from scanner.wrapper(lists)
            else:
                yield scanner.line, None, scanner.value()


class _Scanner:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text, self._at = "", 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._move(space.end() if space else self._at)
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            near_end = len(self._text) - _LONGEST_TOKEN
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > near_end or error.msg.startswith("Unterminated")
                if is_cut and self._more():
                    continue
                lines = self._text.count("\n", self._at, error.pos)
                where = f" at line {self.line + lines}" if lines else ""
                raise self._error(
                    error.msg.removesuffix(" at").removesuffix(" starting") + where
                ) from None
            except (RecursionError, ValueError):
                raise self._error("a value is too deep or too long") from None
            if end <= near_end or not self._more():
                self._move(end)
                return value

    def array(self, key: str | None) -> Iterator[tuple[int, str | None, Any]]:
        for _ in self._members("]"):
            yield self.line, key, self.value()

    def wrapper(self, lists: Collection[str]) -> Iterator[tuple[int, str | None, Any]]:
        line, rest, has_lists = self.line, {}, False
        for _ in self._members("}"):
            if self.peek() != '"':
                raise self._error("expecting a name in double quotes")
            key = self.value()
            self._take(":")
            if key in lists and self.peek() == "[":
                has_lists = True
                yield from self.array(key)
            else:
                rest[key] = self.value()
        yield line, "" if has_lists else None, rest

    def _members(self, closing: str) -> Iterator[None]:
        self._move(self._at + 1)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._move(self._at + 1)

    def _take(self, wanted: str) -> None:
        if (found := self.peek()) != wanted:
            raise self._error(f"expecting {wanted!r}" if found else "the file is cut short")
        self._move(self._at + 1)

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _more(self) -> bool:
        held = len(self._text) - self._at
        if held >= RECORD_CHARACTERS:
            raise too_long(self.line)
        if more := self._file.read(max(_CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _error(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"line {self.line}: it is not valid JSON ({cause})")
