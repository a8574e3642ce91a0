"""The commands that change memories: `add`, `edit`, `forget` and `unforget`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from solid_memory.cli import options
from solid_memory.cli.output import print_memories, printable
from solid_memory.cli.session import open_store, require_memory
from solid_memory.errors import InvalidInputError, LimitError, SolidMemoryError

if TYPE_CHECKING:
    from solid_memory.model.data import Memory
    from solid_memory.store.memory_store import MemoryStore


@click.command()
@click.argument("text")
@options.fields
@click.option("--created", type=options.TIME, help="The memory's creation time. Default: now.")
@options.as_json
def add(text: str, as_json: bool, **fields: Any) -> None:
    """Store TEXT as a memory. If TEXT is "-", read it from the standard input."""
    text = _read_text(text)
    store = open_store(create=True)
    memory = store.create(text, **options.only_given(fields))
    _report(store, [memory], "Added", as_json)
    click.echo(printable(_describe_audience(store, memory)), err=as_json)


@click.command()
@click.argument("id")
@click.argument("new_text", metavar="[TEXT]", required=False)
@click.option("--text", help="The new text, as an alternative to TEXT.")
@options.fields
@click.option("--no-keywords", is_flag=True, help="Remove all of the memory's tags.")
@click.option("--unhide", is_flag=True, help="Show it again to the apps that deleted it.")
@click.option("--if-match", metavar="ETAG", help="Edit it only if it still has this ETag.")
@options.as_json
def edit(
    id: str,
    new_text: str | None,
    text: str | None,
    no_keywords: bool,
    unhide: bool,
    if_match: str | None,
    as_json: bool,
    **fields: Any,
) -> None:
    """Change a memory's text or fields.

    If you give neither, the text opens in your editor.
    """
    if new_text is not None and text is not None:
        raise click.UsageError("give the text once: as TEXT or with --text")
    changes = ({"keywords": ()} if no_keywords else {}) | options.only_given(fields)
    if (typed := text if new_text is None else new_text) is not None:
        changes["text"] = _read_text(typed)
    store = open_store()
    memory = require_memory(store, id)
    if changes or unhide:
        updated = store.update(memory.id, if_match=if_match, **changes)
        updated = store.unhide(memory.id) if unhide else updated
    else:
        updated = _edit_in_editor(store, memory, if_match or memory.etag)
    _report(store, [updated], "Unchanged:" if updated == memory else "Edited", as_json)


def _edit_in_editor(store: MemoryStore, memory: Memory, etag: str) -> Memory:
    if not sys.stdin.isatty():
        raise click.UsageError("say what to change: give TEXT or an option")
    edited = click.edit(memory.text)
    if edited is None or edited.rstrip("\n") == memory.text.rstrip("\n"):
        return memory
    try:
        return store.update(memory.id, text=_not_blank(edited.removesuffix("\n")), if_match=etag)
    except SolidMemoryError:
        click.echo("Your text was not saved:\n" + printable(edited, keep="\n\t"))
        raise


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.as_json
def forget(ids: tuple[str, ...], as_json: bool) -> None:
    """Hide memories, and all copies of their texts, from every agent.

    The memories stay in the store, where you can still see them or unforget them.
    """
    store = open_store()
    memories = [require_memory(store, each) for each in ids]
    _report(store, [store.forget(memory.id) for memory in memories], "Forgot", as_json)


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.as_json
def unforget(ids: tuple[str, ...], as_json: bool) -> None:
    """Make forgotten memories visible to agents again."""
    store = open_store()
    memories = [require_memory(store, each) for each in ids]
    _report(store, [store.unforget(memory.id) for memory in memories], "Restored", as_json)


def _read_text(argument: str) -> str:
    """Return the text of an argument, or of the standard input if the argument is "-"."""
    from solid_memory.model.limits import DOCUMENT_BYTES

    if argument != "-":
        return _not_blank(argument)
    piped = sys.stdin.buffer.read(DOCUMENT_BYTES + 1)
    if len(piped) > DOCUMENT_BYTES:
        raise LimitError(f"the standard input is over the limit of {DOCUMENT_BYTES:,} bytes")
    try:
        text = piped.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"the standard input is not UTF-8 (byte {error.start})") from None
    if "\0" in text:
        raise InvalidInputError("the standard input is not UTF-8 text (it holds a NUL byte)")
    return _not_blank(text.replace("\r\n", "\n").replace("\r", "\n").strip())


def _not_blank(text: str) -> str:
    if not text.strip():
        raise InvalidInputError("the text is empty")
    return text


def _describe_audience(store: MemoryStore, memory: Memory) -> str:
    """Return a sentence that says which agents will see a new memory."""
    from solid_memory.repository.forgotten_texts import repeats_forgotten

    owners = store.owners()
    with store.repository.locked_index(refresh=False) as index:
        if repeats_forgotten(index, memory, owners):
            return "No agent will see it, because this text was forgotten. `unforget` undoes that."
    labels = owners if memory.user is None or memory.user in owners else (memory.user,)
    if labels:
        return f"Agents that act for {' or '.join(labels)} will see it."
    return (
        "It has no user, so only MCP assistants that act for you will see it. "
        "For other agents, use --user, or run: init --owner LABEL"
    )


def _report(store: MemoryStore, memories: list[Memory], verb: str, as_json: bool) -> None:
    if as_json:
        print_memories(store, memories, as_json=True)
    else:
        for memory in memories:
            click.echo(f"{verb} {memory.id}")


COMMANDS = (add, edit, forget, unforget)
