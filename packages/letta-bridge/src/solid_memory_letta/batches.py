"""Writing in batches, in such a way that one refused item does not hold up the rest."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def write_batches(
    items: Sequence[T],
    size: int,
    write: Callable[[Sequence[T]], Sequence[R]],
    faults: tuple[type[Exception], ...],
) -> Iterator[tuple[T, R | Exception]]:
    """Write items in batches, and yield each item in order with its result or its error.

    A batch that raises one of `faults` is split in half and tried again.
    """
    for at in range(0, len(items), size):
        batch = items[at : at + size]
        try:
            yield from zip(batch, write(batch), strict=True)
        except faults as error:
            if len(batch) == 1:
                yield batch[0], error
            else:
                yield from write_batches(batch, (len(batch) + 1) // 2, write, faults)
