"""What an adapter tells the core about its framework's records."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from solid_memory.model.data import Memory
from solid_memory.model.statement import Statement

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Collection = tuple[str, ...]
"""The place of a record within its app, such as a LangGraph namespace."""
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


class Put(NamedTuple):
    collection: Collection
    key: str
    value: Value
    user: str | None = None
    """Whom the record is about. With None it is private to its origin."""
    vectors: Mapping[str, ArrayLike] | None = None
    """One or more vectors, by model. None keeps the old ones if the text is the same."""
    existing_only: bool = False
    """Raise `NotFoundError` rather than create the record."""
    if_match: str | None = None
    """Raise `ConflictError` unless the record's memory still has this etag.

    With `ABSENT`, unless the key has never had a record, or only one that expired and was swept.
    """
    derived_from: Memory | None = None
    """An adapter's record that this one was drawn from, and is to go with."""
    private: bool = False
    """The record belongs to its user, but no other origin may see it."""


class RecordMapping(Protocol):
    def to_draft(self, value: Value) -> Draft: ...

    def to_value(self, memory: Memory, native: Any) -> Value:
        """Put one of the framework's own records together again, around the memory's text."""

    def show_foreign(self, memory: Memory, user: str) -> Value:
        """Another origin's memory about `user`, in a shape that the framework's apps can read."""

    def edited_text(self, value: Value, memory: Memory) -> str:
        """The text in a value that an app wrote back over `show_foreign`'s."""
