"""`delete`, and what would outlast it or undo it."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from solid_memory.cli import options
from solid_memory.cli.output import confirm_erasing, memory_count, printable
from solid_memory.cli.session import full_id, note_owners_memories, open_store

if TYPE_CHECKING:
    from solid_memory.store.memory_store import MemoryStore

_PLACES_NAMED = 10


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--user", "-u", type=options.LABEL, help="Erase all of this user's memories.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask before erasing all of a user's.")
def delete(ids: tuple[str, ...], user: str | None, yes: bool) -> None:
    """Erase memories for good: by id, or all of a user's."""
    if bool(ids) == (user is not None):
        raise click.UsageError("give either ids or --user")
    store = open_store()
    if user is None:
        targets = list(dict.fromkeys(full_id(store, each) for each in ids))
    else:
        targets = _all_about(store, user, asking=not yes)
    store.delete_many(targets)
    store.close()
    click.echo(f"Erased {memory_count(len(targets))}.")


def _all_about(store: MemoryStore, user: str, *, asking: bool) -> list[str]:
    from solid_memory.view.copying import read_in

    def found() -> list[str]:
        return [memory.id for memory in store.search(user=user, include_forgotten=True)]

    read_in(store)
    store._ledger.check_online()
    note_owners_memories(store, user)
    _note_unlabelled(store, user)
    if (targets := found()) and asking:
        confirm_erasing(printable(f"{memory_count(len(targets))} about {user}"))
    return found() if _stop_sections(store, user) else targets


def _stop_sections(store: MemoryStore, user: str) -> bool:
    """The next change of a file would otherwise bring the user back."""
    from solid_memory.files import registry
    from solid_memory.files.chain import Chain
    from solid_memory.files.projects import described
    from solid_memory.files.sections import Sections

    backend = store._ledger.backend
    stopped = [
        each.owner
        for each in registry.chains(backend)
        if Sections(store, Chain(backend, each.graph, each.owner)).drop_user(user)
    ]
    for owner in stopped:
        note = f"Note: the files of {described(owner)} no longer become memories about {user}."
        click.echo(printable(note), err=True)
    return bool(stopped)


def _note_unlabelled(store: MemoryStore, user: str) -> None:
    from solid_memory.backends.resource import FORGOTTEN, app_partition

    places = set()
    for partition, shelf in store._ledger.backend.replica.shelves():
        origin, *collection = json.loads(shelf or '[""]')
        if user in collection and partition.removeprefix(FORGOTTEN) == app_partition(origin):
            places.add(f"{origin} has records in {'/'.join(collection)}")
    for place in sorted(places)[:_PLACES_NAMED]:
        note = f"Note: {place}. They have no user, so they stay; delete them there, or by id."
        click.echo(printable(note), err=True)


COMMANDS = (delete,)
