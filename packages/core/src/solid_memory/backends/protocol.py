"""The protocols that a backend must implement, and those that it may.

A backend stores resources under one container. It needs only `Backend` and `Resources`. The other
protocols are optional, and the repository uses each one if the backend has its members. Any method
may raise `StorageError` if the storage fails.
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
"""Pass this as `Change.expect` or `Put.if_match` to require that nothing is stored there yet."""
BUSY_SECONDS = 60
"""How long a call waits for another process."""
BRIEF_SECONDS = 1
"""How long a scrub waits for another process, if it will be tried again."""


class BusyError(StorageError):
    """Another process holds a lock, so the same call may succeed later."""


class Change(NamedTuple):
    """A conditional write or removal of one resource, with the changes that depend on it.

    If a condition fails, none of it is applied.
    """

    name: str
    """The resource's path, relative to the container."""
    resource: Resource | None
    """The resource to store, or None to remove it."""
    expect: str | None = None
    """The etag that the resource must have now, `ABSENT`, or None for no condition."""
    unless: str | None = None
    """The name of another resource that must not exist, such as an erasure marker."""
    attach: tuple[Resource, ...] = ()
    """Resources to store before the main one. They are not kept if a condition fails."""
    then: tuple[Resource, ...] = ()
    """Resources to store after the main one."""
    remove: tuple[str, ...] = ()
    """The names of resources to remove at the end. They need not exist."""
    sweep: tuple[str, ...] = ()
    """Prefixes of names. Every resource that matches one is also removed at the end."""
    discloses: bool = True
    """Whether it stores anything new about anyone. If not, it is allowed in a public container."""

    def names(self) -> list[str]:
        """Return the names of the resources that it writes or removes, apart from `sweep`."""
        return [self.name, *(each.name for each in self.attach + self.then), *self.remove]


@dataclass(frozen=True)
class BackendOptions:
    """The arguments of `MemoryStore` that are passed on to its backend, which may ignore them."""

    auth: httpx.Auth | None = None
    """The login to send with requests."""
    client: httpx.Client | None = None
    """The HTTP client to use instead of a new one."""
    max_age: float = 30
    """How many seconds a change by other software may go unnoticed."""
    allow_public: bool = False
    """Whether to write even if anyone can read the container."""
    offline: bool = False
    """Whether to answer reads from the local copy when the server can't be reached."""


class Changed(NamedTuple):
    """The latest change of one resource."""

    seq: int
    """The value of the change counter at that change."""
    name: str
    """The resource's path, relative to the container."""
    etag: str | None
    """The resource's etag, or None if it was removed."""
    partition: str | None
    """The resource's `partition`, or None if it has none or was removed."""
    collection_key: str | None
    """The resource's `collection_key`, or None if it has none or was removed."""
    expires: float | None
    """The resource's `expires`, or None if it has none or was removed."""


class CollectionInfo(NamedTuple):
    """A summary of the memories of one collection that are in one partition."""

    partition: str
    """The name of the partition."""
    collection_key: str | None
    """The `collection_key` of the memories, which is None for those that no adapter wrote."""
    expires: float
    """When the last of its memories expires, as a Unix time. It is infinite if one never does."""


class Resources(Protocol):
    """Read access to a container's resources.

    A resource's `name` is its path relative to the container. The container has one change counter,
    which increases whenever any resource is written or removed.
    """

    def get(self, name: str) -> Resource | None:
        """Return the resource called `name`, or None if there is none."""

    def version(self, name: str) -> tuple[int, str | None]:
        """Return the current version of a resource, without reading its body.

        Args:
            name: The resource's name.

        Returns:
            The change counter at its last write or removal, or 0 if there was none, and its etag,
            or None if it does not exist.
        """

    def has(self, name: str) -> bool:
        """Return whether a resource called `name` exists."""

    def has_any(self, *prefixes: str) -> bool:
        """Return whether the name of any resource starts with one of the `prefixes`."""

    def names(self, *prefixes: str) -> list[str]:
        """Return the names that start with each of `prefixes` in turn, in alphabetical order."""

    def members(self) -> Iterator[str]:
        """Yield the names of the resources that have a partition, in alphabetical order."""

    def last_generation(self, stem: str, after: int = -1) -> int | None:
        """Return the newest generation of an adapter's key.

        Args:
            stem: The prefix of the names to look at. The generation is the eight hexadecimal digits
                that follow it.
            after: Generations up to and including this one are ignored.

        Returns:
            The highest generation that exists, or None if there is none.
        """

    def load(self, partition: str, since: int = 0) -> Iterator[Resource]:
        """Yield the resources of one partition, oldest change first.

        Args:
            partition: The name of the partition.
            since: A value of the change counter. Only resources that changed later are yielded.
        """

    def head(self) -> int:
        """Return the current value of the change counter.

        No change with this value or a lower one may become visible later, or readers would miss it.
        So a database must number its changes in the order in which they are committed.
        """

    def changes(self, since: int, held: Iterable[str] = ()) -> list[Changed]:
        """Return what has been written or removed since a value of the change counter.

        Args:
            since: That value.
            held: The ids of the memories that the caller has loaded. A backend that has dropped its
                record of old removals must report those of them that no longer exist.

        Returns:
            The latest change of each resource that changed after `since`, oldest first.
        """

    def collections(self) -> list[CollectionInfo]:
        """Return a summary for each pair of a partition and a collection that holds anything."""

    def derived(self, source: str) -> list[str]:
        """Return the names of the resources that were derived from the memory `source`."""

    def lost_sources(self) -> list[str]:
        """Return the names that are some resource's `source`, but that do not exist."""

    def expired(self, moment: float) -> list[Changed]:
        """Return the resources that expire at or before `moment`, which is a Unix time."""


