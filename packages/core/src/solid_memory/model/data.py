"""`MemoryData`, which callers write, and `Memory`, which a store returns."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from solid_memory.errors import InvalidInputError
from solid_memory.model.fields import DATA_FIELDS
from solid_memory.model.ids import is_labelled
from solid_memory.model.times import EPOCH

Values = dict[str, Any]
"""Validated values by field name. A field that is left out is empty."""


@dataclass(frozen=True)
class MemoryData:
    """The fields of a memory that you can write.

    Values are normalised. Lists become tuples, times are converted to UTC, and an IRI that is not
    an absolute http(s) URL is dropped.

    Raises:
        InvalidInputError: If a value has the wrong type, a time has no zone, or the user is blank.
        LimitError: If a string is too long.
    """

    text: str
    """The text, which is kept exactly as given."""
    created: datetime | None = None
    """When the memory was created. A store sets it to the current time if it is None."""
    modified: datetime | None = None
    """When the memory was last edited, or None if it never was."""
    keywords: Sequence[str] = ()
    """Free-text tags."""
    categories: Sequence[str] = ()
    """The IRIs of its categories."""
    about: str | None = None
    """The IRI of its topic."""
    attributed_to: str | None = None
    """The IRI of the agent that wrote it."""
    generated_by: str | None = None
    """The IRI of the conversation that it came from."""
    embedding_ref: str | None = None
    """The IRI of its sidecar, which is the file that holds its vectors."""
    invalidated_at: datetime | None = None
    """Its tombstone: the time when it was forgotten, or None if it was not."""
    user: str | None = None
    """The label of the person whom it is about."""

    def __post_init__(self) -> None:
        values = vars(self)
        for name, spec in DATA_FIELDS.items():
            if values[name] is not spec.empty:
                values[name] = spec.clean(values[name])


@dataclass(frozen=True, kw_only=True)
class Memory(MemoryData):
    """A stored memory. It has the fields of `MemoryData` too.

    The fields after `etag` are set only by adapters.
    """

    id: str
    """The name of its document in the store, which is usually a UUID."""
    url: str
    """The URL of its document."""
    etag: str
    """A value that changes whenever the memory does. Pass it as `if_match` to detect a conflict."""
    framework: str | None = None
    """The framework whose adapter wrote it, or None if no adapter did."""
    app: str | None = None
    """The name of the app that wrote it, within that framework."""
    collection: tuple[str, ...] = field(default=(), repr=False)
    """The collection in which the app keeps the record, such as a LangGraph namespace."""
    key: str | None = field(default=None, repr=False)
    """The record's key in that collection."""
    native: str | None = field(default=None, repr=False)
    """The framework's record, without the text, as JSON."""
    private: bool = field(default=False, repr=False)
    """Whether it is hidden from all other apps, even if it has a user."""
    rendered: bool = field(default=False, repr=False)
    """Whether the text was rendered from a structured value, and so can't be edited."""
    hidden_from: tuple[str, ...] = field(default=(), repr=False)
    """The origins of the apps that have hidden it from themselves by deleting it."""
    expires: datetime | None = field(default=None, repr=False)
    """When it expires, or None if it never does."""
    derived_from: str | None = field(default=None, repr=False)
    """The IRI of the memory that it was extracted from, and is forgotten or erased with."""
    source_hash: str | None = field(default=None, repr=False)
    """The SHA-256 hash of that memory's text when this one was extracted."""
    retracted: bool = field(default=False, repr=False)
    """Whether its tombstone only says that it is no longer true, so its text is not blocked."""
    issued: datetime | None = field(default=None, repr=False)
    """When the record was first stored, if its app has moved `created` or put it in the future."""

    @property
    def first_stored(self) -> datetime:
        """The time that tells this record from any other that has been stored under its key."""
        return self.issued or self.created or EPOCH

    @property
    def is_forgotten(self) -> bool:
        """Whether it has a tombstone, because it was forgotten or retracted."""
        return self.invalidated_at is not None

    @property
    def is_barred(self) -> bool:
        """Whether it was forgotten and not just retracted, so no adapter may store its text."""
        return self.invalidated_at is not None and not self.retracted

    @property
    def is_expired(self) -> bool:
        """Whether its expiry time has passed."""
        return self.expires is not None and self.expires <= datetime.now(UTC)

    @property
    def source_id(self) -> str | None:
        """The id of the memory that it was derived from, if any."""
        return self.derived_from and self.derived_from.removesuffix("#it").rpartition("/")[2]

    @property
    def origin(self) -> str | None:
        """The app that wrote it, as `framework/app`, or None if no adapter did."""
        return None if self.framework is None else origin_name(self.framework, self.app)

    @property
    def updated(self) -> datetime:
        """When it last changed: `modified`, or else `created`, or else the Unix epoch."""
        return self.modified or self.created or EPOCH


def origin_name(framework: str, app: str | None) -> str:
    """Return an app's origin, which is `framework/app`."""
    return f"{framework}/{app}"


def text_hash(text: str) -> bytes:
    """Return the SHA-256 hash of a text."""
    return hashlib.sha256(text.encode()).digest()


def trusted_memory(values: Values) -> Memory:
    """Build a `Memory` from values that are already valid, at a tenth of the constructor's cost."""
    memory = object.__new__(Memory)
    memory.__dict__.update(values)
    return memory


def values_of(data: MemoryData) -> Values:
    """Return the non-empty values of the fields that `MemoryData` defines."""
    if not isinstance(data, MemoryData):
        raise InvalidInputError(f"expected a MemoryData, not {type(data).__name__}")
    return {
        name: value
        for name, value in vars(data).items()
        if name in DATA_FIELDS and value != DATA_FIELDS[name].empty
    }


def clean_values(given: Mapping[str, Any]) -> Values:
    """Validate and normalise fields that a caller gave by name."""
    if unknown := sorted(given.keys() - DATA_FIELDS.keys()):
        raise InvalidInputError(
            f"a memory has no field {unknown[0]!r}; its fields are {', '.join(DATA_FIELDS)}"
        )
    return {name: DATA_FIELDS[name].clean(value) for name, value in given.items()}


def has_lost_labels(memory: Memory) -> bool:
    """Return whether other software dropped the triples that said whose memory this is."""
    if memory.framework is not None:
        return memory.app is None or memory.key is None or memory.native is None
    return memory.user is None and is_labelled(memory.id)
