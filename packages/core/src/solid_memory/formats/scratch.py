"""Where an import or export keeps what is too much for RAM, in files that have no name.

However the process ends, the system removes them, and so no copy of a memory is left behind.
"""

from solid_memory.backends.database import Database
from solid_memory.backends.layout import ANNEXES, ERASED, SETTINGS
from solid_memory.backends.resource import Resource
from solid_memory.model.data import Memory
from solid_memory.store.edits import Edit, change_for
from solid_memory.store.ledger import Ledger
from solid_memory.store.location import IN_MEMORY
from solid_memory.store.memory_store import MemoryStore


class Unnamed(Database):
    def __init__(self, *schema: str) -> None:
        super().__init__(None, schema, 1)
        self.spill()
        self.query("BEGIN")  # It is never committed.


class Scratch(MemoryStore):
    """An empty stand-in for another store, with its base, agent, policies and shapes."""

    def __init__(self, other: MemoryStore) -> None:
        super().__init__(IN_MEMORY, embedder=None)
        backend = self._ledger.backend
        backend.replica.spill()
        self.container = backend.base = other.container
        self._ledger = Ledger(backend, other._ledger._agent, None, other._ledger.admission)

    def admitted(self, edit: Edit) -> tuple[Memory, Resource]:
        """What an edit would store, once that has passed the policies and shapes."""
        change, memory = change_for(self.container, edit)
        assert change.resource is not None
        self._ledger.admission.check(memory, change.resource, is_new=True)
        return memory, change.resource

    def fill_from(self, other: MemoryStore) -> None:
        """Take over all that decides what an import does."""
        theirs, ours = other._ledger.backend.replica, self._ledger.backend.replica
        with ours.transaction():
            for name in (*theirs.members(), *theirs.names(ERASED, SETTINGS, ANNEXES)):
                if resource := theirs.get(name):
                    ours.put(resource)
        self.reopen()

    def reopen(self) -> None:
        """After filling it. Its index would otherwise catch up on every record at once."""
        old = self._ledger
        self._ledger = Ledger(old.backend, old._agent, None, old.admission)

    def sync(self) -> None:
        """A relation whose source is not in the file is no orphan, and must not be erased."""
