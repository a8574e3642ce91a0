"""The `files` commands that work on a project in the store, without a local folder."""

from __future__ import annotations

from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import click

from solid_memory.cli import options
from solid_memory.cli.files.naming import named_owner, owner_option
from solid_memory.cli.output import (
    confirm_erasing,
    local_time,
    print_exactly,
    print_json,
    print_table,
    printable,
)
from solid_memory.cli.session import open_store
from solid_memory.errors import InvalidInputError, NotFoundError

if TYPE_CHECKING:
    from solid_memory.files.memory import FileMemory
    from solid_memory.files.wire import Owner

_graph_option = click.option("--graph", metavar="IRI", help="Default: the graph of synced folders.")


def _normalise_path(path: str) -> str:
    return PurePath(path).as_posix()


def _project_options(command: options.F) -> options.F:
    name = click.option("--name", metavar="PROJECT", help="Required if there are several projects.")
    return name(owner_option(_graph_option(command)))


def _open(graph: str | None, *, create: bool = False) -> FileMemory:
    from solid_memory.files.memory import FileMemory
    from solid_memory.files.projects import GRAPH

    return FileMemory(open_store(create=create), graph or GRAPH)


def _open_project(
    name: str | None, owner: tuple[str, str, str] | None, graph: str | None
) -> tuple[FileMemory, Owner]:
    """Return the file memory and the project that the options name, or else its only project."""
    from solid_memory.files.projects import display_name

    wanted, files = named_owner(name, owner), _open(graph)
    known = files.owners()
    if not known:
        raise NotFoundError("the store has no files yet; sync a folder that has some")
    listed = ", ".join(sorted(map(display_name, known)))
    if wanted is None:
        if len(known) != 1:
            raise InvalidInputError(f"give --name; the store's projects are: {listed}")
        return files, known[0]
    if wanted not in known:
        raise NotFoundError(f"there is no project {display_name(wanted)}; the store has: {listed}")
    return files, wanted


@click.command("list")
@_graph_option
@options.as_json
def list_(graph: str | None, as_json: bool) -> None:
    """List the store's projects."""
    from solid_memory.files.projects import display_name

    files, found = _open(graph), []
    for owner in sorted(files.owners(), key=display_name):
        if snapshot := files.read(owner):
            count = sum(not head.tombstone for head in snapshot.files.values())
            found.append((display_name(owner), count, snapshot.committed_at))
    if as_json:
        print_json(
            dict(zip(("name", "files", "committed_at"), each, strict=True)) for each in found
        )
    else:
        rows = [(name, f"{count:,}", _when(when)) for name, count, when in found]
        print_table(("PROJECT", "FILES", "CHANGED"), rows)


@click.command()
@click.argument("path", required=False, type=_normalise_path)
@_project_options
@click.option("--limit", "-n", type=click.IntRange(0), default=20, show_default=True)
@options.as_json
def log(path: str | None, limit: int, as_json: bool, **project: Any) -> None:
    """List the commits of a project or of one file, newest first."""
    files, owner = _open_project(**project)
    if path is not None:
        files.show(owner, path)
    commits = [
        {
            "number": number,
            "change": "deleted" if file.text is None else "changed" if file.parent else "added",
            **{
                name: getattr(file, name)
                for name in ("path", "revision", "committed_at", "harness")
            },
        }
        for number, file, _ in islice(files.log(owner, path), limit)
    ]
    if as_json:
        print_json(commits)
    else:
        rows = [
            (str(c["number"]), _when(c["committed_at"]), c["change"], c["path"]) for c in commits
        ]
        print_table(("COMMIT", "WHEN", "CHANGE", "PATH"), rows)


@click.command()
@click.argument("path", required=False, type=_normalise_path)
@_project_options
@click.option("--at", type=int, metavar="COMMIT", help="A number from the log. Default: the last.")
@click.option("--diff", is_flag=True, help="Show what that revision changed.")
def show(path: str | None, at: int | None, diff: bool, **project: Any) -> None:
    """Print a file exactly as it was after a commit."""
    from solid_memory.files.diff import file_diff

    files, owner = _open_project(**project)
    number, file, previous = files.show(owner, path, at)
    if diff:
        old = files.show(owner, at=previous).file.text if previous else None
        print_exactly(file_diff(file.path, old, file.text))
    elif file.text is None:
        raise NotFoundError(f"commit {number} deleted {file.path!r}; --at {previous} shows it")
    else:
        print_exactly(file.text)


@click.command()
@click.argument("path", type=_normalise_path)
@_project_options
def rm(path: str, **project: Any) -> None:
    """Delete a file on every machine. Its history stays."""
    from solid_memory.files.wire import Intent

    files, owner = _open_project(**project)
    files.commit(Intent.after(files.read(owner), owner, path, None))
    click.echo(printable(f"Deleted {path}. Each folder follows at its next sync."))


@click.command()
@_project_options
@click.option("--user", "-u", type=options.LABEL, help="The memories' user. Default: you.")
@click.option("--stop", is_flag=True, help="Erase those memories, and make no more.")
def remember(user: str | None, stop: bool, **project: Any) -> None:
    """Keep a memory for each section of a project's Markdown files, from now on."""
    files, owner = _open_project(**project)
    if stop:
        files.stop_remembering(owner)
        click.echo("The files' sections are no longer memories.")
    else:
        count = files.remember(owner, user)
        click.echo(f"Sections that are now memories, and will follow their files: {count:,}")


@click.command()
@_project_options
@click.option("--yes", "-y", is_flag=True, help="Don't ask for confirmation.")
def erase(yes: bool, **project: Any) -> None:
    """Permanently erase a project's files and all their history from the store."""
    from solid_memory.files.projects import display_name

    if project["name"] is None and not project["owner"]:
        raise click.UsageError("name the project to erase, with --name")
    files, owner = _open_project(**project)
    what = printable(f"every revision of every file of {display_name(owner)}")
    if not yes:
        confirm_erasing(what)
    files.erase(owner)
    files.store.close()
    click.echo(f"Erased {what}. Its sections are memories no longer.")
    click.echo("Synced folders keep their copies until you sync each with --missing drop.")


@click.command()
@_graph_option
@click.option("--files", type=int, help="The most files in a project, counting deleted ones.")
@click.option("--file-bytes", type=int, help="The most bytes in one file.")
@click.option("--total-bytes", type=int, help="The most bytes in a project's current files.")
def limits(graph: str | None, **given: int | None) -> None:
    """Show or change the limits on each project."""
    from msgspec.structs import asdict

    from solid_memory.files.wire import FileLimits

    changes = options.only_given(given)
    files = _open(graph, create=bool(changes))
    wanted = asdict(files.limits()) | changes
    if changes:
        files.register(FileLimits(**wanted))
    for name, value in wanted.items():
        click.echo(f"{name.replace('_', ' ')}: {value:,}")


def _when(moment: str) -> str:
    """Format a commit's time in the local time zone."""
    from solid_memory.model.times import parse_time

    return local_time(parse_time(moment))


COMMANDS = (list_, log, show, rm, remember, erase, limits)
