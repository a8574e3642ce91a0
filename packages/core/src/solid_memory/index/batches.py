"""Taking the highest scores first, without sorting those that nobody reads."""

import math
from collections.abc import Iterator

import numpy as np

from solid_memory.index.column import Mask, Positions, Scores

_FEW = 2048


def batches(scores: Scores, among: Mask, size: int = 32) -> Iterator[tuple[Positions, float]]:
    """Ever larger groups of positions, each in order, with a bar that all later ones are under."""
    is_dense = len(scores) > _FEW and np.count_nonzero(among) > len(scores) // 2
    chosen = None if is_dense else among.nonzero()[0]
    values, above = scores if chosen is None else scores[chosen], math.inf
    while above > -math.inf:
        bar = min(above, _bar(values, size))
        taken = (
            values >= bar if above == math.inf else (values >= bar) & (values < above)
        ).nonzero()[0]
        yield taken[among[taken]] if chosen is None else chosen[taken], bar
        above, size = bar, size * 8


def _bar(values: Scores, size: int) -> float:
    """A value that at least `size` reach, and not many more."""
    if len(values) <= 2 * size:
        return -math.inf
    if (rows := len(values) // (width := 8 * size)) > 3:
        values = np.fmax.reduce(values[: rows * width].reshape(rows, width), initial=-math.inf)
    else:
        values = values.copy()
    values.partition(-size)
    bar = float(values[-size])
    return -math.inf if math.isnan(bar) else bar
