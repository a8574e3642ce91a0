"""The change feed: numbered, create-only entries that name what changed and hold no content.

A container's ETag does not change when a member is edited, and listing it is slow. With the feed,
a 404 for the next number proves in one request that this library has written nothing new.
"""

import time
from collections.abc import Iterable
from contextlib import suppress

from solid_memory.backends.layout import FEED, MIRRORED
from solid_memory.backends.pod.documents import Documents
from solid_memory.backends.pod.parallel import in_parallel
from solid_memory.backends.protocol import ABSENT
from solid_memory.backends.resource import Resource
from solid_memory.errors import AccessError, InvalidInputError, ScopeError
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.solid.http import Container
from solid_memory.solid.listing import list_members
from solid_memory.solid.scope import check_path

# A trimmed number looks like the end of the feed, so a position expires long before entries do.
_POSITION_SECONDS = 600
_ENTRY_SECONDS = 3600
_TRIM_AT_ONCE = 256


class Feed:
    """One reader's position in the feed. Not thread-safe."""

    def __init__(self, container: Container, documents: Documents) -> None:
        self._container = container
        self._documents = documents
        self.position = 0
        self._confirmed = 0.0

    @property
    def expired(self) -> bool:
        # The wall clock, which runs on while a laptop sleeps.
        return not 0 <= time.time() - self._confirmed < _POSITION_SECONDS

    def skip_to_end(self) -> None:
        began = time.time()
        ages = {
            int(number): member.age
            for name, member in list_members(self._container, FEED).items()
            if (number := name.removeprefix(FEED)).isdecimal()
        }
        self.position, self._confirmed = max(ages, default=0), began
        old = sorted(n for n, age in ages.items() if age > _ENTRY_SECONDS and 0 < n < self.position)
        with suppress(AccessError):
            in_parallel(self._documents.delete, [f"{FEED}{n}" for n in old[:_TRIM_AT_ONCE]])

    def unread(self) -> tuple[set[str], int]:
        """The names in the entries past our position, and the position after those."""
        names: set[str] = set()
        position = self.position
        while entry := self._documents.get(f"{FEED}{position + 1}"):
            names.update(self._names_in(entry))
            position += 1
        return names, position

    def append(self, names: Iterable[str]) -> bool:
        """False if the next number is taken, which means that there are unread entries."""
        body = to_json(sorted(names)).encode()
        entry = Resource(f"{FEED}{self.position + 1}", body, "application/json", "")
        if not self._documents.put(entry, ABSENT):
            return False
        self.position += 1
        return True

    def _names_in(self, entry: Resource) -> Iterable[str]:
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
