"""What adapters hand to a view, and get back from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import msgspec

from solid_memory.errors import DocumentError
from solid_memory.model.data import Memory
from solid_memory.model.ids import is_uuid
from solid_memory.model.mapping import Collection, RecordMapping, Value

_from_json = msgspec.json.Decoder().decode


class AnyUser(Enum):
    ANY_USER = "any user"


ANY_USER = AnyUser.ANY_USER
"""For calls that name a key and no user: any shared memory can be fetched by its id."""


@dataclass(slots=True)
class Scope:
    """Which records a listing or search is over."""

    collection: Collection = ()
    """Own records in this collection and those under it."""
    user: str | None = None
    """The one user that the call names, whose foreign memories it then sees too."""
    only_user: bool = False
    """Leave out own records that are about anyone else, or about no one."""
    where: Mapping[str, object] | None = None
    """A JSON filter over the values."""
    foreign_where: Mapping[str, object] | None = None
    """For foreign memories, in place of `where`."""
    any_label: bool = False
    """With `only_user` and the owner, keep own records under the owner's other labels."""


class Delete(NamedTuple):
    collection: Collection
    key: str
    user: str | AnyUser | None = None


class Counters(NamedTuple):
    opening: object
    """Differs once the store has been opened anew, or the scope's user has been erased."""
    additions: int
    """Grows with each new memory, and each new version of one."""
    withdrawals: int
    """Grows when a text is changed, hidden or removed."""


class Record:
    """A memory as one origin sees it. A foreign one's key is its UUID, or else its URL."""

    __slots__ = ("_mapping", "_value", "collection", "foreign_user", "key", "memory", "score")

    def __init__(
        self,
        mapping: RecordMapping,
        memory: Memory,
        collection: Collection,
        foreign_user: str | None = None,
        score: float | None = None,
    ) -> None:
        self._mapping = mapping
        self._value: Value | None = None
        self.memory = memory
        self.foreign_user = foreign_user
        """For a foreign memory, the label of the user for whom it is shown."""
        self.collection = memory.collection if foreign_user is None else collection
        if foreign_user is None:
            self.key = memory.key or ""
        else:
            # A name such as "preferences" could be one of the app's own keys.
            self.key = memory.id if is_uuid(memory.id) else memory.url
        self.score = score

    @property
    def is_foreign(self) -> bool:
        return self.foreign_user is not None

    @property
    def value(self) -> Value:
        """The caller's own copy."""
        if self._value is not None:
            return self._value
        memory, mapping = self.memory, self._mapping
        if self.foreign_user is not None:
            self._value = mapping.show_foreign(memory, self.foreign_user)
            return self._value
        try:
            self._value = mapping.to_value(memory, _from_json(memory.native or "null"))
        except (LookupError, RecursionError, TypeError, ValueError, AttributeError):
            raise DocumentError(f"the native record of {memory.id} is damaged") from None
        return self._value

    def __repr__(self) -> str:
        return f"Record({self.collection!r}, {self.key!r}, score={self.score!r})"
