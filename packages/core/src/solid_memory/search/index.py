"""The index: partitions that are loaded on demand and caught up from the change counter."""

import heapq
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from solid_memory.backends.database import fork_safe_lock
from solid_memory.backends.layout import is_member, sidecar_name
from solid_memory.backends.replica import Changed, Replica
from solid_memory.backends.resource import Resource, decode
from solid_memory.errors import InvalidInputError, StorageError
from solid_memory.model.data import Memory, text_hash
from solid_memory.search import snapshot
from solid_memory.search.catalog import Catalog, Collections
from solid_memory.search.column import Matrix
from solid_memory.search.partition import Partition
from solid_memory.search.sidecar import read_sidecar
from solid_memory.search.vectors import AT_ONCE, Vectors

_RECENT = 20_000
_WORTH_A_SNAPSHOT = 1000
_ALWAYS_KEPT, _IDLE_SECONDS = 100_000, 600


class Index:
    """Hold `lock` from `catch_up` until done with the partitions."""

    def __init__(self, base: str, replica: Replica, observer: Callable[[Changed], None]) -> None:
        self.lock = fork_safe_lock()
        self.token = object()
        self.missed_sidecars = 0
        self._base = base
        self._replica = replica
        self._caches = replica.caches
        self._observer = observer
        self.seq = replica.head()
        self._partitions: dict[str, Partition] = {}
        self._homes: dict[str, Partition] = {}
        self._counts: dict[str, tuple[int, int]] = {}
        self._recent: dict[str, Memory] = {}
        self._catalog: Catalog | None = None
        self._collections: Collections | None = None

    def remember(self, memory: Memory) -> None:
        """Spare the next reader from parsing this version."""
        if len(self._recent) >= _RECENT:
            self._recent.clear()
        self._recent[memory.id] = memory

    def decode(self, resource: Resource) -> Memory | None:
        memory = self.parsed(resource.name, resource.etag)
        if memory is None and (memory := decode(self._base, resource)):
            self.remember(memory)
        return memory

    def parsed(self, name: str, etag: str) -> Memory | None:
        """That version of a memory, if it is at hand."""
        if (memory := self._recent.get(name)) and memory.etag == etag:
            return memory
        # To parse is quicker than to wait for a search.
        if (home := self._homes.get(name)) is None or not self.lock.acquire(False):
            return None
        try:
            memory = home.get(name)
        finally:
            self.lock.release()
        return memory if memory and memory.etag == etag else None

    def catch_up(self) -> None:
        changes = self._replica.changes(self.seq)
        if not changes:
            return
        for change in changes:
            if is_member(change.name):
                self._apply(change)
            self._observer(change)
        self.seq = changes[-1].seq

    def catalog(self) -> Catalog:
        if self._catalog is None:
            self._catalog = Catalog(self._replica.shelves())
        return self._catalog

    def collections(self, origin: str) -> list[tuple[str, ...]]:
        if self._collections is None or self._collections.good_until <= time.time():
            self._collections = Collections(self._replica.shelf_lives())
        return self._collections.by_origin.get(origin, [])

    def partitions(self, names: Iterable[str]) -> list[Partition]:
        loaded, moment = len(self._partitions), time.monotonic()
        found = [self._partitions.get(name) or self._load(name) for name in names]
        for partition in found:
            partition.used = moment
        if (new := len(self._partitions) - loaded) > 0:
            self.catch_up()
            if len(self._homes) > _ALWAYS_KEPT:
                self._unload_idle(2 * new, moment - _IDLE_SECONDS)
        return found

    def vectors(self, partition: Partition, model: str, dimensions: int) -> Vectors:
        return partition.vectors(model, dimensions, self._load_vectors)

    def stored_vectors(
        self, memories: list[Memory], model: str, dimensions: int
    ) -> list[tuple[Memory, Matrix]]:
        """Those that a reader on this machine computed, or else those in sidecars."""
        computed = self._caches.computed(cache_kind(model, dimensions), [m.id for m in memories])
        found = []
        for memory in memories:
            basis, body = computed.get(memory.id, (None, b""))
            if basis is not None and basis == _basis(memory):
                found.append((memory, np.frombuffer(body, "<f4").reshape(-1, dimensions)))
            elif name := sidecar_name(memory):
                if (sidecar := self._replica.get(name)) is None:
                    self.missed_sidecars += 1
                elif (rows := read_sidecar(sidecar, memory.text, model)) is not None:
                    found.append((memory, rows))
        return found

    def holds(self, memory: Memory) -> bool:
        """Whether this is the latest version of a memory, as of the last `catch_up`."""
        home = self._homes.get(memory.id)
        return home is not None and home.get(memory.id) is memory

    def lacking(self, memories: list[Memory], model: str, dimensions: int) -> list[Memory]:
        """Those that are still as they were, and that no other thread or process has embedded."""
        held = list(filter(self.holds, memories))
        self._adopt(model, dimensions, self.stored_vectors(held, model, dimensions))
        return [memory for memory in held if not self._is_settled(memory, model, dimensions)]

    def vectors_of(self, memory: Memory, model: str, dimensions: int) -> Matrix | None:
        """Its unit vectors, whether they were stored or a reader computed them."""
        home = self._homes.get(memory.id)
        if home is None or (held := home.get(memory.id)) is None or held.text != memory.text:
            return None
        return self.vectors(home, model, dimensions).of(home.slots[memory.id])

    def supply(
        self, model: str, dimensions: int, found: Iterable[tuple[Memory, Matrix]]
    ) -> list[tuple[str, str, bytes, bytes]]:
        """Take a reader's vectors for the memories that have not changed. Gives what to cache."""
        fresh = [(memory, rows) for memory, rows in found if self.holds(memory)]
        if any(len(rows) and rows.shape[1] != dimensions for _, rows in fresh):
            raise InvalidInputError("the embedder gave vectors of different lengths")
        self._adopt(model, dimensions, fresh)
        return [
            (memory.id, memory.etag, _basis(memory), rows.astype("<f4").tobytes())
            for memory, rows in fresh
            if len(rows)
        ]

    def _adopt(self, model: str, dimensions: int, found: list[tuple[Memory, Matrix]]) -> None:
        grouped: dict[Partition, list[tuple[int, Matrix]]] = {}
        for memory, rows in found:
            if not self._is_settled(memory, model, dimensions):
                home = self._homes[memory.id]
                grouped.setdefault(home, []).append((home.slots[memory.id], rows))
        for home, pairs in grouped.items():
            self.vectors(home, model, dimensions).add(pairs)

    def _is_settled(self, memory: Memory, model: str, dimensions: int) -> bool:
        home = self._homes[memory.id]
        vectors = self.vectors(home, model, dimensions)
        return bool(vectors.settled.values[home.slots[memory.id]])

    def save(self) -> None:
        """Keep snapshots of what took long to load, and take what was erased out of them."""
        with self.lock, suppress(StorageError):
            if self._replica.needs_scrub():
                self._caches.prune_vectors(snapshot.without)
                for partition in self.partitions(self._caches.outdated()):
                    partition.unsaved += _WORTH_A_SNAPSHOT + len(partition.slots)
            self._replica.scrub()
            for partition in [*self._partitions.values()]:
                self._save_if_due(partition)

    def _unload_idle(self, most: int, used_before: float) -> None:
        idle = [p for p in self._partitions.values() if p.used < used_before and p.slots]
        for partition in heapq.nsmallest(most, idle, key=lambda each: each.used):
            with suppress(StorageError):
                self._save_if_due(partition)
            del self._partitions[partition.name]
            for memory_id in partition.slots:
                del self._homes[memory_id]
            # It will miss changes, so a cache that compares its counters must see them move.
            self._counts[partition.name] = partition.additions + 1, partition.withdrawals + 1

    def _save_if_due(self, partition: Partition) -> None:
        least = max(_WORTH_A_SNAPSHOT, len(partition.slots) // 50)
        if partition.unsaved > least:
            self._save(partition, None)
        for due in [m for m, each in partition.models.items() if each.unsaved > least]:
            self._save(partition, due)

    def _save(self, partition: Partition, model: tuple[str, int] | None) -> None:
        self.catch_up()
        if not partition.slots:
            return  # Its name would outlast a user who has been erased.
        if model is None:
            kind, chunks = "", iter([snapshot.dump(partition)])
        else:
            kind, chunks = (
                cache_kind(*model),
                snapshot.dump_vectors(partition, partition.models[model]),
            )
        self._caches.save(partition.name, kind, self.seq, partition.slots, chunks)

    def _load(self, name: str) -> Partition:
        saved = self._caches.snapshot(name)
        partition, seq = snapshot.load(name, saved.body) if saved else None, 0
        if saved and partition:
            seq = saved.seq
            for memory_id in partition.slots.keys() & saved.departed:
                partition.remove(memory_id)
            for memory_id in self._homes.keys() & partition.slots.keys():
                self._homes[memory_id].remove(memory_id)
            self._homes.update(dict.fromkeys(partition.slots, partition))
        partition = partition or Partition(name)
        if counts := self._counts.pop(name, None):
            partition.additions, partition.withdrawals = counts
        for resource in self._replica.load(name, seq):
            self._place(resource.name, self.decode(resource), partition)
        self._partitions[name] = partition
        return partition

    def _load_vectors(self, partition: Partition, model: str, vectors: Vectors, start: int) -> None:
        size, dimensions = len(partition.items), vectors.dimensions
        slots: Sequence[int] = range(start, size)
        if start == 0:
            vectors.rows.reserve(size)
            for chunk in self._caches.chunks(partition.name, cache_kind(model, dimensions)):
                snapshot.load_vectors(partition, vectors, chunk)
            slots = np.flatnonzero(~vectors.settled.values).tolist()
        for at in range(0, len(slots), AT_ONCE):
            new = [partition.at(s) for s in slots[at : at + AT_ONCE] if partition.alive[s]]
            found = self.stored_vectors(new, model, dimensions)
            vectors.add([(partition.slots[memory.id], rows) for memory, rows in found])

    def _place(self, memory_id: str, memory: Memory | None, partition: Partition | None) -> None:
        if (old := self._homes.pop(memory_id, None)) is not None:
            old.remove(memory_id, memory if partition is old else None)
        if memory is not None and partition is not None:
            partition.add(memory)
            self._homes[memory_id] = partition

    def _apply(self, change: Changed) -> None:
        name = change.name
        if self._collections is not None and not self._collections.survives(change):
            self._collections = None
        if change.partition is None:
            self._recent.pop(name, None)
        elif self._catalog is not None:
            self._catalog.add(change.partition, change.shelf)
        partition = self._partitions.get(change.partition or "")
        if partition is None:
            self._place(name, None, None)
            return
        if (slot := partition.slots.get(name)) is not None and partition.etags[slot] == change.etag:
            return
        memory = self._recent.get(name)
        if memory is None or memory.etag != change.etag:
            # It may have changed again, and be in another partition by now.
            resource = self._replica.get(name)
            partition = self._partitions.get(resource.partition or "") if resource else None
            memory = self.decode(resource) if resource and partition else None
        self._place(name, memory, partition)


def cache_kind(model: str, dimensions: int) -> str:
    """What a model's vectors are filed under in the caches."""
    return f"{dimensions} {model}"


def _basis(memory: Memory) -> bytes:
    """The hash of all that a reader could have embedded, and of the sidecar that it did without."""
    return text_hash(f"{memory.text}{memory.native}{sidecar_name(memory)}")[:16]
