"""One model's vectors for one partition, and how near they are to a query."""

import math
import struct
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.errors import InvalidInputError
from solid_memory.index import approximate
from solid_memory.index.coarse import Coarse
from solid_memory.index.column import Column, Mask, Matrix, Positions, Scores

AT_ONCE = 4096
Use = Literal["shortlist", "signal", "exact"]
"""Estimates that are not scored again must be the same from one query to the next."""
Metric = Literal["cosine", "l2", "inner_product"]
_GATHERED = 50_000
# More than rounding to 32 bits can take from a cosine.
_ROUNDING = 1e-5
_WORTH_AN_INDEX = 10
_LARGE, _VERY_LARGE, _HUGE = 600_000, 8_000_000, 200_000_000


def as_matrix(vectors: ArrayLike) -> Matrix:
    """One vector, or a list of them, as rows."""
    try:
        matrix = _converted(vectors)
    except (TypeError, ValueError, OverflowError, struct.error):
        raise InvalidInputError("vectors must be lists of numbers, all of one length") from None
    if matrix.ndim != 2 or np.count_nonzero(np.isfinite(matrix)) < matrix.size:
        raise InvalidInputError("a vector must be a flat list of finite numbers")
    return matrix if matrix.size else np.empty((0, 0), np.float32)


def _converted(vectors: Any) -> Matrix:
    rows = vectors if type(vectors) is list and vectors and type(vectors[0]) is list else [vectors]
    if type(rows[0]) is list and rows[0] and type(rows[0][0]) is float:
        # What most models' clients give, which numpy is slower to read.
        layout = f"{len(rows[0])}f"
        packed = bytearray().join([struct.pack(layout, *row) for row in rows])
        return np.frombuffer(packed, np.float32).reshape(len(rows), -1)
    with np.errstate(over="ignore"):
        return np.array(vectors, np.float32, ndmin=2, order="C")


def unit_query(vector: Matrix) -> Matrix:
    """The one row of a matrix, as a flat unit vector."""
    row: Matrix = vector[0]
    return row / (math.sqrt(row.dot(row)) or 1)


def unit(matrix: Matrix) -> Matrix:
    norms = np.sqrt(np.vecdot(matrix, matrix))[:, None]
    norms[norms == 0] = 1
    result: Matrix = matrix / norms
    return result


def _directions_and_norms(matrix: Matrix) -> tuple[Matrix, Scores]:
    wide = matrix.astype(np.float64)  # The square of a 32-bit number may not fit in 32 bits.
    norms = np.sqrt(np.vecdot(wide, wide))
    wide /= (norms + (norms == 0))[:, None]
    return wide.astype(np.float32), norms


