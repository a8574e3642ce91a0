"""The commands for setting up: `init` and `plugins`."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from solid_memory.cli import options
from solid_memory.cli.output import print_json, print_table, printable
from solid_memory.cli.session import open_store
from solid_memory.errors import AccessError, DeniedError, InvalidInputError, SolidMemoryError
from solid_memory.plugins.registry import get_plugins

if TYPE_CHECKING:
    from solid_memory.solid.discovery import StoreDiscovery
    from solid_memory.solid.login.auth import SolidAuth
    from solid_memory.store.memory_store import MemoryStore


@click.command()
@click.argument("location", required=False)
@click.option(
    "--owner",
    "owners",
    type=options.LABEL,
    multiple=True,
    help="A user label by which agents know you. Repeatable; replaces the saved labels.",
)
@click.option("--pod", is_flag=True, help="Switch to your pod's store, creating it if needed.")
def init(location: str | None, owners: tuple[str, ...], pod: bool) -> None:
    """Set up a store, and say which user labels mean you.

    LOCATION is a folder or a pod container's URL, and becomes your default store. If you are logged
    in and have not chosen a default store, the store in your pod becomes the default. It is created
    if it does not exist.
    """
    from solid_memory.store.location import chosen_location, resolve_location, set_default_location

    named, before = (
        location or click.get_current_context().find_root().params["store"],
        resolve_location(None),
    )
    if pod and named:
        raise click.UsageError("give either --pod or a location")
    if pod or not (named or chosen_location()):
        location = _store_in_pod(required=pod)
    store = open_store(location, create=True)
    saved, is_guest = store.owners(), _is_guest(store)
    labels = list(owners or saved)
    if is_guest and labels != list(saved):
        raise AccessError("this store is someone else's, so --owner would change their labels")
    if not owners and not is_guest and sys.stdin.isatty():
        answer = click.prompt(
            "By which user labels do your agents know you? (comma-separated, or none)",
            default=", ".join(labels),
            show_default=bool(labels),
        )
        labels = [label.strip() for label in answer.split(",") if label.strip()]
    if not is_guest:
        store.set_owners(labels)
        _register_in_type_index(store)
    if dropped := [label for label in saved if label not in labels]:
        click.echo(
            printable(f"Note: {' and '.join(dropped)} no longer means you, on any machine."),
            err=True,
        )
    click.echo(f"The store is at {printable(store.location)}.")
    if location is not None:
        set_default_location(location)
        click.echo("It is now your default store.")
        _note_other_stores(before, store)
    if labels:
        who = printable(" or ".join(labels))
        click.echo(f"Agents that act for {who} also see the memories that have no user.")
    else:
        click.echo(
            "Only MCP assistants that act for you see the memories that have no user. "
            "For other agents: init --owner LABEL"
        )


def _current_person(login: SolidAuth) -> StoreDiscovery:
    """Return the logged-in person, cached so that their profile and type index are read once."""
    from solid_memory.solid.discovery import StoreDiscovery

    context = click.get_current_context()
    if __name__ not in context.meta:
        context.meta[__name__] = context.with_resource(StoreDiscovery(str(login.webid), login))
    person: StoreDiscovery = context.meta[__name__]
    return person


def _store_in_pod(*, required: bool) -> str | None:
    """Return the URL that the user's pod has or should have for a store, or None if logged out."""
    from solid_memory.solid.login.saved import current_login, required_login

    if (login := required_login() if required else current_login()) is None:
        return None
    me = _current_person(login)
    if len(found := me.stores()) > 1:
        raise InvalidInputError(f"you have several stores; give init one of {', '.join(found)}")
    return found[0] if found else me.storage + "memories/"


def _login_for(store: MemoryStore) -> SolidAuth | None:
    from solid_memory.solid.login.saved import default_auth

    is_pod = store.location.startswith(("http:", "https:"))
    return default_auth(store.container) if is_pod else None


def _is_guest(store: MemoryStore) -> bool:
    """Return whether the store is in a pod whose access rules this login may not read."""
    if _login_for(store):
        try:
            store.access()
        except AccessError as error:
            return isinstance(error, DeniedError)
    return False


def _register_in_type_index(store: MemoryStore) -> None:
    """List the store in the user's type index, if it is in their own pod and none is listed."""
    if login := _login_for(store):
        try:
            me = _current_person(login)
            if not (stores := me.stores()):
                if store.container.startswith(me.storage):
                    me.register(store.container)
            elif store.container not in stores:
                note = f"Note: your other machines will go on finding {stores[0]}"
                click.echo(printable(note), err=True)
        except SolidMemoryError as error:
            click.echo(printable(f"Note: it is not in your type index: {error}"), err=True)


def _note_other_stores(before: str, store: MemoryStore) -> None:
    """Tell the user if the previous default store still takes precedence or holds memories."""
    from solid_memory.backends.sqlite.backend import FILE_NAME
    from solid_memory.store.location import ENVIRONMENT_VARIABLE, is_same_place

    if is_same_place(before, store.location):
        return
    if os.environ.get(ENVIRONMENT_VARIABLE):
        click.echo(f"Note: ${ENVIRONMENT_VARIABLE} names another, and comes first.", err=True)
    elif Path(before, FILE_NAME).is_file():
        quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
        command = quoted(["solid-memory", "copy", before, store.location])
        click.echo(printable(f"To bring your earlier memories along: {command}"))
        click.echo("Then delete that folder, which erasing in the new store will not reach.")


@click.command()
@options.as_json
def plugins(as_json: bool) -> None:
    """Show the installed plugins and what they supply."""
    found = get_plugins().describe()
    if as_json:
        print_json(plugin._asdict() for plugin in found)
        return
    rows = []
    for plugin in found:
        lines = [
            f"{kind.replace('_', ' ')}: {', '.join(names)}"
            for kind, names in plugin.supplies.items()
        ]
        lines += [f"BROKEN: {plugin.error}"] if plugin.error else []
        rows.append((plugin.name, plugin.package or "", "; ".join(lines)))
    print_table(("PLUGIN", "PACKAGE", "SUPPLIES"), rows)


COMMANDS = (init, plugins)
