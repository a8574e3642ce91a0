"""Which partitions exist, and which of them hold a collection, without loading any."""

import json
from collections.abc import Iterable

from solid_memory.backends.resource import is_live


class Catalog:
    """Only grows, so it may name partitions that have since become empty."""

    def __init__(self, shelves: Iterable[tuple[str, str | None]]) -> None:
        self.partitions: set[str] = set()
        self._seen: set[tuple[str, str | None]] = set()
        self._holding: dict[tuple[str, ...], set[str]] = {}
        for partition, shelf in shelves:
            self.add(partition, shelf)

    def add(self, partition: str, shelf: str | None) -> None:
        if (partition, shelf) in self._seen:
            return
        self._seen.add((partition, shelf))
        self.partitions.add(partition)
        path = tuple(json.loads(shelf)) if shelf else ()
        for end in range(1, len(path) + 1):
            self._holding.setdefault(path[:end], set()).add(partition)

    def holding(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        """The partitions with records of an origin in the collections under a prefix."""
        return self._holding.get((origin, *prefix), set())

    def live_holding(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        return set(filter(is_live, self.holding(origin, prefix)))
