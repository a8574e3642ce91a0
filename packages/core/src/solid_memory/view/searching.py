"""The half of a `View` that lists and ranks."""

import builtins
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory
from solid_memory.model.fields import STRING
from solid_memory.model.users import Person, label_of, person
from solid_memory.search.column import Mask, Matrix, Scores
from solid_memory.search.index import Index
from solid_memory.search.partition import labels_of
from solid_memory.search.selection import Selection
from solid_memory.search.vectors import Metric, as_matrix
from solid_memory.search.words import query_terms
from solid_memory.store.backlog import embed_all
from solid_memory.store.embedding import own_model
from solid_memory.store.forgotten_texts import hidden_copies, repeats_forgotten
from solid_memory.store.ledger import Ledger
from solid_memory.store.recall import embedded_selection, recalled
from solid_memory.view.estimates import Estimator
from solid_memory.view.mapping import RecordMapping
from solid_memory.view.paging import Pager, Ranking
from solid_memory.view.sharing import Sight, is_usable
from solid_memory.view.values import Record, Scope


class Searching:
    def __init__(
        self,
        ledger: Ledger,
        origin: str,
        mapping: RecordMapping,
        *,
        share: bool,
        shows_expired: bool,
        tenant: str | None,
    ) -> None:
        self.tenant = tenant
        self.origin = origin
        self._ledger = ledger
        self._share = share
        self._shows_expired = shows_expired
        self._estimator = Estimator(ledger)
        self._pager = Pager(origin, mapping, ledger)

    def list(
        self, scope: Scope, *, limit: int | None = None, offset: int = 0
    ) -> builtins.list[Record]:
        """The most recently changed first, in an order that is stable across pages."""
        with self._ledger.searching() as index:
            selection = self._select(index, scope)
            newest = selection.newest(self._pager.candidates(selection, scope))
            return self._pager.page(_unscored(newest), scope, limit, offset)

    def with_text(self, text: str, scope: Scope) -> builtins.list[Record]:
        """The records that say this, but for case, spacing, quotes and closing punctuation."""
        with self._ledger.searching() as index:
            partitions = index.partitions(self._sight(scope).partitions(index))
            return self._shown([m for each in partitions for m in each.with_text(text)], scope)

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
        select, text = partial(self._select, scope=scope), STRING.clean("query", text)

        def page(selection: Selection, scores: Scores, matched: Mask) -> builtins.list[Record]:
            return self._page(selection, scores, matched, unmatched, scope, limit, offset)

        if keywords_only:
            with self._ledger.searching() as index:
                bm25 = (selection := select(index)).corpus.match(query_terms(text)).bm25
                return page(selection, bm25, bm25 > 0)
        passes = self._pager.test(scope) if scope.where or scope.foreign_where else None
        with recalled(self._ledger, select, text, passes) as (selection, ranking):
            return page(selection, ranking.scores, ranking.matched)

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
        metric: Metric = "cosine",
    ) -> builtins.list[Record]:
        """Ranked by the best cosine between `vector` and a record's vectors of that model.

        `embed` is asked, once, for the vectors of records that have none. Any still without are
        given an estimate from the query's `text`, or else come last with no score. With another
        `metric`, the score is the inner product or the negated Euclidean distance, and nothing is
        estimated.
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

        select = partial(self._select, scope=scope)
        fill = partial(embed_all, self._ledger, model, query.size, supply) if embed else None
        with embedded_selection(self._ledger, select, model, query.size, fill) as selection:
            if text is None or metric != "cosine" or selection.has_vectors(model, query.size):
                among = self._pager.candidates(selection, scope)
                ranking = selection.nearest(model, query, among, metric)
                return self._pager.page(ranking, scope, limit, offset)
        with self._estimator.completed(select, model, query, text) as (selection, scores):
            return self._page(selection, scores, ~np.isnan(scores), True, scope, limit, offset)

    def vectors(self, record: Record, model: str, dimensions: int) -> Matrix:
        """The unit vectors by which `nearest` ranked a record. Empty if it has changed since."""
        with self._ledger.searching(refresh=False) as index:
            found = index.vectors_of(record.memory, own_model(self.origin, model), dimensions)
        return as_matrix(()) if found is None else found

    def _page(
        self,
        selection: Selection,
        scores: Scores,
        scored: Mask,
        with_rest: bool,
        scope: Scope,
        limit: int | None,
        offset: int,
    ) -> builtins.list[Record]:
        among = self._pager.candidates(selection, scope)
        among = selection.visible if among is None else among
        rest = _unscored(selection.newest(among > scored)) if with_rest else ()
        ranking = chain(selection.ranked(scores, among & scored), rest)
        return self._pager.page(ranking, scope, limit, offset)

    def _sight(self, scope: Scope) -> Sight:
        user = label_of(scope.user, self.tenant)
        who = person(user, self._ledger.owners)
        only: Person = ()
        if scope.only_user and scope.user is not None:
            # A label that names no one matches no one.
            only = tuple(filter(None, who if scope.any_label else (user,))) or ("",)
        return Sight(self.origin, scope.collection, only, who if self._share else ())

    def _shown(self, memories: builtins.list[Memory], scope: Scope) -> builtins.list[Record]:
        sight = self._sight(scope)
        seen = (
            (memory, None)
            for memory in memories
            if is_usable(memory) and sight(labels_of(memory))
            if not repeats_forgotten(self._ledger.index, memory, self._ledger.owners)
            if not memory.is_expired or (self._shows_expired and memory.origin == self.origin)
        )
        return self._pager.page(seen, scope, None, 0)

    def _select(self, index: Index, scope: Scope) -> Selection:
        sight = self._sight(scope)
        expired = sight.own if self._shows_expired else None
        names = sight.partitions(index)
        hidden = hidden_copies(index, names, self._ledger.owners)
        return Selection(index, names, sight, expired, hidden)


def _unscored(ranking: Ranking) -> Iterator[tuple[Memory, None]]:
    return ((memory, None) for memory, _ in ranking)
