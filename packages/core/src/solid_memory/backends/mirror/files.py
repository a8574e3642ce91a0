"""Opening, clearing and deleting the mirror files. A pod has one for each identity that uses it."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

import platformdirs

from solid_memory.backends.layout import attached_prefixes
from solid_memory.backends.protocol import BUSY_SECONDS
from solid_memory.backends.resource import Resource, content_hash
from solid_memory.backends.sqlite.database import DamagedError
from solid_memory.backends.sqlite.replica import Replica
from solid_memory.backends.sqlite.schema import FORMAT_VERSION
from solid_memory.errors import InvalidInputError, StorageError

_SUFFIX = f"-{FORMAT_VERSION}.sqlite"
_DAYS_VARIABLE = "SOLID_MEMORY_MIRROR_DAYS"
_CHECK_SECONDS = 3600


def drop_memory(replica: Replica, name: str) -> list[str]:
    """Remove a resource and its attachments from a replica, and return the names that existed."""
    names = ([name] if replica.has(name) else []) + replica.names(*attached_prefixes(name))
    for each in names:
        replica.remove(each)
    return names


def _hashed(text: str) -> str:
    return content_hash(text.encode())


def _root() -> Path:
    return platformdirs.user_cache_path("solid-memory")


def mirror_path(base: str, identity: str) -> Path:
    """Return the path of one identity's mirror of a container."""
    return _root() / _hashed(base) / f"{_hashed(identity)}{_SUFFIX}"


class _MirrorReplica(Replica):
    """A replica that is deleted if it is found to be damaged, since the pod has all its data."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_stuck = False
        """Whether the file is damaged and could not be deleted."""
        try:
            super().__init__(path)
        except DamagedError:
            if not _unlink(path):
                raise _not_cleared_error([path]) from None
            super().__init__(path)
        self._database.remedy = "it is only a mirror, and is rebuilt when the store is next opened"
        # The file is deleted at once, so that the next process gets a new one even if this is never
        # closed.
        self._database.on_damage = self._discard

    def get(self, name: str) -> Resource | None:
        return self._intact(resource) if (resource := super().get(name)) else None

    def load(self, partition: str, since: int = 0) -> Iterator[Resource]:
        return map(self._intact, super().load(partition, since))

    def _intact(self, resource: Resource) -> Resource:
        if resource.body and content_hash(resource.body) != resource.etag:
            raise self._database.damaged()
        return resource

    def scrub(self, patience: float = BUSY_SECONDS) -> None:
        try:
            super().scrub(patience)
        except DamagedError:
            if self._is_stuck:
                raise

    def close(self) -> None:
        with suppress(DamagedError):
            super().close()
        # On Windows, our own connection prevented the deletion until now.
        if self._is_stuck:
            self._is_stuck = False
            if not _unlink(self._path):
                raise _not_cleared_error([self._path])

    def _discard(self) -> None:
        self._is_stuck = not _unlink(self._path)


def open_mirror(base: str, identity: str) -> Replica:
    """Open or create an identity's mirror of a container, and delete long-unused mirrors."""
    path = mirror_path(base, identity)
    replica = _MirrorReplica(path)
    with suppress(OSError):
        os.utime(path)
        _expire_idle()
    return replica


class OtherMirrors:
    """The other identities' mirrors of a pod, which may not be opened again for a long time.

    `identity` is our own, or None if our mirror is in memory.
    """

    def __init__(self, base: str, identity: str | None) -> None:
        path = mirror_path(base, identity or "")
        self._folder, self._ours = path.parent, None if identity is None else path

    def erase(
        self, names: Collection[str], *, are_final: bool = True, patience: float = BUSY_SECONDS
    ) -> None:
        """Remove memories from these mirrors, or raise `StorageError` if copies may remain.

        Unless `are_final`, the names may be in use again, so the mirrors will be compared with the
        pod.
        """

        def erase(replica: Replica) -> None:
            with replica.transaction():
                dropped = [name for name in names if drop_memory(replica, name)]
                if dropped and not are_final:
                    replica.compare_again()
            replica.scrub(patience)

        paths = self._folder.glob("*.sqlite") if names else ()
        if left := [path for path in paths if path != self._ours and not _cleared(path, erase)]:
            raise _not_cleared_error(left)


def wipe_mirrors(identity: str) -> None:
    """Delete all of an identity's mirrors. One that another process has open is emptied instead."""
    left = []
    for path in _root().glob(f"*/{_hashed(identity)}*.sqlite"):
        is_empty = _cleared(path, Replica.wipe)
        if not (_remove_if_closed(path) or is_empty):
            left.append(path)
    if left:
        raise _not_cleared_error(left)


def _cleared(path: Path, clear: Callable[[Replica], None]) -> bool:
    """Run `clear` on a mirror, and return whether it worked. An unreadable mirror is deleted."""
    if not path.name.endswith(_SUFFIX):
        return _unlink(path)
    try:
        with closing(_MirrorReplica(path)) as replica, suppress(DamagedError):
            clear(replica)
    except StorageError:
        return False
    return True


def _not_cleared_error(paths: list[Path]) -> StorageError:
    return StorageError(
        f"copies of memories may remain in {', '.join(map(str, paths))}, which can't be cleared; "
        "it is only a mirror, so stop the programs that use it, and delete it"
    )


def _expire_idle() -> None:
    """Delete the mirrors that have not been used for `SOLID_MEMORY_MIRROR_DAYS` days."""
    try:
        limit = float(os.environ.get(_DAYS_VARIABLE, "").strip() or 30) * 86400
    except ValueError:
        raise InvalidInputError(f"{_DAYS_VARIABLE} must be a number of days") from None
    last_check = _root() / "looked"
    if last_check.exists() and time.time() - last_check.stat().st_mtime < min(
        limit, _CHECK_SECONDS
    ):
        return
    last_check.touch(0o600)
    for path in _root().glob("*/*.sqlite"):
        if time.time() - path.stat().st_mtime > limit:
            _remove_if_closed(path)


def _remove_if_closed(path: Path) -> bool:
    """Delete a mirror unless a process has it open, and return whether it was deleted."""
    # The last process to close a database removes its log, so a log that stays means it is in use.
    log = path.with_name(path.name + "-wal")
    if log.exists():
        with suppress(StorageError):
            Replica(path).close()
    if log.exists() or not _unlink(path):
        return False
    with suppress(OSError):
        path.parent.rmdir()
    return True


def _unlink(path: Path) -> bool:
    """Delete a database's files, and return whether that worked. On Windows, it fails if in use."""
    try:
        for end in ("-wal", "-shm", ""):
            Path(f"{path}{end}").unlink(missing_ok=True)
    except OSError:
        return False
    return True
