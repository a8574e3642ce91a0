"""Turning memories into one app's records, for its results and for its filters."""

from collections.abc import Callable, Sequence
from functools import partial

from numpy.typing import ArrayLike

from solid_memory.backends.resource import app_partition
from solid_memory.errors import DocumentError, InvalidInputError
from solid_memory.index.column import Matrix
from solid_memory.index.memo import Memo
from solid_memory.index.partition import Partition
from solid_memory.index.vectors import Metric, as_matrix
from solid_memory.model.data import Memory
from solid_memory.model.mapping import RecordMapping, Value
from solid_memory.recall.app_model import VectorQuery
from solid_memory.recall.embedding import own_model
from solid_memory.recall.filters import Reader
from solid_memory.repository.derived import source_is_current
from solid_memory.repository.problems import Problem
from solid_memory.repository.repository import Repository
from solid_memory.store.values import Record, Scope

_MAX_VALUES, _MAX_BYTES = 200_000, 128 * 1024 * 1024


class RecordReader(Reader):
    """Reads memories through an app's mapping. A damaged record is logged and left out."""

    def __init__(self, repository: Repository, origin: str, mapping: RecordMapping) -> None:
        super().__init__()
        self._repository, self._origin, self._mapping = repository, origin, mapping
        # These cached values are only for filters. Callers get their own copies, which they may
        # change.
        self._values: Memo[tuple[Memory, str | None, Value | None]] = Memo(_MAX_VALUES, _MAX_BYTES)

    def record(self, scope: Scope, memory: Memory, score: float | None = None) -> Record | None:
        """Return a memory as a record for a call with this scope, or None if it can't be shown."""
        foreign_user = None if memory.origin == self._origin else scope.user
        record = Record(self._mapping, memory, scope.collection, foreign_user, score)
        is_current = memory.derived_from is None or source_is_current(self._repository, memory)
        return record if is_current and self._read(record) is not None else None

    def embed(
        self,
        scope: Scope,
        embed: Callable[[list[Record]], Sequence[ArrayLike]],
        memories: list[Memory],
    ) -> list[Matrix]:
        """Return each memory's vectors from an app's `embed`. One that it can't see gets none."""
        records = [record for memory in memories if (record := self.record(scope, memory))]
        found = dict(zip((each.memory.id for each in records), embed(records), strict=True))
        return [as_matrix(found.get(memory.id, ())) for memory in memories]

    def vector_query(
        self,
        scope: Scope,
        vector: ArrayLike,
        model: str,
        metric: Metric,
        embed: Callable[[list[Record]], Sequence[ArrayLike]] | None,
        text: str | None,
        embed_query: Callable[[str], ArrayLike] | None,
    ) -> VectorQuery:
        """Return the query for the arguments of `View.nearest`."""
        if len(matrix := as_matrix(vector)) != 1:
            raise InvalidInputError("a query must be one vector")
        embed_missing = embed and partial(self.embed, scope, embed)
        embed_topic = embed_query and (lambda topic: as_matrix(embed_query(topic)))
        name = own_model(self._origin, model)
        return VectorQuery(matrix, name, metric, embed_missing, text, embed_topic)

    def value(self, memory: Memory, user: str | None) -> Value | None:
        known = self._values.get(memory.id)
        if known is None or known[0] is not memory or known[1] not in (None, user):
            foreign_user = user if self.is_foreign(memory) else None
            value = self._read(Record(self._mapping, memory, (), foreign_user))
            self._values.keep(memory, known := (memory, foreign_user, value))
        return known[2]

    def is_foreign(self, memory: Memory) -> bool:
        return memory.origin != self._origin

    def shows_foreign_in(self, partition: Partition) -> bool:
        return partition.name != app_partition(self._origin)

    def _read(self, record: Record) -> Value | None:
        try:
            return record.value
        except DocumentError as error:
            problem = Problem(record.memory.url, f"Skipped a memory: {error}")
            self._repository.problems.report(problem)
            return None
