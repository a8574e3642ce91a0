"""A trie for finding everything whose path starts with a given prefix."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class PrefixTree(Generic[T]):
    """A trie with one bucket for each prefix. A path costs time and space linear in its length."""

    def __init__(self, new_bucket: Callable[[], T]) -> None:
        self._new_bucket = new_bucket
        self._buckets = [new_bucket()]
        self._children: dict[tuple[int, str], int] = {}

    def along(self, path: Iterable[str]) -> Iterator[T]:
        """Yield the bucket of each prefix of a path, shortest first, creating any that is new."""
        node = 0
        yield self._buckets[node]
        for label in path:
            node = self._children.setdefault((node, label), len(self._buckets))
            if node == len(self._buckets):
                self._buckets.append(self._new_bucket())
            yield self._buckets[node]

    def bucket(self, prefix: Iterable[str]) -> T:
        """Return the bucket of a prefix, or an empty one if no path starts with it."""
        node = 0
        for label in prefix:
            if not (node := self._children.get((node, label), 0)):
                return self._new_bucket()
        return self._buckets[node]
