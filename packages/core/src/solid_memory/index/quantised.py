"""Scanning unit vectors as 8-bit integers, which is quicker and has a known error."""

import math

import numkong
import numpy as np
from numpy.typing import NDArray

from solid_memory.index.column import Column, Matrix, Positions, Scores
from solid_memory.index.parallel import for_each

BLOCK_ELEMENTS = 4_000_000
"""How many vector elements are processed in one step."""
# Packed rows are scanned twice as fast while they fit in the processor's cache, and slower beyond.
_MAX_PACKED = 8_000_000
# Rows are packed in multiples of this, because any other count takes several times as long.
_PACK_MULTIPLE = 32
_MIN_ROWS_TO_PACK = 512
_MAX_UNQUANTISED = 64
_EPSILON = 1e-30


class QuantisedVectors:
    """An 8-bit copy of a matrix whose rows are only ever appended."""

    def __init__(self, dimensions: int) -> None:
        self._rows = Column(np.int8, dimensions)
        self._steps = Column(np.float32)
        self._widest_step = 0.0
        self._block = max(1, BLOCK_ELEMENTS // dimensions)
        self._packed: numkong.PackedMatrix | None = None

    def products(
        self, rows: Matrix, query: Matrix, chosen: Positions | None
    ) -> tuple[Scores, float]:
        """Return estimated dot products with a query, and a bound on their error.

        `chosen` holds the numbers of the rows to score, or is None for all rows.
        """
        # The last few rows are read as floats, so that not every write has to quantise one.
        if len(rows) - len(self._steps.values) > (_MAX_UNQUANTISED if chosen is None else 0):
            self._catch_up(rows)
        step = float(np.maximum.reduce(np.abs(query))) / 127 + _EPSILON
        steps = self._steps.values if chosen is None else self._steps.values[chosen]
        products = np.empty(len(rows if chosen is None else chosen), np.float32)
        estimates = products[: len(steps)]
        self._dots(np.rint(query / step).astype(np.int8)[None], chosen, estimates[None])
        estimates *= steps
        estimates *= step
        if len(steps) < len(products):
            np.vecdot(rows[len(steps) :], query, out=products[len(steps) :])
        # Rounding errors are spread evenly within a step, so this is ten standard deviations.
        return products, 3 * math.hypot(self._widest_step, step)

    def _dots(self, query: NDArray[np.int8], chosen: Positions | None, dots: Scores) -> None:
        """Write the integer dot products of the query and the chosen rows into `dots`."""
        rows, done = self._rows.values, 0
        if chosen is None and rows.size <= _MAX_PACKED:
            if len(rows) - (self._packed.width if self._packed else 0) >= _MIN_ROWS_TO_PACK:
                self._packed = numkong.dots_pack(rows[: len(rows) - len(rows) % _PACK_MULTIPLE])
            if self._packed:
                done = self._packed.width
                dots[:, :done] = np.asarray(numkong.dots_packed(query, self._packed))

        def scan(start: int) -> None:
            span = slice(start, start + block)
            some = rows[span] if chosen is None else rows.take(chosen[span], axis=0)
            numkong.cdist(query, some, "dot", out=dots[:, span])

        block = self._block if chosen is None else self._block // 8 + 1
        for_each(scan, range(done, dots.size, block))

    def _catch_up(self, rows: Matrix) -> None:
        """Quantise the rows that were appended since the last call."""
        self._rows.reserve(len(rows))
        for start in range(len(self._steps), len(rows), self._block):
            new = rows[start : start + self._block]
            steps = np.maximum.reduce(np.abs(new), axis=1) / np.float32(127) + _EPSILON
            self._widest_step = max(self._widest_step, float(np.maximum.reduce(steps)))
            self._rows.extend(np.rint(scaled := new / steps[:, None], out=scaled))
            self._steps.extend(steps)
