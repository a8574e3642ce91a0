"""Counting memories by day, week, month or year, in local time."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solid_memory.index.column import Scores

_MAX_PERIODS = 62
# Only times from 1970 to 2968 are counted, because every system can convert those to local time.
_EARLIEST, _LATEST = 2 * 86_400, 31_500_000_000


class Period(NamedTuple):
    """One period of a `Page`'s timeline, from its `first` day to its `last`, in local time."""

    first: date
    last: date
    counts: dict[str, int]
    """How many memories each framework has in the period. "" stands for no framework."""


def timeline(times: Scores, codes: NDArray[np.intp], names: list[str]) -> list[Period]:
    """Return the periods from the earliest time to the latest, with the counts in each.

    `codes` gives the framework for each of the `times`, as an index into `names`.
    """
    dated = (times >= _EARLIEST) & (times <= _LATEST)
    if not dated.any():
        return []
    times, codes = times[dated], codes[dated]
    starts = _starts(date.fromtimestamp(times.min()), date.fromtimestamp(times.max()))  # noqa: DTZ012
    edges = [datetime.combine(day, time.min).timestamp() for day in starts[1:-1]]
    cells = np.searchsorted(edges, times, side="right") * len(names) + codes
    counts = np.bincount(cells, minlength=(len(starts) - 1) * len(names)).reshape(-1, len(names))
    return [
        Period(first, end - timedelta(1), {names[i]: int(row[i]) for i in np.flatnonzero(row)})
        for (first, end), row in zip(pairwise(starts), counts, strict=True)
    ]


def _starts(first: date, last: date) -> list[date]:
    """Return the first day of each period, and of the period after the last."""
    for start, step in ((first, 1), (first - timedelta(first.weekday()), 7)):
        if (count := (last - start).days // step + 1) <= _MAX_PERIODS:
            return [start + timedelta(step * i) for i in range(count + 1)]
    months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month + 1)
    if len(months) - 1 <= _MAX_PERIODS:
        return [date(month // 12, month % 12 + 1, 1) for month in months]
    step = (last.year - first.year) // _MAX_PERIODS + 1
    return [date(year, 1, 1) for year in range(first.year, last.year + step + 1, step)]
