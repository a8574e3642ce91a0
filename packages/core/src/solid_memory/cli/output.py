"""Printing memories as tables and as JSON.

A memory's text is never interpreted as markup or as terminal control codes.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from solid_memory.cli.session import short_id

if TYPE_CHECKING:
    from solid_memory.model.data import Memory
    from solid_memory.recall.searcher import Hit
    from solid_memory.store.memory_store import MemoryStore

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_CELL_LENGTH = 300


def printable(text: str, *, keep: str = "") -> str:
    """Escape the characters that could control a terminal or reorder its text.

    Args:
        text: The text to print, which may come from an untrusted source.
        keep: The control characters to leave as they are, such as a newline.

    Returns:
        The text, with each control character, bidirectional override and lone surrogate replaced by
            its Python escape sequence.
    """
    return _CONTROLS.sub(lambda found: found[0] if found[0] in keep else repr(found[0])[1:-1], text)


def memory_count(count: int) -> str:
    """Return a count with its noun, such as "1 memory" or "2,000 memories"."""
    return f"{count:,} {'memory' if count == 1 else 'memories'}"


def confirm_erasing(what: str) -> None:
    """Ask before erasing something. If there is no terminal to ask on, fail and suggest --yes."""
    if not sys.stdin.isatty():
        raise click.UsageError(f"this would erase {what}; add --yes to go ahead")
    click.confirm(f"Erase {what} for good?", abort=True, err=True)


def print_exactly(text: str) -> None:
    """Print a text byte for byte, except that control codes are escaped on a terminal."""
    if sys.stdout.isatty():
        text = printable(text.replace("\r\n", "\n"), keep="\n\t")
    click.echo(text.encode(), nl=False)


def _as_dict(memory: Memory) -> dict[str, Any]:
    from solid_memory.model.fields import DATA_FIELDS

    names = (
        "id",
        *DATA_FIELDS,
        "is_forgotten",
        "origin",
        "collection",
        "key",
        "native",
        "private",
        "hidden_from",
        "expires",
        "derived_from",
        "url",
        "etag",
    )
    return {name: getattr(memory, name) for name in names}


def print_json(items: Iterable[dict[str, Any]]) -> None:
    """Print the items as one indented JSON array."""
    from msgspec import json as fast

    click.echo(fast.format(fast.encode(list(items), enc_hook=str.__str__)))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table. On a terminal, only its last column wraps."""
    cells = [[printable(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():  # Print each row on one line, so that grep can find it.
        widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells))
        click.echo("\n".join(lines))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for at, heading in enumerate(headings):
        table.add_column(heading, no_wrap=at < len(headings) - 1, overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)


def print_memories(
    store: MemoryStore,
    memories: Sequence[Memory],
    *,
    as_json: bool,
    hits: Sequence[Hit] = (),
    explain: bool = False,
) -> None:
    """Print memories as a table or as JSON, with their scores if `hits` is given."""
    if as_json:
        extras = [{"score": h.score, "signals": h.signals} for h in hits] or [{}] * len(memories)
        print_json(_as_dict(memory) | more for memory, more in zip(memories, extras, strict=True))
        return
    if not memories:
        click.echo("No memories found.", err=True)
        return
    label_width = 14 if sys.stdout.isatty() else _MAX_CELL_LENGTH
    columns = {
        "ID": [short_id(store, memory.id) for memory in memories],
        "SCORE": [f"{hit.score:.2f}" for hit in hits],
        "CREATED": [local_time(memory.created)[:10] for memory in memories],
        "USER": [_truncate(memory.user or "", label_width) for memory in memories],
        "FROM": [
            _truncate((memory.origin or "").replace("/default", "", 1), label_width)
            for memory in memories
        ],
        "TEXT": [_summary(memory) for memory in memories],
    }
    for at, hit in enumerate(hits if explain else ()):
        parts = ", ".join(f"{name} {part:+.2f}" for name, part in hit.signals.items())
        columns["TEXT"][at] += f" [{parts}]"
    shown = {name: cells for name, cells in columns.items() if any(cells) or name == "TEXT"}
    print_table(list(shown), zip(*shown.values(), strict=True))


def print_details(memory: Memory) -> None:
    """Print a memory's non-empty fields, followed by its full text."""
    for name, value in _as_dict(memory).items():
        if value and name not in ("text", "is_forgotten"):
            label = "forgotten" if name == "invalidated_at" else name.replace("_", " ")
            click.echo(f"{label + ':':<15}{printable(_format_value(value))}")
    click.echo("\n" + printable(memory.text.replace("\r\n", "\n"), keep="\n\t"))


def _truncate(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _summary(memory: Memory) -> str:
    """Return a memory's state, shortened text and tags, for a table cell."""
    text = _truncate(" ".join(memory.text[: _MAX_CELL_LENGTH * 4].split()), _MAX_CELL_LENGTH)
    tags = "".join(f" #{keyword}" for keyword in memory.keywords)
    state = "(expired) " if memory.is_expired else ""
    if memory.is_forgotten:
        state = "(retracted) " if memory.retracted else "(forgotten) "
    return state + text + _truncate(tags, _MAX_CELL_LENGTH)


def local_time(moment: datetime | None) -> str:
    """Format a time in the local time zone, or return "" for None."""
    if moment is None:
        return ""
    from solid_memory.model.times import in_local_time

    return in_local_time(moment).isoformat(" ", "seconds")


def _format_value(value: object) -> str:
    if isinstance(value, datetime):
        return local_time(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, tuple) else str(value)
