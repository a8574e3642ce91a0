"""For `MemoryStore.browse`: one page of the memories that pass some filters, and their counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import NamedTuple, TypedDict

import numpy as np

from solid_memory.index.column import Mask, Scores
from solid_memory.index.facets import Facets
from solid_memory.index.selection import Selection
from solid_memory.model.data import Memory
from solid_memory.model.fields import STRING, TIME
from solid_memory.model.users import OWNER
from solid_memory.recall.conditions import compile_filter
from solid_memory.recall.narrowing import candidates
from solid_memory.recall.owner import OwnerVisibility
from solid_memory.recall.query import check_names, condition_of
from solid_memory.recall.request import Request, check_count
from solid_memory.recall.searcher import Searcher
from solid_memory.recall.timeline import Period, timeline
from solid_memory.repository.repository import Repository

RECALLED = 200
_AS_IN_A_SEARCH = ("text", "keywords", "generated_by")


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
    """Pages through a whole store, with the counts that each further filter would give."""

    def __init__(self, repository: Repository, searcher: Searcher) -> None:
        self._repository, self._searcher = repository, searcher

    def page(self, query: str | None, filters: Filters, limit: int | None, offset: int) -> Page:
        """Return one page, newest first or as a query ranks the memories."""
        check_count("limit", limit)
        check_count("offset", offset)
        check_names(filters, Filters.__annotations__)
        best = None if query is None else self._recall(query, filters)
        with self._repository.locked_index(refresh=best is None) as index:
            table = index.facets(self._repository.owners)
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

    def _recall(self, query: str, filters: Filters) -> list[str]:
        with self._repository.locked_index() as index:
            table = index.facets(self._repository.owners)
            passing = reduce(np.logical_and, _masks(table, filters))

        def passes(memory: Memory) -> bool:
            # The index is not locked while a model runs, so the table may have grown.
            row = table.rows.get(memory.id, len(passing))
            return row < len(passing) and bool(passing[row])

        user = filters.get("user") or None
        among = OwnerVisibility(None if user == OWNER else user, bool(filters.get("forgotten")))
        request = Request(lambda _: among, _Rows(passes), lambda memory, _: memory.id, RECALLED)
        return self._searcher.rank_query(request, query)


class _Rows(NamedTuple):
    """A filter that the facets have evaluated already."""

    passes: Callable[[Memory], bool]

    def candidates(self, selection: Selection) -> None:
        return None


def _is_forgotten(table: Facets) -> Mask:
    forgotten: Mask = ~np.isnan(table.forgotten.values)
    return forgotten


def _moments(table: Facets, filters: Filters) -> Scores:
    return (table.forgotten if filters.get("forgotten") else table.created).values


def _masks(table: Facets, filters: Filters) -> tuple[Mask, Mask, Mask]:
    """The rows that pass all other filters, that of the user, and that of the framework."""
    size = len(table.alive)
    by_user, by_framework = (
        np.ones(size, np.bool_) if value is None else facet.having(STRING.clean(name, value), size)
        for name, value, facet in (
            ("user", filters.get("user"), table.users),
            ("framework", filters.get("framework"), table.frameworks),
        )
    )
    rest = table.alive.values & (_is_forgotten(table) == bool(filters.get("forgotten")))
    if where := condition_of({name: filters.get(name) for name in _AS_IN_A_SEARCH}):
        test = compile_filter(where)
        rest &= table.passing(where, lambda m: test(vars(m)), candidates(where, table.holding))
    if (since := filters.get("since")) is not None:
        rest &= _moments(table, filters) >= TIME.clean("since", since).timestamp()
    if (until := filters.get("until")) is not None:
        rest &= _moments(table, filters) <= TIME.clean("until", until).timestamp()
    if filters.get("repeats"):
        rest &= table.repeating()
    return rest, by_user, by_framework


def _newest(table: Facets, among: Mask, moments: Scores, start: int, end: int) -> list[int]:
    """The rows from `start` to `end` in the order of age. Only those and their ties are sorted."""
    rows = np.flatnonzero(among)
    ages = np.nan_to_num(-moments[rows], nan=np.inf)
    least, most = np.partition(ages, (start, end - 1))[[start, end - 1]]
    near, before = (ages >= least) & (ages <= most), np.count_nonzero(ages < least)
    order = np.lexsort((table.id_hashes.values[rows[near]], ages[near]))
    return list(map(int, rows[near][order[start - before : end - before]]))
