"""Which partitions and collections exist, without loading any."""

import json
import math
import time
from collections.abc import Iterable

from solid_memory.backends.replica import Changed
from solid_memory.backends.resource import SKIPPED, is_live
from solid_memory.search.prefixes import PrefixTree


class Catalog:
    """Only grows, so it may name partitions that have since become empty."""

    def __init__(self, shelves: Iterable[tuple[str, str | None]]) -> None:
        self._seen: set[tuple[str, str | None]] = set()
        self._holding: PrefixTree[set[str]] = PrefixTree(set)
        self.partitions = self._holding.at(())
        for partition, shelf in shelves:
            self.add(partition, shelf)

    def add(self, partition: str, shelf: str | None) -> None:
        if (partition, shelf) in self._seen:
            return
        self._seen.add((partition, shelf))
        for partitions in self._holding.along(json.loads(shelf) if shelf else ()):
            partitions.add(partition)

    def holding(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        """The partitions with records of an origin in the collections under a prefix."""
        return self._holding.at((origin, *prefix))

    def live_holding(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        return set(filter(is_live, self.holding(origin, prefix)))


class Collections:
    """The collections that hold a record which is neither forgotten nor expired."""

    def __init__(self, shelf_lives: Iterable[tuple[str, str, float]]) -> None:
        moment = time.time()
        lives: dict[str, float] = {}
        for partition, shelf, end in shelf_lives:
            if end > moment and is_live(partition):
                lives[shelf] = max(end, lives.get(shelf, end))
        self.good_until = min(lives.values(), default=math.inf)
        self._lasting = {shelf for shelf, end in lives.items() if end == math.inf}
        self.by_origin: dict[str, list[tuple[str, ...]]] = {}
        for origin, *collection in sorted(map(json.loads, lives)):
            self.by_origin.setdefault(origin, []).append(tuple(collection))

    def survives(self, change: Changed) -> bool:
        stays = change.expires is None and is_live(change.partition or SKIPPED)
        return stays and change.shelf in self._lasting
