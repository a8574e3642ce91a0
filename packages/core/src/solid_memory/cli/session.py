"""Opening the store for a command, and finding the memories that its arguments name."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from solid_memory.errors import DocumentError, InvalidInputError, NotFoundError

if TYPE_CHECKING:
    from solid_memory.model.data import Memory
    from solid_memory.store.memory_store import MemoryStore

_SHORT_ID_LENGTH = 8
_SHORTEST_PREFIX = 4


def open_store(location: str | None = None, *, create: bool = False, **more: Any) -> MemoryStore:
    """Open the store that the command line selects. Call this from inside a Click command.

    The `--allow-public` and `--offline` options are applied to it.

    Args:
        location: The folder or URL to open. The default is `--store`, or else the default store.
        create: Accept a folder that does not exist yet.
        **more: More arguments for `MemoryStore`.

    Returns:
        The store, which is closed when the command ends.

    Raises:
        NotFoundError: If the named folder does not exist and `create` is false.
        InvalidInputError: If the location is ":memory:", or is not valid.
    """
    from solid_memory.store.location import FOLDER, IN_MEMORY, scheme_of
    from solid_memory.store.memory_store import MemoryStore

    context = click.get_current_context()
    options = context.find_root().params
    location = options["store"] if location is None else location
    if location == IN_MEMORY:
        raise InvalidInputError(f"a store at {IN_MEMORY} would be gone when the command ends")
    is_folder = location is not None and scheme_of(location) == FOLDER
    if is_folder and not create and not Path(location or "").expanduser().exists():
        raise NotFoundError(f"there is no store at {location}; `init` or `add` makes one")
    more |= {"offline": options["offline"]}
    return context.with_resource(
        MemoryStore(location, allow_public=options["allow_public"], **more)
    )


def full_id(store: MemoryStore, given: str) -> str:
    """Expand an id prefix or a mem0 id to a memory's id. Return anything else unchanged."""
    from solid_memory.model.ids import is_uuid

    given = given.strip()
    if "/" in given or not given:
        return given
    if is_uuid(given.lower()):
        return given.lower() if _exists(store, given.lower()) else _id_for_key(store, given)
    repository = store.repository
    repository.refresh()
    matches = list(filter(is_uuid, repository.resources.names(given.lower())))
    if not matches or repository.resources.has(given):
        return given
    if len(given) < _SHORTEST_PREFIX:
        raise InvalidInputError(f"give at least {_SHORTEST_PREFIX} characters of an id")
    if len(matches) > 1:
        raise InvalidInputError(f"{given} could be {' or '.join(matches[:3])}")
    return matches[0]


def short_id(store: MemoryStore, memory_id: str) -> str:
    """Return the first few characters of an id, or all of it if those would be ambiguous."""
    from solid_memory.model.ids import is_uuid

    start = memory_id[:_SHORT_ID_LENGTH]
    is_enough = is_uuid(memory_id) and len(store.repository.resources.names(start)) == 1
    return start if is_enough else memory_id


def _exists(store: MemoryStore, memory_id: str) -> bool:
    try:
        return store.get(memory_id) is not None
    except DocumentError:
        return True


def _id_for_key(store: MemoryStore, key: str) -> str:
    """Return the id of the only memory with this key, since mem0 shows keys as its ids."""
    found = [memory.id for memory in store.all() if memory.key == key]
    return found[0] if len(found) == 1 else key.lower()


def note_owners_memories(store: MemoryStore, user: str | None) -> None:
    """Warn that `--user` matches only one of the owner's labels, although their agents see more."""
    if user is not None and user in store.owners():
        click.echo(
            "Note: this leaves out your memories with no user, or with another of your labels.",
            err=True,
        )


def require_memory(store: MemoryStore, given: str) -> Memory:
    """Return the memory that an ID argument names, or raise `NotFoundError`."""
    memory = store.get(full_id(store, given))
    if memory is None:
        raise NotFoundError(f"there is no memory {given}")
    return memory
