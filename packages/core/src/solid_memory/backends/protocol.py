"""What a backend must do, and what it may do. Everything above these protocols is written once.

A backend stores resources under one container. It needs only `Backend` and `Resources`. The other
protocols are optional, and the repository uses each one if the backend has its members.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, runtime_checkable

from solid_memory.backends.cache import Cache
from solid_memory.backends.resource import Resource
from solid_memory.errors import StorageError

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
R = TypeVar("R")

ABSENT = "absent"
"""Pass this as `Change.expect` to require that the resource does not exist yet."""
BUSY_SECONDS = 60
"""How long a call waits for another process."""
BRIEF_SECONDS = 1
"""How long a scrub waits for another process, if it will be tried again."""


class BusyError(StorageError):
    """Another process is in the way, and the same call may succeed later."""


class Change(NamedTuple):
    """One conditional write or removal, and what must go with it."""

    name: str
    resource: Resource | None
    """None removes it."""
    expect: str | None = None
    """The etag that it must have now, `ABSENT`, or None for no condition."""
    unless: str | None = None
    """A resource that must not exist."""
    attach: tuple[Resource, ...] = ()
    """Stored first, and not kept if a condition fails."""
    then: tuple[Resource, ...] = ()
    """Stored afterwards."""
    remove: tuple[str, ...] = ()
    """Removed last."""
    sweep: tuple[str, ...] = ()
    """All whose names start with one of these are removed last too."""
    discloses: bool = True
    """False if it stores nothing new about anyone, and so is fine in a public container."""

    def names(self) -> list[str]:
        return [self.name, *(each.name for each in self.attach + self.then), *self.remove]


@dataclass(frozen=True)
class BackendOptions:
    auth: httpx.Auth | None = None
    client: httpx.Client | None = None
    max_age: float = 30
    allow_public: bool = False
    offline: bool = False


class Changed(NamedTuple):
    """The latest change of one resource."""

    seq: int
    """The value of the change counter at that change."""
    name: str
    etag: str | None
    """The resource's etag, or None if it was removed."""
    partition: str | None
    collection_key: str | None
    expires: float | None


class CollectionInfo(NamedTuple):
    """One collection's share of one partition."""

    partition: str
    collection_key: str | None
    """This is None for the memories that no adapter wrote."""
    expires: float
    """When the last of its memories expires, as a Unix time. It is infinite if one never does."""


class Resources(Protocol):
    """Read access to a container. Every change of a resource raises one change counter."""

    def get(self, name: str) -> Resource | None:
        """Return the resource with this name, or None if there is none."""

    def version(self, name: str) -> tuple[int, str | None]:
        """Return the counter at a resource's last change, or 0, and its etag if it exists."""

    def has(self, name: str) -> bool:
        """Return whether a resource with this name exists."""

    def has_any(self, *prefixes: str) -> bool:
        """Return whether the name of any resource starts with one of the prefixes."""

    def names(self, *prefixes: str) -> list[str]:
        """Return the names that start with each prefix in turn, in alphabetical order."""

    def members(self) -> Iterator[str]:
        """Yield the names of the resources that have a partition, in alphabetical order."""

    def last_generation(self, stem: str, after: int = -1) -> int | None:
        """Return the highest number above `after` that follows `stem`, in hex, in a name."""

    def load(self, partition: str, since: int = 0) -> Iterator[Resource]:
        """Yield the resources of a partition that changed after `since`, oldest change first."""

    def head(self) -> int:
        """Return the change counter."""

    def changes(self, since: int, held: Iterable[str] = ()) -> list[Changed]:
        """Return the latest change of each resource that changed after `since`, oldest first.

        `held` names the memories that the caller has. A backend that has dropped its record of
        old removals must report those of them that no longer exist.
        """

    def collections(self) -> list[CollectionInfo]:
        """Return each partition that holds anything, once for each collection in it."""

    def derived(self, source: str) -> list[str]:
        """Return the names of the resources that have this `source`."""

    def lost_sources(self) -> list[str]:
        """Return the names that are some resource's `source`, but that do not exist."""

    def expired(self, moment: float) -> list[Changed]:
        """Return the resources that expire at this Unix time or before it."""


class Backend(Protocol):
    """A place that stores resources, and changes them on conditions."""

    @property
    def base(self) -> str:
        """The container's URL, which ends in a slash."""

    @property
    def resources(self) -> Resources:
        """The stored resources. They show a commit as soon as it has returned."""

    @property
    def cache(self) -> Cache:
        """A place for data that can be computed again. A plain `Cache()` keeps none."""

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        """Durably make each change whose conditions hold, and return which ones were made."""

    def close(self) -> None:
        """Release whatever the backend holds open. It may be called more than once."""


@runtime_checkable
class Remote(Protocol):
    """Optional, for a backend whose `resources` are a copy that can fall behind the real ones."""

    def refresh(self, *, full: bool = False) -> None:
        """Bring the copy up to date with this library's writes or, if `full`, with anyone's."""

    def read(self, name: str) -> Resource | None:
        """Return a resource as it is now, and update the copy of it."""


@runtime_checkable
class Offline(Protocol):
    """Optional, for a remote backend that can answer from its copy when it is cut off."""

    as_of: datetime | None
    """If the last read was answered from the copy alone, when that copy was last up to date."""


@runtime_checkable
class Parallel(Protocol):
    """Optional, for a backend whose reads wait on a network. Any other is read one at a time."""

    def in_parallel(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Call a function that reads from this backend on each item, several at a time."""


@runtime_checkable
class AccessControl(Protocol):
    """Optional, for a backend that can let other people in."""

    def grants(self) -> dict[str, set[str]]:
        """Return the access modes that each person or group has."""

    def grant(self, webid: str, *, read: bool, write: bool) -> None:
        """Replace the access that one person has."""


class Finding(NamedTuple):
    """One line of the output of `solid-memory doctor`."""

    topic: str
    text: str
    is_fault: bool = False


@runtime_checkable
class Diagnostics(Protocol):
    """Optional, for a backend that can report on the place where it stores things."""

    def exists(self) -> bool:
        """Return False if the location has never been written to, and so may be mistyped."""

    def diagnose(self) -> Iterator[Finding]:
        """Yield what the place supports, and who can read it."""


@runtime_checkable
class Scrubbable(Protocol):
    """Optional, for a backend or its `resources`, if removed bytes linger in its files."""

    def needs_scrub(self) -> bool:
        """Return whether any removed bytes may linger, also from a process that has died."""

    def scrub(self, patience: float) -> None:
        """Remove those bytes, or raise `StorageError`.

        Wait up to `patience` seconds for other processes, and then raise `BusyError`.
        """

    def watch(self, on_removal: Callable[[], None], before_scrub: Callable[[], None]) -> None:
        """Call the first function after each removal, and the second before each scrub."""
