"""A cache with one entry for each memory, which is bounded in entries and in bytes."""

from typing import TypeVar

from solid_memory.model.data import Memory

T = TypeVar("T")


class Memo(dict[str, T]):
    """A dict from a memory's id to a value that refers to that memory. It is emptied when full."""

    def __init__(self, max_entries: int, max_bytes: int) -> None:
        self._max_entries = max_entries
        self._max_bytes = max_bytes
        self._bytes = 0

    def keep(self, memory: Memory, value: T) -> None:
        """Store a value under a memory's id, and count the memory's size towards the limit."""
        size = memory.text.__sizeof__() + (memory.native or "").__sizeof__()
        if memory.keywords or memory.categories:
            size += sum(map(str.__sizeof__, (*memory.keywords, *memory.categories)))
        if len(self) >= self._max_entries or self._bytes + size > self._max_bytes:
            self.clear()
            self._bytes = 0
        self._bytes += size
        self[memory.id] = value
