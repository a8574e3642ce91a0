"""Ranking for `MemoryStore.recall`, and filling in the vectors that a ranking needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory
from solid_memory.search.column import Mask, Scores
from solid_memory.search.index import Index
from solid_memory.search.selection import Selection
from solid_memory.search.vectors import Matrix
from solid_memory.store.ledger import Ledger

_EMBED_AT_ONCE = 256


class Hit(NamedTuple):
    memory: Memory
    score: float


def check_count(name: str, count: object) -> None:
    if count is not None and (type(count) is bool or not isinstance(count, int) or count < 0):
        raise InvalidInputError(f"{name} must be a whole number, 0 or more")


@contextmanager
def embedded_selection(
    ledger: Ledger,
    select: Callable[[Index], Selection],
    model: str,
    dimensions: int,
    embed: Callable[[list[Memory]], Sequence[Matrix]] | None,
) -> Iterator[Selection]:
    """A selection in which `embed` has been asked, once, for each memory that lacks a vector."""

    def loaded(index: Index) -> Selection:
        # An edit since the index caught up removes the sidecar of the version that it holds.
        while True:
            missed, selection = index.missed_sidecars, select(index)
            selection.vectors(model, dimensions)
            if index.missed_sidecars == missed:
                return selection
            index.catch_up()

    with ledger.searching() as index:
        selection = loaded(index)
        missing = selection.unembedded(model, dimensions) if embed else []
        if embed is None or not missing:
            yield selection
            return
    # The index is not locked while the model runs.
    for start in range(0, len(missing), _EMBED_AT_ONCE):
        batch = missing[start : start + _EMBED_AT_ONCE]
        found = list(zip(batch, embed(batch), strict=True))
        with ledger.searching(refresh=False) as index:
            index.supply(model, dimensions, found)
    with ledger.searching(refresh=False) as index:
        yield loaded(index)


@contextmanager
def recalled(
    ledger: Ledger, select: Callable[[Index], Selection], query: str, *, keywords_only: bool = False
) -> Iterator[tuple[Selection, Scores, Mask]]:
    """Scores for a query, and which memories it matches: BM25, plus cosines given an embedder."""
    embedder = ledger.embedder
    if embedder is None or keywords_only or not query.strip():
        with ledger.searching() as index:
            selection = select(index)
            bm25 = selection.keywords(query).bm25
            yield selection, bm25, bm25 > 0
        return
    model, [vector] = embedder.model, embedder([query])
    with embedded_selection(
        ledger, select, model, vector.size, lambda found: embedder([m.text for m in found])
    ) as selection:
        bm25 = selection.keywords(query).bm25
        cosines = np.nan_to_num(selection.cosines(model, vector))
        fused = _z_scores(bm25, selection.visible) + _z_scores(cosines, selection.visible)
        yield selection, fused, (bm25 > 0) | (cosines > 0)


def _z_scores(scores: Scores, among: Mask) -> Scores:
    sample = scores[among]
    spread = sample.std() if len(sample) else 0
    result: Scores = (scores - sample.mean()) / spread if spread else np.zeros_like(scores)
    return result
