"""One model's vectors for one partition, and exact cosines over them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solid_memory.errors import InvalidInputError
from solid_memory.search.column import Column, Mask, Scores

Matrix = NDArray[np.float32]


def as_matrix(vectors: ArrayLike) -> Matrix:
    """One vector, or a list of them, as rows."""
    try:
        with np.errstate(over="ignore"):
            matrix = np.array(vectors, np.float32, ndmin=2, order="C")
    except (TypeError, ValueError):
        raise InvalidInputError("vectors must be lists of numbers, all of one length") from None
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise InvalidInputError("a vector must be a flat list of finite numbers")
    return matrix if matrix.size else np.empty((0, 0), np.float32)


def unit(matrix: Matrix) -> Matrix:
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    norms[norms == 0] = 1
    result: Matrix = matrix / norms
    return result


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self._dimensions = dimensions
        self._rows = Column(np.float32, dimensions)
        self._slots = Column(np.intp)
        self._several = False
        self.settled = Column(np.bool_)
        """For each slot whose sidecar was looked for: whether there is nothing left to embed."""

    def add(self, found: Sequence[tuple[int, Matrix]]) -> None:
        self.settled.values[[slot for slot, _ in found]] = True
        usable = [
            (slot, rows) for slot, rows in found if rows.shape[1] == self._dimensions and len(rows)
        ]
        if usable:
            counts = [len(rows) for _, rows in usable]
            self._several = self._several or max(counts) > 1
            self._rows.extend(unit(np.concatenate([rows for _, rows in usable])))
            self._slots.extend(np.repeat([slot for slot, _ in usable], counts))

    def cosines(self, query: Matrix) -> Scores:
        """For each slot, the best cosine of its vectors with a unit vector, or NaN for none."""
        scores = np.full(len(self.settled), np.nan)
        products = self._rows.values @ query
        if self._several:
            np.fmax.at(scores, self._slots.values, products.astype(np.float64))
        else:
            scores[self._slots.values] = products
        return scores

    def of(self, slot: int) -> Matrix:
        rows: Matrix = self._rows.values[self._slots.values == slot]
        return rows

    def keep(self, alive: Mask) -> None:
        kept = alive[self._slots.values]
        self._rows.keep(kept)
        self._slots.keep(kept)
        self._slots.values[:] = (np.cumsum(alive) - 1)[self._slots.values]
        self.settled.keep(alive)
