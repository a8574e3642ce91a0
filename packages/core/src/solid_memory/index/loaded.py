"""The partitions that are in memory: loading them, following changes, and unloading them."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress

from solid_memory.backends.cache import Cache
from solid_memory.backends.layout import is_member
from solid_memory.backends.protocol import Changed, Resources
from solid_memory.backends.resource import Resource
from solid_memory.errors import StorageError
from solid_memory.index import snapshot
from solid_memory.index.catalog import Catalog, Collections
from solid_memory.index.facets import Facets
from solid_memory.index.guard import Guard
from solid_memory.index.memo import Memo
from solid_memory.index.partition import Partition
from solid_memory.model.data import Memory

_MAX_EMPTY = 10_000


class Loaded:
    """The loaded part of the index.

    It reflects every change up to `seq`, unless `guard` has counted an unfinished change.
    """

    def __init__(
        self,
        resources: Resources,
        cache: Cache,
        seq: int,
        recent: Memo[Memory],
        decode: Callable[[Resource], Memory | None],
    ) -> None:
        self.seq = seq
        self.guard = Guard()
        self.token = object()
        self.partitions: OrderedDict[str, Partition] = OrderedDict()
        """The partitions by name, with the most recently used at the end."""
        self.by_memory: dict[str, Partition] = {}
        """The partition of each memory, by its id."""
        self._resources = resources
        self._cache = cache
        self._recent = recent
        self._decode = decode
        self.facets: Facets | None = None
        """The columns for browsing, if the owner has browsed lately."""
        self._catalog: Catalog | None = None
        self._collections: Collections | None = None
        self._counter_start = 0
        self._sweep_at = _MAX_EMPTY

    def catalog(self) -> Catalog:
        """Return the catalog, reading it on first use."""
        if self._catalog is None:
            self._catalog = Catalog(self._resources.collections())
        return self._catalog

    def collections(self) -> Collections:
        """Return the live collections, reading them again if they may have changed or expired."""
        if self._collections is None or self._collections.valid_until <= time.time():
            self._collections = Collections(self._resources.collections())
        return self._collections

    def use(self, names: Iterable[str]) -> list[Partition]:
        """Return partitions and mark them as used. Catch up afterwards if any had to be loaded."""
        found, moment = [], time.monotonic()
        for name in names:
            partition = self.partitions.get(name) or self._load(name)
            partition.last_used = moment
            self.partitions.move_to_end(name)
            found.append(partition)
        return found

    def apply(self, changes: list[Changed]) -> None:
        """Update everything that is loaded with some changes, which must be in order."""
        with self.guard:
            for change in changes:
                if is_member(change.name):
                    self._apply(change)
            if self.facets and not self.facets.note(changes):
                self.facets = None
            self.seq = changes[-1].seq

    def unload_idle(self, limit: int, cutoff: float, save: Callable[[Partition], None]) -> None:
        """Save and unload up to `limit` non-empty partitions not used since `cutoff`."""
        while limit and (oldest := next(iter(self.partitions.values()))).last_used < cutoff:
            limit -= bool(oldest.slots)
            with suppress(StorageError):
                save(oldest)
            self._unload(oldest)

    def unload_empty(self) -> None:
        """Unload all but the most recently used empty partitions, if enough have built up."""
        if len(self.partitions) > self._sweep_at:
            empty = [partition for partition in self.partitions.values() if not partition.slots]
            for partition in empty[:-_MAX_EMPTY]:
                self._unload(partition)
            self._sweep_at = len(self.partitions) * 9 // 8

    def _unload(self, partition: Partition) -> None:
        with self.guard:
            del self.partitions[partition.name]
            for memory_id in partition.slots:
                del self.by_memory[memory_id]
            # An unloaded partition misses changes. Its counters must be higher when it is loaded
            # again, so that a cache that compares them does not take it to be unchanged.
            highest = max(partition.additions, partition.withdrawals)
            self._counter_start = max(self._counter_start, highest + 1)

    def _load(self, name: str) -> Partition:
        """Load a partition from its snapshot, if it has one, and from the resources since."""
        may_hold_any = self._catalog is None or name in self._catalog.partitions
        saved = self._cache.snapshot(name) if may_hold_any else None
        partition, seq = Partition(name, self.guard), 0
        partition.additions = partition.withdrawals = self._counter_start
        with self.guard:
            if saved and snapshot.load(partition, saved.body):
                seq = saved.seq
                for memory_id in partition.slots.keys() & saved.departed:
                    partition.remove(memory_id)
                for memory_id in self.by_memory.keys() & partition.slots.keys():
                    self.by_memory[memory_id].remove(memory_id)
                self.by_memory.update(dict.fromkeys(partition.slots, partition))
            for resource in self._resources.load(name, seq) if may_hold_any else ():
                self._place(resource.name, self._decode(resource), partition)
            self.partitions[name] = partition
        return partition

    def _place(self, memory_id: str, memory: Memory | None, partition: Partition | None) -> None:
        """Remove a memory's old version, and add the new one if it has a loaded partition."""
        if (old := self.by_memory.pop(memory_id, None)) is not None:
            old.remove(memory_id, memory if partition is old else None)
        if memory is not None and partition is not None:
            partition.add(memory)
            self.by_memory[memory_id] = partition

    def _apply(self, change: Changed) -> None:
        name = change.name
        if self._collections is not None and not self._collections.is_valid_after(change):
            self._collections = None
        if change.partition is None:
            self._recent.pop(name, None)
        elif self._catalog is not None:
            self._catalog.add(change.partition, change.collection_key)
        partition = self.partitions.get(change.partition or "")
        if partition is None:
            self._place(name, None, None)
            return
        if (slot := partition.slots.get(name)) is not None and partition.etags[slot] == change.etag:
            return
        memory = self._recent.get(name)
        if memory is None or memory.etag != change.etag:
            # It may have changed again, and be in another partition by now.
            resource = self._resources.get(name)
            partition = self.partitions.get(resource.partition or "") if resource else None
            memory = self._decode(resource) if resource and partition else None
        self._place(name, memory, partition)
