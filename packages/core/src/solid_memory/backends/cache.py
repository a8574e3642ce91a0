"""The interface for keeping data that is derived from the resources, and can be computed again."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple


class SavedSnapshot(NamedTuple):
    """The saved index of one partition."""

    seq: int
    """The value of the change counter when it was saved."""
    body: bytes
    departed: list[str]
    """The names of the memories that have left the partition since."""


class Cache:
    """A cache that keeps nothing. Override the groups of methods that your backend can support.

    Whatever a cache holds about a memory must be removed when that memory is erased. Any method may
    raise `StorageError` if the storage fails.
    """

    # Vectors that a reader computed. Without these, each process embeds the memories again.

    def computed(self, model: str, names: list[str]) -> dict[str, tuple[bytes, bytes]]:
        """Return the cached vectors of some memories.

        Args:
            model: The name under which the vectors were saved.
            names: The ids of the memories.

        Returns:
            For each id that has vectors, the hash of the embedded input and the vectors' bytes.
        """
        return {}

    def save_computed(self, model: str, rows: list[tuple[str, str, bytes, bytes]]) -> None:
        """Keep computed vectors, except for memories that have changed since they were read.

        Args:
            model: The name under which to save the vectors.
            rows: For each memory, its id, the etag that it must still have, the hash of the
                embedded input and the vectors' bytes.
        """

    def drop_computed(self, name: str) -> None:
        """Drop the vectors of the memory with the id `name`, because its text has changed."""

    def cached_probes(self) -> list[tuple[str, bytes]]:
        """Return the name and the probe vector of each model whose vectors are kept."""
        return []

    def cache_probe(self, model: str, body: bytes) -> None:
        """Keep the probe vector by which an unnamed model is recognised.

        Args:
            model: The name that the core gave to the model.
            body: The bytes of the model's vector for a fixed text.
        """

    # Snapshots of the index. Without these, each process parses the partitions that it searches.

    def snapshot(self, partition: str) -> SavedSnapshot | None:
        """Return the snapshot of the memories in `partition`, which has the kind "", or None."""
        return None

    def chunks(self, partition: str, kind: str) -> Iterator[bytes]:
        """Yield the chunks of the snapshot of `partition` and `kind`, in their saved order."""
        return iter(())

    def save(
        self, partition: str, kind: str, seq: int, names: Container[str], chunks: Iterable[bytes]
    ) -> bool:
        """Keep a snapshot, unless one of its memories has left the partition since it was made.

        Args:
            partition: The name of the partition.
            kind: "" for the memories themselves, or else the name of one set of their vectors.
            seq: The value of the change counter at which the snapshot was made.
            names: The ids of the memories in the snapshot.
            chunks: The snapshot's bytes.

        Returns:
            Whether it was kept. It replaces any snapshot of the same partition and kind.
        """
        return False

    def outdated(self) -> list[str]:
        """Return the non-empty partitions that a memory has left since their snapshot was saved."""
        return []

    def outdated_kinds(self, partition: str) -> set[str]:
        """Return the kinds of snapshot of `partition` that may hold a memory that has left it."""
        return set()

    def prune_vectors(self, without: Callable[[bytes, set[str]], bytes | None]) -> None:
        """Remove the memories that have left a partition from its snapshots of vectors.

        Args:
            without: A function that takes a chunk and some ids. It returns the chunk without those
                memories, or None if the chunk has none of them.
        """

    # Notes on expiry. Without these, an overwritten record leaves a marker when it is swept.

    def expires_last(self, name: str, etag: str) -> bool:
        """Return whether `set_expires_last` was called for this `name` and `etag`."""
        return False

    def set_expires_last(self, etags: dict[str, str]) -> None:
        """Note that no earlier version of these memories expires later than the given version.

        Args:
            etags: The etag of that version, by the memory's id.
        """
