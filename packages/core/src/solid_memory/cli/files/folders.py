"""The `files` commands that work on a folder: `sync`, `push`, `stage`, `status` and `diff`."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from solid_memory.cli.files.naming import named_owner, owner_option
from solid_memory.cli.output import print_exactly, printable
from solid_memory.cli.session import open_store
from solid_memory.errors import InvalidInputError

if TYPE_CHECKING:
    from solid_memory.files.folder.pushing import Missing, Remote
    from solid_memory.files.folder.synced import Difference, Synced, SyncedFolder

_TOKEN = "SOLID_MEMORY_FILES_TOKEN"
_OUTCOMES = {
    "pushed": "Pushed {}",
    "merged": "Merged {}",
    "deleted": "Deleted {}",
    "conflict": "Pushed your side of a conflict as {}",
    "kept": "Kept {}, which you deleted, as it was edited elsewhere",
    "restored": "Restored {}, which was deleted elsewhere, as you edited it",
}


def _folder_command(*, create: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that adds the folder options, and passes the command a `SyncedFolder`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
        @click.option("--name", metavar="PROJECT", help="The project's name on all machines.")
        @click.option("--exclude", multiple=True, metavar="GLOB", help="Don't sync these paths.")
        @click.option(
            "--server",
            metavar="URL",
            envvar="SOLID_MEMORY_FILES_SERVER",
            show_envvar=True,
            help="Sync through a file memory server instead of opening the store.",
        )
        @click.option("--token-file", type=click.Path(path_type=Path), help=f"Default: ${_TOKEN}.")
        @owner_option
        @functools.wraps(command)
        def run(
            folder: Path,
            name: str | None,
            exclude: tuple[str, ...],
            server: str | None,
            token_file: Path | None,
            owner: tuple[str, str, str] | None,
            **rest: Any,
        ) -> None:
            from solid_memory.files.folder.synced import SyncedFolder

            project, route = named_owner(name, owner), _choose_route(folder, server, token_file)
            remote = _open_remote(route, create)
            command(
                SyncedFolder(remote, folder, project, exclude=exclude or None, route=route), **rest
            )

        return run

    return decorate


def _choose_route(folder: Path, server: str | None, token_file: Path | None) -> dict[str, str]:
    """Return the store or server to sync with, as given in the options or else as last saved.

    The saved choice lets an agent's hook reach the same place without repeating the options.
    """
    from solid_memory.files.folder.synced import saved_route
    from solid_memory.store.location import FOLDER, resolve_location, scheme_of

    store, saved = click.get_current_context().find_root().params["store"], saved_route(folder)
    token = {"token_file": str(token_file.absolute())} if token_file else {}
    if server:
        return (saved if saved.get("server") == server else {"server": server}) | token
    if store is None:
        return saved | token
    is_path = scheme_of(resolve_location(store)) == FOLDER
    return {"store": str(Path(store).expanduser().absolute()) if is_path else store}


def _open_remote(route: dict[str, str], create: bool) -> Remote:
    if "server" not in route:
        from solid_memory.files.memory import FileMemory

        return FileMemory(open_store(route.get("store"), create=create))
    from solid_memory.files.service.client import Connection

    token = os.environ.get(_TOKEN, "")
    if path := route.get("token_file"):
        try:
            token = Path(path).read_text("utf-8-sig", "replace")
        except OSError as error:
            raise InvalidInputError(f"can't read the token in {path}: {error.strerror}") from None
    if not token.strip():
        raise InvalidInputError(f"a server needs a token, in --token-file or ${_TOKEN}")
    return click.get_current_context().with_resource(Connection(route["server"], token.strip()))


@click.command()
@_folder_command(create=True)
@click.option("--adopt", is_flag=True, help="Rename DIR to DIR.original, and put the link there.")
@click.option(
    "--missing",
    type=click.Choice(["upload", "drop"]),
    help="What to do with synced files that the store no longer has.",
)
@click.option("--quiet", "-q", is_flag=True, help="Print only conflicts and errors.")
def sync(folder: SyncedFolder, adopt: bool, missing: Missing | None, quiet: bool) -> None:
    """Push DIR's edits, and pull those of your other machines.

    If DIR is new or empty, it becomes a link to the merged files. If it has files of its own, they
    are pushed and never changed, and the link is DIR.synced.

    The folder remembers --name, --exclude and --server, so you need to give them only once.
    """
    done = folder.sync(adopt=adopt, missing=missing)
    _report(done, quiet)
    if not quiet:
        click.echo(printable(f"The files are in {done.link}"))
        if done.link and done.link.suffix == ".synced":
            click.echo(
                "Your own folder was left as it is. Point the agent at that link, or repeat "
                "with --adopt."
            )


@click.command()
@_folder_command(create=True)
def push(folder: SyncedFolder) -> None:
    """Push DIR's edits without changing any local files."""
    _report(folder.push(), quiet=False)


@click.command()
@_folder_command(create=False)
def stage(folder: SyncedFolder) -> None:
    """Write the stored files to a new folder, and print its path."""
    click.echo(folder.stage())


@click.command()
@_folder_command(create=False)
def status(folder: SyncedFolder) -> None:
    """Show what a sync would push and pull."""
    found = folder.status()
    lines = [
        *(f"{_change(each)} here: {each.path}" for each in found.outgoing),
        *(f"{_change(each)} elsewhere: {each.path}" for each in found.incoming),
        *(f"Conflict: {path}" for path in found.conflicts),
    ]
    for line in (lines or ["Up to date."]) + [f"Left out: {path}" for path in found.left_out]:
        click.echo(printable(line))


@click.command()
@_folder_command(create=False)
@click.option("--incoming", is_flag=True, help="Show the other machines' edits instead.")
def diff(folder: SyncedFolder, incoming: bool) -> None:
    """Show the edits in DIR that have not been pushed."""
    from solid_memory.files.diff import file_diff

    found = folder.status()
    for each in found.incoming if incoming else found.outgoing:
        print_exactly(file_diff(*each))


def _change(difference: Difference) -> str:
    return "Added" if difference.old is None else "Deleted" if difference.new is None else "Changed"


def _report(done: Synced, quiet: bool) -> None:
    lines = [_OUTCOMES[outcome].format(path) for outcome, path in done.pushed]
    lines += [f"Pulled {path}" for path in done.pulled if ("merged", path) not in done.pushed]
    lines += [f"Removed {path}" for path in done.removed]
    lines += [f"Left out {path}" for path in done.left_out if lines]
    for line in () if quiet else lines or ["Up to date."]:
        click.echo(printable(line))
    for path in done.conflicts:
        note = f"Conflict: {path} holds another version. Take what you need, and delete it."
        click.echo(printable(note), err=True)


COMMANDS = (sync, push, stage, status, diff)
