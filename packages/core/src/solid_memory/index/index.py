"""The index: partitions that are loaded on demand and caught up from the change counter."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from solid_memory.backends.cache import Cache
from solid_memory.backends.layout import sidecar_name
from solid_memory.backends.protocol import Changed, Resources
from solid_memory.backends.resource import SKIPPED, Resource, decode
from solid_memory.errors import InvalidInputError, StorageError
from solid_memory.forks import fork_safe_lock
from solid_memory.index import snapshot
from solid_memory.index.catalog import Catalog
from solid_memory.index.column import Matrix
from solid_memory.index.facets import Facets
from solid_memory.index.loaded import Loaded
from solid_memory.index.memo import Memo
from solid_memory.index.partition import Partition
from solid_memory.index.sidecar import read_sidecar
from solid_memory.index.vectors import BATCH_SIZE, Vectors
from solid_memory.model.data import Memory, text_hash

_RECENT_ENTRIES, _RECENT_BYTES = 20_000, 32 * 1024 * 1024
_MIN_UNSAVED_FOR_SNAPSHOT = 1000
_UNLOAD_ABOVE, _IDLE_SECONDS = 100_000, 600


class Index:
    """The entry point to a store's partitions, vectors and facets.

    Hold `lock` from the call to `catch_up` until you are done with the partitions. If an exception
    cuts a change short, the next `catch_up` or `save` discards all that is loaded.
    """

    def __init__(
        self,
        base: str,
        resources: Resources,
        cache: Cache,
        observers: Sequence[Callable[[Changed], None]],
    ) -> None:
        self.lock = fork_safe_lock()
        self.missed_sidecars = 0
        """How often a memory's sidecar was not found, which can mean that the index is behind."""
        self._base = base
        self._resources = resources
        self._cache = cache
        self._observers = observers
        self._recent: Memo[Memory] = Memo(_RECENT_ENTRIES, _RECENT_BYTES)
        self._loaded = Loaded(resources, cache, resources.head(), self._recent, self.decode)

    @property
    def seq(self) -> int:
        """The number of the last change that the index has caught up with."""
        return self._loaded.seq

    @property
    def token(self) -> object:
        """An object that is replaced whenever the partitions' counters start again."""
        return self._loaded.token

    def cache_memory(self, memory: Memory) -> None:
        """Cache a version of a memory, so that the next read does not have to parse it."""
        self._recent.keep(memory, memory)

    def decode(self, resource: Resource) -> Memory | None:
        """Return the memory in a resource, or None. It is parsed only if it is not cached."""
        memory = self.cached_memory(resource.name, resource.etag)
        if memory is None and (memory := decode(self._base, resource)):
            self.cache_memory(memory)
        return memory

    def cached_memory(self, name: str, etag: str) -> Memory | None:
        """Return that version of a memory if it is cached or loaded, and otherwise None."""
        if (memory := self._recent.get(name)) and memory.etag == etag:
            return memory
        partition = self._loaded.by_memory.get(name)
        if partition is None or (memory := partition.peek(name)) is None or memory.etag != etag:
            return None
        self.cache_memory(memory)
        return memory

    def catch_up(self) -> None:
        """Apply the changes since the last call, and pass each of them to the observers."""
        self._discard_if_interrupted()
        loaded = self._loaded
        held = chain(loaded.by_memory, loaded.facets.rows) if loaded.facets else loaded.by_memory
        if changes := self._resources.changes(loaded.seq, held):
            for change in changes:
                for observe in self._observers:
                    observe(change)
            loaded.apply(changes)

    def facets(self, owners: tuple[str, ...]) -> Facets:
        """Return the columns for browsing the whole store. The first call loads all of it."""
        # The facets are detached while they change, so that an exception discards them.
        facets, self._loaded.facets = self._loaded.facets, None
        if facets is None or facets.owners != owners:
            partitions = self.partitions(sorted(self.catalog().partitions - {SKIPPED}))
            facets = Facets([memory for each in partitions for memory in each.live()], owners)
        facets.catch_up(self._read_current)
        self._loaded.facets = facets
        return facets

    def _read_current(self, name: str) -> Memory | None:
        resource = self._resources.get(name)
        return self.decode(resource) if resource and resource.partition != SKIPPED else None

    def catalog(self) -> Catalog:
        """Return the catalog of the partitions that exist."""
        return self._loaded.catalog()

    def collections(self, origin: str) -> list[tuple[str, ...]]:
        """Return the collections in which an origin has a live, unexpired record, in order."""
        return self._loaded.collections().by_origin.get(origin, [])

    def partitions(self, names: Iterable[str]) -> list[Partition]:
        """Return the named partitions, loading them if needed. That may unload idle ones."""
        self._discard_if_interrupted()
        loaded = self._loaded
        before = len(loaded.partitions)
        found = loaded.use(names)
        if (new := len(loaded.partitions) - before) > 0:
            self.catch_up()
            if len(loaded.by_memory) > _UNLOAD_ABOVE:
                loaded.unload_idle(2 * new, found[0].last_used - _IDLE_SECONDS, self._save_if_due)
            loaded.unload_empty()
        return found

    def vectors(self, partition: Partition, model: str, dimensions: int) -> Vectors:
        """Return a model's vectors for a partition, loading any that are not in memory yet."""
        return partition.vectors(model, dimensions, self._load_vectors)

    def stored_vectors(
        self, memories: list[Memory], model: str, dimensions: int
    ) -> list[tuple[Memory, Matrix]]:
        """Return each memory that has stored vectors of a model, with those vectors.

        Vectors that a search on this machine computed are preferred to those in a sidecar.
        """
        computed = self._cache.computed(cache_kind(model, dimensions), [m.id for m in memories])
        found = []
        for memory in memories:
            input_hash, body = computed.get(memory.id, (None, b""))
            if input_hash is not None and input_hash == _input_hash(memory):
                found.append((memory, np.frombuffer(body, "<f4").reshape(-1, dimensions)))
            elif name := sidecar_name(memory):
                if (sidecar := self._resources.get(name)) is None:
                    self.missed_sidecars += 1
                elif (rows := read_sidecar(sidecar, memory.text, model)) is not None:
                    found.append((memory, rows))
        return found

    def is_current(self, memory: Memory) -> bool:
        """Return whether this is the latest version of a memory, as of the last `catch_up`."""
        partition = self._loaded.by_memory.get(memory.id)
        return partition is not None and partition.get(memory.id) is memory

    def still_unembedded(self, memories: list[Memory], model: str, dimensions: int) -> list[Memory]:
        """Return the memories that are unchanged, and that no thread or process has embedded."""
        held = list(filter(self.is_current, memories))
        self._add_vectors(model, dimensions, self.stored_vectors(held, model, dimensions))
        return [memory for memory in held if not self._is_embedded(memory, model, dimensions)]

    def vectors_of(self, memory: Memory, model: str, dimensions: int) -> Matrix | None:
        """Return a memory's unit vectors, whether they were stored or computed by a search.

        Return None if the memory is not loaded, or if its text has changed.
        """
        partition = self._loaded.by_memory.get(memory.id)
        if not partition or not (held := partition.get(memory.id)) or held.text != memory.text:
            return None
        return self.vectors(partition, model, dimensions).of_slot(partition.slots[memory.id])

    def add_computed(
        self, model: str, dimensions: int, found: Iterable[tuple[Memory, Matrix]]
    ) -> list[tuple[str, str, bytes, bytes]]:
        """Add the vectors that a search computed, except for memories that have changed since.

        Return the rows to save in the cache: each memory's id, ETag, input hash and vectors.
        """
        fresh = [(memory, rows) for memory, rows in found if self.is_current(memory)]
        if any(len(rows) and rows.shape[1] != dimensions for _, rows in fresh):
            raise InvalidInputError("the embedder gave vectors of different lengths")
        self._add_vectors(model, dimensions, fresh)
        return [
            (memory.id, memory.etag, _input_hash(memory), rows.astype("<f4").tobytes())
            for memory, rows in fresh
            if len(rows)
        ]

    def _add_vectors(self, model: str, dimensions: int, found: list[tuple[Memory, Matrix]]) -> None:
        grouped: dict[Partition, list[tuple[int, Matrix]]] = {}
        for memory, rows in found:
            if not self._is_embedded(memory, model, dimensions):
                partition = self._loaded.by_memory[memory.id]
                grouped.setdefault(partition, []).append((partition.slots[memory.id], rows))
        for partition, pairs in grouped.items():
            with partition.guard:
                self.vectors(partition, model, dimensions).add(pairs)

    def _is_embedded(self, memory: Memory, model: str, dimensions: int) -> bool:
        partition = self._loaded.by_memory[memory.id]
        vectors = self.vectors(partition, model, dimensions)
        return bool(vectors.embedded.values[partition.slots[memory.id]])

    def save(self) -> None:
        """Save snapshots of the partitions and vectors that were slow to load."""
        with self.lock, suppress(StorageError):
            self._discard_if_interrupted()
            for partition in [*filter(_snapshots_due, self._loaded.partitions.values())]:
                self.catch_up()
                self._save_if_due(partition)

    def _discard_if_interrupted(self) -> None:
        if self._loaded.guard.unfinished:
            self._loaded = Loaded(self._resources, self._cache, self.seq, self._recent, self.decode)

    def _save_if_due(self, partition: Partition) -> None:
        for model in _snapshots_due(partition):
            if model is None:
                kind, chunks = "", iter([snapshot.dump(partition)])
            else:
                vectors = partition.models[model]
                kind, chunks = cache_kind(*model), snapshot.dump_vectors(partition, vectors)
            if self._cache.save(partition.name, kind, self.seq, partition.slots, chunks):
                (partition if model is None else vectors).unsaved = 0

    def _load_vectors(self, partition: Partition, model: str, vectors: Vectors, start: int) -> None:
        """Load the vectors of the slots from `start` on, using a snapshot on the first load."""
        size, dimensions = len(partition.items), vectors.dimensions
        slots: Sequence[int] = range(start, size)
        if start == 0:
            vectors.rows.reserve(size)
            for chunk in self._cache.chunks(partition.name, cache_kind(model, dimensions)):
                snapshot.load_vectors(partition, vectors, chunk)
            slots = np.flatnonzero(~vectors.embedded.values).tolist()
        for i in range(0, len(slots), BATCH_SIZE):
            new = [partition.memory_at(s) for s in slots[i : i + BATCH_SIZE] if partition.alive[s]]
            found = self.stored_vectors(new, model, dimensions)
            vectors.add([(partition.slots[memory.id], rows) for memory, rows in found])


def cache_kind(model: str, dimensions: int) -> str:
    """Return the key under which a model's vectors are kept in the cache."""
    return f"{dimensions} {model}"


def _snapshots_due(partition: Partition) -> list[tuple[str, int] | None]:
    """Return the models whose vectors need a new snapshot, and None if the memories do."""
    if not partition.slots:
        return []  # The snapshot's name would reveal a user who has been erased.
    threshold = max(_MIN_UNSAVED_FOR_SNAPSHOT, len(partition.slots) // 50)
    models = [model for model, vectors in partition.models.items() if vectors.unsaved > threshold]
    return [None, *models] if partition.unsaved > threshold else [*models]


def _input_hash(memory: Memory) -> bytes:
    """Return a hash of what cached vectors depend on: the text, native value and sidecar name."""
    return text_hash(f"{memory.text}{memory.native}{sidecar_name(memory)}")[:16]
