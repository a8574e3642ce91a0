"""`Searcher`: the one place that answers a `Request`, for the owner and for every app."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np

from solid_memory.backends.refresh_scope import one_look
from solid_memory.index.column import Mask, Scores
from solid_memory.index.index import Index
from solid_memory.index.partition import Partition, labels_of
from solid_memory.index.selection import Selection
from solid_memory.index.words import query_terms
from solid_memory.model.data import Memory, has_lost_labels
from solid_memory.model.fields import STRING
from solid_memory.recall.app_model import AppModel, VectorQuery, meaning_of
from solid_memory.recall.embedding import above_baseline
from solid_memory.recall.question import read_question
from solid_memory.recall.ranking import Ranking, rank
from solid_memory.recall.request import Ranked, Request, Results
from solid_memory.recall.similarity import Similarity, StoreModel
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


class Searcher:
    """Answers requests. Each search selects the visible memories, sorts them and cuts a page."""

    def __init__(self, repository: Repository, model: StoreModel) -> None:
        self.model = model
        self._repository = repository
        self._app_model = AppModel(repository, model)

    def select(self, request: Request[T], index: Index) -> Selection:
        """Return the visible memories. Hold the index's lock while you use the result."""
        visibility = request.visibility(owners := self._repository.owners)
        names = visibility.partitions(index)
        hidden = hidden_copies(index, names, owners) if visibility.hides_copies else None
        return Selection(index, names, visibility, visibility.expired, hidden)

    def newest(self, request: Request[T]) -> Results[T]:
        """Return a page, most recently changed first, in an order that is stable across pages."""
        with self._repository.locked_index() as index:
            selection = self.select(request, index)
            return request.page(_unscored(selection.newest(_candidates(request, selection))))

    def in_partitions(self, request: Request[T]) -> list[T]:
        """Return all that the visible partitions hold, even if expired or derived, in no order."""
        with self._repository.locked_index() as index:
            partitions = self._partitions(request, index)
            memories = [memory for partition in partitions for memory in partition.live()]
        passing = filter(request.filter.passes, memories) if request.filter else memories
        return replace(request, filter=None).page(zip(passing, repeat(None)))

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

    def by_keywords(self, request: Request[T], text: str, *, unmatched: bool) -> Results[T]:
        """Return a page ordered by BM25. With `unmatched`, the others follow, newest first."""
        terms = query_terms(STRING.clean("query", text))
        with self._repository.locked_index() as index:
            selection = self.select(request, index)
            bm25 = selection.corpus.match(terms).bm25
            return request.page(_ranked(request, selection, bm25, bm25 > 0, unmatched))

    def rank_query(self, request: Request[T], text: str, *, unmatched: bool = False) -> Results[T]:
        """Return a page ordered by keywords, meaning and the other signals of `ranking.py`.

        With `unmatched`, the other memories follow. A result that is a `Hit` gets its signals.
        """
        question = read_question(text)
        self.model.warn_if_missing()
        with self.model.similarity(partial(self.select, request), question) as found:
            selection = found.selection
            ranking = rank(selection, question, found.cosines, request.filter)
            ranked = _ranked(request, selection, ranking.scores, ranking.matched, unmatched)
            results = request.page(ranked)
            for hit in results:
                if isinstance(hit, Hit):
                    hit.signals = ranking.explain(selection.position_of(hit.memory))
        results.pending = found.pending
        return results

    def by_vector(self, request: Request[T], query: VectorQuery) -> Results[T]:
        """Return a page ordered by nearness to an app's vector. Unscored memories come last."""
        with self._app_model.compare(partial(self.select, request), query) as found:
            results = request.page(_nearest(request, found, query))
        results.pending = found.pending
        return results

    def hybrid(self, request: Request[T], query: VectorQuery) -> Results[T]:
        """Return a page in the order of `rank_query`, with an app's own model for the meaning.

        The memories that do not match come after those that do. The nth result has the score that
        it has in `by_vector`, so scores fall with rank, and a threshold lets as many through.
        """
        with self._rank_by_app(request, query, needs_matches=False) as (found, ranking, scored):
            selection, matched = found.selection, ranking.matched & scored
            ranked = chain(
                _ranked(request, selection, ranking.scores, matched, False),
                _ranked(request, selection, ranking.scores, scored > matched, False),
                _unscored(selection.newest(~scored)),
            )

            def floored(memory: Memory, score: float | None) -> float | None:
                if query.floor is None or score is None or score >= query.floor:
                    return score
                return query.floor if matched[selection.position_of(memory)] else score

            both = (_passing(request, each) for each in (ranked, _nearest(request, found, query)))
            rescored = ((m, floored(m, score)) for (m, _), (_, score) in zip(*both, strict=True))
            results = replace(request, filter=None).page(rescored)
        results.pending = found.pending
        return results

    def matches(self, request: Request[T], query: VectorQuery, *, by_distance: bool) -> Results[T]:
        """Return only the memories that match, in the order of `hybrid` or else of `by_vector`."""
        with self._rank_by_app(request, query, needs_matches=True) as (found, ranking, scored):
            selection, matched = found.selection, ranking.matched & scored
            results = request.page(
                selection.nearest(query.model, query.vector, matched, query.metric)
                if by_distance
                else _ranked(request, selection, ranking.scores, matched, False)
            )
        results.pending = found.pending
        return results

    @contextmanager
    def _rank_by_app(
        self, request: Request[T], query: VectorQuery, *, needs_matches: bool
    ) -> Iterator[tuple[Similarity, Ranking, Mask]]:
        """Yield the ranking by an app's model, and a mask of the memories that have a score.

        With `needs_matches`, the caller drops what does not match. The model's cosine for unrelated
        texts is then measured, which costs a few more calls of the embedder the first time.
        """
        question, select = read_question(query.text or ""), partial(self.select, request)
        with one_look():
            topic = self._app_model.topic_vector(select, question, query)
            baseline = self._app_model.baseline(query, topic) if needs_matches else None
            with self._app_model.compare(select, query) as found:
                meaning = meaning_of(found, question, query, topic)
                cosines = None
                if topic is not None and baseline is not None:
                    cosines = found.selection.cosines(query.model, topic, "signal")
                    cosines = above_baseline(cosines, baseline)
                ranking = rank(found.selection, question, meaning, request.filter, cosines)
                yield found, ranking, ~np.isnan(meaning)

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


def _passing(request: Request[T], ranked: Ranked) -> Ranked:
    wanted = request.filter
    return (each for each in ranked if wanted.passes(each[0])) if wanted else ranked


def _nearest(request: Request[T], found: Similarity, query: VectorQuery) -> Ranked:
    selection, estimates = found.selection, found.cosines
    if estimates is None:
        among = _candidates(request, selection)
        return selection.nearest(query.model, query.vector, among, query.metric)
    return _ranked(request, selection, estimates, ~np.isnan(estimates), True)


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
