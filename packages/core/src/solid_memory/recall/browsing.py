"""`MemoryStore.browse`: one page of the memories that pass some filters, with their counts."""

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
from solid_memory.recall.request import Request, Results, check_count
from solid_memory.recall.searcher import Searcher
from solid_memory.recall.timeline import Period, timeline
from solid_memory.repository.repository import Repository

MAX_MATCHES = 200
"""The most memories that a query can match, on all pages together."""
_QUERY_FILTERS = ("text", "keywords", "generated_by")


class Filters(TypedDict, total=False):
    """The filters of `MemoryStore.browse`. A memory must pass all that are given and not None."""

    text: str | None
    user: str | None
    """`OWNER` matches the owner's memories under any label, and "" those about no one."""
    framework: str | None
    """"" matches the memories that no adapter wrote."""
    keywords: Sequence[str] | None
    """Tags that a memory must all have, in any letter case and spacing."""
    generated_by: str | None
    since: datetime | None
    until: datetime | None
    forgotten: bool
    """Show only forgotten memories. Dates, order and timeline then use the time of forgetting."""
    repeats: bool
    """Show only memories with the same text as a forgotten memory about the same person."""


@dataclass(frozen=True)
class Page:
    """The result of `MemoryStore.browse`: one page of memories, and counts that cover all pages."""

    memories: list[Memory]
    """The memories on this page."""
    total: int
    """How many memories pass the filters, on all pages."""
    version: str
    """A string that changes whenever the memories that pass the filters do."""
    users: dict[str, int]
    """The `total` that each value of the `user` filter would give, the highest first."""
    frameworks: dict[str, int]
    """The `total` that each value of the `framework` filter would give, the highest first."""
    keywords: dict[str, int]
    """How many of the matching memories have each tag, the most common first."""
    timeline: list[Period]
    """How many of the matching memories fall in each period."""
    remembered: int
    """How many memories in the whole store are not forgotten, whatever the filters."""
    forgotten: int
    """How many memories in the whole store are forgotten, whatever the filters."""
    pending: int = 0
    """How many memories a query could find only by keywords, as they were not yet embedded."""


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
            facets = index.facets(self._repository.owners)
            rest, by_user, by_framework = _masks(facets, filters)
            if best is not None:
                ranked = np.array([facets.rows[each] for each in best if each in facets.rows], int)
                rest &= np.isin(np.arange(len(rest)), ranked)
            passing, times = rest & by_user & by_framework, _times(facets, filters)
            total = int(np.count_nonzero(passing))
            end = total if limit is None else min(total, offset + limit)
            if offset >= end:
                rows = []
            elif best is None:
                rows = _newest(facets, passing, times, offset, end)
            else:
                rows = ranked[passing[ranked]][offset:end].tolist()
            version = facets.etag_hashes.values[passing] * (facets.id_hashes.values[passing] | 1)
            forgotten = int(np.count_nonzero(facets.alive.values & _is_forgotten(facets)))
            frameworks = facets.frameworks
            return Page(
                memories=[facets.memories[row] for row in rows],
                total=total,
                version=f"{total}-{version.sum():x}",
                users=facets.users.counts(rest & by_framework),
                frameworks=frameworks.counts(rest & by_user),
                keywords=facets.keywords.counts(passing),
                timeline=timeline(
                    times[passing], frameworks.codes.values[passing], list(frameworks.values)
                ),
                remembered=len(facets.rows) - forgotten,
                forgotten=forgotten,
                pending=0 if best is None else best.pending,
            )

    def _recall(self, query: str, filters: Filters) -> Results[str]:
        """Return the ids of the memories that pass the filters and best match a query."""
        with self._repository.locked_index() as index:
            facets = index.facets(self._repository.owners)
            passing = reduce(np.logical_and, _masks(facets, filters))

        def passes(memory: Memory) -> bool:
            # The index is not locked while a model runs, so the facets may have gained rows.
            row = facets.rows.get(memory.id, len(passing))
            return row < len(passing) and bool(passing[row])

        user, forgotten = filters.get("user") or None, bool(filters.get("forgotten"))
        visibility = OwnerVisibility(None if user == OWNER else user, forgotten)
        is_filtered = any(value or value == "" for value in filters.values())
        wanted = _RowFilter(passes) if is_filtered else None
        request = Request(lambda _: visibility, wanted, lambda m, _: m.id, MAX_MATCHES)
        return self._searcher.rank_query(request, query)


class _RowFilter(NamedTuple):
    """A filter that the facets have evaluated already."""

    passes: Callable[[Memory], bool]

    def candidates(self, selection: Selection) -> None:
        """Return no mask, because this filter can't narrow a selection in advance."""


def _is_forgotten(facets: Facets) -> Mask:
    forgotten: Mask = ~np.isnan(facets.forgotten.values)
    return forgotten


def _times(facets: Facets, filters: Filters) -> Scores:
    """Return when each row was created, or when it was forgotten if the filters ask for that."""
    return (facets.forgotten if filters.get("forgotten") else facets.created).values


def _masks(facets: Facets, filters: Filters) -> tuple[Mask, Mask, Mask]:
    """Return three masks: for all other filters, for the user filter and for the framework one."""
    size = len(facets.alive)
    by_user, by_framework = (
        np.ones(size, np.bool_) if value is None else facet.having(STRING.clean(name, value), size)
        for name, value, facet in (
            ("user", filters.get("user"), facets.users),
            ("framework", filters.get("framework"), facets.frameworks),
        )
    )
    rest = facets.alive.values & (_is_forgotten(facets) == bool(filters.get("forgotten")))
    if where := condition_of({name: filters.get(name) for name in _QUERY_FILTERS}, loose_tags=True):
        test, among = compile_filter(where), candidates(where, facets.with_values)
        rest &= facets.passing(where, lambda memory: test(vars(memory)), among)
    if (since := filters.get("since")) is not None:
        rest &= _times(facets, filters) >= TIME.clean("since", since).timestamp()
    if (until := filters.get("until")) is not None:
        rest &= _times(facets, filters) <= TIME.clean("until", until).timestamp()
    if filters.get("repeats"):
        rest &= facets.repeating_forgotten()
    return rest, by_user, by_framework


def _newest(facets: Facets, among: Mask, times: Scores, start: int, end: int) -> list[int]:
    """Return the rows ranked `start` to `end`, newest first, sorting only those and their ties."""
    rows = np.flatnonzero(among)
    ages = np.nan_to_num(-times[rows], nan=np.inf)
    least, most = np.partition(ages, (start, end - 1))[[start, end - 1]]
    near, before = (ages >= least) & (ages <= most), np.count_nonzero(ages < least)
    order = np.lexsort((facets.id_hashes.values[rows[near]], ages[near]))
    return list(map(int, rows[near][order[start - before : end - before]]))
