"""What an adapter tells the core about its framework's records."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from solid_memory.model.data import Memory
from solid_memory.model.statement import Statement

Value = dict[str, Any]
"""A framework's record, as JSON."""


class Draft(NamedTuple):
    """A record, taken apart."""

    text: str
    native: Any
    """The rest of the record as JSON, without the text or anything derived from it."""
    rendered: bool = False
    """The record has no text of its own, so `text` is only a rendering of `native`."""
    private: bool = False
    """Never shown to other origins, although it has a user."""
    fields: Mapping[str, Any] | None = None
    """Other fields of `MemoryData` that the record gives, such as `created` or `generated_by`."""
    expires: datetime | None = None
    statement: Statement | None = None
    """The names of the subject, predicate and object of a relation that the record states."""


class RecordMapping(Protocol):
    def to_draft(self, value: Value) -> Draft: ...

    def to_value(self, memory: Memory, native: Any) -> Value:
        """Put one of the framework's own records together again, around the memory's text."""

    def show_foreign(self, memory: Memory, user: str) -> Value:
        """Another origin's memory about `user`, in a shape that the framework's apps can read."""

    def edited_text(self, value: Value, memory: Memory) -> str:
        """The text in a value that an app wrote back over `show_foreign`'s."""
