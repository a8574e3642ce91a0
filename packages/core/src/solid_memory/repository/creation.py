"""Creating memories so that repeating a call that failed halfway makes no duplicates."""

from solid_memory.errors import AccessError, NotFoundError, StorageError
from solid_memory.forks import freed_lock
from solid_memory.model.data import Memory, Values, text_hash
from solid_memory.model.ids import new_id
from solid_memory.repository.edits import Edit
from solid_memory.repository.repository import Repository


class Creator:
    """Creates memories, and reuses the ids of a failed attempt when the same values come again."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._uncertain: dict[bytes, list[str]] = {}
        """The ids of failed attempts, which may have been stored, by the hash of their values."""
        self._lock = freed_lock()

    def create(self, drafts: list[Values]) -> list[Memory]:
        """Store a new memory for each set of values, and return the memories."""
        edits = list(map(self._edit, drafts))
        try:
            saved = self._repository.save(edits)
            return [
                memory or self._read_back(edit.id)
                for edit, memory in zip(edits, saved, strict=True)
            ]
        except (AccessError, StorageError):
            with self._lock:
                for edit in edits:
                    self._uncertain.setdefault(_fingerprint(edit.values), []).append(edit.id)
            raise

    def _edit(self, values: Values) -> Edit:
        if self._uncertain:
            with self._lock:
                if tried := self._uncertain.get(key := _fingerprint(values)):
                    if len(tried) == 1:
                        del self._uncertain[key]
                    return Edit(tried.pop(0), values)
        return Edit(new_id(labelled=bool(values.get("user"))), values, has_random_id=True)

    def _read_back(self, memory_id: str) -> Memory:
        """Return the memory that already has this id. Ids are random, so we stored it earlier."""
        stored = self._repository.read(memory_id)
        if stored is None:
            raise NotFoundError(f"an earlier try stored {memory_id}, which has been erased since")
        return stored.memory


def _fingerprint(values: Values) -> bytes:
    return text_hash(repr(sorted(values.items())))
