"""Forgetting and unforgetting memories, together with every copy of their texts."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from solid_memory.errors import NotFoundError
from solid_memory.model.data import Memory, Values
from solid_memory.model.times import now
from solid_memory.repository.edits import Edit, not_found
from solid_memory.repository.forgotten_texts import copies_of
from solid_memory.repository.repository import Repository

_BATCH = 500


def forget_one(
    repository: Repository, name: str, moment: datetime | None = None, if_match: str | None = None
) -> Memory:
    """Forget a memory and its copies, and return the memory."""
    memory = repository.modify(name, lambda m: _tombstone(m, moment), if_match, housekeeping=True)
    _forget_copies(repository, [memory], memory.invalidated_at or now())
    return memory


def forget_many(repository: Repository, names: list[str]) -> None:
    """Forget several memories and their copies, or none if one is missing."""
    # They all get one time, because a derived memory is unforgotten with its source only if their
    # tombstones are equal.
    memories, moment = _existing(repository, names), now()
    _modify(repository, names, _tombstone_at(moment), housekeeping=True)
    _forget_copies(repository, memories, moment)


def retract(repository: Repository, name: str) -> None:
    """Hide a memory that is no longer true. Its text may be learned again, and copies stay."""

    def changes(memory: Memory) -> Values:
        return {} if memory.is_forgotten else {"invalidated_at": now(), "retracted": True}

    repository.modify(name, changes, None, housekeeping=True)


def unforget_one(repository: Repository, name: str, if_match: str | None) -> Memory:
    """Clear the tombstones of a memory and its copies, and return the memory."""
    memory = repository.modify(name, _no_tombstone, if_match)
    _unforget_copies(repository, [memory])
    return memory


def unforget_many(repository: Repository, names: list[str]) -> None:
    """Clear the tombstones of several memories and their copies, or of none if one is missing."""
    memories = _existing(repository, names)
    _modify(repository, names, _no_tombstone, housekeeping=False)
    _unforget_copies(repository, memories)


def _tombstone(memory: Memory, moment: datetime | None) -> Values:
    """Return the changes that forget a memory. A retracted one becomes fully forgotten."""
    if memory.is_forgotten and moment is None:
        return {"retracted": False} if memory.retracted else {}
    return {"invalidated_at": moment or now(), "retracted": False}


def _tombstone_at(moment: datetime) -> Callable[[Memory], Values]:
    """Return a function like `_tombstone` that keeps the time of an existing tombstone."""
    return lambda memory: _tombstone(memory, None if memory.is_forgotten else moment)


def _no_tombstone(memory: Memory) -> Values:
    return {"invalidated_at": None, "retracted": False} if memory.is_forgotten else {}


def _forget_copies(repository: Repository, memories: list[Memory], moment: datetime) -> None:
    copies, tombstone = _copies(repository, memories, forgotten=False), _tombstone_at(moment)

    def changes(memory: Memory) -> Values:
        # A memory that has been edited meanwhile is no longer a copy.
        return tombstone(memory) if memory.text == copies[memory.id].text else {}

    _modify(repository, list(copies), changes, housekeeping=True)


def _unforget_copies(repository: Repository, memories: list[Memory]) -> None:
    copies = _copies(repository, memories, forgotten=True)
    barred = [name for name, copy in copies.items() if copy.is_barred]
    _modify(repository, barred, _no_tombstone, housekeeping=False)


def _copies(
    repository: Repository, memories: list[Memory], *, forgotten: bool
) -> dict[str, Memory]:
    distinct = {(each.user, each.origin, each.text): each for each in memories}
    with repository.locked_index() as index:
        return {
            copy.id: copy
            for memory in distinct.values()
            for copy in copies_of(index, memory, repository.owners, forgotten=forgotten)
        }


def _existing(repository: Repository, names: list[str]) -> list[Memory]:
    """Return the memories with these names, or raise `NotFoundError` if one is missing."""
    repository.refresh()
    repository.check_online()
    memories = []
    for name in names:
        if not (stored := repository.read_local(name) or repository.read(name)):
            raise not_found(name)
        memories.append(stored.memory)
    return memories


def _modify(
    repository: Repository,
    names: list[str],
    changes: Callable[[Memory], Values],
    *,
    housekeeping: bool,
) -> None:
    """Change many memories, with one transaction for each few hundred."""
    for start in range(0, len(names), _BATCH):
        batch = names[start : start + _BATCH]
        edits = [
            Edit(name, {"modified": now(), **values}, stored, housekeeping=housekeeping)
            for name in batch
            if (stored := repository.read_local(name)) and (values := changes(stored.memory))
        ]
        done = {memory.id for memory in repository.save(edits, refreshed=True) if memory}
        # Someone else changed these first, or a pod's mirror made the change look needless.
        for name in batch:
            if name not in done:
                with suppress(NotFoundError):
                    repository.modify(name, changes, None, housekeeping=housekeeping)
