"""What a format is given, and what it gives back. Light enough for a plugin to import."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol, TextIO

from solid_memory.errors import InvalidInputError

if TYPE_CHECKING:
    from solid_memory.model.data import Memory, MemoryData
    from solid_memory.model.mapping import Put

File = str | os.PathLike[str] | BinaryIO


class Source(NamedTuple):
    """A file to import."""

    file: BinaryIO
    """Seekable, and at its start."""
    name: str
    """Without its folder."""
    user: str | None = None
    """For records that name none. Only an `AdapterRecord` needs the format to apply it."""
    day_first: bool | None = None
    """How to read a date such as 01/02/2027, if the caller has said."""

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[TextIO]:
        """The file from its start, as UTF-8 with or without a BOM."""
        self.file.seek(0)
        if b"\0" in self.file.read(4):
            raise InvalidInputError("it is not UTF-8 text; save the file as UTF-8")
        self.file.seek(0)
        wrapper = io.TextIOWrapper(self.file, "utf-8-sig", newline=newline)
        try:
            yield wrapper
        finally:
            if not wrapper.closed:
                wrapper.detach()


class Document(NamedTuple):
    """One of a store's resources, whole: a memory, or a sidecar, annex, marker or setting."""

    name: str
    """Its path from the container. A memory's is its id."""
    body: bytes
    """IRIs within the store are relative."""
    media_type: str = "text/turtle"


class AdapterRecord(NamedTuple):
    """A framework's record, which is stored as `View(store, framework, app).move_in` would."""

    framework: str
    app: str
    put: Put


class Invalid(NamedTuple):
    """A bad record. The rest are still checked, and then nothing is imported."""

    reason: str
    """It must not quote the text."""


class LeftOut(NamedTuple):
    """A part of the file that is not imported. The summary counts each reason."""

    reason: str


class Entry(NamedTuple):
    where: int | str
    """The line on which it starts, or another way to find it, such as "agent 1, block 2"."""
    record: MemoryData | Document | AdapterRecord | Invalid | LeftOut
    id: str | None = None
    """Its id in the store that it came from. A store that has or had that id gets no copy."""


class Contents(Protocol):
    """A store to export. A format goes through it once, in one of the two ways."""

    base: str
    """The container's URL."""

    def memories(self) -> Iterator[Memory]:
        """By user, oldest first. Forgotten ones only if the caller asked for them."""

    def documents(self) -> Iterator[Document]:
        """All that it takes to restore the store, and so forgotten memories too."""
