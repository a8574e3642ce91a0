"""Tracking whether a record's latest version is the last of its versions to expire.

Any version may be in an export or in another store. If none outlasts the latest, a copy that comes
back after a sweep has expired too, so the sweep need not leave a marker to keep it out.
"""

from collections.abc import Sequence
from contextlib import suppress

from solid_memory.errors import StorageError
from solid_memory.model.data import Memory
from solid_memory.repository.repository import Repository


def expires_last(repository: Repository, memory: Memory) -> bool:
    """Return whether it is certain that no earlier version of a memory outlasts this one."""
    # A renewal is the only change of an expiry that leaves `modified` unset, and it only adds time.
    return memory.modified is None or repository.cache.expires_last(memory.id, memory.etag)


def note_expires_last(repository: Repository, edited: Sequence[tuple[Memory, Memory]]) -> None:
    """Note which edited memories still expire last, because the edit did not shorten their life."""
    # Without a note the memory only gets a marker, so a failure here must not fail the write.
    with suppress(StorageError):
        etags = {
            new.id: new.etag
            for old, new in edited
            if new.expires and new.modified and old.expires and old.expires <= new.expires
            if expires_last(repository, old)
        }
        if etags:
            repository.cache.set_expires_last(etags)