class Backend(Protocol):
    """A place that stores resources, and changes them conditionally."""

    @property
    def base(self) -> str:
        """The container's URL, which ends in a slash."""

    @property
    def resources(self) -> Resources:
        """The stored resources. They reflect a commit as soon as it has returned."""

    @property
    def cache(self) -> Cache:
        """A place for data that can be computed again. A plain `Cache()` keeps none."""

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        """Durably make each change whose conditions hold.

        Args:
            changes: The changes. Each succeeds or fails independently of the others.

        Returns:
            For each change, True if it was made, or False if one of its conditions failed.

        Raises:
            AccessError: If the storage refuses the write.
            StorageError: If the storage fails. Some of the changes may have been made.
        """

    def close(self) -> None:
        """Release whatever the backend holds open. It may be called more than once."""


@runtime_checkable
class Remote(Protocol):
    """An optional protocol for a backend whose `resources` are a copy that can fall behind."""

    def refresh(self, *, full: bool = False) -> None:
        """Bring the copy up to date with the writes that this library has made, from any process.

        Args:
            full: Also find the changes that other software has made.

        Raises:
            AccessError: If the server refuses to be read.
            StorageError: If the server fails or can't be reached.
        """

    def read(self, name: str) -> Resource | None:
        """Fetch one resource from the server, and update the copy of it.

        Args:
            name: The resource's name.

        Returns:
            The resource as it is now, or None if there is none.

        Raises:
            AccessError: If the server refuses to be read.
            StorageError: If the server fails or can't be reached.
        """


@runtime_checkable
class Offline(Protocol):
    """An optional protocol for a remote backend that can answer from its copy when offline."""

    as_of: datetime | None
    """When the copy was last up to date, if the last read was answered offline. Otherwise None."""


@runtime_checkable
class Parallel(Protocol):
    """An optional protocol for a backend whose reads are faster if several run at once."""

    def in_parallel(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Call a function on each item, several at a time.

        Args:
            function: A function that reads from this backend. Its errors reach the caller.
            items: The argument for each call.

        Returns:
            The results, in the order of the items.
        """


@runtime_checkable
class AccessControl(Protocol):
    """An optional protocol for a backend that can give other people access to the store."""

    def grants(self) -> dict[str, set[str]]:
        """Return who has access to the store.

        Returns:
            The modes of each WebID, group or class of people. The modes are "Read", "Write",
            "Append" and "Control".

        Raises:
            AccessError: If the caller may not read the access rules.
        """

    def grant(self, webid: str, *, read: bool, write: bool) -> None:
        """Replace the access that one person has.

        Args:
            webid: The person's WebID.
            read: Whether they may read the store.
            write: Whether they may write to it.

        Raises:
            InvalidInputError: If `webid` is not a URL, or is that of someone who controls the
                store.
            AccessError: If the caller may not change the access rules.
        """


class Finding(NamedTuple):
    """One line of the output of `solid-memory doctor`."""

    topic: str
    """What was checked, in a word or two."""
    text: str
    """What was found."""
    is_fault: bool = False
    """Whether it is a problem that the owner should fix."""


@runtime_checkable
class Diagnostics(Protocol):
    """An optional protocol for a backend that can report on its storage."""

    def exists(self) -> bool:
        """Return False if the location has never been written to, and so may be mistyped."""

    def diagnose(self) -> Iterator[Finding]:
        """Yield findings about what the storage supports, and who can read it."""


@runtime_checkable
class Scrubbable(Protocol):
    """An optional protocol for a backend or its `resources`, if removed bytes stay in its files."""

    def needs_scrub(self) -> bool:
        """Return whether any removed bytes may remain, including those left by a dead process."""

    def scrub(self, patience: float) -> None:
        """Remove the leftover bytes from the files.

        Args:
            patience: How many seconds to wait for other processes to release the files.

        Raises:
            StorageError: If bytes may remain. It is a `BusyError` if the wait ran out.
        """

    def watch(self, on_removal: Callable[[], None], before_scrub: Callable[[], None]) -> None:
        """Register the functions through which the core schedules scrubs.

        Args:
            on_removal: A function to call after each removal. It is safe to call in a transaction.
            before_scrub: A function to call before each scrub.
        """
