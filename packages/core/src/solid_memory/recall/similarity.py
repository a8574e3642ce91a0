"""Comparing a query with memories by meaning, and first embedding those that have no vector."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from solid_memory.errors import PluginError
from solid_memory.index.column import Mask, Scores
from solid_memory.index.index import Index
from solid_memory.index.selection import Selection
from solid_memory.model.data import Memory
from solid_memory.progress import Progress, reporting
from solid_memory.recall.backlog import Backlog
from solid_memory.recall.embedders.onnx import INSTALL, is_installed
from solid_memory.recall.embedding import (
    Default,
    Embed,
    Embedder,
    chosen_embedder,
    passages_of,
    warn_keywords_only,
)
from solid_memory.recall.ranking import without_names
from solid_memory.repository.edits import Edit
from solid_memory.repository.models import PROBE
from solid_memory.repository.repository import Repository

Select = Callable[[Index], Selection]
"""A function that returns the memories that a request may see."""
_WORDS = re.compile(r"\w")
# A longer text's vectors might not fit in a sidecar, so it is embedded when it is searched.
_MAX_SIDECAR_PASSAGES = 400


class StoreModel:
    """The store's own embedding model, if it has one.

    A model that the caller chose embeds each write. The default model runs only for searches.
    """

    def __init__(self, repository: Repository, choice: str | Embed | Default | None) -> None:
        self._repository, self._is_default = repository, choice is Default.MODEL
        self._embedder = chosen_embedder(choice, repository)
        self._backlog = Backlog(repository, self._embedder) if self._embedder else None
        if self._embedder and not self._is_default:
            repository.embed = partial(_add_vectors, self._embedder)

    def warn_if_missing(self) -> None:
        """Log, once, that the default model is not installed."""
        if self._embedder is None and self._is_default:
            warn_keywords_only()

    @contextmanager
    def cosines_for(
        self, select: Select, query: str, among: Callable[[Selection], Mask] | None = None
    ) -> Iterator[tuple[Selection, Scores | None]]:
        """Yield a selection, with the index locked, and each memory's cosine with a query.

        The cosines are scaled so that unrelated texts have 0. They are None if there is no model.
        `among` limits which memories are embedded first.
        """
        repository, embedder, backlog = self._repository, self._embedder, self._backlog
        with repository.locked_index(refresh=among is None) as index:
            selection = select(index)
            if not (embedder and backlog and selection.visible.any() and _WORDS.search(query)):
                yield selection, None
                return
            text = without_names(selection, query)
        model, vector = embedder.model, embedder.embed_query(text)
        baseline = embedder.baseline(vector)
        fill = partial(backlog.embed_or_defer, dimensions=vector.size) if vector.any() else None
        with embedded_selection(
            repository, select, model, vector.size, fill, among=among, refresh=False
        ) as selection:
            cosines = selection.cosines(model, vector, "signal") if fill else None
            if cosines is not None and baseline:
                cosines = (cosines - baseline) / (1 - baseline)
            yield selection, cosines

    def embed_missing(self, select: Select, progress: Progress) -> int:
        """Embed all the selected memories that have no vector, and return how many there were."""
        embedder, backlog = self._embedder, self._backlog
        if not (embedder and backlog):
            raise PluginError(
                "this store has no model, so there is nothing to embed"
                + ("" if is_installed() else f"; {INSTALL}")
            )
        model, dimensions = embedder.model, embedder.embed_query(PROBE).size
        with self._repository.locked_index() as index:
            selection = _select_with_vectors(index, select, model, dimensions)
            queue = deque(selection.unembedded(model, dimensions))
        total = len(queue)
        with reporting("Embedding", progress) as report:

            def report_progress() -> bool:
                report(total - len(queue), total)
                return False

            backlog.embed_queue(queue, dimensions, report_progress)
            report_progress()
        return total

    def close(self) -> None:
        """Stop embedding in the background."""
        if self._backlog:
            self._backlog.close()


@contextmanager
def embedded_selection(
    repository: Repository,
    select: Select,
    model: str,
    dimensions: int,
    fill: Callable[[list[Memory]], None] | None,
    *,
    among: Callable[[Selection], Mask] | None = None,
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
