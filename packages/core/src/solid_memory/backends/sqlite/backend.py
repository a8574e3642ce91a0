"""The local backend, which keeps a store in one SQLite file and needs no server."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from solid_memory.backends.protocol import ABSENT, BackendOptions, Change, Finding
from solid_memory.backends.sqlite.replica import Replica
from solid_memory.errors import InvalidInputError

BASE = "https://solid-memory.invalid/memories/"
FILE_NAME = "memory.sqlite"
_SYNCED_FOLDERS = ("dropbox", "onedrive", "google drive", "mobile documents", "nextcloud")


class LocalBackend:
    """A `Backend` whose `Replica` is the store itself.

    Args:
        replica: The database that holds the resources.
        base: The container's URL.
    """

    def __init__(self, replica: Replica, base: str = BASE) -> None:
        self.base, self.resources, self.cache = base, replica, replica.cache

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        """Make the changes in one transaction. See `Backend.commit` for the details."""
        with self.resources.transaction():
            return [self._apply(change) for change in changes]

    def close(self) -> None:
        """Scrub and close the replica. Raise `StorageError` if erased bytes may remain."""
        self.resources.close()

    def _apply(self, change: Change) -> bool:
        replica = self.resources
        etag, barrier = replica.etags(change.name, change.unless)
        if barrier is not None or change.expect not in (None, etag or ABSENT):
            return False
        if change.resource is None:
            replica.remove(change.name)
        else:
            replica.put(change.resource)
        for resource in change.attach + change.then:
            replica.put(resource)
        for name in (*change.remove, *replica.names(*change.sweep)):
            replica.remove(name)
        return True


class _FolderBackend(LocalBackend):
    """A local backend in a file, which also implements `Diagnostics`."""

    def __init__(self, file: Path) -> None:
        super().__init__(Replica(file))
        self._file = file

    def exists(self) -> bool:
        return True

    def diagnose(self) -> Iterator[Finding]:
        if os.name == "posix":
            is_open = bool(self._file.stat().st_mode & 0o077)
            who = "OTHER USERS of this machine" if is_open else "only you"
            yield Finding("access", who, is_open)
        if any(part.lower().startswith(_SYNCED_FOLDERS) for part in self._file.resolve().parts):
            yield Finding("folder", "SEEMS TO BE SYNCED, which can damage the store", True)


def open_folder(location: str, options: BackendOptions) -> LocalBackend:
    """Open the store in a folder, creating both if they don't exist."""
    folder = Path(location).expanduser().absolute()
    if folder.is_file():
        raise InvalidInputError(f"{folder} is a file; a local store is a folder")
    return _FolderBackend(folder / FILE_NAME)


def open_in_memory(location: str, options: BackendOptions) -> LocalBackend:
    """Open a new store that is kept only in RAM."""
    return LocalBackend(Replica(None))
