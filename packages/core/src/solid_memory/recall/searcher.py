"""`Searcher`: the one place that answers a `Request`, for the owner and for every app."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np

from solid_memory.errors import LimitError
from solid_memory.index.column import Mask, Matrix, Scores
from solid_memory.index.index import Index
from solid_memory.index.partition import Partition, labels_of
from solid_memory.index.selection import Selection
from solid_memory.index.vectors import Metric
from solid_memory.index.words import query_terms
from solid_memory.model.data import Memory, has_lost_labels
from solid_memory.model.fields import STRING
from solid_memory.model.limits import QUERY_CHARACTERS
from solid_memory.recall.backlog import embed_all
from solid_memory.recall.estimates import Estimator
from solid_memory.recall.ranking import rank
from solid_memory.recall.request import Ranked, Request
from solid_memory.recall.similarity import StoreModel, embedded_selection
from solid_memory.repository.forgotten_texts import hidden_copies, repeats_forgotten
from solid_memory.repository.repository import Repository

T = TypeVar("T")


class _Hit(NamedTuple):
    memory: Memory
    score: float


class Hit(_Hit):
    """A memory that `recall` found, and its score. A higher score is a better match."""

    signals: Mapping[str, float] = MappingProxyType({})
    """The parts of the score by name, which add up to it."""


class VectorQuery(NamedTuple):
    """A query vector of an app's own model, and where that model's other vectors come from."""

    vector: Matrix
    model: str
    metric: Metric
    embed: Callable[[list[Memory]], Sequence[Matrix]] | None
    """Return vectors for memories that have none of this model, if the app can make them."""
    text: str | None
    """The query's text, by which the memories that still have no vector get an estimate."""


class Searcher:
    """Answers requests. Each search selects the visible memories, sorts them and cuts a page."""

    def __init__(self, repository: Repository, model: StoreModel) -> None:
        self.model = model
        self._repository = repository
        self._estimator = Estimator(repository, model)

    def select(self, request: Request[T], index: Index) -> Selection:
        """Return the visible memories. Hold the index's lock while you use the result."""
        visibility = request.visibility(owners := self._repository.owners)
        names = visibility.partitions(index)
        hidden = hidden_copies(index, names, owners) if visibility.hides_copies else None
        return Selection(index, names, visibility, visibility.expired, hidden)

    def newest(self, request: Request[T]) -> list[T]:
        """Return a page, most recently changed first, in an order that is stable across pages."""
        with self._repository.locked_index() as index:
            selection = self.select(request, index)
            return request.page(_unscored(selection.newest(_candidates(request, selection))))

    def in_partitions(self, request: Request[T]) -> list[T]:
        """Return all that the visible partitions hold, even if expired or derived, in no order."""
        with self._repository.locked_index() as index:
            partitions = self._partitions(request, index)
            memories = [memory for partition in partitions for memory in partition.live()]
        return request.page((memory, None) for memory in memories)

    def with_text(self, request: Request[T], text: str) -> list[T]:
        """Return the memories that say the same as a text, as forgotten texts are compared."""
        with self._repository.locked_index() as index:
            partitions = self._partitions(request, index)
            found = [memory for partition in partitions for memory in partition.with_text(text)]
            return request.page(self._visible(request, index, found))

    def among(self, request: Request[T], memories: Iterable[Memory]) -> list[T]:
        """Return those of the given memories that the request may see and that pass its filter."""
        with self._repository.locked_index() as index:
            return request.page(self._visible(request, index, memories))

    def by_keywords(self, request: Request[T], text: str, *, unmatched: bool) -> list[T]:
        """Return a page ordered by BM25. With `unmatched`, the others follow, newest first."""
        terms = query_terms(STRING.clean("query", text))
        with self._repository.locked_index() as index:
            selection = self.select(request, index)
            bm25 = selection.corpus.match(terms).bm25
            return request.page(_ranked(request, selection, bm25, bm25 > 0, unmatched))

    def rank_query(self, request: Request[T], text: str, *, unmatched: bool = False) -> list[T]:
        """Return a page ordered by keywords, meaning and the other signals of `ranking.py`.

        With `unmatched`, the other memories follow. A result that is a `Hit` gets its signals.
        """
        if len(STRING.clean("query", text)) > QUERY_CHARACTERS:
            raise LimitError(f"the query is over the limit of {QUERY_CHARACTERS:,} characters")
        self.model.warn_if_missing()
        select = partial(self.select, request)
        with self.model.cosines_for(select, text) as (selection, cosines):
            ranking = rank(
                selection, text, cosines, request.filter.passes if request.filter else None
            )
            ranked = _ranked(request, selection, ranking.scores, ranking.matched, unmatched)
            results = request.page(ranked)
            for hit in results:
                if isinstance(hit, Hit):
                    hit.signals = ranking.explain(selection.position_of(hit.memory))
            return results

    def by_vector(self, request: Request[T], query: VectorQuery) -> list[T]:
        """Return a page ordered by nearness to an app's vector. Unscored memories come last."""
        vector, model, metric, embed, text = query
        select, repository = partial(self.select, request), self._repository
        fill = partial(embed_all, repository, model, vector.size, embed) if embed else None
        with embedded_selection(repository, select, model, vector.size, fill) as selection:
            if text is None or metric != "cosine" or selection.has_vectors(model, vector.size):
                among = _candidates(request, selection)
                return request.page(selection.nearest(model, vector, among, metric))
        with self._estimator.cosines(select, model, vector, text) as (selection, scores):
            return request.page(_ranked(request, selection, scores, ~np.isnan(scores), True))

    def _partitions(self, request: Request[T], index: Index) -> list[Partition]:
        return index.partitions(request.visibility(self._repository.owners).partitions(index))

    def _visible(self, request: Request[T], index: Index, memories: Iterable[Memory]) -> Ranked:
        """Yield the visible ones of some memories, testing each without making a `Selection`."""
        visibility = request.visibility(owners := self._repository.owners)
        for memory in memories:
            rule = visibility.expired if memory.is_expired else visibility
            if memory.is_forgotten or has_lost_labels(memory) or not rule:
                continue
            if rule(labels_of(memory)) and not repeats_forgotten(index, memory, owners):
                yield memory, None


def _candidates(request: Request[T], selection: Selection) -> Mask | None:
    return request.filter.candidates(selection) if request.filter else None


def _ranked(
    request: Request[T], selection: Selection, scores: Scores, scored: Mask, with_rest: bool
) -> Ranked:
    """Return the `scored` memories best first, then with `with_rest` the others, newest first."""
    among = _candidates(request, selection)
    among = selection.visible if among is None else among
    rest = _unscored(selection.newest(among > scored)) if with_rest else ()
    return chain(selection.ranked(scores, among & scored), rest)


def _unscored(ranked: Ranked) -> Iterator[tuple[Memory, None]]:
    return ((memory, None) for memory, _ in ranked)
