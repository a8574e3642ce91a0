"""Putting off a record's expiry, and erasing it once that has come."""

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
from solid_memory.store.edits import Edit
from solid_memory.store.erasure import erase, erase_orphans, erase_unchanged
from solid_memory.store.ledger import Ledger
from solid_memory.store.lifetimes import expires_last
from solid_memory.store.retry import until_done


def renew(ledger: Ledger, ends: list[tuple[Memory, datetime]]) -> None:
    """One whose expiry someone else has changed meanwhile is left as it is."""
    pending = {memory.id: (memory.expires, end) for memory, end in ends}

    def attempt() -> bool | None:
        edits = [
            Edit(name, {"expires": end}, stored, housekeeping=True)
            for name, (old, end) in pending.items()
            if (stored := ledger.stored(ledger.backend.replica.get(name)))
            if old is not None and stored.memory.expires == old < end
        ]
        return None if None in ledger.save(edits) else True

    until_done(attempt)


def sweep(ledger: Ledger, origin: str) -> int:
    """Forgotten ones stay, since their tombstones keep their texts from being learned again."""
    backend = ledger.backend
    backend.refresh()
    etags = {
        each.name: each.etag
        for each in backend.replica.expired(time.time())
        if each.etag and each.shelf and is_live(each.partition or SKIPPED)
        if json.loads(each.shelf)[0] == origin
    }
    erase_orphans(backend)
    return len(erase_expired(ledger, etags))


def erase_expired(ledger: Ledger, etags: Mapping[str, str]) -> list[str]:
    """Erase the expired records that still have these etags, and return their ids.

    Most leave no marker, so that a store whose records keep expiring does not grow.
    """
    backend = ledger.backend
    unmarked = {name: etag for name, etag in etags.items() if not _needs_marker(ledger, name)}
    changes = [
        Change(name, None, etag, sweep=attached_prefixes(name), discloses=False)
        for name, etag in unmarked.items()
    ]
    erased = list(compress(unmarked, backend.commit(changes))) if changes else []
    erase(backend, [each for name in erased for each in backend.replica.derived(name)])
    return erased + erase_unchanged(backend, {n: e for n, e in etags.items() if n not in unmarked})


def _needs_marker(ledger: Ledger, name: str) -> bool:
    replica = ledger.backend.replica
    # Without a marker the key's next record gets the same id, and must inherit nothing by it.
    if replica.names(f"{ANNEXES}{name}_") or replica.derived(name):
        return True
    try:
        stored = ledger.stored(replica.get(name))
    except StorageError:
        return True  # One that is damaged can still be erased.
    return stored is None or not expires_last(replica, stored.memory)
