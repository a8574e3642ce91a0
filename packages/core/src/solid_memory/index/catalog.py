"""Listing the partitions and collections that exist, without loading any of them."""

import json
import math
import time
from collections.abc import Iterable

from solid_memory.backends.protocol import Changed, CollectionInfo
from solid_memory.backends.resource import SKIPPED, is_live
from solid_memory.index.prefixes import PrefixTree


class Catalog:
    """The names of all partitions, and the collections that each has records in.

    Nothing is ever removed, so it may name partitions that have since become empty.
    """

    def __init__(self, collections: Iterable[CollectionInfo]) -> None:
        self._seen: set[tuple[str, str | None]] = set()
        self._tree: PrefixTree[set[str]] = PrefixTree(set)
        self.partitions = self._tree.bucket(())
        for partition, collection_key, _ in collections:
            self.add(partition, collection_key)

    def add(self, partition: str, collection_key: str | None) -> None:
        """Note that a partition exists, and has a record in a collection if one is given."""
        if (partition, collection_key) in self._seen:
            return
        self._seen.add((partition, collection_key))
        for partitions in self._tree.along(json.loads(collection_key) if collection_key else ()):
            partitions.add(partition)

    def under(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        """Return the partitions with an origin's records in the collections under a prefix."""
        return self._tree.bucket((origin, *prefix))

    def live_under(self, origin: str, prefix: tuple[str, ...]) -> set[str]:
        """Return the same as `under`, without those of forgotten or skipped records."""
        return set(filter(is_live, self.under(origin, prefix)))


class Collections:
    """The collections that hold a record which is neither forgotten nor expired."""

    def __init__(self, collections: Iterable[CollectionInfo]) -> None:
        moment = time.time()
        expiries: dict[str, float] = {}
        for partition, collection_key, end in collections:
            if collection_key and end > moment and is_live(partition):
                expiries[collection_key] = max(end, expiries.get(collection_key, end))
        self.valid_until = min(expiries.values(), default=math.inf)
        """The time at which the first collection expires, after which this object is out of
        date."""
        self._permanent = {key for key, end in expiries.items() if end == math.inf}
        self.by_origin: dict[str, list[tuple[str, ...]]] = {}
        for origin, *collection in sorted(map(json.loads, expiries)):
            self.by_origin.setdefault(origin, []).append(tuple(collection))

    def is_valid_after(self, change: Changed) -> bool:
        """Return whether a change is sure to leave this list of collections correct."""
        stays = change.expires is None and is_live(change.partition or SKIPPED)
        return stays and change.collection_key in self._permanent
