"""Writing many items at once, so that one which is refused does not hold up the rest."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def outcomes(
    items: Sequence[T],
    size: int,
    write: Callable[[Sequence[T]], Sequence[R]],
    faults: tuple[type[Exception], ...],
) -> Iterator[tuple[T, R | Exception]]:
    """Each item in order, with its result or its fault. A batch that fails is tried in halves."""
    for at in range(0, len(items), size):
        batch = items[at : at + size]
        try:
            yield from zip(batch, write(batch), strict=True)
        except faults as error:
            if len(batch) == 1:
                yield batch[0], error
            else:
                yield from outcomes(batch, (len(batch) + 1) // 2, write, faults)
