"""Comparing a query with memories by meaning, and first embedding those that have no vector."""

import logging
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from solid_memory.errors import PluginError
from solid_memory.index.column import Mask, Matrix, Scores
from solid_memory.index.index import Index
from solid_memory.index.languages import CLEARLY_OTHER
from solid_memory.index.selection import Selection
from solid_memory.index.text_features import LANGUAGE_SHIFT
from solid_memory.model.data import Memory
from solid_memory.progress import Progress, reporting
from solid_memory.recall.backlog import Backlog
from solid_memory.recall.embedders.onnx import INSTALL, is_installed
from solid_memory.recall.embedding import (
    Default,
    Embed,
    Embedder,
    above_baseline,
    chosen_embedder,
    multilingual_embedder,
    passages_of,
    warn_keywords_only,
)
from solid_memory.recall.question import Question, text_to_embed
from solid_memory.repository.edits import Edit
from solid_memory.repository.models import PROBE
from solid_memory.repository.repository import Repository

Select = Callable[[Index], Selection]
"""A function that returns the memories that a request may see."""
Among = Callable[[Selection], Mask]
"""A function that picks some of a selection's memories."""
_WORDS = re.compile(r"\w")
_OTHER_LANGUAGE_SHARE = 0.25
_RETRY_SECONDS = 600
_log = logging.getLogger("solid_memory")
# A longer text's vectors might not fit in a sidecar, so it is embedded when it is searched.
_MAX_SIDECAR_PASSAGES = 400


class Similarity(NamedTuple):
    """The visible memories, and how near each one is to a query."""

    selection: Selection
    cosines: Scores | None = None
    """These are scaled so that unrelated texts have 0. They are None if there is no model."""
    pending: int = 0
    """How many of the memories have yet to be embedded."""


