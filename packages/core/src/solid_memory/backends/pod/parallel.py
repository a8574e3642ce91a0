"""Several requests in flight at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_IN_FLIGHT = 8


def in_parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Like `map`. After an error, the calls that have not begun are dropped."""
    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(_IN_FLIGHT) as pool:
        return list(pool.map(function, items))
