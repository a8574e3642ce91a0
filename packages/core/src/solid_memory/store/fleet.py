"""`Fleet`: a separate store for each user, of which only a limited number are open at once."""

import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from solid_memory.errors import InvalidInputError
from solid_memory.forks import freed_lock
from solid_memory.repository.belonging import checked_label
from solid_memory.repository.user_erasure import IN_A_FLEET, ErasureReceipt, UnclaimedError
from solid_memory.store.location import IN_MEMORY, Location
from solid_memory.store.memory_store import MemoryStore

StoreFor = Callable[[str], Location | MemoryStore]
"""A function from a user's label to the location of that user's store, or to the open store."""


@dataclass
class OpenStore:
    """A store that a fleet has open. `is_ours` says that the fleet opened it, and so closes it."""

    store: MemoryStore
    is_ours: bool
    last_used: float = 0
    views: weakref.WeakKeyDictionary[object, Any] = field(default_factory=weakref.WeakKeyDictionary)
    """The `View` of this store that each `Views` has."""


class Fleet:
    """A separate store for each user. Pass it to an adapter in place of a location.

    Stores are opened on first use. One that is evicted is closed as soon as no call is using it.

    Args:
        store_for: A function from a user's label to their store's location, or to the open store.
        fallback: The store for records that have no user, which all workers must share. Required.
        max_open: How many users' stores stay open. The least recently used is evicted first.
        max_idle: The number of seconds after which an unused store is evicted.
        **options: The options of each `MemoryStore` that is opened from a location.

    Raises:
        InvalidInputError: If there is no fallback, `max_open` or `max_idle` is not above 0, or an
            option is unknown.
    """

    def __init__(
        self,
        store_for: StoreFor,
        fallback: Location | MemoryStore | None = None,
        *,
        max_open: int = 64,
        max_idle: float = 600,
        **options: Any,
    ) -> None:
        if fallback is None:
            raise InvalidInputError(
                "with a store for each user, give a fallback: the store, shared by all workers, "
                "for records that have no user"
            )
        if type(max_open) is not int or max_open < 1 or not max_idle > 0:
            raise InvalidInputError("max_open and max_idle must be above 0")
        self._store_for, self._options = store_for, options
        self._max_open, self._max_idle = max_open, max_idle
        self.fallback = self._open_entry(fallback)
        self._open: OrderedDict[str, OpenStore] = OrderedDict()
        self._lock = freed_lock()
        self._closed = threading.Event()
        self._evictor: threading.Thread | None = None

    def open(self, user: str) -> OpenStore:
        """Open a user's store if needed, and mark it as just used.

        Args:
            user: The user's label.

        Returns:
            An entry whose `store` is the user's `MemoryStore`. Keep a reference while you use it.

        Raises:
            InvalidInputError: If the fleet is closed, or `store_for` returns None or ":memory:".
        """
        if self._closed.is_set():
            raise InvalidInputError("the fleet is closed")
        new = self._open.get(user) or self._open_entry(self._location_of(user))
        with self._lock:
            entry = self._open.setdefault(user, new)
            entry.last_used = time.monotonic()
            self._open.move_to_end(user)
            if self._evictor is None or not self._evictor.is_alive():
                arguments = (weakref.ref(self), self._closed, min(self._max_idle, 60))
                self._evictor = threading.Thread(target=_evict_loop, args=arguments, daemon=True)
                self._evictor.start()
        self.evict()
        return entry

    def open_stores(self) -> list[OpenStore]:
        """Return the entries of all the stores that are open, with the fallback first."""
        with self._lock:
            return [self.fallback, *self._open.values()]

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase all that belongs to a person, in both their own store and the fallback.

        The arguments and errors are those of `MemoryStore.erase_user`.

        Returns:
            One receipt for both stores.
        """
        label = checked_label(user, tenant)
        receipt = ErasureReceipt(label, (), (), ())
        for entry in (self.open(label), self.fallback):
            try:
                receipt += entry.store.erase_user(label, unclaimed=unclaimed)
            except UnclaimedError as error:
                receipt += error.receipt
        remains = tuple(each for each in receipt.remains if each != IN_A_FLEET)
        if not (receipt.erased or receipt.unclaimed):
            remains += (f"Nothing was found for {label}. If they are in a tenant, name it.",)
        return replace(receipt, remains=remains).checked()

    def evict(self) -> None:
        """Evict the stores that are idle or over the limit. The fleet also does this by itself."""
        evicted = []  # Dropping a store can close it, which is slow, so do that after unlocking.
        with self._lock:
            while self._open and (
                len(self._open) > self._max_open
                or time.monotonic() - next(iter(self._open.values())).last_used > self._max_idle
            ):
                evicted.append(self._open.popitem(last=False))

    def close(self) -> None:
        """Close the stores that the fleet opened. Any that it was given already open stay open."""
        self._closed.set()
        for entry in self.open_stores():
            if entry.is_ours:
                entry.store.close()
        with self._lock:
            self._open.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _location_of(self, user: str) -> Location | MemoryStore:
        where = self._store_for(user)
        if where is None or where == IN_MEMORY:
            # None would be the default store, which all such users would share.
            raise InvalidInputError("the function must give each user a lasting location or store")
        return where

    def _open_entry(self, where: Location | MemoryStore) -> OpenStore:
        is_open = isinstance(where, MemoryStore)
        return OpenStore(MemoryStore.at(where, **({} if is_open else self._options)), not is_open)


def _evict_loop(fleet: weakref.ref[Fleet], closed: threading.Event, seconds: float) -> None:
    """Evict idle stores at intervals, until the fleet is closed or garbage collected."""
    while not closed.wait(seconds) and (alive := fleet()):
        alive.evict()
        del alive


def open_stores(
    where: Location | MemoryStore | Fleet | StoreFor | None, **options: Any
) -> MemoryStore | Fleet:
    """Open whatever an adapter's user gave as its location.

    Args:
        where: A location, None for the default store, an open store or fleet, or a function from a
            user's label to a location.
        **options: The options of `MemoryStore`. With a function, those of `Fleet` too.

    Returns:
        A new `Fleet` for a function, a new `MemoryStore` for a location, or what was already open.

    Raises:
        InvalidInputError: If an option is unknown or is given for something that is already open,
            or if `fallback` is given without a function.
    """
    if isinstance(where, Fleet):
        if given := [name for name, value in options.items() if value]:
            raise InvalidInputError(f"the fleet is already open; give {given[0]} to Fleet")
        return where
    if callable(where):
        return Fleet(where, **options)
    if options.pop("fallback", None) is not None:
        raise InvalidInputError("fallback is only for a location that is a function of the user")
    return MemoryStore.at(where, **options)
