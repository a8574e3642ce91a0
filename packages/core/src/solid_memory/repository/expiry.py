"""Postponing a record's expiry, and erasing records that have expired."""

import json
import time
from collections.abc import Mapping
from datetime import datetime
from itertools import compress

from solid_memory.backends.layout import ANNEXES, attached_prefixes
from solid_memory.backends.protocol import Change
from solid_memory.backends.resource import SKIPPED, is_live
from solid_memory.errors import StorageError
from solid_memory.model.data import Memory
from solid_memory.repository.edits import Edit
from solid_memory.repository.erasure import erase_derived, erase_orphans, erase_unchanged
from solid_memory.repository.lifetimes import expires_last
from solid_memory.repository.repository import Repository
from solid_memory.repository.retry import until_done


def renew(repository: Repository, ends: list[tuple[Memory, datetime]]) -> None:
    """Postpone each memory's expiry to the given time, unless someone has changed it meanwhile."""
    pending = {memory.id: (memory.expires, end) for memory, end in ends}

    def attempt() -> bool | None:
        edits = [
            Edit(name, {"expires": end}, stored, housekeeping=True)
            for name, (old, end) in pending.items()
            if (stored := repository.read_local(name))
            if old is not None and stored.memory.expires == old < end
        ]
        return None if None in repository.save(edits) else True

    until_done(attempt)


def sweep(repository: Repository, origin: str) -> int:
    """Erase an app's expired records, and return how many were erased.

    Forgotten records stay, because their tombstones keep their texts from being stored again.
    """
    repository.refresh()
    etags = {
        each.name: each.etag
        for each in repository.resources.expired(time.time())
        if each.etag and each.collection_key and is_live(each.partition or SKIPPED)
        if json.loads(each.collection_key)[0] == origin
    }
    erase_orphans(repository)
    return len(erase_expired(repository, etags))


def erase_expired(repository: Repository, etags: Mapping[str, str]) -> list[str]:
    """Erase the expired records that still have these etags, and return their ids.

    Most leave no marker, so that a store whose records keep expiring does not grow.
    """
    unmarked = {name: etag for name, etag in etags.items() if not _needs_marker(repository, name)}
    changes = [
        Change(name, None, etag, sweep=attached_prefixes(name), discloses=False)
        for name, etag in unmarked.items()
    ]
    erased = list(compress(unmarked, repository.commit(changes)))
    erase_derived(repository, erased)
    marked = {name: etag for name, etag in etags.items() if name not in unmarked}
    return erased + erase_unchanged(repository, marked)


def _needs_marker(repository: Repository, name: str) -> bool:
    resources = repository.resources
    # Without a marker, the key's next record gets the same id. It must not inherit this record's
    # annexes or derived memories.
    if resources.names(f"{ANNEXES}{name}_") or resources.derived(name):
        return True
    try:
        stored = repository.read_local(name)
    except StorageError:
        return True  # A damaged record can still be erased.
    return stored is None or not expires_last(repository, stored.memory)
