"""A container's resources in SQLite: the local store itself, or the mirror of a pod."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from solid_memory.backends.layout import ERASED, VECTORS, is_file_history
from solid_memory.backends.protocol import BUSY_SECONDS, Changed, CollectionInfo
from solid_memory.backends.resource import Resource
from solid_memory.backends.sqlite import cache, contents
from solid_memory.backends.sqlite.contents import digest
from solid_memory.backends.sqlite.database import Database
from solid_memory.backends.sqlite.notes import Notes
from solid_memory.backends.sqlite.schema import FORMAT_VERSION, HEAD, SCHEMA
from solid_memory.errors import StorageError
from solid_memory.model.ids import generation_of, keyed_id
from solid_memory.model.jsontext import to_json

_RESOURCE = "name, body, media_type, etag, partition, shelf, fault, expires, source"
_PUT = (
    f"INSERT INTO documents ({_RESOURCE}, partition_key, shelf_key, stamp) "
    "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)
_CHANGED = "seq, name, etag, partition, shelf, expires"
_PAST_ANY_NAME = "\x7f"
_PAGE = 500
_CHANGES_KEPT = 1000
"""A removed memory keeps its row for at least this many changes."""
_PRUNABLE = f"""FROM resources AS removed WHERE seq > ? AND seq <= ? AND etag IS NULL
    AND (name GLOB '{VECTORS}*' OR name NOT GLOB '*/*')
    AND NOT EXISTS (SELECT 1 FROM resources WHERE name = '{ERASED}' || removed.name)"""


@lru_cache
def _has_any(prefixes: int) -> str:
    test = f"name >= ?{{0}} AND name < ?{{0}} || '{_PAST_ANY_NAME}' AND etag IS NOT NULL"
    each = (f"SELECT 1 FROM resources WHERE {test.format(at + 1)}" for at in range(prefixes))
    return " UNION ALL ".join(each) + " LIMIT 1"


class MirrorProgress(NamedTuple):
    """How far a mirror has followed its pod. The times are Unix times, and 0 means never."""

    wipes: int
    """How many times the mirror has been wiped."""
    position: int
    """The number of the last entry that was read from the change feed."""
    listed_at: float
    """When a listing of the feed last confirmed that position."""
    compared_at: float
    """When the last comparison with the pod's listings began, or 0 if one is due."""
    synced_at: float
    """The same as `compared_at`, except that it is not reset when a comparison is due."""
    entry_hash: str | None
    """The hash of the feed's entry at `position`, if that is known."""


