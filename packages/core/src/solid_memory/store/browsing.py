"""For `MemoryStore.browse`: one page of the memories that pass some filters, and their counts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import TypedDict

import numpy as np

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory
from solid_memory.model.fields import DATA_FIELDS, STRING, TIME
from solid_memory.search.column import Mask, Scores
from solid_memory.store.ledger import Ledger
from solid_memory.store.recall import Select, check_count, hits, recalled
from solid_memory.store.table import Table
from solid_memory.store.timeline import Period, timeline

RECALLED = 200


class Filters(TypedDict, total=False):
    """All that are given must hold. One that is None is not applied."""

    text: str | None
    user: str | None
    """`OWNER` takes in all of the owner's, under any label, and "" gives those about no one."""
    framework: str | None
    """With "", the memories that no adapter wrote."""
    keywords: Sequence[str] | None
    generated_by: str | None
    since: datetime | None
    until: datetime | None
    forgotten: bool
    """Only the forgotten. The dates, the order and the timeline then go by when they were."""
    repeats: bool
    """Only those that say what a forgotten memory says about the same person."""


@dataclass(frozen=True)
class Page:
    memories: list[Memory]
    total: int
    """How many pass the filters, on all pages."""
    version: str
    """Changes when any of those does, or when another joins or leaves them."""
    users: dict[str, int]
    """The total that each value of the filter would give, the highest first."""
    frameworks: dict[str, int]
    keywords: dict[str, int]
    timeline: list[Period]
    remembered: int
    """In the whole store, like `forgotten`."""
    forgotten: int


class Browser:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._table: Table | None = None

    def page(
        self, query: str | None, select: Select, filters: Filters, limit: int | None, offset: int
    ) -> Page:
        check_count("limit", limit)
        check_count("offset", offset)
        if unknown := sorted(filters.keys() - Filters.__annotations__.keys()):
            names = ", ".join(Filters.__annotations__)
            raise InvalidInputError(f"there is no filter {unknown[0]!r}; the filters are {names}")
        best = None if query is None else self._recall(query, select, filters)
        with self._current(refresh=best is None) as table:
            rest, by_user, by_framework = _masks(table, filters)
            if best is not None:
                ranked = np.array([table.rows[each] for each in best if each in table.rows], int)
                rest &= np.isin(np.arange(len(rest)), ranked)
            passing, moments = rest & by_user & by_framework, _moments(table, filters)
            total = int(np.count_nonzero(passing))
            end = total if limit is None else min(total, offset + limit)
            if offset >= end:
                rows = []
            elif best is None:
                rows = _newest(table, passing, moments, offset, end)
            else:
                rows = ranked[passing[ranked]][offset:end].tolist()
            version = table.etag_hashes.values[passing] * (table.id_hashes.values[passing] | 1)
            forgotten = int(np.count_nonzero(table.alive.values & _is_forgotten(table)))
            frameworks = table.frameworks
            return Page(
                memories=[table.memories[row] for row in rows],
                total=total,
                version=f"{total}-{version.sum():x}",
                users=table.users.counts(rest & by_framework),
                frameworks=frameworks.counts(rest & by_user),
                keywords=table.keywords.counts(passing),
                timeline=timeline(
                    moments[passing], frameworks.codes.values[passing], list(frameworks.values)
                ),
                remembered=len(table.rows) - forgotten,
                forgotten=forgotten,
            )

    @contextmanager
    def _current(self, *, refresh: bool) -> Iterator[Table]:
        with self._ledger.searching(refresh=refresh) as index:
            owners = self._ledger.owners
            # It is taken out while it changes, so that an exception drops it.
            table, self._table = self._table, None
            if table is None or table.is_worn or table.owners != owners:
                table = Table(index, self._ledger.backend.replica, owners)
            table.catch_up()
            self._table = table
            yield table

    def _recall(self, query: str, select: Select, filters: Filters) -> list[str]:
        with self._current(refresh=True) as table:
            passing = reduce(np.logical_and, _masks(table, filters))

        def passes(memory: Memory) -> bool:
            # The index is not locked while a model runs, so the table may have grown.
            row = table.rows.get(memory.id, len(passing))
            return row < len(passing) and bool(passing[row])

        with recalled(self._ledger, select, STRING.clean("query", query), passes) as found:
            return [hit.memory.id for hit in hits(*found, passes, RECALLED)]


def _is_forgotten(table: Table) -> Mask:
    forgotten: Mask = ~np.isnan(table.forgotten.values)
    return forgotten


def _moments(table: Table, filters: Filters) -> Scores:
    return (table.forgotten if filters.get("forgotten") else table.created).values


def _masks(table: Table, filters: Filters) -> tuple[Mask, Mask, Mask]:
    """The rows that pass all other filters, that of the user, and that of the framework."""
    size = len(table.alive)
    by_user, by_framework, by_conversation = (
        np.ones(size, np.bool_) if value is None else facet.having(STRING.clean(name, value), size)
        for name, value, facet in (
            ("user", filters.get("user"), table.users),
            ("framework", filters.get("framework"), table.frameworks),
            ("generated_by", filters.get("generated_by"), table.conversations),
        )
    )
    rest = table.alive.values & (_is_forgotten(table) == bool(filters.get("forgotten")))
    for keyword in DATA_FIELDS["keywords"].clean(filters.get("keywords")):
        rest &= table.keywords.having(keyword, size)
    if (since := filters.get("since")) is not None:
        rest &= _moments(table, filters) >= TIME.clean("since", since).timestamp()
    if (until := filters.get("until")) is not None:
        rest &= _moments(table, filters) <= TIME.clean("until", until).timestamp()
    if (text := filters.get("text")) is not None:
        rest &= table.holding(STRING.clean("text", text))
    if filters.get("repeats"):
        rest &= table.repeating()
    return rest & by_conversation, by_user, by_framework


def _newest(table: Table, among: Mask, moments: Scores, start: int, end: int) -> list[int]:
    """The rows from `start` to `end` in the order of age. Only those and their ties are sorted."""
    rows = np.flatnonzero(among)
    ages = np.nan_to_num(-moments[rows], nan=np.inf)
    least, most = np.partition(ages, (start, end - 1))[[start, end - 1]]
    near, before = (ages >= least) & (ages <= most), np.count_nonzero(ages < least)
    order = np.lexsort((table.id_hashes.values[rows[near]], ages[near]))
    return list(map(int, rows[near][order[start - before : end - before]]))
