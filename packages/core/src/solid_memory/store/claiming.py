"""Updating stored records when an app changes which user each of its collections belongs to."""

import json
from collections.abc import Callable, Iterator

from solid_memory.backends.resource import FORGOTTEN, app_partition, user_partition
from solid_memory.model.data import Memory, Values, has_lost_labels
from solid_memory.model.fields import FIELDS
from solid_memory.model.ids import new_id
from solid_memory.model.mapping import Collection
from solid_memory.repository.edits import Edit
from solid_memory.repository.erasure import erase_unchanged
from solid_memory.repository.repository import Repository
from solid_memory.repository.retry import until_done
from solid_memory.store.location import is_same_place
from solid_memory.store.lookup import Lookup
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.visibility import App

UserOf = Callable[[Collection], str | None]
"""A function from a collection to the user that it belongs to, if there is one."""
_BATCH = 500


def claim(
    repository: Repository, app: App, user_of: UserOf, *, overrule: bool, refresh: bool
) -> None:
    """Set the user of an origin's records, as `View.claim` describes."""

    def is_wanted(partition: str, collection: Collection) -> bool:
        if not (overrule or partition == app_partition(app.origin)):
            return False
        label = app.label(user_of(collection))
        return label is not None and partition != user_partition(label)

    def edit(memory: Memory) -> Edit | None:
        stored = repository.read_local(memory.id)
        values = _user_fields(memory, app.label(user_of(memory.collection)))
        return stored and Edit(memory.id, values, stored, housekeeping=True)

    def attempt() -> bool | None:
        is_done = True
        for batch in _records(repository, app.origin, is_wanted, refresh=refresh):
            is_done &= None not in repository.save(list(filter(None, map(edit, batch))))
        return is_done or None

    until_done(attempt)


def hand_over(
    source: MemoryStore,
    app: App,
    user_of: UserOf,
    store_of: Callable[[str], MemoryStore],
) -> None:
    """Move an app's records to their users' stores.

    Each is copied before it is erased. So a crash can leave it in both stores, and calling this
    again finishes the move.
    """
    repository = source.repository.acting_as(app.origin)

    def attempt() -> bool | None:
        is_done = True
        for batch in _records(repository, app.origin, lambda _, c: bool(user_of(c)), refresh=True):
            by_user: dict[str, list[Memory]] = {}
            for memory in batch:
                if label := app.label(user_of(memory.collection)):
                    by_user.setdefault(label, []).append(memory)
            for user, memories in by_user.items():
                target = store_of(user)
                if target is not source and not is_same_place(target.location, source.location):
                    _copy(target.repository.acting_as(app.origin), app, user, memories)
                    etags = {memory.id: memory.etag for memory in memories}
                    is_done &= len(erase_unchanged(repository, etags)) == len(etags)
            repository.scrub()  # A later erasure of the user will not look in this store.
        return is_done or None

    until_done(attempt)


def collections_of(repository: Repository, origin: str) -> list[tuple[str, Collection]]:
    """Return each pair of a partition and a collection in which an origin has records."""
    found = ((name, json.loads(key)) for name, key, _ in repository.resources.collections() if key)
    return [(name, tuple(collection)) for name, (by, *collection) in found if by == origin]


def _user_fields(memory: Memory, user: str | None) -> Values:
    """Return the fields that give a record a user. One that had no user becomes private."""
    return {"user": user and str(user), "private": memory.private or memory.user is None}


def _records(
    repository: Repository, origin: str, wants: Callable[[str, Collection], bool], *, refresh: bool
) -> Iterator[list[Memory]]:
    """Yield, in batches, an origin's records in the partitions and collections that are wanted."""
    if refresh:
        repository.refresh()
    pairs = collections_of(repository, origin)
    wanted = {(n, c) for n, c in pairs if wants(n.removeprefix(FORGOTTEN), c)}
    for name in sorted({name for name, _ in wanted}):
        with repository.locked_index(refresh=False) as index:
            found = [
                memory
                for memory in index.partitions([name])[0].live()
                if memory.origin == origin and (name, memory.collection) in wanted
                if not has_lost_labels(memory)
            ]
        yield from (found[start : start + _BATCH] for start in range(0, len(found), _BATCH))


def _copy(target: Repository, app: App, user: str, memories: list[Memory]) -> None:
    """Store records in another store, except where their key has a newer record there."""
    lookup = Lookup(target, app)

    def edit(memory: Memory) -> Edit | None:
        values = {name: getattr(memory, name) for name in FIELDS if name != "embedding_ref"}
        values |= _user_fields(memory, user)
        found = lookup.find(memory.collection, memory.key or "", None, target.resources.get)
        if found.is_unused:
            return Edit(found.next_id, values)
        if not memory.is_barred:
            existing = found.live
            is_newer = existing and existing.memory.updated < memory.updated
            return Edit(existing.memory.id, values, existing) if existing and is_newer else None
        # The key is in use, so store the tombstone under a new one, where it still blocks the text.
        name = new_id(labelled=True)
        return Edit(name, values | {"key": name})

    def attempt() -> bool | None:
        target.refresh()
        edits = list(filter(None, map(edit, pending)))
        failed = {e.values["key"] for e, m in zip(edits, target.save(edits), strict=True) if not m}
        pending[:] = [memory for memory in pending if memory.key in failed]
        return None if pending else True

    pending = list(memories)
    until_done(attempt)
