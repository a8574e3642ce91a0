"""The types with which an adapter describes its framework's records to the core."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from solid_memory.model.data import Memory
from solid_memory.model.statement import Statement
from solid_memory.model.turns import TurnInfo

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Collection = tuple[str, ...]
"""The place of a record within its app, such as a LangGraph namespace."""
Value = dict[str, Any]
"""A framework's record, as JSON."""


class Draft(NamedTuple):
    """A framework's record, split into its text and the rest. `RecordMapping.to_draft` makes it."""

    text: str
    """The record's text, which becomes the memory's text."""
    native: Any
    """The rest of the record as JSON, without the text or anything derived from it."""
    rendered: bool = False
    """Whether the record has no text of its own, so that `text` is only a rendering of `native`."""
    private: bool = False
    """Whether to hide the record from other apps, even if it has a user."""
    fields: Mapping[str, Any] | None = None
    """Other fields of `MemoryData` that the record gives, such as `created` or `generated_by`."""
    expires: datetime | None = None
    """When the record expires, or None if it never does."""
    statement: Statement | None = None
    """The names of the subject, predicate and object of a relation that the record states."""
    turn: TurnInfo = TurnInfo()
    """The record's conversation and time, as `turn_info` reads them."""
    former_text: str | None = None
    """The text that an earlier version of the mapping made. If that was forgotten, so is this."""


class Put(NamedTuple):
    """An operation for `View.write` that creates or overwrites one record."""

    collection: Collection
    """The collection in which the app keeps the record."""
    key: str
    """The record's key in that collection."""
    value: Value
    """The record, in the framework's own form."""
    user: str | None = None
    """The user whom the record is about. With None, it is private to its app."""
    vectors: Mapping[str, ArrayLike] | None = None
    """One or more vectors, by model. With None, the old ones are kept if the text is the same."""
    existing_only: bool = False
    """Whether to raise `NotFoundError` instead of creating the record."""
    if_match: str | None = None
    """The etag that the record's memory must still have, or else `ConflictError` is raised.

    With `ABSENT`, the key must never have had a record, or only one that expired and was swept.
    """
    derived_from: Memory | None = None
    """The adapter's record that this one was extracted from, and is forgotten or erased with."""
    private: bool = False
    """Whether to hide the record from other apps. It still belongs to its user."""


class RecordMapping(Protocol):
    """Converts between one framework's records and memories.

    Pass an implementation to `View`, or supply it from the hook `solid_memory_mappings`.
    `solid_memory.testing.MappingSuite` checks one.
    """

    def to_draft(self, value: Value) -> Draft:
        """Split one of the framework's records into its text and the rest.

        Args:
            value: The record. It must not be modified.

        Returns:
            The draft of the memory that will store the record.
        """

    def to_value(self, memory: Memory, native: Any) -> Value:
        """Rebuild one of the app's own records from its memory.

        Args:
            memory: The stored memory. Its text may have been edited since the record was written.
            native: The `native` of the record's draft, parsed from JSON.

        Returns:
            The record, with the memory's current text.
        """

    def show_foreign(self, memory: Memory, user: str) -> Value:
        """Present a memory that this app did not write as one of the framework's records.

        Args:
            memory: The foreign memory.
            user: The user that the app asked about.

        Returns:
            A record in a form that the framework's apps can read.
        """

    def edited_text(self, value: Value, memory: Memory) -> str:
        """Extract the text from a record that an app wrote over a foreign memory.

        Args:
            value: The record, which is usually an edited result of `show_foreign`.
            memory: The foreign memory as it is now.

        Returns:
            The memory's new text.
        """
