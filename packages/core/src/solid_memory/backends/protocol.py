"""What a backend must do. Everything above it is written once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, runtime_checkable

from solid_memory.backends.resource import Resource

if TYPE_CHECKING:
    import httpx

    from solid_memory.backends.replica import Replica

T = TypeVar("T")
R = TypeVar("R")

ABSENT = "absent"
"""As `Change.expect`: the resource must not exist yet."""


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


class Backend(Protocol):
    base: str
    """The container's URL."""
    replica: Replica
    """The resources on this machine, with a change counter. The index is built from it."""

    def refresh(self, *, full: bool = False) -> None:
        """Bring the replica up to date with this library's writes or, if `full`, anyone's."""

    def read(self, name: str) -> Resource | None:
        """The resource as it is now. The replica learns of it too."""

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        """Durably make each change whose conditions hold, and say which those were."""

    def close(self) -> None: ...


@runtime_checkable
class Parallel(Protocol):
    """Optional, for a backend whose reads wait on a network. Any other is read one at a time."""

    def in_parallel(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Like `map`, for a function that reads from this backend."""


@runtime_checkable
class Scrubbable(Protocol):
    """Optional, for a backend that keeps copies on this machine other than in its replica."""

    def scrub(self, patience: float) -> None:
        """Remove what was erased from those copies and from the replica, or raise `StorageError`.

        `patience` is how many seconds to wait for other processes.
        """
