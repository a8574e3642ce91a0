"""The values that adapters pass to a `View`, and get back from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple

import msgspec
from numpy.typing import ArrayLike

from solid_memory.errors import DocumentError
from solid_memory.model.data import Memory
from solid_memory.model.ids import is_uuid
from solid_memory.model.mapping import Collection, RecordMapping, Value

_from_json = msgspec.json.Decoder().decode


class AnyUser(Enum):
    """The type of `ANY_USER`."""

    ANY_USER = "any user"


ANY_USER = AnyUser.ANY_USER
"""Pass this as `user` when a call names a key and no user, to reach any shared memory by its id."""


@dataclass(slots=True)
class Scope:
    """Which records a listing or a search of a `View` covers."""

    collection: Collection = ()
    """The app's own records are limited to this collection and those below it."""
    user: str | None = None
    """The user that the call is about. The call then sees that user's foreign memories too."""
    only_user: bool = False
    """Leave out the app's own records that are about anyone else, or about no one."""
    where: Mapping[str, object] | None = None
    """A filter that the records' values must pass, as `compile_filter` takes it."""
    foreign_where: Mapping[str, object] | None = None
    """The filter for foreign memories, if it differs from `where`."""
    any_label: bool = False
    """With `only_user`, if the user is the owner, keep the records under their other labels too."""


class Delete(NamedTuple):
    """An operation for `View.write` that does what `View.delete` does with the same arguments."""

    collection: Collection
    key: str
    user: str | AnyUser | None = None


class Counters(NamedTuple):
    """Values that change when a scope's memories do, so that a cache can tell that it is stale."""

    opening: object
    """A value that changes if the index starts afresh, or if the scope's user is erased."""
    additions: int
    """A count that grows with each new memory, and each new version of one."""
    withdrawals: int
    """A count that grows when a text is changed, hidden or removed."""


class Record:
    """A memory as one app sees it, which is what the reads of a `View` return.

    It has a `collection`, a `key` and a `value` in the app's own form, the `memory` behind it, and
    a `score` if a search ranked it. A foreign memory's key is its id if that is a UUID, and
    otherwise its URL. Its collection is the one that the call named.
    """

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
        """Whether someone other than this app wrote the memory."""
        return self.foreign_user is not None

    @property
    def value(self) -> Value:
        """The record in the framework's form. This is the caller's own copy, and may be changed.

        Raises:
            DocumentError: If the stored record is damaged.
        """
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


class AppEmbedder(NamedTuple):
    """An app's own embedding model, with which `View.context` ranks as `View.nearest` does."""

    model: str
    """The model's name, as given with the vectors of the app's puts."""
    embed_query: Callable[[str], ArrayLike]
    """A function that returns the vector of a query."""
    embed: Callable[[list[Record]], Sequence[ArrayLike]]
    """A function that returns vectors for the records that have none of this model."""
    metric: Literal["cosine", "l2", "inner_product"] = "cosine"
    """How vectors are compared."""
    hybrid: bool = True
    """Whether all of `recall`'s signals order the matches, and not the distance alone."""
