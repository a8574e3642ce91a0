"""Annexes: extra data that an adapter attaches to a memory, and that is erased with it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from solid_memory.backends.layout import ANNEXES, ERASED
from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.backends.resource import content_hash
from solid_memory.errors import InvalidInputError
from solid_memory.index.sidecar import Sidecar, write_sidecar
from solid_memory.index.vectors import as_matrix
from solid_memory.model.data import Memory
from solid_memory.model.ids import is_uuid
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.repository.repository import Repository
from solid_memory.repository.retry import until_done

_TEXT_SUFFIX = "-text"


class Annex(NamedTuple):
    """The data that one app attaches to one memory."""

    data: Any
    """Any JSON value."""
    vectors: ArrayLike = ()
    """Vectors to keep with the data, one in each row."""


Revise = Callable[[Annex | None], Annex | None]
"""A function from the current annex to the new one. None means that there is no annex."""


class Annexes:
    """One app's annexes of one kind. Get it from `View.annexes`.

    Only a memory whose id is a UUID can have annexes.
    """

    def __init__(
        self, repository: Repository, origin: str, kind: str, outlast_edits: bool, store: object
    ) -> None:
        self._store = store  # A store closes once nothing refers to it.
        self._repository = repository
        self._outlast_edits = outlast_edits
        self._suffix = content_hash(to_json([origin, kind]).encode())[:12]
        if not outlast_edits:
            self._suffix += _TEXT_SUFFIX

    def get(self, memory: Memory) -> Annex | None:
        """Return a memory's annex, as of the view's last read.

        Args:
            memory: The memory that the annex is attached to.

        Returns:
            The annex, or None if it is missing or damaged. Unless the annexes outlast edits, it is
            also None if the memory's text has changed since the annex was written.
        """
        return self._read(memory)[0]

    def revise(self, revisions: Iterable[tuple[Memory, Revise]]) -> None:
        """Change the annexes of several memories, without losing other writers' changes.

        Memories that no longer exist are skipped.

        Args:
            revisions: Pairs of a memory and a function. The function takes the current annex and
                returns the new one, with None for no annex. It is called again if another writer
                changes the annex first.

        Raises:
            InvalidInputError: If an annex's data is not JSON, or its vectors are not valid.
            ConflictError: If other writers keep changing an annex for two minutes.
            AccessError: If the pod refuses the write.
            StorageError: If the store can't be written.
        """
        pending = [(memory, revise) for memory, revise in revisions if is_uuid(memory.id)]

        def attempt() -> bool | None:
            resources = self._repository.resources
            steps = [
                (each, change)
                for each in pending
                if resources.has(each[0].id) and not resources.has(ERASED + each[0].id)
                if (change := self._change(*each))
            ]
            made = self._repository.commit([change for _, change in steps])
            pending[:] = [each for (each, _), done in zip(steps, made, strict=True) if not done]
            return None if pending else True

        until_done(attempt)

    def _name(self, memory: Memory) -> str:
        return f"{ANNEXES}{memory.id}_{self._suffix}"

    def _read(self, memory: Memory) -> tuple[Annex | None, str]:
        """Return a memory's annex, and the etag that a change to it must expect."""
        resource = self._repository.resources.get(self._name(memory))
        if resource is None:
            return None, ABSENT
        sidecar = Sidecar(resource.body)
        try:
            data = from_json(sidecar.data().decode())
        except (InvalidInputError, UnicodeDecodeError):
            return None, resource.etag
        if not (self._outlast_edits or sidecar.is_for(memory.text)):
            return None, resource.etag
        vectors = sidecar.vectors("")
        return Annex(data, () if vectors is None else vectors), resource.etag

    def _change(self, memory: Memory, revise: Revise) -> Change | None:
        old, etag = self._read(memory)
        name, new = self._name(memory), revise(old)
        if new is old:
            return None
        if new is None:
            return Change(name, None, etag, discloses=False)
        rows = as_matrix(new.vectors)
        body = to_json(new.data).encode()
        resource = write_sidecar(name, memory.text, {"": rows} if len(rows) else {}, body)
        return None if resource.etag == etag else Change(name, resource, etag, ERASED + memory.id)


def drop_outdated(repository: Repository, memory: Memory) -> None:
    """Remove the annexes that were written for a text that the memory no longer has."""
    names = repository.resources.names(f"{ANNEXES}{memory.id}_")
    found = (repository.resources.get(name) for name in names if name.endswith(_TEXT_SUFFIX))
    outdated = [each for each in found if each and not Sidecar(each.body).is_for(memory.text)]
    repository.commit([Change(each.name, None, each.etag, discloses=False) for each in outdated])
