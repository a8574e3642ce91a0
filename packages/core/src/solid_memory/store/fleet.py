"""`Fleet`: a store for each user, of which a bounded number are open."""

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


@dataclass
class OpenStore:
    store: MemoryStore
    is_ours: bool
    used: float = 0
    views: weakref.WeakKeyDictionary[object, Any] = field(default_factory=weakref.WeakKeyDictionary)
    """The `View` of this store that each `Views` has."""


class Fleet:
    """A store for each user. One that is evicted is closed as soon as no call is using it."""

    def __init__(
        self,
        store_for: StoreFor,
        fallback: Location | MemoryStore | None = None,
        *,
        max_open: int = 64,
        max_idle: float = 600,
        **options: Any,
    ) -> None:
        """`options` go to each `MemoryStore` that is opened from a location."""
        if fallback is None:
            raise InvalidInputError(
                "with a store for each user, give a fallback: the store, shared by all workers, "
                "for records that have no user"
            )
        if type(max_open) is not int or max_open < 1 or not max_idle > 0:
            raise InvalidInputError("max_open and max_idle must be above 0")
        self._store_for, self._options = store_for, options
        self._max_open, self._max_idle = max_open, max_idle
        self.fallback = self._opened(fallback)
        self._open: OrderedDict[str, OpenStore] = OrderedDict()
        self._lock = freed_lock()
        self._closed = threading.Event()
        self._janitor: threading.Thread | None = None

    def open(self, user: str) -> OpenStore:
        if self._closed.is_set():
            raise InvalidInputError("the fleet is closed")
        new = self._open.get(user) or self._opened(self._located(user))
        with self._lock:
            entry = self._open.setdefault(user, new)
            entry.used = time.monotonic()
            self._open.move_to_end(user)
            if self._janitor is None or not self._janitor.is_alive():
                arguments = (weakref.ref(self), self._closed, min(self._max_idle, 60))
                self._janitor = threading.Thread(target=_tidy, args=arguments, daemon=True)
                self._janitor.start()
        self.evict()
        return entry

    def open_stores(self) -> list[OpenStore]:
        with self._lock:
            return [self.fallback, *self._open.values()]

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Like `MemoryStore.erase_user`, in both the user's own store and the fallback."""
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
        leaving = []  # Kept until the lock is free, as closing a store can take a while.
        with self._lock:
            while self._open and (
                len(self._open) > self._max_open
                or time.monotonic() - next(iter(self._open.values())).used > self._max_idle
            ):
                leaving.append(self._open.popitem(last=False))

    def close(self) -> None:
        """Stores that were handed in already open stay so."""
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

    def _located(self, user: str) -> Location | MemoryStore:
        where = self._store_for(user)
        if where is None or where == IN_MEMORY:
            # None would be the default store, which all such users would share.
            raise InvalidInputError("the function must give each user a lasting location or store")
        return where

    def _opened(self, where: Location | MemoryStore) -> OpenStore:
        is_open = isinstance(where, MemoryStore)
        return OpenStore(MemoryStore.at(where, **({} if is_open else self._options)), not is_open)


def _tidy(fleet: weakref.ref[Fleet], closed: threading.Event, seconds: float) -> None:
    while not closed.wait(seconds) and (alive := fleet()):
        alive.evict()
        del alive


def open_stores(
    where: Location | MemoryStore | Fleet | StoreFor | None, **options: Any
) -> MemoryStore | Fleet:
    """For adapters: open a location, make a fleet of a function, or pass on what is open."""
    if isinstance(where, Fleet):
        if given := [name for name, value in options.items() if value]:
            raise InvalidInputError(f"the fleet is already open; give {given[0]} to Fleet")
        return where
    if callable(where):
        return Fleet(where, **options)
    if options.pop("fallback", None) is not None:
        raise InvalidInputError("fallback is only for a location that is a function of the user")
    return MemoryStore.at(where, **options)
