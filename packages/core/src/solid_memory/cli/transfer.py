"""The commands that move and check data: `import`, `export`, `copy` and `validate`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from solid_memory.cli import options
from solid_memory.cli.output import local_time, memory_count, print_json, print_table, printable
from solid_memory.cli.session import note_owners_memories, open_store
from solid_memory.errors import NotFoundError

if TYPE_CHECKING:
    from solid_memory.store.memory_store import MemoryStore
    from solid_memory.transfer.imported import Imported

_MAX_USERS_NAMED = 10
_TEXT_WIDTH = 200


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--user", "-u", type=options.LABEL, help="The user for records that have none.")
@click.option("--format", "-f", metavar="NAME", help="Default: detected from the file.")
@click.option("--dry-run", "-n", is_flag=True, help="Show what would happen, and write nothing.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2027.")
def import_(files: tuple[str, ...], dry_run: bool, **choices: Any) -> None:
    """Import memories from files.

    A FILE can be a solid-memory export, JSON from mem0 or the MCP memory server, CSV, Markdown
    notes or a pasted list. It can also be a folder of Markdown notes, or "-" for the standard
    input.

    If any record is invalid, nothing is imported. Importing a file again adds no duplicates, and
    does not bring back what you have forgotten or erased.
    """
    from solid_memory.transfer.importing import import_memories

    sources = (sys.stdin.buffer if file == "-" else file for file in files)
    done = import_memories(_open_target(dry_run), *sources, dry_run=dry_run, **choices)
    for line in _summary(done, dry_run):
        click.echo(printable(line))
    if dry_run and done.imported and done.preview:
        click.echo("\nThe first of them:")
        rows = [
            (local_time(m.created)[:10], m.user or "", m.text[:_TEXT_WIDTH]) for m in done.preview
        ]
        print_table(("CREATED", "USER", "TEXT"), rows)
    if done.clashing:
        raise SystemExit(1)


def _open_target(dry_run: bool) -> MemoryStore:
    """Open the store to import into. A dry run uses an empty one if the store does not exist."""
    from solid_memory.store.location import IN_MEMORY
    from solid_memory.store.memory_store import MemoryStore

    try:
        return open_store(create=not dry_run)
    except NotFoundError:
        if not dry_run:
            raise
        return click.get_current_context().with_resource(MemoryStore(IN_MEMORY))


def _summary(done: Imported, dry_run: bool) -> list[str]:
    """Return the lines that tell the user what an import did."""
    verb = "Would import" if dry_run else "Imported"
    lines = [f"{verb} {done.imported:,} of {memory_count(done.found)} ({', '.join(done.formats)})."]
    others = {
        "In place of an older version": done.replaced,
        "Here already": done.unchanged,
        "Repeats of an earlier record": done.repeated,
        "Different here, and left so": done.kept,
        "Forgotten or erased here, and left so": done.withheld,
        "NOT imported, as something else here has or had their key": done.clashing,
        "Forgotten here too, as the export says they were forgotten": done.forgotten,
        "Erased here too, as the export says they were erased": done.erased,
        **{f"Left out: {reason}": count for reason, count in done.left_out.items()},
    }
    lines += [f"{count:>8,}  {what}" for what, count in others.items() if count]
    if not done.imported:
        return lines
    users = sorted(user for user in done.seen_by if user is not None)
    if len(users) > _MAX_USERS_NAMED:
        lines.append(f"The agents of {len(users):,} users will see those about their own user.")
    elif users:
        whose = "them" if len(users) == 1 else "those about their own user"
        lines.append(f"Agents that act for {' or '.join(users)} will see {whose}.")
    if None in done.seen_by:
        advice = "Give --user, or run" if dry_run else "If they are about you, run"
        lines.append("Only MCP assistants that act for you will see those with no user.")
        lines.append(f"{advice}: init --owner LABEL")
    if not done.seen_by:
        lines.append("They are forgotten, or private to the apps that wrote them.")
    return lines


@click.command()
@click.argument("file", required=False)
@click.option("--format", "-f", metavar="NAME", help="Default: from FILE's suffix, or else jsonl.")
@click.option("--user", "-u", type=options.LABEL, help="Export only this user's memories.")
@options.tenant
@click.option("--unclaimed", is_flag=True, help="With --user, add records that may be theirs.")
@click.option("--include-forgotten", is_flag=True, help="Add forgotten memories to .md or .csv.")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
def export(file: str | None, **choices: Any) -> None:
    """Write the store's memories to FILE.

    Use .jsonl or .trig for a complete backup, and .md or .csv for people to read. If FILE is "-" or
    is not given, the export goes to the standard output.
    """
    from solid_memory.transfer.exporting import export_memories

    if file is None and sys.stdout.isatty():
        raise click.UsageError("name a FILE, such as memories.jsonl or memories.md")
    store = open_store()
    note_owners_memories(store, choices["user"])
    path = None if file == "-" else file
    done = export_memories(store, path or sys.stdout.buffer, **choices)
    sys.stdout.buffer.flush()
    notes = {
        "of them forgotten": done.forgotten,
        "forgotten left out": done.hidden,
        "unreadable or unrelated documents left out (see validate)": done.skipped,
        "left out that have no user but may be theirs (--unclaimed adds them)": done.unclaimed,
    }
    more = "".join(f", {count:,} {what}" for what, count in notes.items() if count)
    if choices["user"] and not (done.memories or done.hidden):
        more += f": none has exactly the user {printable(choices['user'])}"
    click.echo(f"Exported {memory_count(done.memories)} as {done.format}{more}.", err=not path)


@click.command()
@click.argument("source")
@click.argument("target")
def copy(source: str, target: str) -> None:
    """Copy the store at SOURCE into the store at TARGET.

    Each can be a folder or a pod container's URL. To resume or update a copy, run it again.
    """
    from solid_memory.transfer.store_copy import copy_store

    done = copy_store(open_store(source), open_store(target, create=True))
    others = {
        "of those replaced an older version": done.replaced,
        "were NOT copied, as another memory has or had their key there": done.clashing,
        "were there already": done.unchanged,
        "are newer there, and were left": done.newer_there,
        "are forgotten or erased there, and stay so": done.withheld,
        "were erased there, as they were in the source": done.erased,
        "are not readable as memories, and were skipped": done.skipped,
    }
    notes = "".join(f" {count:,} {what}." for what, count in others.items() if count)
    files = f" File commits copied: {done.commits:,}." if done.commits else ""
    click.echo(f"Copied {memory_count(done.copied)}.{notes}{files}")
    if done.clashing:
        raise SystemExit(1)


@click.command()
@click.option("--shapes", type=click.Path(path_type=Path), help="Default: the built-in shapes.")
@options.as_json
def validate(shapes: Path | None, as_json: bool) -> None:
    """Check every memory against SHACL shapes.

    The exit status is 1 if any document fails.
    """
    from solid_memory.transfer.validation import MODEL_SHAPES, validate_store

    store = open_store()
    problems = validate_store(store, shapes or MODEL_SHAPES)
    if as_json:
        print_json(problem._asdict() for problem in problems)
    else:
        for problem in problems:
            click.echo(printable(f"{problem.url.removeprefix(store.container)}: {problem.reason}"))
        failing = len({problem.url for problem in problems})
        click.echo(f"Documents checked: {len(store.list()):,}. Failing: {failing:,}.")
    if problems:
        raise SystemExit(1)


COMMANDS = (import_, export, copy, validate)