class StoreModel:
    """The store's own embedding model, if it has one.

    A model that the caller chose embeds each write. The default runs only for searches, and is two
    models: a small one for English, and a multilingual one that is loaded only if it is needed.
    """

    def __init__(self, repository: Repository, choice: str | Embed | Default | None) -> None:
        self._repository, self._is_default = repository, choice is Default.MODEL
        main, other = chosen_embedder(choice, repository), multilingual_embedder(choice, repository)
        self._main = Backlog(repository, main) if main else None
        self._multilingual = Backlog(repository, other) if other else None
        self._retry_at = 0.0
        if main and not self._is_default:
            repository.embed = partial(_add_vectors, main)

    def warn_if_missing(self) -> None:
        """Log, once, that the default model is not installed."""
        if self._main is None and self._is_default:
            warn_keywords_only()

    @contextmanager
    def similarity(
        self, select: Select, question: Question, among: Among | None = None
    ) -> Iterator[Similarity]:
        """Yield each visible memory's cosine with a question, while the index is locked.

        `among` limits which memories are embedded first.
        """
        with self._repository.locked_index(refresh=among is None) as index:
            selection = select(index)
            if not (self._main and selection.visible.any() and _WORDS.search(question.topic)):
                yield Similarity(selection)
                return
            text = text_to_embed(selection, question)
            models = self._models_for(selection, not question.is_english)
        try:
            queries = [
                _Query(backlog, part, backlog.embedder.embed_query(text))
                for backlog, part in models
            ]
        except PluginError as error:
            if all(backlog is self._main for backlog, _ in models):
                raise
            _log.warning("Only English is ranked by meaning for now, because %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            queries = [_Query(self._main, None, self._main.embedder.embed_query(text))]
        baselines = [each.backlog.embedder.baseline(each.vector) for each in queries]
        # Each model first embeds its own memories. Only the last one keeps the index locked.
        for query in queries[:-1]:
            with self._embedded(select, query, among):
                pass
        with self._embedded(select, queries[-1], among) as selection:
            cosines, pending = None, 0
            for query, baseline in zip(queries, baselines, strict=True):
                if not query.vector.any():
                    continue
                model, wanted = query.backlog.embedder.model, _both(query.part, among)(selection)
                scores = above_baseline(selection.cosines(model, query.vector, "signal"), baseline)
                if query.part:
                    rest = np.nan if cosines is None else cosines
                    scores = np.where(query.part(selection), scores, rest)
                cosines = scores
                pending += selection.count_unembedded(model, query.vector.size, wanted)
            yield Similarity(selection, cosines, pending)

    def embed_missing(self, select: Select, progress: Progress) -> int:
        """Embed all the selected memories that have no vector, and return how many there were."""
        if not self._main:
            raise PluginError(
                "this store has no model, so there is nothing to embed"
                + ("" if is_installed() else f"; {INSTALL}")
            )
        with self._repository.locked_index() as index:
            models = self._models_for(select(index), False)
        return sum(self._embed_all(select, backlog, part, progress) for backlog, part in models)

    def close(self) -> None:
        """Stop embedding in the background."""
        for backlog in filter(None, (self._main, self._multilingual)):
            backlog.close()

    def _models_for(
        self, selection: Selection, not_english: bool
    ) -> list[tuple[Backlog, Among | None]]:
        """Return the models to use, each with the memories that it is for, or None for all.

        `not_english` says that the query is in another language.
        """
        assert self._main is not None
        if self._multilingual is None or time.monotonic() < self._retry_at:
            return [(self._main, None)]
        count = np.count_nonzero(_not_english(selection))
        if not_english or (count and count == np.count_nonzero(selection.visible)):
            return [(self._multilingual, None)]
        if count:
            return [
                (self._main, lambda s: s.visible > _not_english(s)),
                (self._multilingual, _not_english),
            ]
        return [(self._main, None)]

    def _embedded(
        self, select: Select, query: "_Query", among: Among | None
    ) -> AbstractContextManager[Selection]:
        backlog, part, vector = query
        fill = partial(backlog.embed_or_defer, dimensions=vector.size) if vector.any() else None
        model, wanted = backlog.embedder.model, _both(part, among)
        return embedded_selection(
            self._repository, select, model, vector.size, fill, among=wanted, refresh=False
        )

    def _embed_all(
        self, select: Select, backlog: Backlog, part: Among | None, progress: Progress
    ) -> int:
        model, dimensions = backlog.embedder.model, backlog.embedder.embed_query(PROBE).size
        with self._repository.locked_index() as index:
            selection = _select_with_vectors(index, select, model, dimensions)
            queue = deque(selection.unembedded(model, dimensions, _both(part, None)(selection)))
        total = len(queue)
        with reporting("Embedding", progress) as report:

            def report_progress() -> bool:
                report(total - len(queue), total)
                return False

            backlog.embed_queue(queue, dimensions, report_progress)
            report_progress()
        return total


class _Query(NamedTuple):
    """A query as one model embedded it, and the memories that this model ranks."""

    backlog: Backlog
    part: Among | None
    vector: Matrix


def _both(one: Among | None, other: Among | None) -> Among:
    if one and other:
        return lambda selection: one(selection) & other(selection)
    return one or other or attrgetter("visible")


def _not_english(selection: Selection) -> Mask:
    """Return the visible memories that need the multilingual model.

    A short text often shows no sign of its language. So where many of a partition's memories show
    some, all of them count. Elsewhere only those with clear signs do.
    """
    visible, each = selection.visible, selection.per_partition
    languages = (selection.corpus.features >> LANGUAGE_SHIFT) * visible
    if not languages.any():
        return np.zeros(len(visible), np.bool_)
    signs, size = (each(np.add, values.astype(int)) for values in (languages, visible))
    is_common = signs >= np.maximum(CLEARLY_OTHER, _OTHER_LANGUAGE_SHARE * size)
    found: Mask = visible & (is_common | (languages == CLEARLY_OTHER))
    return found


@contextmanager
def embedded_selection(
    repository: Repository,
    select: Select,
    model: str,
    dimensions: int,
    fill: Callable[[list[Memory]], None] | None,
    *,
    among: Among | None = None,
    refresh: bool = True,
) -> Iterator[Selection]:
    """Yield a selection, after `fill` has been given its memories that lack a vector."""
    with repository.locked_index(refresh=refresh) as index:
        selection = _select_with_vectors(index, select, model, dimensions)
        missing = fill and selection.unembedded(
            model, dimensions, among(selection) if among else None
        )
        if fill is None or not missing:
            yield selection
            return
    # The index is not locked while a model runs.
    fill(missing)
    with repository.locked_index(refresh=False) as index:
        yield _select_with_vectors(index, select, model, dimensions)


def _select_with_vectors(index: Index, select: Select, model: str, dimensions: int) -> Selection:
    """Return a selection whose vectors are loaded."""
    # An edit deletes the old version's sidecar. If one is missing, catch up and try again.
    while True:
        missed, selection = index.missed_sidecars, select(index)
        selection.vectors(model, dimensions)
        if index.missed_sidecars == missed:
            return selection
        index.catch_up()


def _add_vectors(embedder: Embedder, edits: list[Edit]) -> list[Edit]:
    """Add a model's vectors to the edits that set a new text."""
    groups = {i: passages_of(e.text) for i, e in enumerate(edits) if not e.keeps_vectors}
    needed = {i: g for i, g in groups.items() if 0 < len(g) <= _MAX_SIDECAR_PASSAGES}
    for i, rows in zip(needed, embedder.embed_groups([*needed.values()]), strict=True):
        supplied = edits[i].vectors or {}
        edits[i] = edits[i]._replace(vectors={embedder.model: rows[rows.any(axis=1)], **supplied})
    return edits
