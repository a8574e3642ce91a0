"""`View`: the one class that adapters are built on."""

import builtins
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory, origin_name
from solid_memory.model.fields import LABEL, STRING
from solid_memory.plugins.registry import get_plugins
from solid_memory.search.index import Index
from solid_memory.search.selection import Selection
from solid_memory.search.vectors import Matrix, as_matrix
from solid_memory.store.embedding import own_model
from solid_memory.store.erasure import erase
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.recall import embedded_selection, recalled
from solid_memory.view.lookup import Lookup
from solid_memory.view.mapping import RecordMapping, Value
from solid_memory.view.paging import Pager, Ranking
from solid_memory.view.sharing import Sight, person
from solid_memory.view.values import AnyUser, Collection, Delete, Put, Record, Scope, literal_user
from solid_memory.view.writing import Writer


class View:
    """A store as one origin sees it: its own records by key, and its users' foreign memories."""

    def __init__(
        self,
        store: MemoryStore,
        framework: str,
        app: str = "default",
        *,
        share: bool = True,
        mapping: RecordMapping | None = None,
    ) -> None:
        """`share=False` neither shows foreign memories nor lets other origins see new records."""
        if "/" in LABEL.clean("framework", framework):
            raise InvalidInputError("a framework's name must not hold a slash")
        self.store = store
        self.origin = origin_name(framework, LABEL.clean("app", app))
        self._share = share
        self._mapping: RecordMapping = mapping or get_plugins().find("mappings", framework)
        self._ledger = store._ledger
        self._lookup = Lookup(self._ledger, self.origin, share=share)
        self._writer = Writer(
            self._ledger, self._lookup, self._mapping, framework, app, share=share
        )
        self._pager = Pager(self.origin, self._mapping, self._ledger.problems)

    def get(
        self, collection: Collection, key: str, user: str | AnyUser | None = None
    ) -> Record | None:
        """An own record by its key, or one of `user`'s foreign memories by its id."""
        backend = self._ledger.backend
        backend.refresh()
        found = self._lookup.find(collection, key, user, backend.read)
        if found.live is None:
            return None
        return Record(self._mapping, found.live.memory, collection, found.foreign_user)

    def put(
        self,
        collection: Collection,
        key: str,
        value: Value,
        user: str | None = None,
        vectors: Mapping[str, ArrayLike] | None = None,
    ) -> Memory | None:
        return self.write([Put(collection, key, value, user, vectors)])[0]

    def delete(self, collection: Collection, key: str, user: str | AnyUser | None = None) -> None:
        """Erase an own record, or hide a foreign memory from this origin alone."""
        self.write([Delete(collection, key, user)])

    def write(self, operations: Iterable[Put | Delete]) -> builtins.list[Memory | None]:
        """Several puts and deletes at once. Of those for one key, the last counts.

        For each, gives the memory that was stored under its key. That is None after a delete, and
        after a put that changed nothing or whose text was forgotten.
        """
        return self._writer.write(operations)

    def reset(self, collection: Collection = ()) -> None:
        """Erase the own records in and under a collection, forgotten ones too."""
        sight = Sight(self.origin, collection, None, ())
        with self._ledger.searching() as index:
            names = sorted(index.catalog().holding(self.origin, collection))
            ids = [memory.id for memory, _ in Selection(index, names, sight).newest()]
        erase(self._ledger.backend, ids)

    def collections(self) -> builtins.list[Collection]:
        """The collections that hold an own record, in order."""
        with self._ledger.searching() as index:
            return builtins.list(index.collections(self.origin))

    def list(
        self, scope: Scope, *, limit: int | None = None, offset: int = 0
    ) -> builtins.list[Record]:
        """The most recently changed first, in an order that is stable across pages."""
        with self._ledger.searching() as index:
            return self._pager.page(
                _unscored(self._select(index, scope).newest()), scope, limit, offset
            )

    def recall(
        self,
        text: str,
        scope: Scope,
        *,
        limit: int | None = 10,
        offset: int = 0,
        keywords_only: bool = False,
        unmatched: bool = False,
    ) -> builtins.list[Record]:
        """Ranked as by `MemoryStore.recall`, or by raw BM25. `unmatched` appends the rest."""
        with recalled(
            self._ledger,
            lambda index: self._select(index, scope),
            STRING.clean("query", text),
            keywords_only=keywords_only,
        ) as (selection, scores, matched):
            rest = _unscored(selection.newest(~matched)) if unmatched else ()
            return self._pager.page(
                chain(selection.ranked(scores, matched), rest), scope, limit, offset
            )

    def nearest(
        self,
        vector: ArrayLike,
        model: str,
        scope: Scope,
        *,
        limit: int | None = 10,
        offset: int = 0,
        embed: Callable[[builtins.list[Record]], Sequence[ArrayLike]] | None = None,
        text: str | None = None,
        text_range: tuple[float, float] = (0, 1),
    ) -> builtins.list[Record]:
        """Ranked by the best cosine between `vector` and a record's vectors of that model.

        `embed` is asked, once, for the vectors of records that have none. Any still without are
        scored within `text_range` by how much of the query's `text` they hold, or else come last
        with no score.
        """
        query, model = as_matrix(vector), own_model(self.origin, model)
        if len(query) != 1:
            raise InvalidInputError("a query must be one vector")

        def supply(memories: builtins.list[Memory]) -> builtins.list[Matrix]:
            assert embed is not None
            pager = self._pager
            records = [pager.record(m, scope) for m in memories if pager.is_readable(m, scope)]
            found = dict(zip((each.memory.id for each in records), embed(records), strict=True))
            return [as_matrix(found.get(memory.id, ())) for memory in memories]

        with embedded_selection(
            self._ledger,
            lambda index: self._select(index, scope),
            model,
            query.size,
            supply if embed else None,
        ) as selection:
            scores = selection.cosines(model, query)
            lacking = np.isnan(scores)
            if text is not None and (lacking & selection.visible).any():
                share = selection.keywords(text).share[lacking]
                scores[lacking] = np.interp(share, (0, 1), text_range)
                lacking[:] = False
            ranking = chain(
                selection.ranked(scores, ~lacking), _unscored(selection.newest(lacking))
            )
            return self._pager.page(ranking, scope, limit, offset)

    def identify_model(self, embed_one: Callable[[str], ArrayLike]) -> str:
        """A name for an embedder that has none, from its vector for a probe text."""
        return self._ledger.models.identify(embed_one)

    def _select(self, index: Index, scope: Scope) -> Selection:
        user = literal_user(scope.user)
        shared = person(user, self._ledger.owners) if self._share else ()
        sight = Sight(self.origin, scope.collection, user if scope.only_user else None, shared)
        return Selection(index, sight.partitions(index), sight)


def _unscored(ranking: Ranking) -> Iterator[tuple[Memory, None]]:
    return ((memory, None) for memory, _ in ranking)
