"""From a ranking of memories to one page of an origin's records."""

import sys
from collections.abc import Callable, Iterable
from itertools import islice

from solid_memory.errors import DocumentError
from solid_memory.model.data import Memory
from solid_memory.search.filters import compile_filter
from solid_memory.store.derived import stands
from solid_memory.store.ledger import Ledger
from solid_memory.store.problems import Problem
from solid_memory.store.recall import check_count
from solid_memory.view.mapping import RecordMapping, Value
from solid_memory.view.values import Record, Scope

Ranking = Iterable[tuple[Memory, float | None]]

_VALUES_KEPT = 200_000


class Pager:
    def __init__(self, origin: str, mapping: RecordMapping, ledger: Ledger) -> None:
        self._origin = origin
        self._mapping = mapping
        self._ledger = ledger
        # What filters read. Callers never get these values, so they can't change them.
        self._kept: dict[str, tuple[Memory, str | None, Value | None]] = {}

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

    def page(self, ranking: Ranking, scope: Scope, limit: int | None, offset: int) -> list[Record]:
        check_count("limit", limit)
        check_count("offset", offset)
        test = self.test(scope)
        rest = islice(
            (entry for entry in ranking if test(entry[0])), min(offset, sys.maxsize), None
        )
        page = islice(rest, limit and min(limit, sys.maxsize))
        return [self.record(memory, scope, score) for memory, score in page]

    def _known(self, memory: Memory, scope: Scope) -> tuple[Memory, str | None, Value | None]:
        known = self._kept.get(memory.id)
        if known is not None and known[0] is memory and known[1] in (None, scope.user):
            return known
        record, value = self.record(memory, scope), None
        try:
            value = record.value
        except DocumentError as error:
            self._ledger.problems.report(Problem(memory.url, f"Skipped a memory: {error}"))
        if len(self._kept) > _VALUES_KEPT:
            self._kept.clear()
        known = self._kept[memory.id] = (memory, record.foreign_user, value)
        return known
