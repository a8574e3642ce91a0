"""The ids of imported memories.

A record gets the same id in every import, so an earlier tombstone or erasure marker applies to it.
"""

import uuid
from collections.abc import Iterator
from datetime import datetime

from solid_memory.backends.layout import ERASED
from solid_memory.backends.protocol import Resources
from solid_memory.model.data import text_hash
from solid_memory.model.ids import key_stem, keyed_id

_DAY = 86_400
_DAYS_BEFORE_1970 = 719_163
_ITS_OWN_USER = "*"


def imported_id(user: str | None, content: str, created: datetime | None = None) -> str:
    """Return the id for an imported text.

    The same text on different days makes different memories, whose ids differ only at the end.
    """
    day = 0
    if created:
        # Round to the nearest midnight, so that a date gives the same day in most time zones.
        # Adding the hash keeps an erased memory's id from revealing that day.
        day = round(created.timestamp() / _DAY) + _DAYS_BEFORE_1970
        day += int.from_bytes(text_hash(content)[:3]) + 1
    memory_id = keyed_id(key_stem("import", str(user or ""), content), day)
    return memory_id if user else str(uuid.UUID(memory_id, version=4))


def candidate_ids(resources: Resources, undated: str, dated: str) -> Iterator[str]:
    """Yield the ids under which a store may have, or have erased, a text imported earlier."""
    yield from (dated, undated)
    stem = undated[:-8]
    for prefix in (ERASED, "") if dated == undated else (ERASED,):
        if (last := resources.last_generation(prefix + stem)) is not None:
            yield keyed_id(stem, last)


def copy_id(original: str, *, has_user: bool, given_user: str | None) -> str:
    """Return the id for a plain copy of another store's memory.

    It is derived from the original's id, so that importing that store's backup can find the copy.
    """
    return imported_id(_ITS_OWN_USER if has_user else given_user, original)


def copy_ids(original: str, given_user: str | None) -> list[str]:
    """Return every id that `copy_id` may have given to a plain copy of this memory."""
    users = dict.fromkeys((_ITS_OWN_USER, given_user, None))
    return [imported_id(user, original) for user in users]
