"""Putting off a record's expiry, and erasing it once that has come."""

import json
import time
from datetime import datetime

from solid_memory.backends.resource import SKIPPED, is_live
from solid_memory.model.data import Memory
from solid_memory.store.edits import Edit
from solid_memory.store.erasure import erase_orphans, erase_unchanged
from solid_memory.store.ledger import Ledger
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
    return len(erase_unchanged(backend, etags))
