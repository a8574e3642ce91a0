"""Bringing stored records in line when an app changes which collections are whose."""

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
_AT_ONCE = 500


def claim(
    repository: Repository,
    app: App,
    user_of: UserOf,
    *,
    overrule: bool,
    refresh: bool,
) -> None:
    """Set the user of an origin's records, as `View.claim` describes."""

    def is_due(partition: str, collection: Collection) -> bool:
        if not (overrule or partition == app_partition(app.origin)):
            return False
        label = app.label(user_of(collection))
        return label is not None and partition != user_partition(label)

    def edit(memory: Memory) -> Edit | None:
        stored = repository.read_local(memory.id)
        values = _labels(memory, app.label(user_of(memory.collection)))
        return stored and Edit(memory.id, values, stored, housekeeping=True)

    def attempt() -> bool | None:
        is_done = True
        for batch in _records(repository, app.origin, is_due, refresh=refresh):
            is_done &= None not in repository.save(list(filter(None, map(edit, batch))))
        return is_done or None

    until_done(attempt)


def hand_over(
    source: MemoryStore,
    app: App,
    user_of: UserOf,
    store_of: Callable[[str], MemoryStore],
) -> None:
    """Move records to their users' stores. A crash leaves each in both, and a repeat finishes."""
    repository = source.repository.acting_as(app.origin)

    def attempt() -> bool | None:
        is_done = True
        for batch in _records(
            repository, app.origin, lambda _, where: bool(user_of(where)), refresh=True
        ):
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


def places(repository: Repository, origin: str) -> list[tuple[str, Collection]]:
    """Return each partition that holds an origin's records, once for each of their collections."""
    found = ((name, json.loads(key)) for name, key, _ in repository.resources.collections() if key)
    return [(name, tuple(collection)) for name, (its, *collection) in found if its == origin]


def _labels(memory: Memory, user: str | None) -> Values:
    return {"user": user and str(user), "private": memory.private or memory.user is None}


def _records(
    repository: Repository, origin: str, is_due: Callable[[str, Collection], bool], *, refresh: bool
) -> Iterator[list[Memory]]:
    """Yield, in batches, an origin's records in the partitions and collections that are due."""
    if refresh:
        repository.refresh()
    due = {(n, c) for n, c in places(repository, origin) if is_due(n.removeprefix(FORGOTTEN), c)}
    for name in sorted({name for name, _ in due}):
        with repository.locked_index(refresh=False) as index:
            found = [
                memory
                for memory in index.partitions([name])[0].live()
                if memory.origin == origin and (name, memory.collection) in due
                if not has_lost_labels(memory)
            ]
        yield from (found[start : start + _AT_ONCE] for start in range(0, len(found), _AT_ONCE))


def _copy(target: Repository, app: App, user: str, memories: list[Memory]) -> None:
    """Store records in another store, except where their key has a later record there."""
    lookup = Lookup(target, app)

    def edit(memory: Memory) -> Edit | None:
        values = {name: getattr(memory, name) for name in FIELDS if name != "embedding_ref"}
        values |= _labels(memory, user)
        found = lookup.find(memory.collection, memory.key or "", None, target.resources.get)
        if found.is_unused:
            return Edit(found.next_id, values)
        if not memory.is_barred:
            there = found.live
            is_later = there and there.memory.updated < memory.updated
            return Edit(there.memory.id, values, there) if there and is_later else None
        # Its key is taken, but its tombstone must go on keeping its text out.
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
