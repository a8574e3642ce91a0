"""The store that a command works on, and the memories that its arguments name."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from solid_memory.errors import InvalidInputError, NotFoundError

if TYPE_CHECKING:
    from solid_memory.model.data import Memory
    from solid_memory.store.memory_store import MemoryStore

SHORT_ID = 8
_SHORTEST_PREFIX = 4


def open_store(location: str | None = None, *, create: bool = False) -> MemoryStore:
    """The store that the command line names. It is closed when the command ends."""
    from solid_memory.store.location import FOLDER, scheme_of
    from solid_memory.store.memory_store import MemoryStore

    context = click.get_current_context()
    options = context.find_root().params
    location = options["store"] if location is None else location
    is_folder = location is not None and scheme_of(location) == FOLDER
    if is_folder and not create and not Path(location or "").expanduser().exists():
        raise NotFoundError(f"there is no store at {location}; `init` or `add` makes one")
    return context.with_resource(MemoryStore(location, allow_public=options["allow_public"]))


def full_id(store: MemoryStore, given: str) -> str:
    """An id or URL as it is, or the one id that starts with what was typed."""
    from solid_memory.model.ids import is_uuid

    given = given.strip()
    if is_uuid(given.lower()):
        return given.lower()
    if len(given) < _SHORTEST_PREFIX or "/" in given:
        return given
    names = [url.removeprefix(store.container) for url in store.list()]
    matches = [name for name in names if is_uuid(name) and name.startswith(given.lower())]
    if given in names or not matches:
        return given
    if len(matches) > 1:
        raise InvalidInputError(f"{given} could be {' or '.join(matches[:3])}")
    return matches[0]


def fetch(store: MemoryStore, given: str) -> Memory:
    memory = store.get(full_id(store, given))
    if memory is None:
        raise NotFoundError(f"there is no memory {given}")
    return memory
