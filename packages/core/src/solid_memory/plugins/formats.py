"""The values that a file format reads and writes. This module is quick for a plugin to import."""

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
    """A file to import, as a format's `read` function receives it."""

    file: BinaryIO
    """The file in binary mode. It is seekable, and positioned at its start."""
    name: str
    """The file's name, without its folder."""
    user: str | None = None
    """The user for records that name none. A format only has to apply it to an `AdapterRecord`."""
    day_first: bool | None = None
    """Whether a date such as 01/02/2027 starts with the day, or None if the caller did not say."""

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[TextIO]:
        """Return a context that reads the file from its start, as UTF-8 with or without a BOM.

        Args:
            newline: How to treat line endings, as for `open`.

        Yields:
            The text stream. Leaving the context does not close `file`.

        Raises:
            InvalidInputError: If the file starts like UTF-16 or UTF-32.
        """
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
    """One of a store's resources as it is stored: a memory, sidecar, annex, marker or setting."""

    name: str
    """Its path, relative to the container. For a memory, this is its id."""
    body: bytes
    """Its content, in which the IRIs within the store are relative."""
    media_type: str = "text/turtle"
    """The media type of the content."""


class AdapterRecord(NamedTuple):
    """A framework's record, which is stored as `View(store, framework, app).move_in` would do."""

    framework: str
    """The name of the framework, whose mapping must be installed."""
    app: str
    """The name of the app that the record is stored for."""
    put: Put
    """The record, with its collection, key and user."""


class Invalid(NamedTuple):
    """A record that is not valid. The rest are still checked, and then nothing is imported."""

    reason: str
    """What is wrong with the record. It must not quote the record's text."""


class LeftOut(NamedTuple):
    """A part of the file that is skipped, without stopping the import."""

    reason: str
    """Why it is skipped. The import's summary counts each reason."""


class Entry(NamedTuple):
    """One record of a file, as a format's `read` function yields it."""

    where: int | str
    """The line on which it starts, or another way to find it, such as "agent 1, block 2"."""
    record: MemoryData | Document | AdapterRecord | Invalid | LeftOut
    """What to import, or why nothing can be."""
    id: str | None = None
    """Its id in the store that it came from. A store that has or had that id skips the record."""


class Contents(Protocol):
    """A store to export, as a format's `write` function receives it.

    A format iterates once, over either `memories` or `documents`.
    """

    base: str
    """The container's URL."""

    def memories(self) -> Iterator[Memory]:
        """Yield the memories by user, oldest first, with forgotten ones only if asked for."""

    def documents(self) -> Iterator[Document]:
        """Yield everything that is needed to restore the store, including forgotten memories."""
