"""A numpy array that can be appended to."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Mask = NDArray[np.bool_]
Matrix = NDArray[np.float32]
Positions = NDArray[np.intp]
Scores = NDArray[np.floating[Any]]


def joined(arrays: list[NDArray[Any]], dtype: type) -> NDArray[Any]:
    """Concatenate any number of arrays. A single array is returned without a copy."""
    if len(arrays) > 1:
        return np.concatenate(arrays)
    return arrays[0] if arrays else np.empty(0, dtype)


@lru_cache(maxsize=64)
def _no_rows(dtype: type, width: tuple[int, ...]) -> NDArray[Any]:
    """Return an empty array for new columns to share, which keeps an empty partition small."""
    return np.empty((0, *width), dtype)


class Column:
    """A growable array, whose current contents are in `values`.

    Each method takes effect in one step, so an exception never leaves a column half changed.
    """

    __slots__ = ("_buffer", "values")

    def __init__(self, dtype: type, *width: int) -> None:
        self._buffer: NDArray[Any] = _no_rows(dtype, width)
        self.values: NDArray[Any] = self._buffer

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, rows: ArrayLike) -> None:
        """Append rows."""
        new = np.asarray(rows, self._buffer.dtype)
        size, end = len(self.values), len(self.values) + len(new)
        if end > len(self._buffer):
            self.reserve(end)
        self._buffer[size:end] = new
        self.values = self._buffer[:end]

    def reserve(self, size: int) -> None:
        """Make room for at least `size` rows. Room that is never written to takes no memory."""
        if size > len(self._buffer):
            values = self.values
            buffer = np.empty((size + size // 2 + 8, *values.shape[1:]), values.dtype)
            buffer[: len(values)] = values
            self._buffer, self.values = buffer, buffer[: len(values)]

    def pad(self, size: int, value: object) -> None:
        """Append copies of `value` until the column has `size` rows."""
        if (start := len(self.values)) < size:
            self.reserve(size)
            self._buffer[start:size] = value
            self.values = self._buffer[:size]

    def keep(self, mask: Mask) -> None:
        """Drop the rows for which `mask` is false."""
        self._buffer = self.values = self.values[mask[: len(self.values)]]
