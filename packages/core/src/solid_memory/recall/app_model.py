"""Comparing a query with memories by an app's own embedding model."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from solid_memory.errors import PluginError
from solid_memory.index.column import Mask, Matrix, Scores
from solid_memory.index.selection import Selection
from solid_memory.index.vectors import Metric, unit
from solid_memory.index.words import query_terms
from solid_memory.model.data import Memory
from solid_memory.recall.backlog import embed_all
from solid_memory.recall.embedding import UNRELATED, above_baseline, usual_cosine
from solid_memory.recall.question import Question, common_names, read_question, text_to_embed
from solid_memory.recall.similarity import Select, Similarity, StoreModel, embedded_selection
from solid_memory.repository.repository import Repository

# The share of the query's words that a text has is mapped to this range of cosines, from that of an
# unrelated text to that of a near copy.
_KEYWORD_RANGE = (0.1, 0.9)
_KEYWORD_WEIGHT = 0.6
_RETRY_SECONDS = 600
# A word's direction is the mean vector of the memories that have it. At most this many are used,
# and a word that only frames the query needs at least this many.
_MAX_SAMPLE, _MIN_SAMPLE = 128, 10
_log = logging.getLogger("solid_memory")


class VectorQuery(NamedTuple):
    """A query vector of an app's own model, and where that model's other vectors come from."""

    vector: Matrix
    model: str
    metric: Metric
    embed: Callable[[list[Memory]], Sequence[Matrix]] | None
    """Return vectors for memories that have none of this model, if the app can make them."""
    text: str | None
    """The query's text."""
    embed_query: Callable[[str], Matrix] | None = None
    """Return the vector of another query, if the app can make one."""
    floor: float | None = None
    """The lowest score that a hybrid search gives to a memory that matches."""


class AppModel:
    """Embeds memories with an app's model, or estimates their cosines if it can't be run."""

    def __init__(self, repository: Repository, store_model: StoreModel) -> None:
        self._repository, self._store_model = repository, store_model
        self._retry_at = 0.0
        self._unrelated: dict[tuple[str, int], Matrix] = {}

    def topic_vector(self, select: Select, question: Question, query: VectorQuery) -> Matrix | None:
        """Return the vector of a question's topic, or None if the app's model can't be run."""
        if query.embed_query is None:
            return None
        with self._repository.locked_index() as index:
            selection = select(index)
            text = text_to_embed(selection, question) if selection.visible.any() else ""
        return query.embed_query(text) if text != question.text and text.strip() else query.vector

    def baseline(self, query: VectorQuery, topic: Matrix | None) -> float | None:
        """Return a topic's usual cosine with unrelated texts, or None if the model can't be run."""
        if query.embed_query is None or topic is None:
            return None
        if (key := (query.model, topic.size)) not in self._unrelated:
            self._unrelated[key] = unit(np.concatenate([*map(query.embed_query, UNRELATED)]))
        return usual_cosine(self._unrelated[key], topic)

    @contextmanager
    def compare(self, select: Select, query: VectorQuery) -> Iterator[Similarity]:
        """Yield the visible memories, while the index is locked.

        The cosines are None unless some had to be estimated, for memories that have no vector.
        """
        repository, model, size = self._repository, query.model, query.vector.size
        fill = partial(embed_all, repository, model, size, query.embed) if query.embed else None
        with embedded_selection(repository, select, model, size, fill) as selection:
            is_estimated = (
                query.text is not None and query.metric == "cosine" and not query.embed_query
            )
            if not is_estimated or selection.has_vectors(model, size):
                yield Similarity(selection)
                return
        with ExitStack() as stack:
            found = self._by_store_model(stack, select, query)
            yield found._replace(cosines=_estimated(found, query))

    def _by_store_model(self, stack: ExitStack, select: Select, query: VectorQuery) -> Similarity:
        def missing(selection: Selection) -> Mask:
            return selection.without_vectors(query.model, query.vector.size)

        if time.monotonic() >= self._retry_at:
            question = read_question(query.text or "")
            try:
                return stack.enter_context(self._store_model.similarity(select, question, missing))
            except PluginError as error:
                _log.warning("Other apps' memories are ranked by their words: %s", error)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
        return Similarity(select(stack.enter_context(self._repository.locked_index(refresh=False))))


def meaning_of(
    found: Similarity, question: Question, query: VectorQuery, topic: Matrix | None
) -> Scores:
    """Return the cosines for `rank`, which are NaN for a memory that has no vector."""
    selection, model = found.selection, query.model
    if found.cosines is not None:
        cosines = found.cosines
    elif query.metric == "cosine":
        vector = _without_extras(selection, question, query) if topic is None else topic
        cosines = selection.cosines(model, vector, "signal")
    else:
        cosines = selection.closeness(model, query.vector if topic is None else topic, query.metric)
    known = cosines[selection.visible > np.isnan(cosines)]
    if not len(known):
        return cosines
    if query.metric != "cosine":
        # These have no scale of their own, so they are spread over the usual range of cosines.
        return (cosines - float(known.min())) * (0.6 / float(np.ptp(known) or 1))
    return above_baseline(cosines, _guessed_baseline(known))


def _guessed_baseline(cosines: Scores) -> float:
    """Guess the cosine of unrelated texts: the lowest one if all are high, and otherwise 0."""
    lowest = float(cosines.min(initial=1))
    return lowest if len(cosines) >= 5 and 0.5 < lowest < 0.98 else 0


def _without_extras(selection: Selection, question: Question, query: VectorQuery) -> Matrix:
    """Approximate the vector of the query's topic, for a model that can't embed that text.

    This removes the directions of frequent names, and of words such as "what do you know about".
    """
    groups = [*common_names(selection, question).values()]
    if question.topic != question.text:
        extras = set(query_terms(question.text)).difference(query_terms(question.topic))
        found = (selection.corpus.containing([term]) for term in sorted(extras))
        groups += [positions for positions in found if len(positions) >= _MIN_SAMPLE]
    if not groups:
        return query.vector
    samples = (
        np.unique(each[:: len(each) // _MAX_SAMPLE + 1])
        for each in (*groups, selection.visible.nonzero()[0])
    )
    sums = [selection.vector_sum(query.model, query.vector.size, each) for each in samples]
    directions, [vector] = unit(np.array(sums)).T, unit(query.vector)
    rest: Matrix = vector - directions @ np.linalg.lstsq(directions, vector)[0]
    return rest[None].astype(np.float32)


def _estimated(found: Similarity, query: VectorQuery) -> Scores:
    """Return the app's cosines, completed from the store's model and from shared words."""
    selection, by_store = found.selection, found.cosines
    exact = selection.cosines(query.model, query.vector)
    coverage = selection.corpus.match_text(query.text or "").coverage()
    estimates = np.interp(coverage, (0, 1), _KEYWORD_RANGE)
    if by_store is not None:
        estimates = np.where(
            np.isnan(by_store), estimates, np.maximum(by_store, _KEYWORD_WEIGHT * coverage)
        )
    baseline = _guessed_baseline(exact[selection.visible > np.isnan(exact)])
    return np.where(np.isnan(exact), baseline + estimates * (1 - baseline), exact)
