"""The change feed: numbered, create-only entries that name what changed and hold no content.

A container's ETag does not change when a member is edited, and listing it is slow. With the feed,
a 404 for the next number proves that this library has written nothing new, as long as the last
entry that was read is still there. Restoring a backup takes entries away, and their numbers are
then used again.
"""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from solid_memory.backends.layout import FEED, MIRRORED
from solid_memory.backends.pod.documents import Documents
from solid_memory.backends.pod.parallel import in_parallel
from solid_memory.backends.protocol import ABSENT
from solid_memory.backends.resource import Resource, content_hash
from solid_memory.errors import AccessError, InvalidInputError, ScopeError
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.solid.http import Container
from solid_memory.solid.listing import list_members
from solid_memory.solid.scope import check_path

# A deleted entry looks like the end of the feed, so a reader's position must expire long before the
# entries do.
POSITION_SECONDS = 600
_ENTRY_SECONDS = 3600
_NUMBER = re.compile("[1-9][0-9]{0,14}")


class FeedListing(NamedTuple):
    """The result of listing the feed."""

    end: int
    """The number of the last entry, or 0 if there is none."""
    entry_hash: str | None
    """The hash of the last entry."""
    old: list[str]
    """The names of the entries that are old enough to delete."""


class Feed:
    """Reads, appends to and trims the change feed of one container."""

    def __init__(self, container: Container, documents: Documents) -> None:
        self._container = container
        self._documents = documents

    def list(self) -> FeedListing:
        """List the feed, to find its end and its old entries."""
        ages = {
            int(number): member.age
            for name, member in list_members(self._container, FEED).items()
            if _NUMBER.fullmatch(number := name.removeprefix(FEED))
        }
        end = max(ages, default=0)
        old = sorted(n for n, age in ages.items() if age > _ENTRY_SECONDS and n < end)
        return FeedListing(end, self.entry_hash(end), [f"{FEED}{n}" for n in old])

    def entry_hash(self, position: int) -> str | None:
        """Return the hash of the entry at a position, or None if there is none."""
        found = self._documents.get(f"{FEED}{position}") if position else None
        return found.etag if found else None

    def trim(self, names: Sequence[str]) -> None:
        """Delete these entries, if the pod allows it."""
        with suppress(AccessError):
            in_parallel(self._documents.delete, names)

    def unread(self, position: int) -> tuple[set[str], int, str | None]:
        """Return the names in the entries past a position, and the last one's number and hash."""
        names: set[str] = set()
        start, last = position, None
        while True:
            # One request is enough to show that nothing is new. After four new entries, several are
            # requested at a time.
            ahead = range(position + 1, position + (2 if position - start < 4 else 9))
            for entry in in_parallel(self._documents.get, [f"{FEED}{n}" for n in ahead]):
                if entry is None:
                    return names, position, last
                names.update(self._names_in(entry))
                position, last = position + 1, entry.etag

    def append(self, position: int, names: Iterable[str]) -> str | None:
        """Write the entry after `position`, and return its hash, or None if it already exists."""
        # Random white space tells this entry apart from another with the same number and names.
        padding = bytes(b" \t"[byte & 1] for byte in os.urandom(48))
        body = to_json(sorted(names)).encode() + padding
        entry = Resource(f"{FEED}{position + 1}", body, "application/json", content_hash(body))
        return entry.etag if self._documents.put(entry, ABSENT, once=True) else None

    def _names_in(self, entry: Resource) -> Iterable[str]:
        """Yield the valid names of mirrored resources in an entry, and ignore anything else."""
        try:
            names = from_json(entry.body.decode())
        except (InvalidInputError, UnicodeDecodeError):
            return
        for name in names if isinstance(names, list) else ():
            if not isinstance(name, str):
                continue
            folder, slash, last = name.rpartition("/")
            with suppress(ScopeError):
                check_path(self._container.url, name)
                if last and folder + slash in MIRRORED:
                    yield name
