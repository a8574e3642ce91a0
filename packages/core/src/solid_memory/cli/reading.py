"""`get`, `list`, `search`, `recall` and `index`."""

import sys
from typing import Any

import click

from solid_memory.cli import options
from solid_memory.cli.output import memory_count, print_details, print_memories
from solid_memory.cli.session import fetch, note_owners_memories, open_store

_TABLE_ROWS = 50
_limit = click.option(
    "--limit",
    "-n",
    type=click.IntRange(0),
    help=f"Show only the newest so many. Default: {_TABLE_ROWS} on a terminal, or else all.",
)


@click.command()
@click.argument("id")
@options.as_json
def get(id: str, as_json: bool) -> None:
    """Show one memory whole. ID may be its first few characters, or its URL."""
    store = open_store()
    memory = fetch(store, id)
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
    _show(filters, limit, as_json)


@click.command()
@click.argument("text", required=False)
@options.filters
@_limit
@options.as_json
def search(limit: int | None, as_json: bool, **filters: Any) -> None:
    """Find the memories that hold TEXT, in any letter case."""
    _show(filters, limit, as_json)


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
    hits = store.recall(" ".join(query), limit=limit, **options.given(filters))
    print_memories(store, [hit.memory for hit in hits], as_json=as_json, hits=hits, explain=explain)
    note_owners_memories(store, filters["user"])


@click.command()
@click.option("--user", "-u", type=options.LABEL, help="Only this user's memories.")
def index(user: str | None) -> None:
    """Embed the memories that have no vector yet, so that recall need not."""
    count = open_store().index(user=user)
    click.echo(f"Embedded {memory_count(count)}.")


def _show(filters: dict[str, Any], limit: int | None, as_json: bool) -> None:
    store = open_store()
    found = store.search(**options.given(filters))
    if limit is None and not as_json and sys.stdout.isatty():
        limit = _TABLE_ROWS
    shown = found if limit is None else found[max(0, len(found) - limit) :]
    print_memories(store, shown, as_json=as_json)
    if len(shown) < len(found) and not as_json:
        click.echo(f"The newest {len(shown):,} of {len(found):,}; --limit shows more.", err=True)
    note_owners_memories(store, filters["user"])


COMMANDS = (get, list_, search, recall, index)
