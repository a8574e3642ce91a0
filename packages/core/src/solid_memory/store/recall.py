"""Ranking for `MemoryStore.recall`, and filling in the vectors that a ranking needs."""

import re
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from solid_memory.embedders.onnx import INSTALL, is_installed
from solid_memory.errors import InvalidInputError, LimitError, PluginError
from solid_memory.model.data import Memory
from solid_memory.model.limits import QUERY_CHARACTERS
from solid_memory.progress import Progress, reporting
from solid_memory.search.column import Mask, Scores
from solid_memory.search.index import Index
from solid_memory.search.ranking import Ranking, Test, rank, without_names
from solid_memory.search.selection import Selection
from solid_memory.store.embedding import PROBE, note_keywords_only
from solid_memory.store.ledger import Ledger

Select = Callable[[Index], Selection]
_WORDS = re.compile(r"\w")


class _Hit(NamedTuple):
    memory: Memory
    score: float


class Hit(_Hit):
    signals: Mapping[str, float] = MappingProxyType({})
    """The parts of the score, which add up to it."""


def check_count(name: str, count: object) -> None:
    if count is not None and (type(count) is bool or not isinstance(count, int) or count < 0):
        raise InvalidInputError(f"{name} must be a whole number, 0 or more")


def _loaded(index: Index, select: Select, model: str, dimensions: int) -> Selection:
    # An edit since the index caught up removes the sidecar of the version that it holds.
    while True:
        missed, selection = index.missed_sidecars, select(index)
        selection.vectors(model, dimensions)
        if index.missed_sidecars == missed:
            return selection
        index.catch_up()


@contextmanager
def embedded_selection(
    ledger: Ledger,
    select: Select,
    model: str,
    dimensions: int,
    fill: Callable[[list[Memory]], None] | None,
    *,
    among: Callable[[Selection], Mask] | None = None,
    refresh: bool = True,
) -> Iterator[Selection]:
    """A selection, after `fill` has been given its memories that lack a vector."""
    with ledger.searching(refresh=refresh) as index:
        selection = _loaded(index, select, model, dimensions)
        missing = fill and selection.unembedded(
            model, dimensions, among(selection) if among else None
        )
        if fill is None or not missing:
            yield selection
            return
    # The index is not locked while a model runs.
    fill(missing)
    with ledger.searching(refresh=False) as index:
        yield _loaded(index, select, model, dimensions)


@contextmanager
def compared(
    ledger: Ledger, select: Select, query: str, among: Callable[[Selection], Mask] | None = None
) -> Iterator[tuple[Selection, Scores | None]]:
    """The cosines of the store's own model with a query, scaled so that unrelated texts have 0."""
    embedder, backlog = ledger.embedder, ledger.backlog
    with ledger.searching(refresh=among is None) as index:
        selection = select(index)
        if not (embedder and backlog and selection.visible.any() and _WORDS.search(query)):
            yield selection, None
            return
        text = without_names(selection, query)
    model, vector = embedder.model, embedder.query(text)
    baseline = embedder.baseline(vector)
    fill = partial(backlog.take, dimensions=vector.size) if vector.any() else None
    with embedded_selection(
        ledger, select, model, vector.size, fill, among=among, refresh=False
    ) as selection:
        cosines = selection.cosines(model, vector, "signal") if fill else None
        if cosines is not None and baseline:
            cosines = (cosines - baseline) / (1 - baseline)
        yield selection, cosines


@contextmanager
def recalled(
    ledger: Ledger, select: Select, query: str, passes: Test | None
) -> Iterator[tuple[Selection, Ranking]]:
    if ledger.embedder is None and ledger.has_default_embedder:
        note_keywords_only()
    if len(query) > QUERY_CHARACTERS:
        raise LimitError(f"the query is over the limit of {QUERY_CHARACTERS:,} characters")
    with compared(ledger, select, query) as (selection, cosines):
        yield selection, rank(selection, query, cosines, passes)


def hits(
    selection: Selection, ranking: Ranking, passes: Test | None, limit: int | None
) -> list[Hit]:
    def explained(at: int) -> Hit:
        hit = Hit(memory_at(at), float(ranking.scores[at]))
        hit.signals = ranking.explain(at)
        return hit

    memory_at, batches = (
        selection.memory_at(),
        selection.best_first(ranking.scores, ranking.matched),
    )
    passing = (at for b in batches for at in b.tolist() if passes is None or passes(memory_at(at)))
    return list(map(explained, islice(passing, limit and min(limit, sys.maxsize))))


def embed_backlog(ledger: Ledger, select: Select, progress: Progress) -> int:
    embedder, backlog = ledger.embedder, ledger.backlog
    if not (embedder and backlog):
        raise PluginError(
            "this store has no model, so there is nothing to embed"
            + ("" if is_installed() else f"; {INSTALL}")
        )
    model, dimensions = embedder.model, embedder.query(PROBE).size
    with ledger.searching() as index:
        queue = deque(_loaded(index, select, model, dimensions).unembedded(model, dimensions))
    total = len(queue)
    with reporting("Embedding", progress) as report:

        def tell() -> bool:
            report(total - len(queue), total)
            return False

        backlog.work(queue, dimensions, tell)
        tell()
    return total
