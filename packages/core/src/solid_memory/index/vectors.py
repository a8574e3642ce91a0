"""One model's vectors for one partition, and how near they are to a query."""

import math
import struct
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.errors import InvalidInputError
from solid_memory.index import approximate
from solid_memory.index.approximate import ApproximateIndex
from solid_memory.index.column import Column, Mask, Matrix, Positions, Scores
from solid_memory.index.quantised import QuantisedVectors

BATCH_SIZE = 4096
Use = Literal["shortlist", "signal", "exact"]
"""What a scan is for, which decides whether it may use 8-bit estimates.

A "shortlist" is scored again exactly, so it can switch to estimates at any time. Most of a ranking
"signal" is not, so it goes by size alone, which keeps its scores the same from query to query.
"""
Metric = Literal["cosine", "l2", "inner_product"]
# This many elements are copied at a time, so that the copy stays in the processor's cache.
_COPY_ELEMENTS = 50_000
# An upper bound on the error that 32-bit floats cause in a cosine.
_ROUNDING = 1e-5
_MIN_SCANS_FOR_INDEX = 10
# The numbers of elements above which a shortlist uses 8-bit integers, a signal does, and FAISS is
# used.
_LARGE, _VERY_LARGE, _HUGE = 600_000, 1_500_000, 200_000_000


def as_matrix(vectors: ArrayLike) -> Matrix:
    """Return a vector or a list of vectors as a matrix, or raise `InvalidInputError`."""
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
        # Most embedding clients return lists of floats, which struct reads faster than numpy.
        layout = f"{len(rows[0])}f"
        packed = bytearray().join([struct.pack(layout, *row) for row in rows])
        return np.frombuffer(packed, np.float32).reshape(len(rows), -1)
    with np.errstate(over="ignore"):
        return np.array(vectors, np.float32, ndmin=2, order="C")


def unit_query(vector: Matrix) -> Matrix:
    """Return the single row of a matrix as a flat unit vector."""
    row: Matrix = vector[0]
    return row / (math.sqrt(row.dot(row)) or 1)