class Replica:
    """`Resources` in a SQLite database, for a backend to use as its store or as its local copy.

    `Resources` and `Scrubbable` document the methods that come from them. A backend changes the
    contents with `put` and `remove`, and can use the attribute `cache` as its `Cache`. Any method
    raises `StorageError` if the database is closed, damaged or can't be written.

    Args:
        path: The database file, which is created if it is missing, or None to keep everything in
            memory.

    Raises:
        StorageError: If the file can't be created or written, is damaged, or has another format.
    """

    def __init__(self, path: Path | None) -> None:
        self._database = Database(path, SCHEMA, FORMAT_VERSION)
        self._query = self._database.query
        self._contents = contents.ContentsTable(self._database)
        self.cache = cache.SqliteCache(self._database, self._contents)
        self.notes = Notes(self._database)
        self.on_erasure: Callable[[], None] = lambda: None
        """This is called when there may be something to scrub, often inside a transaction."""
        self.before_scrub: Callable[[], None] = lambda: None
        """This is called while the snapshots that a scrub will drop still exist."""
        self._pruned_at = 0

    @property
    def is_unusable(self) -> bool:
        """Whether it is closed or damaged, so that no write can succeed."""
        return self._database.closed or self._database.is_damaged

    def transaction(self) -> AbstractContextManager[None]:
        """Return a context whose writes are committed together, or not at all if it raises."""
        return self._database.transaction()

    def spill(self) -> None:
        """Move an in-memory replica to a temporary file, which goes however the process ends."""
        self._database.spill()

    def get(self, name: str) -> Resource | None:
        rows = self._query(
            f"SELECT {_RESOURCE} FROM documents WHERE name = ? AND etag IS NOT NULL", (name,)
        )
        return self._resource(rows[0]) if rows else None

    def version(self, name: str) -> tuple[int, str | None]:
        rows = self._query("SELECT seq, etag FROM resources WHERE name = ?", (name,))
        return rows[0] if rows else (0, None)

    def etags(self, one: str, other: str | None) -> tuple[str | None, str | None]:
        """Return the etags of the resources `one` and `other`, with None for a missing one."""
        etag = "(SELECT etag FROM resources WHERE name = ?)"
        [(first, second)] = self._query(f"SELECT {etag}, {etag}", (one, other))
        return first, second

    def has(self, name: str) -> bool:
        return self.version(name)[1] is not None

    def names(self, *prefixes: str) -> list[str]:
        sql = "SELECT name FROM resources WHERE name >= ? AND name < ? AND etag IS NOT NULL"
        return [
            name
            for prefix in prefixes
            for (name,) in self._query(sql, (prefix, prefix + _PAST_ANY_NAME))
        ]

    def derived(self, source: str) -> list[str]:
        rows = self._query("SELECT name FROM resources WHERE source = ?", (source,))
        return [name for (name,) in rows]

    def lost_sources(self) -> list[str]:
        rows = self._query(
            "SELECT DISTINCT source FROM resources AS derived WHERE source IS NOT NULL AND NOT "
            "EXISTS (SELECT 1 FROM resources WHERE name = derived.source AND etag IS NOT NULL)"
        )
        return [name for (name,) in rows]

    def expired(self, moment: float) -> list[Changed]:
        rows = self._query(f"SELECT {_CHANGED} FROM documents WHERE expires <= ?", (moment,))
        return [Changed(*row) for row in rows]

    def last_generation(self, stem: str, after: int = -1) -> int | None:
        rows = self._query(
            "SELECT name FROM resources WHERE name > ?1 AND name < ?2 AND etag IS NOT NULL "
            f"AND substr(name, ?3) GLOB '{'[0-9a-f]' * 8}' ORDER BY name DESC LIMIT 1",
            (stem if after < 0 else keyed_id(stem, after), stem + _PAST_ANY_NAME, len(stem) + 1),
        )
        return generation_of(rows[0][0]) if rows else None

    def has_any(self, *prefixes: str) -> bool:
        return bool(self._query(_has_any(len(prefixes)), prefixes))

    def members(self) -> Iterator[str]:
        sql = (
            "SELECT name FROM resources WHERE name > ? AND +partition_key IS NOT NULL ORDER BY name"
        )
        rows = [("",)]
        while rows := self._query(f"{sql} LIMIT {_PAGE}", rows[-1]):
            yield from (name for (name,) in rows)

    def put(self, resource: Resource, stamp: str | None = None) -> None:
        """Store a resource unconditionally, and increase the change counter.

        This moves the resource's row to the end of one sequence, whose last number is the counter.

        Args:
            resource: The resource, which replaces any with the same name.
            stamp: For a mirror, the version that the server's listing showed for the resource.
        """
        self._contents.adding(len(resource.body))
        self._query(
            _PUT, (*resource, digest(resource.partition), digest(resource.collection_key), stamp)
        )
        if is_file_history(resource.name):
            self.on_erasure()

    def remove(self, name: str) -> None:
        """Remove the resource called `name`, if it exists. Its bytes are gone after a scrub."""
        if name.startswith(VECTORS):
            # No process needs to learn that a sidecar was removed, so its row is deleted. The last
            # row stays, because the counter must not go back.
            self._query(f"DELETE FROM resources WHERE name = ? AND seq < {HEAD}", (name,))
        self._query(
            f"UPDATE resources SET seq = {HEAD} + 1, content = NULL, media_type = NULL, "
            "etag = NULL, partition_key = NULL, shelf_key = NULL, fault = NULL, "
            "stamp = NULL, expires = NULL, source = NULL WHERE name = ? AND etag IS NOT NULL",
            (name,),
        )
        if not name.startswith(VECTORS):
            self.on_erasure()

    def stamps(self) -> dict[str, str | None]:
        """Return the `stamp` of each resource by name, which a mirror compares with a listing."""
        return dict(self._query("SELECT name, stamp FROM resources WHERE etag IS NOT NULL"))

    def set_stamp(self, name: str, stamp: str) -> None:
        """Set the `stamp` of the resource called `name`, without counting that as a change."""
        self._query("UPDATE resources SET stamp = ? WHERE name = ?", (stamp, name))

    def head(self) -> int:
        return int(self._query(f"SELECT {HEAD}")[0][0])

    def changes(self, since: int, held: Iterable[str] = ()) -> list[Changed]:
        rows = self._query(f"SELECT {_CHANGED} FROM documents WHERE seq > ? ORDER BY seq", (since,))
        changes = [Changed(*row) for row in rows]
        if not rows or rows[-1][0] - since < _CHANGES_KEPT or self.notes.pruned_until() <= since:
            return changes
        gone = self._query(
            "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT name FROM resources)",
            (to_json([*held]),),
        )
        return changes + [Changed(rows[-1][0], name, None, None, None, None) for (name,) in gone]

    def collections(self) -> list[CollectionInfo]:
        rows = self._query(
            "SELECT partition, shelf, life FROM (SELECT seq, max(coalesce(expires, 9e999)) AS life "
            "FROM resources WHERE partition_key IS NOT NULL GROUP BY partition_key, shelf_key) "
            "CROSS JOIN documents USING (seq)"
        )
        return list(map(CollectionInfo._make, rows))

    def load(self, partition: str, since: int = 0) -> Iterator[Resource]:
        rows = self._query(
            "SELECT seq FROM resources WHERE partition_key = ? AND seq > ?",
            (digest(partition), since),
        )
        numbers = sorted(seq for (seq,) in rows)
        for start in range(0, len(numbers), _PAGE):
            page = numbers[start : start + _PAGE]
            marks = ",".join("?" * len(page))
            sql = f"SELECT {_RESOURCE} FROM documents WHERE seq IN ({marks})"
            yield from map(self._resource, self._query(sql, page))

    def progress(self) -> MirrorProgress:
        """Return how far this mirror has followed its pod."""
        at = MirrorProgress._make((*self._query("SELECT * FROM progress")[0], None))
        return at._replace(entry_hash=self.notes.feed_entry_hash(at.position))

    def set_progress(self, progress: MirrorProgress) -> None:
        """Save a mirror's `progress`, unless the mirror was wiped after that was read."""
        sql = "UPDATE progress SET position = ?2, listed = ?3, compared = ?4, checked = ?5"
        with self.transaction():
            self._query(sql + " WHERE wipes = ?1", progress[:5])
            self.notes.set_feed_entry_hash(progress.position, progress.entry_hash)

    def compare_again(self) -> None:
        """Make the mirror's next user compare it with the pod."""
        self._query("UPDATE progress SET compared = 0")

    def wipe(self) -> None:
        """Remove every resource and scrub the file. Other processes see the removals as changes."""
        with self.transaction():
            names = self._query("SELECT name FROM resources WHERE etag IS NOT NULL")
            before = self.head()
            for (name,) in names:
                self.remove(name)
            if names:
                # A scrub is needed. But no memory was erased from the pod, so other mirrors must
                # not be told to drop any.
                self._query("DELETE FROM unscrubbed WHERE seq > ?", (before,))
                self._query("INSERT OR IGNORE INTO unscrubbed VALUES (-1)")
            if names or self.progress().synced_at:
                self._query(
                    "UPDATE progress SET wipes = wipes + 1, listed = 0, compared = 0, checked = 0"
                )
        if names:
            self._scrub(BUSY_SECONDS)

    def needs_scrub(self) -> bool:
        return not self.is_unusable and self._last_unscrubbed() is not None

    def watch(self, on_removal: Callable[[], None], before_scrub: Callable[[], None]) -> None:
        self.on_erasure, self.before_scrub = on_removal, before_scrub

    def unscrubbed(self) -> list[str]:
        """Return the names of the removed memories whose bytes may still be in the file."""
        sql = "SELECT name FROM unscrubbed CROSS JOIN resources USING (seq) WHERE etag IS NULL"
        return [name for (name,) in self._query(sql)]

    def scrub(self, patience: float = BUSY_SECONDS) -> None:
        """Remove the leftover bytes of removed resources, as `Scrubbable.scrub` describes."""
        self.cache.drop_old()
        if (erased := self._last_unscrubbed()) is not None:
            self._scrub(patience)
            with self.transaction():
                self._query("DELETE FROM unscrubbed WHERE seq <= ?", (erased,))
                self._prune(erased - _CHANGES_KEPT)

    def close(self) -> None:
        """Scrub and close the database. It is closed even if the scrub raises `StorageError`."""
        if self._database.closed:
            return
        try:
            self.scrub()
        finally:
            self._database.close()

    def _last_unscrubbed(self) -> int | None:
        [(erased,)] = self._query("SELECT max(seq) FROM unscrubbed")
        return None if erased is None else int(erased)

    def _scrub(self, patience: float) -> None:
        try:
            self.before_scrub()
            self.cache.drop_outdated(patience)
            self._contents.scrub(patience)
        except StorageError as error:
            raise type(error)(f"erased text may remain on the disk for now: {error}") from error

    def _prune(self, until: int) -> None:
        """Delete the rows of memories that were removed long ago and left no erasure marker."""
        span = max(self._pruned_at, self.notes.pruned_until()), until
        if self._query(f"SELECT 1 {_PRUNABLE} LIMIT 1", span):
            self._query(f"DELETE {_PRUNABLE}", span)
            self.notes.set_pruned_until(until)
        self._pruned_at = until

    def _resource(self, row: tuple[Any, ...]) -> Resource:
        if not isinstance(row[1], bytes):
            raise self._database.damaged()
        return Resource._make(row)
