"""Where a backend keeps data that is derived from its resources, and can be computed again."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple


class SavedSnapshot(NamedTuple):
    """The index of one partition, as it was at one value of the change counter."""

    seq: int
    body: bytes
    departed: list[str]
    """The names of the memories that have left the partition since."""


class Cache:
    """A cache that keeps nothing. Override the groups of methods that your backend can support.

    Whatever a cache holds about a memory must go when that memory is erased.
    """

    # Vectors that a reader computed. Without these, each process embeds the memories again.

    def computed(self, model: str, names: list[str]) -> dict[str, tuple[bytes, bytes]]:
        """Return, for each of the memories that has any, the hash of its input and its vectors."""
        return {}

    def save_computed(self, model: str, rows: list[tuple[str, str, bytes, bytes]]) -> None:
        """Keep rows of a name, an etag, a hash and vectors, if the memory still has that etag."""

    def drop_computed(self, name: str) -> None:
        """Drop a memory's vectors, because its text has changed."""

    def cached_probes(self) -> list[tuple[str, bytes]]:
        """Return the name and the probe vector of each model whose vectors are kept."""
        return []

    def cache_probe(self, model: str, body: bytes) -> None:
        """Keep the probe vector by which a nameless model is recognised."""

    # Snapshots of the index. Without these, each process parses the partitions that it searches.

    def snapshot(self, partition: str) -> SavedSnapshot | None:
        """Return the snapshot of a partition's memories, which has the kind ""."""
        return None

    def chunks(self, partition: str, kind: str) -> Iterator[bytes]:
        """Yield the chunks of one kind of snapshot, in the order in which they were saved."""
        return iter(())

    def save(
        self, partition: str, kind: str, seq: int, names: Container[str], chunks: Iterable[bytes]
    ) -> bool:
        """Keep what a partition held at `seq`, unless any of `names` has left it since."""
        return False

    def outdated(self) -> list[str]:
        """Return the partitions that are not empty, and that a memory has left since a snapshot."""
        return []

    def outdated_kinds(self, partition: str) -> set[str]:
        """Return the kinds of a partition's snapshots that may hold a memory that has left."""
        return set()

    def prune_vectors(self, without: Callable[[bytes, set[str]], bytes | None]) -> None:
        """Take the memories that have left a partition out of its snapshots of vectors.

        `without` returns a chunk without some memories, or None if the chunk has none of them.
        """

    # Notes on expiry. Without these, an overwritten record leaves a marker when it is swept.

    def expires_last(self, name: str, etag: str) -> bool:
        """Return whether it was noted that no earlier version of a memory outlasts this one."""
        return False

    def set_expires_last(self, etags: dict[str, str]) -> None:
        """Note that no earlier version outlasts these versions, given as names with etags."""
