"""From a ranking of memories to one page of an origin's records."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from solid_memory.backends.resource import app_partition
from solid_memory.errors import DocumentError
from solid_memory.model.data import Memory
from solid_memory.search.column import Mask, joined
from solid_memory.search.filters import compile_filter
from solid_memory.search.memo import Memo
from solid_memory.search.selection import Selection
from solid_memory.store.derived import stands
from solid_memory.store.ledger import Ledger
from solid_memory.store.problems import Problem
from solid_memory.store.recall import check_count
from solid_memory.view.mapping import RecordMapping, Value
from solid_memory.view.narrowing import FieldIndex, candidates, either
from solid_memory.view.values import Record, Scope

Ranking = Iterable[tuple[Memory, float | None]]

_VALUES_KEPT, _BYTES_KEPT = 200_000, 128 * 1024 * 1024
_WORTH_AN_INDEX = 64
_MOST_INDEXES = 32


class Pager:
    def __init__(self, origin: str, mapping: RecordMapping, ledger: Ledger) -> None:
        self._origin = origin
        self._mapping = mapping
        self._ledger = ledger
        self._asked: set[str] = set()
        # What filters read. Callers never get these values, so they can't change them.
        self._kept: Memo[tuple[Memory, str | None, Value | None]] = Memo(_VALUES_KEPT, _BYTES_KEPT)

    def record(self, memory: Memory, scope: Scope, score: float | None = None) -> Record:
        foreign_user = None if memory.origin == self._origin else scope.user
        return Record(self._mapping, memory, scope.collection, foreign_user, score)

    def is_readable(self, memory: Memory, scope: Scope) -> bool:
        return self._known(memory, scope)[2] is not None

    def test(self, scope: Scope) -> Callable[[Memory], bool]:
        own = compile_filter(scope.where or {})
        foreign = own if scope.foreign_where is None else compile_filter(scope.foreign_where)

        def passes(memory: Memory) -> bool:
            _, foreign_user, value = self._known(memory, scope)
            if value is None or not (own if foreign_user is None else foreign)(value):
                return False
            return memory.derived_from is None or stands(self._ledger, memory)

        return passes

    def candidates(self, selection: Selection, scope: Scope) -> Mask | None:
        """At least the positions that pass the scope's filters, or None for all."""
        if not scope.where or len(selection.visible) < _WORTH_AN_INDEX:
            return None
        self.test(scope)  # Only a valid filter can be taken apart.
        filters = [scope.where]
        if scope.user is not None and scope.foreign_where not in (None, scope.where):
            filters.append(scope.foreign_where or {})

        def holding(field: str, values: Sequence[object]) -> Mask | None:
            # A program that asks once is better served by reading the first few records.
            if field not in self._asked:
                self._asked.add(field)
                return None
            masks = []
            for partition, visible in selection.parts:
                # Only a foreign record's value depends on the user, and this has none.
                user = None if partition.name == app_partition(self._origin) else scope.user
                indexes = partition.derived.setdefault(self, {})
                # It is taken out while it changes, so that an exception drops it.
                index = indexes.pop((field, user), None) or FieldIndex(field)
                index.catch_up(partition, visible, lambda m: self._read(self.record(m, scope)))
                if len(indexes) >= _MOST_INDEXES:
                    indexes.clear()
                indexes[field, user] = index
                masks.append(index.holding(values))
            return joined(masks, np.bool_)

        return either([candidates(each, holding) for each in filters])

    def page(self, ranking: Ranking, scope: Scope, limit: int | None, offset: int) -> list[Record]:
        check_count("limit", limit)
        check_count("offset", offset)
        rest = islice(self._passing(ranking, scope), min(offset, sys.maxsize), None)
        return list(islice(rest, limit and min(limit, sys.maxsize)))

    def _passing(self, ranking: Ranking, scope: Scope) -> Iterator[Record]:
        if scope.where or scope.foreign_where:
            test = self.test(scope)
            return (self.record(memory, scope, score) for memory, score in ranking if test(memory))
        return (
            record
            for memory, score in ranking
            if self._read(record := self.record(memory, scope, score)) is not None
            and (memory.derived_from is None or stands(self._ledger, memory))
        )

    def _read(self, record: Record) -> Value | None:
        try:
            return record.value
        except DocumentError as error:
            self._ledger.problems.report(Problem(record.memory.url, f"Skipped a memory: {error}"))
            return None

    def _known(self, memory: Memory, scope: Scope) -> tuple[Memory, str | None, Value | None]:
        known = self._kept.get(memory.id)
        if known is not None and known[0] is memory and known[1] in (None, scope.user):
            return known
        record = self.record(memory, scope)
        known = (memory, record.foreign_user, self._read(record))
        self._kept.keep(memory, known)
        return known
