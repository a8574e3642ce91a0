"""Approximate nearest-neighbour search with FAISS, for more vectors than are quick to scan."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from solid_memory.index.column import Matrix, Positions
from solid_memory.index.quantised import BLOCK_ELEMENTS

SHORTLIST_SIZE = 2048
_TAIL_SIZE = 128
_CHECK_SAMPLE = 512
_DEVIATIONS = 3
_TRAINING_SAMPLE, _TRAINING_ROUNDS = 1024, 8
# A normal distribution has a kurtosis of 3. Vectors with a much higher one, which are mostly zeros
# or have a few spikes, quantise badly.
_MAX_KURTOSIS = 6


@cache
def is_installed() -> bool:
    """Return whether the optional FAISS package is installed."""
    return find_spec("faiss") is not None


@contextmanager
def _faiss() -> Iterator[Any]:
    """Yield the FAISS module, limited to one thread because OpenMP's threads hang after a fork."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(threads)


class ApproximateIndex:
    """A product quantisation index over a matrix whose rows are only ever appended."""

    def __init__(self, rows: Matrix) -> None:
        sample, size = rows[:: max(1, len(rows) // _TRAINING_SAMPLE)], rows.shape[1]
        spread = (sample - sample.mean(axis=0)) / (sample.std(axis=0) + 1e-9)
        self._index = None
        if size % 2 == 0 and np.mean(np.square(spread * spread)) < _MAX_KURTOSIS:
            with _faiss() as faiss:
                self._index = faiss.IndexPQFastScan(size, size // 2, 4)
                self._index.pq.cp.niter = _TRAINING_ROUNDS
                self._index.train(sample)

    def shortlist(self, rows: Matrix, query: Matrix) -> tuple[Positions, float] | None:
        """Return the rows that are probably nearest, and a cosine that the others rarely reach.

        Return None if the result can't be trusted, or if the index does not hold enough of the rows
        yet. Each call adds at most one block of rows, so that no query waits for all.
        """
        if self._index is None:
            return None
        with _faiss():
            if len(rows) - (indexed := self._index.ntotal) >= SHORTLIST_SIZE // 8:
                self._index.add(rows[indexed : indexed + BLOCK_ELEMENTS // rows.shape[1]])
            if len(rows) - (indexed := self._index.ntotal) >= SHORTLIST_SIZE // 8:
                return None
            best = self._index.search(query[None], min(SHORTLIST_SIZE, indexed))[1][0]
        best = best[best >= 0]
        # The last rows on the shortlist show how far off the estimates are for this query.
        weakest = np.vecdot(rows[best[-_TAIL_SIZE:]], query)
        floor = float(weakest.mean() + _DEVIATIONS * weakest.std())
        # Rows that are unlike the training data can be missed, so check a sample of all rows.
        step = max(1, indexed // _CHECK_SAMPLE)
        above = step * np.flatnonzero(np.vecdot(rows[:indexed:step], query) > floor)
        if len(above) and not np.isin(above, best).all():
            return None
        return np.append(best, np.arange(indexed, len(rows))), floor
