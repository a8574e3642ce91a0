"""FAISS's product quantisation, to find the likely best of more vectors than are quick to scan."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from solid_memory.index.coarse import BLOCK_NUMBERS
from solid_memory.index.column import Matrix, Positions

LEADERS = 2048
_WEAKEST = 128
_CHECKED = 512
_DEVIATIONS = 3
_SAMPLE, _TRAINING_ROUNDS = 1024, 8
# That of a bell curve is 3. Vectors that are mostly zeros, or a few spikes, quantise badly.
_MOST_KURTOSIS = 6


@cache
def is_installed() -> bool:
    return find_spec("faiss") is not None


@contextmanager
def _faiss() -> Iterator[Any]:
    """On one thread, as OpenMP's own hang in the child of a fork."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(threads)


class Approximate:
    """Follows rows that are only ever appended."""

    def __init__(self, rows: Matrix) -> None:
        sample, size = rows[:: max(1, len(rows) // _SAMPLE)], rows.shape[1]
        spread = (sample - sample.mean(axis=0)) / (sample.std(axis=0) + 1e-9)
        self._index = None
        if size % 2 == 0 and np.mean(np.square(spread * spread)) < _MOST_KURTOSIS:
            with _faiss() as faiss:
                self._index = faiss.IndexPQFastScan(size, size // 2, 4)
                self._index.pq.cp.niter = _TRAINING_ROUNDS
                self._index.train(sample)

    def leaders(self, rows: Matrix, query: Matrix) -> tuple[Positions, float] | None:
        """Some rows, and a product that the rest very seldom reach.

        None if it is unsure, and until it has caught up. It takes in one block at a time, so that
        no query waits for all of them.
        """
        if self._index is None:
            return None
        with _faiss():
            if len(rows) - (held := self._index.ntotal) >= LEADERS // 8:
                self._index.add(rows[held : held + BLOCK_NUMBERS // rows.shape[1]])
            if len(rows) - (held := self._index.ntotal) >= LEADERS // 8:
                return None
            best = self._index.search(query[None], min(LEADERS, held))[1][0]
        best = best[best >= 0]
        # Those that only just made it show how far off the estimates are, for this query.
        weakest = np.vecdot(rows[best[-_WEAKEST:]], query)
        floor = float(weakest.mean() + _DEVIATIONS * weakest.std())
        # Rows that are unlike those it was trained on can fool it, and then a sample shows that.
        step = max(1, held // _CHECKED)
        above = step * np.flatnonzero(np.vecdot(rows[:held:step], query) > floor)
        if len(above) and not np.isin(above, best).all():
            return None
        return np.append(best, np.arange(held, len(rows))), floor
