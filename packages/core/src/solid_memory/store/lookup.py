"""Finding the memory that an app's key stands for.

A memory's id is derived from its key and a generation number, which goes up when the key is used
again after a delete or a forget. So writers that race to create a record ask for the same id, and
one wins. Only the newest generation holds the key.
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
    """The result of looking up a key."""

    live: Stored | None = None
    """The memory that the app sees under the key."""
    foreign_user: str | None = None
    """If that is a foreign memory, the user for whom it is shown."""
    retired: Stored | None = None
    """The key's newest memory, if the app can't see it, for example because it is forgotten."""
    next_id: str = ""
    """The id for a new memory under the key, if none is live."""
    erased: bool = False
    """Whether the key is the id of a memory that was erased."""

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
        """Return what a key holds: one of the app's own records, or a foreign memory of `user`.

        `read` reads a resource by its name. Pass `Repository.fetch` for the latest version, or
        `Resources.get` for the local copy, which is quicker.
        """
        stem = key_stem(self._origin, *collection, key)
        # Most keys are in their first generation, and then one read is enough.
        latest = self._parse(read(keyed_id(stem, 0)))
        if latest and self._is_record(latest.memory, collection, key):
            return Found(latest)
        erased = self._resources.last_generation(ERASED + stem)
        newest = self._resources.last_generation(stem, -1 if erased is None else erased)
        # Even the first generation is read again, as another writer may just have created it.
        latest = None if newest is None else self._parse(read(keyed_id(stem, newest)))
        if latest and self._is_record(latest.memory, collection, key):
            return Found(latest)
        generation = max((each for each in (erased, newest) if each is not None), default=-1)
        absent = Found(retired=latest, next_id=keyed_id(stem, generation + 1))
        # The key may be an id. That is how an app names a foreign memory, or one of its own whose
        # key was reused.
        name = self._document_name(key)
        resource = read(name) if name else None
        if resource is None or resource.partition == SKIPPED:
            return absent._replace(erased=bool(name and self._resources.has(ERASED + name)))
        other = self._repository.stored(resource)
        if other and self._is_record(other.memory, collection, key):
            return Found(other)
        if other and self._app.shares and user is not None:
            with self._repository.locked_index(refresh=False):
                foreign_user = self._app.shown_for(other.memory, user, self._repository.owners)
            if foreign_user is not None:
                return Found(other, foreign_user)
        return absent

    def find_for_reading(
        self, collection: Collection, key: str, user: str | AnyUser | None
    ) -> tuple[Memory | None, str | None]:
        """Return the latest memory under a key and, if it is foreign, the user it is shown for."""
        memory = self._repository.cached(keyed_id(key_stem(self._origin, *collection, key), 0))
        if memory and self._is_record(memory, collection, key):
            return memory, None
        found = self.find(collection, key, user, self._repository.fetch)
        return found.live.memory if found.live else None, found.foreign_user

    def find_for_writing(
        self, collection: Collection, key: str, user: str | AnyUser | None
    ) -> Found:
        """Return what a key holds in the local copy. A new key, the usual case, takes one query."""
        stem = key_stem(self._origin, *collection, key)
        could_be_an_id = is_uuid(key) or key.startswith(self._repository.base)
        name = key.removeprefix(self._repository.base) if could_be_an_id else stem
        if not self._resources.has_any(stem, ERASED + stem, name, ERASED + name):
            return Found(next_id=keyed_id(stem, 0))
        return self.find(collection, key, user, self._resources.get)

    def _document_name(self, key: str) -> str | None:
        """Return the name of the document that a key refers to, if the key is an id or a URL."""
        if is_uuid(key):
            return key
        name = key.removeprefix(self._repository.base)
        return name if name != key and is_member(name) and self._resources.has(name) else None

    def _parse(self, resource: Resource | None) -> Stored | None:
        """Return the memory in a resource, or raise if the resource can't be read.

        Skipping an unreadable one could leave two records under one key.
        """
        if resource is not None and resource.fault is not None:
            resource = self._repository.fetch(resource.name)
        return self._repository.stored(resource)

    def _is_record(self, memory: Memory, collection: Collection, key: str) -> bool:
        """Return whether a memory is the app's live record under a key."""
        same_key = memory.key == key and memory.collection == collection
        return same_key and memory.origin == self._origin and is_usable(memory)
