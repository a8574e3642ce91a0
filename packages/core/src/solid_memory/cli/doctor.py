"""The `doctor` command, which checks a store and its server."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from solid_memory.cli.options import as_json
from solid_memory.cli.output import print_json, print_table
from solid_memory.cli.session import open_store
from solid_memory.errors import SolidMemoryError

if TYPE_CHECKING:
    from solid_memory.backends.protocol import Finding
    from solid_memory.store.memory_store import MemoryStore


@click.command()
@as_json
def doctor(as_json: bool) -> None:
    """Show what the store's server supports, and who can read the store."""
    from solid_memory.backends.protocol import Finding

    store = open_store()
    found = [Finding("store", store.location)]
    try:
        for finding in _findings(store):
            found.append(finding)
    except SolidMemoryError as error:
        found.append(Finding("error", str(error), True))
    if as_json:
        print_json(each._asdict() for each in found)
    else:
        print_table(("", "TOPIC", "FINDING"), [("!" * f.is_fault, f.topic, f.text) for f in found])
    if any(each.is_fault for each in found):
        raise SystemExit(1)


def _findings(store: MemoryStore) -> Iterator[Finding]:
    from solid_memory.backends.protocol import Finding

    if diagnostics := store.repository.diagnostics:
        yield from diagnostics.diagnose()
    yield Finding("documents", f"{len(store.list()):,}")
    yield from (Finding("problem", problem.reason) for problem in store.problems())


COMMANDS = (doctor,)
