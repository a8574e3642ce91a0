"""The memories that the owner's query is over, and those that match it exactly."""

from __future__ import annotations

from typing import TYPE_CHECKING

from solid_memory.backends.resource import FORGOTTEN, SKIPPED, user_partition
from solid_memory.model.data import Memory
from solid_memory.model.profile import without_file_references
from solid_memory.model.syntax import read_triples
from solid_memory.model.times import EPOCH
from solid_memory.search.index import Index
from solid_memory.search.partition import Labels
from solid_memory.search.query import Query, search_memories, tests_of
from solid_memory.search.selection import Selection
from solid_memory.store.derived import stands
from solid_memory.store.forgotten_texts import hidden_copies
from solid_memory.store.ledger import Ledger

if TYPE_CHECKING:
    from rdflib import Graph


class _Sources:
    """The rule for the owner's recall, which leaves out what repeats another memory."""

    within = ()

    def __call__(self, labels: Labels) -> bool:
        return not labels.derived


_SOURCES = _Sources()


def select(query: Query, index: Index) -> Selection:
    return Selection(index, _partitions_for(index, query), _SOURCES)


def for_agents(ledger: Ledger, query: Query, index: Index) -> Selection:
    """Like `select`, but without the memories that repeat a forgotten text."""
    names = _partitions_for(index, query)
    hidden = None if query.get("include_forgotten") else hidden_copies(index, names, ledger.owners)
    return Selection(index, names, _SOURCES, hidden=hidden)


def matching(ledger: Ledger, query: Query) -> list[Memory]:
    """Oldest first."""
    tests_of(query)
    with ledger.searching() as index:
        partitions = index.partitions(_partitions_for(index, query))
        memories = [memory for partition in partitions for memory in partition.live()]
    found = search_memories(memories, **query)
    if not query.get("include_forgotten"):
        found = [m for m in found if m.derived_from is None or stands(ledger, m)]
    return sorted(found, key=lambda m: (m.created or m.modified or EPOCH, m.id))


def whole_graph(ledger: Ledger) -> Graph:
    from solid_memory.model.graph import to_graph

    base, replica = ledger.backend.base, ledger.backend.replica
    with ledger.searching() as index:
        partitions = _partitions_for(index, {"include_forgotten": True})
    return to_graph(
        without_file_references(read_triples(each.body, each.media_type, base + each.name), base)
        for partition in partitions
        for each in replica.load(partition)
    )


def _partitions_for(index: Index, query: Query) -> list[str]:
    if (user := query.get("user")) is not None:
        names = [user_partition(user), FORGOTTEN + user_partition(user)]
    else:
        names = sorted(index.catalog().partitions - {SKIPPED})
    wanted = query.get("include_forgotten")
    return [name for name in names if wanted or not name.startswith(FORGOTTEN)]
