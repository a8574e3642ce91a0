"""Annexes: what an adapter keeps about one memory. They are no memories, and go with theirs."""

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
    data: Any
    """JSON."""
    vectors: ArrayLike = ()


Revise = Callable[[Annex | None], Annex | None]
"""From an annex as it is to what it should be, with None for none. May be called again."""


class Annexes:
    """One origin's annexes of one kind. Only a memory whose id is a UUID can have any."""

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
        """As of the view's last read. One that is damaged counts as none."""
        return self._read(memory)[0]

    def revise(self, revisions: Iterable[tuple[Memory, Revise]]) -> None:
        """Change several at once, and lose no change that others make meanwhile."""
        pending = [(memory, revise) for memory, revise in revisions if is_uuid(memory.id)]

        def attempt() -> bool | None:
            resources = self._repository.resources
            steps = [
                (each, change)
                for each in pending
                if resources.has(each[0].id) and not resources.has(ERASED + each[0].id)
                if (change := self._change(*each))
            ]
            made = self._repository.commit([change for _, change in steps]) if steps else []
            pending[:] = [each for (each, _), done in zip(steps, made, strict=True) if not done]
            return None if pending else True

        until_done(attempt)

    def _name(self, memory: Memory) -> str:
        return f"{ANNEXES}{memory.id}_{self._suffix}"

    def _read(self, memory: Memory) -> tuple[Annex | None, str]:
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
    """Remove the annexes that were drawn from a text which the memory no longer has."""
    names = repository.resources.names(f"{ANNEXES}{memory.id}_")
    found = (repository.resources.get(name) for name in names if name.endswith(_TEXT_SUFFIX))
    outdated = [each for each in found if each and not Sidecar(each.body).is_for(memory.text)]
    if outdated:
        repository.commit(
            [Change(each.name, None, each.etag, discloses=False) for each in outdated]
        )
