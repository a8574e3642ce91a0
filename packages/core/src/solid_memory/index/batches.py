"""Reading the highest scores first, without sorting the scores that are never read."""

import math
from collections.abc import Iterator

import numpy as np

from solid_memory.index.column import Mask, Positions, Scores

_MIN_DENSE = 2048


def batches(scores: Scores, among: Mask, size: int = 32) -> Iterator[tuple[Positions, float]]:
    """Yield the positions in `among` in ever larger batches, starting with the highest scores.

    Each batch comes with a threshold that all later scores are below. Within a batch, the positions
    are in ascending order, and not in the order of their scores.
    """
    is_dense = len(scores) > _MIN_DENSE and np.count_nonzero(among) > len(scores) // 2
    chosen = None if is_dense else among.nonzero()[0]
    values, above = scores if chosen is None else scores[chosen], math.inf
    while above > -math.inf:
        threshold = min(above, _threshold(values, size))
        taken = (
            values >= threshold if above == math.inf else (values >= threshold) & (values < above)
        ).nonzero()[0]
        yield taken[among[taken]] if chosen is None else chosen[taken], threshold
        above, size = threshold, size * 8


def _threshold(values: Scores, size: int) -> float:
    """Return a threshold that at least `size` of the values reach, and not many more."""
    if len(values) <= 2 * size:
        return -math.inf
    if (rows := len(values) // (width := 8 * size)) > 3:
        values = np.fmax.reduce(values[: rows * width].reshape(rows, width), initial=-math.inf)
    else:
        values = values.copy()
    values.partition(-size)
    threshold = float(values[-size])
    return -math.inf if math.isnan(threshold) else threshold
