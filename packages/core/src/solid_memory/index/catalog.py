"""Which partitions and collections exist, without loading any."""

import json
import math
import time
from collections.abc import Iterable

from solid_memory.backends.protocol import Changed, CollectionInfo
from solid_memory.backends.resource import SKIPPED, is_live
from solid_memory.index.prefixes import PrefixTree


class Catalog:
    """Only grows, so it may name partitions that have since become empty."""

    def __init__(self, collections: Iterable[CollectionInfo]) -> None:
        self._seen: set[tuple[str, str | None]] = set()
        self._holding: PrefixTree[set[str]] = PrefixTree(set)
        self.partitions = self._holding.at(())
        for partition, collection_key, _ in collections:
            self.add(partition, collection_key)

    def add(self, partition: str, collection_key: str | None) -> None:
        if (partition, collection_key) in self._seen:
            return
        self._seen.add((partition, collection_key))
        for partitions in self._holding.along(json.loads(collection_key) if collection_key else ()):
            partitions.add(partition)

    def holding(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        """The partitions with records of an origin in the collections under a prefix."""
        return self._holding.at((origin, *prefix))

    def live_holding(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        return set(filter(is_live, self.holding(origin, prefix)))


class Collections:
    """The collections that hold a record which is neither forgotten nor expired."""

    def __init__(self, collections: Iterable[CollectionInfo]) -> None:
        moment = time.time()
        lives: dict[str, float] = {}
        for partition, collection_key, end in collections:
            if collection_key and end > moment and is_live(partition):
                lives[collection_key] = max(end, lives.get(collection_key, end))
        self.good_until = min(lives.values(), default=math.inf)
        self._lasting = {collection_key for collection_key, end in lives.items() if end == math.inf}
        self.by_origin: dict[str, list[tuple[str, ...]]] = {}
        for origin, *collection in sorted(map(json.loads, lives)):
            self.by_origin.setdefault(origin, []).append(tuple(collection))

    def survives(self, change: Changed) -> bool:
        stays = change.expires is None and is_live(change.partition or SKIPPED)
        return stays and change.collection_key in self._lasting
