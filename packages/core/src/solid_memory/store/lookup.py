"""From a native key to the memory that it stands for.

A key's memories have ids that differ only in a generation number, so writers that race to create
one ask for the same id, and one wins. Only the newest generation holds the key.
"""

from collections.abc import Callable
from typing import NamedTuple

from solid_memory.backends.layout import ERASED, is_member
from solid_memory.backends.resource import SKIPPED, Resource
from solid_memory.model.data import Memory
from solid_memory.model.ids import generation_of, is_uuid, key_stem, keyed_id
from solid_memory.model.mapping import Collection
from solid_memory.repository.edits import Stored
from solid_memory.repository.repository import Repository
from solid_memory.store.values import AnyUser
from solid_memory.store.visibility import App, is_usable


class Found(NamedTuple):
    live: Stored | None = None
    """What the origin sees under the key."""
    foreign_user: str | None = None
    """Set if that is a foreign memory."""
    retired: Stored | None = None
    """The key's newest memory, if the origin can't see it."""
    next_id: str = ""
    """The id for a new memory under the key, if none is live."""
    erased: bool = False
    """The key is the id of a memory that was erased."""

    @property
    def is_unused(self) -> bool:
        """Whether the key has never had a record."""
        return self.live is None and not self.erased and generation_of(self.next_id) == 0


class Lookup:
    """Finds what one app sees under a key."""

    def __init__(self, repository: Repository, app: App) -> None:
        self._repository, self._resources = repository, repository.resources
        self._app, self._origin = app, app.origin

    def find(
        self,
        collection: Collection,
        key: str,
        user: str | AnyUser | None,
        read: Callable[[str], Resource | None],
    ) -> Found:
        """`read` is the backend's for the latest version, or the resources's for a quick one."""
        stem = key_stem(self._origin, *collection, key)
        # Most keys are in their first generation, and then one read settles it.
        latest = self._own(read(keyed_id(stem, 0)))
        if latest and self._holds(latest.memory, collection, key):
            return Found(latest)
        erased = self._resources.last_generation(ERASED + stem)
        newest = self._resources.last_generation(stem, -1 if erased is None else erased)
        # Even the first is read again, as another writer may just have created it.
        latest = None if newest is None else self._own(read(keyed_id(stem, newest)))
        if latest and self._holds(latest.memory, collection, key):
            return Found(latest)
        generation = max((each for each in (erased, newest) if each is not None), default=-1)
        absent = Found(retired=latest, next_id=keyed_id(stem, generation + 1))
        # Foreign memories go by their id, and so does one of ours whose key was taken over.
        name = self._member(key)
        resource = read(name) if name else None
        if resource is None or resource.partition == SKIPPED:
            return absent._replace(erased=bool(name and self._resources.has(ERASED + name)))
        other = self._repository.stored(resource)
        if other and self._holds(other.memory, collection, key):
            return Found(other)
        if other and self._app.shares and user is not None:
            with self._repository.locked_index(refresh=False):
                shown = self._app.shown_for(other.memory, user, self._repository.owners)
            if shown is not None:
                return Found(other, shown)
        return absent

    def shown(
        self, collection: Collection, key: str, user: str | AnyUser | None
    ) -> tuple[Memory | None, str | None]:
        """For a reader: the latest memory under a key and, if it is foreign, its user."""
        memory = self._repository.cached(keyed_id(key_stem(self._origin, *collection, key), 0))
        if memory and self._holds(memory, collection, key):
            return memory, None
        found = self.find(collection, key, user, self._repository.fetch)
        return found.live.memory if found.live else None, found.foreign_user

    def find_for_writing(
        self, collection: Collection, key: str, user: str | AnyUser | None
    ) -> Found:
        """In the resources. Most writes are of a new key, and then one query settles it."""
        stem = key_stem(self._origin, *collection, key)
        could_be_an_id = is_uuid(key) or key.startswith(self._repository.base)
        name = key.removeprefix(self._repository.base) if could_be_an_id else stem
        if not self._resources.has_any(stem, ERASED + stem, name, ERASED + name):
            return Found(next_id=keyed_id(stem, 0))
        return self.find(collection, key, user, self._resources.get)

    def _member(self, key: str) -> str | None:
        if is_uuid(key):
            return key
        name = key.removeprefix(self._repository.base)
        return name if name != key and is_member(name) and self._resources.has(name) else None

    def _own(self, resource: Resource | None) -> Stored | None:
        """One that can't be read is an error: to pass over it could put two under one key."""
        if resource is not None and resource.fault is not None:
            resource = self._repository.fetch(resource.name)
        return self._repository.stored(resource)

    def _holds(self, memory: Memory, collection: Collection, key: str) -> bool:
        here = memory.key == key and memory.collection == collection
        return here and memory.origin == self._origin and is_usable(memory)
