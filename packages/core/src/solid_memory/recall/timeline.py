"""Counting memories by day, week, month or year, in local time."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solid_memory.index.column import Scores

_MOST_PERIODS = 62
# From 1970 to 2968, which is what every system can turn into local time.
_EARLIEST, _LATEST = 2 * 86_400, 31_500_000_000


class Period(NamedTuple):
    first: date
    last: date
    counts: dict[str, int]
    """By framework."""


def timeline(moments: Scores, codes: NDArray[np.intp], names: list[str]) -> list[Period]:
    """Periods from the first moment to the last, with how often each code's name falls in them."""
    dated = (moments >= _EARLIEST) & (moments <= _LATEST)
    if not dated.any():
        return []
    moments, codes = moments[dated], codes[dated]
    starts = _starts(date.fromtimestamp(moments.min()), date.fromtimestamp(moments.max()))  # noqa: DTZ012
    edges = [datetime.combine(day, time.min).timestamp() for day in starts[1:-1]]
    cells = np.searchsorted(edges, moments, side="right") * len(names) + codes
    counts = np.bincount(cells, minlength=(len(starts) - 1) * len(names)).reshape(-1, len(names))
    return [
        Period(first, end - timedelta(1), {names[at]: int(row[at]) for at in np.flatnonzero(row)})
        for (first, end), row in zip(pairwise(starts), counts, strict=True)
    ]


def _starts(first: date, last: date) -> list[date]:
    """The first day of each period, and of the one after the last."""
    for start, step in ((first, 1), (first - timedelta(first.weekday()), 7)):
        if (count := (last - start).days // step + 1) <= _MOST_PERIODS:
            return [start + timedelta(step * at) for at in range(count + 1)]
    months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month + 1)
    if len(months) - 1 <= _MOST_PERIODS:
        return [date(month // 12, month % 12 + 1, 1) for month in months]
    step = (last.year - first.year) // _MOST_PERIODS + 1
    return [date(year, 1, 1) for year in range(first.year, last.year + step + 1, step)]
