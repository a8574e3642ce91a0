"""Derived memories, which were extracted from another memory's text and depend on that text."""

from collections.abc import Sequence
from contextlib import suppress

from solid_memory.errors import DocumentError, NotFoundError
from solid_memory.model.data import Memory, Values, text_hash
from solid_memory.repository.annexes import drop_outdated
from solid_memory.repository.erasure import erase
from solid_memory.repository.repository import Repository, text_or_tombstone_changed


def source_fields(source: Memory | None) -> Values:
    """Return the fields that link a derived memory to its source, or that clear the link."""
    if source is None:
        return {"derived_from": None, "source_hash": None}
    return {"derived_from": source.url + "#it", "source_hash": text_hash(source.text).hex()}


def source_is_current(repository: Repository, memory: Memory) -> bool:
    """Return False if a derived memory's source is missing, edited, forgotten or expired.

    Readers must check this, because other software can change a source without updating what was
    derived from it.
    """
    if memory.derived_from is None:
        return True
    source = _source(repository, memory)
    return source is not None and not (source.is_forgotten or source.is_expired)


def follow_sources(repository: Repository, edited: Sequence[tuple[Memory, Memory]]) -> None:
    """Apply each change of a memory's text or tombstone to whatever was derived from it."""
    for before, after in edited:
        if text_or_tombstone_changed(before, after):
            _follow(repository, before, after)


def _follow(repository: Repository, before: Memory, after: Memory) -> None:
    names = repository.resources.derived(after.id)
    if before.text != after.text:
        found = (repository.read_local(name) for name in names)
        stale = [each.memory for each in found if each and not _source(repository, each.memory)]
        # A memory that was forgotten separately from its source is kept, so that its tombstone
        # still blocks its text.
        kept = {m.id for m in stale if m.is_barred and m.invalidated_at != before.invalidated_at}
        erase(repository, [memory.id for memory in stale if memory.id not in kept])
        repository.cache.drop_computed(after.id)
        drop_outdated(repository, after)
    if before.invalidated_at == after.invalidated_at:
        return

    def same_tombstone(memory: Memory) -> Values:
        # A derived memory that has a tombstone of its own keeps it.
        follows = memory.invalidated_at == before.invalidated_at
        return {"invalidated_at": after.invalidated_at} if follows else {}

    for name in names:
        with suppress(NotFoundError):
            repository.modify(name, same_tombstone, None, housekeeping=True)


def erase_if_stale(repository: Repository, memory: Memory) -> Memory | None:
    """Return a newly written memory, or erase it and return None if its source has changed."""
    if memory.derived_from is None or source_is_current(repository, memory):
        return memory
    erase(repository, [memory.id])
    return None


def _source(repository: Repository, memory: Memory) -> Memory | None:
    """Return the memory that this one was derived from, if it still has the same text."""
    try:
        stored = repository.read_local(memory.source_id or "")
    except DocumentError:
        return None
    same = stored is not None and text_hash(stored.memory.text).hex() == memory.source_hash
    return stored.memory if stored and same else None
