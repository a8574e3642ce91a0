"""What adapters hand to a view, and get back from it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from solid_memory.model.data import Memory
from solid_memory.view.mapping import RecordMapping, Value

Collection = tuple[str, ...]

ANY_USER = "*"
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


class Delete(NamedTuple):
    collection: Collection
    key: str
    user: str | None = None


class Record:
    """A memory as one origin sees it. A foreign memory's key is its id."""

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
        self.key = (memory.key or "") if foreign_user is None else memory.id
        self.score = score

    @property
    def is_foreign(self) -> bool:
        return self.foreign_user is not None

    @property
    def value(self) -> Value:
        """The caller's own copy."""
        if self._value is None:
            if self.foreign_user is None:
                native = json.loads(self.memory.native or "null")
                self._value = self._mapping.to_value(self.memory, native)
            else:
                self._value = self._mapping.show_foreign(self.memory, self.foreign_user)
        return self._value

    def __repr__(self) -> str:
        return f"Record({self.collection!r}, {self.key!r}, score={self.score!r})"
