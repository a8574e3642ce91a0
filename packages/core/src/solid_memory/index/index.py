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
from solid_memory.index.vectors import AT_ONCE, Vectors
from solid_memory.model.data import Memory, text_hash

_RECENT, _RECENT_BYTES = 20_000, 32 * 1024 * 1024
_WORTH_A_SNAPSHOT = 1000
_ALWAYS_KEPT, _IDLE_SECONDS = 100_000, 600


class Index:
    """Hold `lock` from `catch_up` until done with the partitions.

    If an exception cuts a change short, the next `catch_up` or `save` discards all that is loaded.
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
        self._base = base
        self._resources = resources
        self._cache = cache
        self._observers = observers
        self._recent: Memo[Memory] = Memo(_RECENT, _RECENT_BYTES)
        self._loaded = Loaded(resources, cache, resources.head(), self._recent, self.decode)

    @property
    def seq(self) -> int:
        """The last change that the index has caught up with."""
        return self._loaded.seq

    @property
    def token(self) -> object:
        """An object that is replaced whenever the partitions' counters start again."""
        return self._loaded.token

    def remember(self, memory: Memory) -> None:
        """Spare the next reader from parsing this version."""
        self._recent.keep(memory, memory)

    def decode(self, resource: Resource) -> Memory | None:
        memory = self.parsed(resource.name, resource.etag)
        if memory is None and (memory := decode(self._base, resource)):
            self.remember(memory)
        return memory

    def parsed(self, name: str, etag: str) -> Memory | None:
        """That version of a memory, if it is at hand."""
        if (memory := self._recent.get(name)) and memory.etag == etag:
            return memory
        home = self._loaded.homes.get(name)
        if home is None or (memory := home.peek(name)) is None or memory.etag != etag:
            return None
        self.remember(memory)
        return memory

    def catch_up(self) -> None:
        self._discard_if_torn()
        loaded = self._loaded
        held = chain(loaded.homes, loaded.facets.rows) if loaded.facets else loaded.homes
        if changes := self._resources.changes(loaded.seq, held):
            for change in changes:
                for observe in self._observers:
                    observe(change)
            loaded.apply(changes)

    def facets(self, owners: tuple[str, ...]) -> Facets:
        """Return the columns for browsing the whole store. The first call loads all of it."""
        # They are taken out while they change, so that an exception drops them.
        facets, self._loaded.facets = self._loaded.facets, None
        if facets is None or facets.owners != owners:
            partitions = self.partitions(sorted(self.catalog().partitions - {SKIPPED}))
            facets = Facets([memory for each in partitions for memory in each.live()], owners)
        facets.catch_up(self._current)
        self._loaded.facets = facets
        return facets

    def _current(self, name: str) -> Memory | None:
        resource = self._resources.get(name)
        return self.decode(resource) if resource and resource.partition != SKIPPED else None

    def catalog(self) -> Catalog:
        return self._loaded.catalog()

    def collections(self, origin: str) -> list[tuple[str, ...]]:
        return self._loaded.collections().by_origin.get(origin, [])

    def partitions(self, names: Iterable[str]) -> list[Partition]:
        self._discard_if_torn()
        loaded = self._loaded
        before = len(loaded.partitions)
        found = loaded.use(names)
        if (new := len(loaded.partitions) - before) > 0:
            self.catch_up()
            if len(loaded.homes) > _ALWAYS_KEPT:
                loaded.unload_idle(2 * new, found[0].used - _IDLE_SECONDS, self._save_if_due)
            loaded.unload_empty()
        return found

    def vectors(self, partition: Partition, model: str, dimensions: int) -> Vectors:
        return partition.vectors(model, dimensions, self._load_vectors)

    def stored_vectors(
        self, memories: list[Memory], model: str, dimensions: int
    ) -> list[tuple[Memory, Matrix]]:
        """Those that a reader on this machine computed, or else those in sidecars."""
        computed = self._cache.computed(cache_kind(model, dimensions), [m.id for m in memories])
        found = []
        for memory in memories:
            basis, body = computed.get(memory.id, (None, b""))
            if basis is not None and basis == _basis(memory):
                found.append((memory, np.frombuffer(body, "<f4").reshape(-1, dimensions)))
            elif name := sidecar_name(memory):
                if (sidecar := self._resources.get(name)) is None:
                    self.missed_sidecars += 1
                elif (rows := read_sidecar(sidecar, memory.text, model)) is not None:
                    found.append((memory, rows))
        return found

    def holds(self, memory: Memory) -> bool:
        """Whether this is the latest version of a memory, as of the last `catch_up`."""
        home = self._loaded.homes.get(memory.id)
        return home is not None and home.get(memory.id) is memory

    def lacking(self, memories: list[Memory], model: str, dimensions: int) -> list[Memory]:
        """Those that are still as they were, and that no other thread or process has embedded."""
        held = list(filter(self.holds, memories))
        self._adopt(model, dimensions, self.stored_vectors(held, model, dimensions))
        return [memory for memory in held if not self._is_settled(memory, model, dimensions)]

    def vectors_of(self, memory: Memory, model: str, dimensions: int) -> Matrix | None:
        """Its unit vectors, whether they were stored or a reader computed them."""
        home = self._loaded.homes.get(memory.id)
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
                home = self._loaded.homes[memory.id]
                grouped.setdefault(home, []).append((home.slots[memory.id], rows))
        for home, pairs in grouped.items():
            with home.guard:
                self.vectors(home, model, dimensions).add(pairs)

    def _is_settled(self, memory: Memory, model: str, dimensions: int) -> bool:
        home = self._loaded.homes[memory.id]
        vectors = self.vectors(home, model, dimensions)
        return bool(vectors.settled.values[home.slots[memory.id]])

    def save(self) -> None:
        """Keep snapshots of what took long to load."""
        with self.lock, suppress(StorageError):
            self._discard_if_torn()
            for partition in [*filter(_due, self._loaded.partitions.values())]:
                self.catch_up()
                self._save_if_due(partition)

    def _discard_if_torn(self) -> None:
        if self._loaded.guard.unfinished:
            self._loaded = Loaded(self._resources, self._cache, self.seq, self._recent, self.decode)

    def _save_if_due(self, partition: Partition) -> None:
        for model in _due(partition):
            if model is None:
                kind, chunks = "", iter([snapshot.dump(partition)])
            else:
                vectors = partition.models[model]
                kind, chunks = cache_kind(*model), snapshot.dump_vectors(partition, vectors)
            if self._cache.save(partition.name, kind, self.seq, partition.slots, chunks):
                (partition if model is None else vectors).unsaved = 0

    def _load_vectors(self, partition: Partition, model: str, vectors: Vectors, start: int) -> None:
        size, dimensions = len(partition.items), vectors.dimensions
        slots: Sequence[int] = range(start, size)
        if start == 0:
            vectors.rows.reserve(size)
            for chunk in self._cache.chunks(partition.name, cache_kind(model, dimensions)):
                snapshot.load_vectors(partition, vectors, chunk)
            slots = np.flatnonzero(~vectors.settled.values).tolist()
        for at in range(0, len(slots), AT_ONCE):
            new = [partition.at(s) for s in slots[at : at + AT_ONCE] if partition.alive[s]]
            found = self.stored_vectors(new, model, dimensions)
            vectors.add([(partition.slots[memory.id], rows) for memory, rows in found])


def cache_kind(model: str, dimensions: int) -> str:
    """What a model's vectors are filed under in the caches."""
    return f"{dimensions} {model}"


def _due(partition: Partition) -> list[tuple[str, int] | None]:
    """Return the models whose vectors are worth a new snapshot, and None if the memories are."""
    if not partition.slots:
        return []  # Its name would outlast a user who has been erased.
    least = max(_WORTH_A_SNAPSHOT, len(partition.slots) // 50)
    models = [model for model, vectors in partition.models.items() if vectors.unsaved > least]
    return [None, *models] if partition.unsaved > least else [*models]


def _basis(memory: Memory) -> bytes:
    """The hash of all that a reader could have embedded, and of the sidecar that it did without."""
    return text_hash(f"{memory.text}{memory.native}{sidecar_name(memory)}")[:16]