class Vectors:
    """A large one is scanned as 8-bit integers, which gives estimates with a known error.

    No product goes to BLAS's matrix routines, whose threads stall when other work has a core.
    """

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self.rows = Column(np.float32, dimensions)
        """Unit vectors."""
        self.norms = Column(np.float64)
        """The length that each row had before it was made a unit vector."""
        self.slots = Column(np.intp)
        """Of each row. Those of one slot are together."""
        self.settled = Column(np.bool_)
        """For each slot whose sidecar was looked for: whether there is nothing left to embed."""
        self.counts = Column(np.intp)
        """How many rows each slot has."""
        self.unsaved = 0
        self._firsts = Column(np.intp)
        self._several = False
        self._aligned = True
        """Whether each row has the number of its slot."""
        self._coarse: Coarse | None = None
        self._approximate: approximate.Approximate | None = None
        """Like `_coarse`, it is taken out while in use, so that an exception drops it."""
        self._scans = 0

    @property
    def is_complete(self) -> bool:
        """True only if each slot has a row."""
        return not self._several and len(self.rows.values) == len(self.settled.values)

    @property
    def is_huge(self) -> bool:
        """Whether it is worth searching approximately, and can be."""
        return self.rows.values.size > _HUGE and approximate.is_installed()

    def grow(self, slots: int) -> None:
        for column in (self.settled, self.counts, self._firsts):
            column.pad(slots, 0)

    def add(self, found: Sequence[tuple[int, Matrix]]) -> None:
        self.settled.values[[slot for slot, _ in found]] = True
        if usable := [
            (s, rows) for s, rows in found if rows.shape[1] == self.dimensions and len(rows)
        ]:
            slots, counts = np.array([(slot, len(rows)) for slot, rows in usable]).T
            matrix = np.concatenate([rows for _, rows in usable])
            self.add_rows(slots, counts, *_directions_and_norms(matrix))
            self.unsaved += len(usable)

    def add_rows(self, slots: Positions, counts: Positions, rows: Matrix, norms: Scores) -> None:
        """`rows` are unit vectors: so many for each slot, in turn."""
        firsts = counts.cumsum() - counts + len(self.rows)
        self._several = self._several or len(rows) > len(slots)
        self._aligned = self._aligned and not self._several and bool((firsts == slots).all())
        self.settled.values[slots] = True
        self.counts.values[slots] = counts
        self._firsts.values[slots] = firsts
        self.rows.extend(rows)
        self.norms.extend(norms)
        self.slots.extend(slots.repeat(counts))

    def rows_of(self, slots: Positions) -> Positions:
        """The numbers of their rows, in turn."""
        if self._aligned and self.is_complete:
            return slots
        counts = self.counts.values[slots]
        firsts: Positions = self._firsts.values[slots]
        if not self._several:
            return firsts[counts > 0]
        starts: Positions = (firsts - (counts.cumsum() - counts)).repeat(counts)
        return starts + np.arange(len(starts))

    def exact(self, query: Matrix, slots: Positions) -> Scores:
        """The best cosine with a unit vector for each of some slots, all of which have rows."""
        return self._best_of_each(slots, self._products(self.rows_of(slots), query))

    def estimate(self, query: Matrix, wanted: Mask, use: Use) -> tuple[Scores, float]:
        """The same for at least the wanted slots, with NaN for no rows, and how far off it is."""
        rows, products, error = self._scan(query, wanted, use)
        return self._by_slot(rows, products, len(wanted)), error

    def scores(self, vector: Matrix, metric: Metric, slots: Positions) -> Scores:
        """Return the best inner product or negated distance of some slots that all have rows."""
        rows, some = self.rows_of(slots), _GATHERED // self.dimensions + 1
        scores = np.empty(len(rows))
        for at in range(0, len(rows), some):
            part = rows[at : at + some]
            stored = self.rows.values[part] * self.norms.values[part, None]
            if metric == "l2":
                stored -= vector
                scores[at : at + some] = 0 - np.sqrt(np.vecdot(stored, stored))
            else:
                scores[at : at + some] = np.vecdot(stored, vector)
        return self._best_of_each(slots, scores)

    def ceilings(self, vector: Matrix, metric: Metric, wanted: Mask) -> Scores:
        """Return quick upper bounds for the `scores` of the wanted slots, with NaN for no rows."""
        [query], [length] = _directions_and_norms(vector)
        rows, cosines, error = self._scan(query, wanted, "shortlist")
        norms = self.norms.values if rows is None else self.norms.values[rows]
        bounds = (cosines + (error + _ROUNDING)) * norms * length
        if metric == "l2":
            squares = (norms**2 + length**2) * (1 - _ROUNDING) - 2 * bounds
            bounds = -np.sqrt(np.maximum(squares, 0))
        return self._by_slot(rows, bounds, len(wanted))

    def _best_of_each(self, slots: Positions, of_rows: Scores) -> Scores:
        if not (self._several and len(slots)):
            return of_rows
        counts = self.counts.values[slots]
        return np.maximum.reduceat(of_rows, counts.cumsum() - counts)

    def _scan(
        self, query: Matrix, wanted: Mask, use: Use
    ) -> tuple[Positions | None, Scores, float]:
        """Return the rows that were read (None for all), their cosines, and the error of those."""
        size, numbers, rows = len(wanted), self.rows.values.size, None
        self._scans += 1
        # For a single query, making the integers would take longer than they save.
        is_coarse = self._scans > 2 if use == "shortlist" else numbers > _VERY_LARGE
        is_coarse = is_coarse and numbers > _LARGE and use != "exact"
        if numbers > _LARGE and (count := np.count_nonzero(wanted)) < size // 4:
            rows = self.rows_of(wanted.nonzero()[0])
            is_coarse = is_coarse and bool(count > size // 64)
        if is_coarse:
            coarse, self._coarse = self._coarse or Coarse(self.dimensions), None
            products, error = coarse.products(self.rows.values, query, rows)
            self._coarse = coarse
            return rows, products, error
        return rows, self._products(rows, query), 0.0

    def _by_slot(self, rows: Positions | None, products: Scores, size: int) -> Scores:
        if self._aligned and len(products) == size:
            return products
        scores = np.full(size, np.nan, products.dtype)
        slots = self.slots.values if rows is None else self.slots.values[rows]
        if self._several:
            np.fmax.at(scores, slots, products)
        else:
            scores[slots] = products
        return scores

    def leaders(self, query: Matrix, wanted: Mask) -> tuple[Mask, float]:
        """Of a huge set, the likely best, and a cosine that the rest very seldom reach."""
        rows = self.rows.values
        if not self.is_huge or self._scans < _WORTH_AN_INDEX:
            return wanted, -math.inf
        index, self._approximate = self._approximate or approximate.Approximate(rows), None
        # Too few of the leaders would pass a narrow filter.
        is_wide = np.count_nonzero(wanted) > len(wanted) // 2
        found = index.leaders(rows, query) if is_wide else None
        self._approximate = index
        if found is None:
            return wanted, -math.inf
        leading = np.zeros(len(wanted), np.bool_)
        leading[self.slots.values[found[0]]] = True
        return leading & wanted, found[1]

    def of(self, slot: int) -> Matrix:
        rows: Matrix = self.rows.values[self.rows_of(np.array([slot]))]
        return rows

    def kept(self, alive: Mask) -> "Vectors":
        """Without the dead slots, and numbered anew."""
        living, new = alive[: len(self.settled)].nonzero()[0], Vectors(self.dimensions)
        new.grow(len(living))
        new.settled.values[:] = self.settled.values[living]
        counts = self.counts.values[living]
        new.rows.reserve(int(counts.sum()))
        for start in range(0, len(living), AT_ONCE):
            slots = counts[start : start + AT_ONCE].nonzero()[0] + start
            rows = self.rows_of(living[slots])
            new.add_rows(slots, counts[slots], self.rows.values[rows], self.norms.values[rows])
        new.unsaved = self.unsaved
        return new

    def _products(self, rows: Positions | None, query: Matrix) -> Scores:
        values = self.rows.values
        if rows is None or len(rows) <= (some := _GATHERED // self.dimensions + 1):
            products: Scores = np.vecdot(values if rows is None else values.take(rows, 0), query)
            return products
        # A few at a time, so that their copy stays in the processor's cache.
        parts = (values.take(rows[at : at + some], axis=0) for at in range(0, len(rows), some))
        return np.concatenate([np.vecdot(part, query) for part in parts])
