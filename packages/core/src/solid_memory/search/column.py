"""A numpy array that can be appended to."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]


def joined(arrays: list[NDArray[Any]], dtype: type) -> NDArray[Any]:
    if len(arrays) > 1:
        return np.concatenate(arrays)
    return arrays[0] if arrays else np.empty(0, dtype)


class Column:
    def __init__(self, dtype: DTypeLike, *width: int) -> None:
        self._buffer: NDArray[Any] = np.empty((0, *width), dtype)
        self.values = self._buffer

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, rows: ArrayLike) -> None:
        new = np.asarray(rows, self._buffer.dtype)
        size, end = len(self.values), len(self.values) + len(new)
        if end > len(self._buffer):
            self._buffer = np.empty((end + end // 4, *self._buffer.shape[1:]), new.dtype)
            self._buffer[:size] = self.values
        self._buffer[size:end] = new
        self.values = self._buffer[:end]

    def keep(self, mask: Mask) -> None:
        self._buffer = self.values = self.values[mask[: len(self.values)]]
