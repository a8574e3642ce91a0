"""Memories as tables and as JSON. Their text is never taken for markup or terminal codes."""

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
_TEXT_IN_A_TABLE = 300


def printable(text: str, *, keep: str = "") -> str:
    return _CONTROLS.sub(lambda found: found[0] if found[0] in keep else repr(found[0])[1:-1], text)


def memory_count(count: int) -> str:
    return f"{count:,} {'memory' if count == 1 else 'memories'}"


def confirm_erasing(what: str) -> None:
    """For a command that was not given --yes."""
    if not sys.stdin.isatty():
        raise click.UsageError(f"this would erase {what}; add --yes to go ahead")
    click.confirm(f"Erase {what} for good?", abort=True, err=True)


def print_exactly(text: str) -> None:
    """Byte for byte, unless it would be taken for a terminal's codes."""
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
    from msgspec import json as fast

    click.echo(fast.format(fast.encode(list(items), enc_hook=str.__str__)))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Only the last column wraps."""
    cells = [[printable(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():  # One line a row, for grep.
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
    if as_json:
        extras = [{"score": h.score, "signals": h.signals} for h in hits] or [{}] * len(memories)
        print_json(_as_dict(memory) | more for memory, more in zip(memories, extras, strict=True))
        return
    if not memories:
        click.echo("No memories found.", err=True)
        return
    label_width = 14 if sys.stdout.isatty() else _TEXT_IN_A_TABLE
    columns = {
        "ID": [short_id(store, memory.id) for memory in memories],
        "SCORE": [f"{hit.score:.2f}" for hit in hits],
        "CREATED": [local_time(memory.created)[:10] for memory in memories],
        "USER": [_cut(memory.user or "", label_width) for memory in memories],
        "FROM": [
            _cut((memory.origin or "").replace("/default", "", 1), label_width)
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
    for name, value in _as_dict(memory).items():
        if value and name not in ("text", "is_forgotten"):
            label = "forgotten" if name == "invalidated_at" else name.replace("_", " ")
            click.echo(f"{label + ':':<15}{printable(_readable(value))}")
    click.echo("\n" + printable(memory.text.replace("\r\n", "\n"), keep="\n\t"))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _summary(memory: Memory) -> str:
    text = _cut(" ".join(memory.text[: _TEXT_IN_A_TABLE * 4].split()), _TEXT_IN_A_TABLE)
    tags = "".join(f" #{keyword}" for keyword in memory.keywords)
    state = "(expired) " if memory.is_expired else ""
    if memory.is_forgotten:
        state = "(retracted) " if memory.retracted else "(forgotten) "
    return state + text + _cut(tags, _TEXT_IN_A_TABLE)


def local_time(moment: datetime | None) -> str:
    if moment is None:
        return ""
    from solid_memory.model.times import in_local_time

    return in_local_time(moment).isoformat(" ", "seconds")


def _readable(value: object) -> str:
    if isinstance(value, datetime):
        return local_time(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, tuple) else str(value)
