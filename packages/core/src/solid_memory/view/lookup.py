"""From a native key to the memory that it stands for.

A key's memories have ids that differ only in a generation number, so writers that race to create
one ask for the same id, and one wins. Only the newest generation holds the key.
"""

from collections.abc import Callable
from typing import NamedTuple

from solid_memory.backends.layout import ERASED
from solid_memory.backends.resource import SKIPPED, Resource
from solid_memory.model.ids import generation_of, is_uuid, key_stem, keyed_id
from solid_memory.store.edits import Stored
from solid_memory.store.ledger import Ledger
from solid_memory.view.sharing import is_usable, shown_for
from solid_memory.view.values import Collection


class Found(NamedTuple):
    live: Stored | None = None
    """What the origin sees under the key."""
    foreign_user: str | None = None
    """Set if that is a foreign memory."""
    retired: Stored | None = None
    """The key's newest memory, if the origin can't see it."""
    next_id: str = ""
    """The id for a new memory under the key, if none is live."""


class Lookup:
    def __init__(self, ledger: Ledger, origin: str, *, share: bool) -> None:
        self._ledger = ledger
        self._replica = ledger.backend.replica
        self._origin = origin
        self._share = share

    def find(
        self,
        collection: Collection,
        key: str,
        user: str | None,
        read: Callable[[str], Resource | None],
    ) -> Found:
        """`read` is the backend's for the latest version, or the replica's for a quick one."""
        stem = key_stem(self._origin, *collection, key)
        # Most keys are in their first generation, and then one read settles it.
        latest = self._stored(read(keyed_id(stem, 0)))
        if latest and self._holds(latest, collection, key):
            return Found(latest)
        newest, generation = self._newest(stem)
        if newest is None or generation > 0:
            latest = self._stored(read(newest)) if newest else None
            if latest and self._holds(latest, collection, key):
                return Found(latest)
        # Foreign memories go by their id, and so does one of ours whose key was taken over.
        if (is_uuid(key) or self._is_member(key)) and (other := self._stored(read(key))):
            if self._holds(other, collection, key):
                return Found(other)
            if self._share and user is not None:
                with self._ledger.searching(refresh=False):
                    shown = shown_for(other.memory, self._origin, user, self._ledger.owners)
                if shown is not None:
                    return Found(other, shown)
        return Found(retired=latest, next_id=keyed_id(stem, generation + 1))

    def _newest(self, stem: str) -> tuple[str | None, int]:
        """The newest generation's id, unless that was erased, and its number."""
        marker = self._replica.last_name(ERASED + stem)
        erased = marker.removeprefix(ERASED) if marker and is_uuid(marker[len(ERASED) :]) else ""
        name = self._replica.last_name(stem, erased)
        if name is not None and is_uuid(name):
            return name, generation_of(name)
        return None, generation_of(erased) if erased else -1

    def _is_member(self, key: str) -> bool:
        return "/" not in key and self._replica.has(key)

    def _stored(self, resource: Resource | None) -> Stored | None:
        return self._ledger.stored(resource) if resource and resource.partition != SKIPPED else None

    def _holds(self, stored: Stored, collection: Collection, key: str) -> bool:
        memory = stored.memory
        here = memory.key == key and memory.collection == collection
        return here and memory.origin == self._origin and is_usable(memory)
