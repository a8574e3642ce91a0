"""The values that callers hand in and get back."""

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
"""Clean values by field name. A field that is left out is empty."""


@dataclass(frozen=True)
class MemoryData:
    """What a memory says. Lists become tuples, times UTC, and unsafe IRIs are dropped."""

    text: str
    created: datetime | None = None
    modified: datetime | None = None
    keywords: Sequence[str] = ()
    categories: Sequence[str] = ()
    about: str | None = None
    attributed_to: str | None = None
    generated_by: str | None = None
    embedding_ref: str | None = None
    invalidated_at: datetime | None = None
    user: str | None = None

    def __post_init__(self) -> None:
        values = vars(self)
        for name, spec in DATA_FIELDS.items():
            if values[name] is not spec.empty:
                values[name] = spec.clean(values[name])


@dataclass(frozen=True, kw_only=True)
class Memory(MemoryData):
    """A stored memory. The fields after `etag` are set only by adapters."""

    id: str
    url: str
    etag: str
    framework: str | None = None
    app: str | None = None
    collection: tuple[str, ...] = field(default=(), repr=False)
    key: str | None = field(default=None, repr=False)
    native: str | None = field(default=None, repr=False)
    """The framework's record, without the text, as JSON."""
    private: bool = field(default=False, repr=False)
    rendered: bool = field(default=False, repr=False)
    """Whether the text was rendered from a structured value, and so can't be edited."""
    hidden_from: tuple[str, ...] = field(default=(), repr=False)
    expires: datetime | None = field(default=None, repr=False)
    derived_from: str | None = field(default=None, repr=False)
    """The IRI of the memory that it was drawn from, and goes with."""
    source_hash: str | None = field(default=None, repr=False)
    """The hash of that memory's text at the time."""
    retracted: bool = field(default=False, repr=False)
    """Its tombstone says that it is no longer true, and so it may be learned again."""

    @property
    def is_forgotten(self) -> bool:
        return self.invalidated_at is not None

    @property
    def is_barred(self) -> bool:
        """Forgotten, and not only retracted, so that no adapter may store its text again."""
        return self.invalidated_at is not None and not self.retracted

    @property
    def is_expired(self) -> bool:
        return self.expires is not None and self.expires <= datetime.now(UTC)

    @property
    def source_id(self) -> str | None:
        """The id in `derived_from`."""
        return self.derived_from and self.derived_from.removesuffix("#it").rpartition("/")[2]

    @property
    def origin(self) -> str | None:
        """The framework and app that wrote it, as `framework/app`."""
        return None if self.framework is None else origin_name(self.framework, self.app)

    @property
    def updated(self) -> datetime:
        """When it last changed."""
        return self.modified or self.created or EPOCH


def origin_name(framework: str, app: str | None) -> str:
    return f"{framework}/{app}"


def text_hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def trusted_memory(values: Values) -> Memory:
    """A Memory of values that are already clean, at a tenth of the constructor's cost."""
    memory = object.__new__(Memory)
    memory.__dict__.update(values)
    return memory


def values_of(data: MemoryData) -> Values:
    """The non-empty values of a `MemoryData`'s own fields."""
    if not isinstance(data, MemoryData):
        raise InvalidInputError(f"expected a MemoryData, not {type(data).__name__}")
    return {
        name: value
        for name, value in vars(data).items()
        if name in DATA_FIELDS and value != DATA_FIELDS[name].empty
    }


def clean_values(given: Mapping[str, Any]) -> Values:
    """Check fields that were given by name."""
    if unknown := sorted(given.keys() - DATA_FIELDS.keys()):
        raise InvalidInputError(
            f"a memory has no field {unknown[0]!r}; its fields are {', '.join(DATA_FIELDS)}"
        )
    return {name: DATA_FIELDS[name].clean(value) for name, value in given.items()}


def has_lost_labels(memory: Memory) -> bool:
    """Whether other software dropped the triples that said whose memory this is."""
    if memory.framework is not None:
        return memory.app is None or memory.key is None or memory.native is None
    return memory.user is None and is_labelled(memory.id)