def unit(matrix: Matrix) -> Matrix:
    """Return a matrix with each row scaled to length 1. A row of zeros stays as it is."""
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
    """One model's vectors for the slots of one partition. A slot can have any number of rows.

    A large set is scanned as 8-bit integers, which gives estimates with a known error. BLAS's
    matrix routines are avoided, because their threads stall when other work is using a core.
    """

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self.rows = Column(np.float32, dimensions)
        """The vectors, scaled to length 1."""
        self.norms = Column(np.float64)
        """The length that each row had before it was made a unit vector."""
        self.slots = Column(np.intp)
        """The slot of each row. The rows of one slot are consecutive."""
        self.embedded = Column(np.bool_)
        """For each loaded slot, whether it has been embedded, even if that gave no rows."""
        self.counts = Column(np.intp)
        """How many rows each slot has."""
        self.unsaved = 0
        self._first_rows = Column(np.intp)
        self._multi_row = False
        self._aligned = True
        """Whether each row has the number of its slot."""
        self._quantised: QuantisedVectors | None = None
        self._approximate: ApproximateIndex | None = None
        """Like `_quantised`, this is detached while in use, so that an exception discards it."""
        self._scans = 0

    @property
    def is_complete(self) -> bool:
        """Whether every slot has exactly one row."""
        return not self._multi_row and len(self.rows.values) == len(self.embedded.values)

    @property
    def is_huge(self) -> bool:
        """Whether there are enough vectors for an approximate search, and FAISS is installed."""
        return self.rows.values.size > _HUGE and approximate.is_installed()

    def grow(self, slots: int) -> None:
        """Extend the per-slot columns to this number of slots."""
        for column in (self.embedded, self.counts, self._first_rows):
            column.pad(slots, 0)

    def add(self, found: Sequence[tuple[int, Matrix]]) -> None:
        """Add the vectors of some slots and mark them as embedded. Skip those of another length."""
        self.embedded.values[[slot for slot, _ in found]] = True
        if usable := [
            (s, rows) for s, rows in found if rows.shape[1] == self.dimensions and len(rows)
        ]:
            slots, counts = np.array([(slot, len(rows)) for slot, rows in usable]).T
            matrix = np.concatenate([rows for _, rows in usable])
            self.add_rows(slots, counts, *_directions_and_norms(matrix))
            self.unsaved += len(usable)

    def add_rows(self, slots: Positions, counts: Positions, rows: Matrix, norms: Scores) -> None:
        """Append unit vectors, of which `counts[i]` in a row belong to `slots[i]`."""
        firsts = counts.cumsum() - counts + len(self.rows)
        self._multi_row = self._multi_row or len(rows) > len(slots)
        self._aligned = self._aligned and not self._multi_row and bool((firsts == slots).all())
        self.embedded.values[slots] = True
        self.counts.values[slots] = counts
        self._first_rows.values[slots] = firsts
        self.rows.extend(rows)
        self.norms.extend(norms)
        self.slots.extend(slots.repeat(counts))

    def rows_of(self, slots: Positions) -> Positions:
        """Return the row numbers of some slots, slot after slot."""
        if self._aligned and self.is_complete:
            return slots
        counts = self.counts.values[slots]
        firsts: Positions = self._first_rows.values[slots]
        if not self._multi_row:
            return firsts[counts > 0]
        starts: Positions = (firsts - (counts.cumsum() - counts)).repeat(counts)
        return starts + np.arange(len(starts))

    def exact(self, query: Matrix, slots: Positions) -> Scores:
        """Return each slot's best cosine with a unit vector. All the slots must have rows."""
        return self._best_of_each(slots, self._products(self.rows_of(slots), query))

    def estimate(self, query: Matrix, wanted: Mask, use: Use) -> tuple[Scores, float]:
        """Return estimated cosines for at least the wanted slots, and a bound on their error.

        A slot that has no rows gets NaN.
        """
        rows, products, error = self._scan(query, wanted, use)
        return self._by_slot(rows, products, len(wanted)), error

    def scores(self, vector: Matrix, metric: Metric, slots: Positions) -> Scores:
        """Return the best inner product or negated distance of some slots that all have rows."""
        rows, step = self.rows_of(slots), _COPY_ELEMENTS // self.dimensions + 1
        scores = np.empty(len(rows))
        for i in range(0, len(rows), step):
            part = rows[i : i + step]
            stored = self.rows.values[part] * self.norms.values[part, None]
            if metric == "l2":
                stored -= vector
                scores[i : i + step] = 0 - np.sqrt(np.vecdot(stored, stored))
            else:
                scores[i : i + step] = np.vecdot(stored, vector)
        return self._best_of_each(slots, scores)

    def upper_bounds(self, vector: Matrix, metric: Metric, wanted: Mask) -> Scores:
        """Return quick upper bounds for the `scores` of the wanted slots, with NaN for no rows."""
        [query], [length] = _directions_and_norms(vector)
        rows, cosines, error = self._scan(query, wanted, "shortlist")
        norms = self.norms.values if rows is None else self.norms.values[rows]
        bounds = (cosines + (error + _ROUNDING)) * norms * length
        if metric == "l2":
            squares = (norms**2 + length**2) * (1 - _ROUNDING) - 2 * bounds
            bounds = -np.sqrt(np.maximum(squares, 0))
        return self._by_slot(rows, bounds, len(wanted))

    def _best_of_each(self, slots: Positions, row_scores: Scores) -> Scores:
        """Reduce the scores of some slots' rows to the highest score of each slot."""
        if not (self._multi_row and len(slots)):
            return row_scores
        counts = self.counts.values[slots]
        return np.maximum.reduceat(row_scores, counts.cumsum() - counts)

    def _scan(
        self, query: Matrix, wanted: Mask, use: Use
    ) -> tuple[Positions | None, Scores, float]:
        """Return the rows that were read (None for all), their cosines, and the error of those."""
        size, elements, rows = len(wanted), self.rows.values.size, None
        self._scans += 1
        # For one or two queries, quantising the vectors would take longer than it saves.
        use_int8 = self._scans > 2 if use == "shortlist" else elements > _VERY_LARGE
        use_int8 = use_int8 and elements > _LARGE and use != "exact"
        if elements > _LARGE and (count := np.count_nonzero(wanted)) < size // 4:
            rows = self.rows_of(wanted.nonzero()[0])
            use_int8 = use_int8 and bool(count > size // 64)
        if use_int8:
            quantised, self._quantised = self._quantised or QuantisedVectors(self.dimensions), None
            products, error = quantised.products(self.rows.values, query, rows)
            self._quantised = quantised
            return rows, products, error
        return rows, self._products(rows, query), 0.0

    def _by_slot(self, rows: Positions | None, products: Scores, size: int) -> Scores:
        """Return the best score of each of `size` slots, or NaN if none of its rows was scored."""
        if self._aligned and len(products) == size:
            return products
        scores = np.full(size, np.nan, products.dtype)
        slots = self.slots.values if rows is None else self.slots.values[rows]
        if self._multi_row:
            np.fmax.at(scores, slots, products)
        else:
            scores[slots] = products
        return scores

    def shortlist(self, query: Matrix, wanted: Mask) -> tuple[Mask, float]:
        """Return the slots that are probably nearest, and a cosine that the others rarely reach.

        If an approximate search can't be used, return all the wanted slots and minus infinity.
        """
        rows = self.rows.values
        if not self.is_huge or self._scans < _MIN_SCANS_FOR_INDEX:
            return wanted, -math.inf
        index, self._approximate = self._approximate or ApproximateIndex(rows), None
        # Too little of the shortlist would pass a narrow filter.
        is_wide = np.count_nonzero(wanted) > len(wanted) // 2
        found = index.shortlist(rows, query) if is_wide else None
        self._approximate = index
        if found is None:
            return wanted, -math.inf
        shortlist = np.zeros(len(wanted), np.bool_)
        shortlist[self.slots.values[found[0]]] = True
        return shortlist & wanted, found[1]

    def of_slot(self, slot: int) -> Matrix:
        """Return the unit vectors of one slot."""
        rows: Matrix = self.rows.values[self.rows_of(np.array([slot]))]
        return rows

    def compacted(self, alive: Mask) -> "Vectors":
        """Return a copy without the dead slots, in which the others are renumbered."""
        living, new = alive[: len(self.embedded)].nonzero()[0], Vectors(self.dimensions)
        new.grow(len(living))
        new.embedded.values[:] = self.embedded.values[living]
        counts = self.counts.values[living]
        new.rows.reserve(int(counts.sum()))
        for start in range(0, len(living), BATCH_SIZE):
            slots = counts[start : start + BATCH_SIZE].nonzero()[0] + start
            rows = self.rows_of(living[slots])
            new.add_rows(slots, counts[slots], self.rows.values[rows], self.norms.values[rows])
        new.unsaved = self.unsaved
        return new

    def _products(self, rows: Positions | None, query: Matrix) -> Scores:
        values = self.rows.values
        if rows is None or len(rows) <= (step := _COPY_ELEMENTS // self.dimensions + 1):
            products: Scores = np.vecdot(values if rows is None else values.take(rows, 0), query)
            return products
        # Rows are copied a few at a time, so that the copy stays in the processor's cache.
        parts = (values.take(rows[i : i + step], axis=0) for i in range(0, len(rows), step))
        return np.concatenate([np.vecdot(part, query) for part in parts])
