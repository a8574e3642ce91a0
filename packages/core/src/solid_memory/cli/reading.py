"""The commands that show memories: `get`, `list`, `search`, `recall`, `context` and `index`."""

import sys
from typing import Any

import click

from solid_memory.cli import options
from solid_memory.cli.output import memory_count, print_details, print_memories
from solid_memory.cli.session import note_owners_memories, open_store, require_memory

_TABLE_ROWS = 50
_limit = click.option(
    "--limit",
    "-n",
    type=click.IntRange(0),
    help=f"Show only this many of the newest. Default: {_TABLE_ROWS} on a terminal, or else all.",
)


@click.command()
@click.argument("id")
@options.as_json
def get(id: str, as_json: bool) -> None:
    """Show one memory in full.

    ID can be the memory's id, the first four or more characters of it, or its URL.
    """
    store = open_store()
    memory = require_memory(store, id)
    if as_json:
        print_memories(store, [memory], as_json=True)
    else:
        print_details(memory)


@click.command("list")
@options.filters
@_limit
@options.as_json
def list_(limit: int | None, as_json: bool, **filters: Any) -> None:
    """List memories, oldest first."""
    _print_matches(filters, limit, as_json)


@click.command()
@click.argument("text", required=False)
@options.filters
@_limit
@options.as_json
def search(limit: int | None, as_json: bool, **filters: Any) -> None:
    """List the memories that contain TEXT, ignoring case."""
    _print_matches(filters, limit, as_json)


@click.command()
@click.argument("query", nargs=-1, required=True)
@options.filters
@click.option("--limit", "-n", type=click.IntRange(0), default=10, show_default=True)
@click.option("--explain", is_flag=True, help="Show the parts of each score.")
@click.option("--no-model", is_flag=True, help="Rank by keywords alone.")
@options.as_json
def recall(
    query: tuple[str, ...], limit: int, explain: bool, no_model: bool, as_json: bool, **filters: Any
) -> None:
    """Rank memories by how well they match a question."""
    store = open_store(embedder=None) if no_model else open_store()
    hits = store.recall(" ".join(query), limit=limit, **options.only_given(filters))
    print_memories(store, [hit.memory for hit in hits], as_json=as_json, hits=hits, explain=explain)
    if hits.pending:
        click.echo(
            f"Embedding is still to do for {memory_count(hits.pending)}, so better matches may be "
            "missing. Run `solid-memory index` to finish it.",
            err=True,
        )
    note_owners_memories(store, filters["user"])


@click.command()
@click.argument("query", nargs=-1)
@options.filters
@click.option("--max-tokens", type=click.IntRange(0), default=1000, show_default=True)
@click.option("--no-model", is_flag=True, help="Rank by keywords alone.")
def context(query: tuple[str, ...], max_tokens: int, no_model: bool, **filters: Any) -> None:
    """Print the best matches as a block for a prompt.

    Without a QUERY, the block has the newest memories. Nothing is printed if nothing matches.
    """
    store = open_store(embedder=None) if no_model else open_store()
    block = store.context(" ".join(query), max_tokens=max_tokens, **options.only_given(filters))
    if block:
        click.echo(block)
    note_owners_memories(store, filters["user"])


@click.command()
@click.option("--user", "-u", type=options.LABEL, help="Embed only this user's memories.")
def index(user: str | None) -> None:
    """Embed new memories now, so that recall does not have to."""
    count = open_store().index(user=user)
    click.echo(f"Embedded {memory_count(count)}.")


def _print_matches(filters: dict[str, Any], limit: int | None, as_json: bool) -> None:
    store = open_store()
    found = store.search(**options.only_given(filters))
    if limit is None and not as_json and sys.stdout.isatty():
        limit = _TABLE_ROWS
    shown = found if limit is None else found[max(0, len(found) - limit) :]
    print_memories(store, shown, as_json=as_json)
    if len(shown) < len(found) and not as_json:
        click.echo(f"The newest {len(shown):,} of {len(found):,}; --limit shows more.", err=True)
    note_owners_memories(store, filters["user"])


COMMANDS = (get, list_, search, recall, context, index)
