"""The `Cache` of a replica: index snapshots and computed vectors, all of which can be rebuilt."""

import zlib
from collections.abc import Callable, Container, Iterable, Iterator

from solid_memory.backends.cache import Cache, SavedSnapshot
from solid_memory.backends.sqlite.contents import ContentsTable, digest, triggers
from solid_memory.backends.sqlite.database import PAGE_BYTES, Database
from solid_memory.backends.sqlite.notes import Notes
from solid_memory.model.jsontext import from_json, to_json

SCHEMA = (
    # The snapshot of a partition's memories has the kind "". The kind of a snapshot of vectors
    # names their length and model.
    """CREATE TABLE snapshots (
        id INTEGER PRIMARY KEY, partition_key BLOB NOT NULL, kind TEXT NOT NULL,
        seq INTEGER NOT NULL, UNIQUE (partition_key, kind))""",
    # The padding puts each body on overflow pages, which never move, and are zeroed when freed.
    """CREATE TABLE chunks (
        snapshot INTEGER NOT NULL, number INTEGER NOT NULL, padding BLOB NOT NULL,
        body BLOB NOT NULL, UNIQUE (snapshot, number))""",
    """CREATE TRIGGER dropping AFTER DELETE ON snapshots BEGIN
            DELETE FROM chunks WHERE snapshot = old.id;
        END""",
    # The memories that a snapshot may hold, and that have left its partition.
    """CREATE TABLE departures (
        seq INTEGER PRIMARY KEY, partition_key BLOB NOT NULL, name TEXT NOT NULL)""",
    # Vectors that readers computed. The rows whose content is 0 belong to `Notes`.
    """CREATE TABLE computed (
        name TEXT NOT NULL, model TEXT NOT NULL, basis BLOB NOT NULL, checksum INTEGER NOT NULL,
        content INTEGER NOT NULL, UNIQUE (name, model))""",
    *triggers("computed"),
    """CREATE TRIGGER leaving AFTER UPDATE OF partition_key ON resources
        WHEN old.partition_key IS NOT NULL AND old.partition_key IS NOT new.partition_key BEGIN
            INSERT INTO departures SELECT new.seq, old.partition_key, old.name
                WHERE EXISTS (SELECT 1 FROM snapshots WHERE partition_key = old.partition_key);
            DELETE FROM computed WHERE name = old.name AND new.etag IS NULL;
            INSERT INTO unscrubbed SELECT new.seq WHERE new.etag IS NULL;
        END""",
)
_SINCE = """FROM departures AS d
    WHERE d.partition_key = snapshots.partition_key AND d.seq > snapshots.seq"""
_IS_OUTDATED = f"EXISTS (SELECT 1 {_SINCE})"
_DEPARTED = f"(SELECT json_group_array(name) {_SINCE})"
_NOT_NEEDED = """DELETE FROM departures WHERE seq <= coalesce(
    (SELECT min(seq) FROM snapshots WHERE partition_key = departures.partition_key), seq)"""
_NAMED = "FROM snapshots JOIN chunks ON snapshot = id WHERE partition_key = ? AND kind = ?"
_PROBE = ""
_EXPIRY = "expiry"
# Earlier versions padded with zeros. Their snapshots can hold erased text that no departure names.
_PADDING = b"\1".ljust(PAGE_BYTES, b"\0")
_OLD = "FROM snapshots WHERE (SELECT padding FROM chunks WHERE snapshot = id AND number = 0) != ?"


class SqliteCache(Cache):
    """A `Cache` in the same SQLite database as the resources."""

    def __init__(self, database: Database, contents: ContentsTable) -> None:
        self._database = database
        self._contents = contents
        self._notes = Notes(database)
        self._query = database.query

    def snapshot(self, partition: str) -> SavedSnapshot | None:
        rows = self._query(f"SELECT seq, body, {_DEPARTED} {_NAMED}", (digest(partition), ""))
        return SavedSnapshot(rows[0][0], rows[0][1], from_json(rows[0][2])) if rows else None

    def chunks(self, partition: str, kind: str) -> Iterator[bytes]:
        return self._chunks(digest(partition), kind)

    def save(
        self, partition: str, kind: str, seq: int, names: Container[str], chunks: Iterable[bytes]
    ) -> bool:
        key = digest(partition)
        left = "SELECT name FROM resources WHERE seq > ? AND partition_key IS NOT ?"
        with self._database.transaction():
            if self._notes.pruned_until() > seq:
                return False
            if any(name in names for (name,) in self._query(left, (seq, key))):
                return False
            self._query("DELETE FROM snapshots WHERE partition_key = ? AND kind = ?", (key, kind))
            self._query("INSERT INTO snapshots VALUES (NULL, ?, ?, ?)", (key, kind, seq))
            [(snapshot,)] = self._query("SELECT last_insert_rowid()")
            for number, body in enumerate(chunks):
                self._put_chunk(snapshot, number, body)
            self._query(_NOT_NEEDED)
        return True

    def outdated(self) -> list[str]:
        rows = self._query(
            "SELECT (SELECT partition FROM resources JOIN contents ON contents.id = content "
            "WHERE resources.partition_key = snapshots.partition_key) "
            f"FROM snapshots WHERE kind = '' AND {_IS_OUTDATED}"
        )
        return [name for (name,) in rows if name is not None]

    def prune_vectors(self, without: Callable[[bytes, set[str]], bytes | None]) -> None:
        outdated = (
            f"SELECT id, partition_key, kind, {_DEPARTED} FROM snapshots WHERE kind != '' AND "
            f"{_IS_OUTDATED} AND EXISTS (SELECT 1 FROM resources AS r "
            "WHERE r.partition_key = snapshots.partition_key)"
        )
        with self._database.transaction():
            for snapshot, key, kind, departed in self._query(outdated):
                names = set(from_json(departed))
                for number, body in enumerate(self._chunks(key, kind)):
                    if (rest := without(body, names)) is not None:
                        self._put_chunk(snapshot, number, rest)
                sql = f"UPDATE snapshots SET seq = (SELECT max(d.seq) {_SINCE}) WHERE id = ?"
                self._query(sql, (snapshot,))

    def outdated_kinds(self, partition: str) -> set[str]:
        sql = f"SELECT kind FROM snapshots WHERE partition_key = ? AND {_IS_OUTDATED}"
        return {kind for (kind,) in self._query(sql, (digest(partition),))}

    def drop_old(self) -> None:
        """Delete the snapshots that earlier releases wrote, and note that a scrub is due."""
        if self._query(f"SELECT 1 {_OLD} LIMIT 1", (_PADDING,)):
            with self._database.transaction():
                self._query(f"DELETE {_OLD}", (_PADDING,))
                self._query("REPLACE INTO unscrubbed SELECT max(seq) FROM resources")

    def drop_outdated(self, patience: float) -> None:
        """Delete the snapshots that may hold a memory that has left their partition."""
        if self._query("SELECT 1 FROM departures LIMIT 1"):
            with self._database.maintenance(patience) as connection:
                connection.execute(f"DELETE FROM snapshots WHERE {_IS_OUTDATED}")
                connection.execute(_NOT_NEEDED)

    def computed(self, model: str, names: list[str]) -> dict[str, tuple[bytes, bytes]]:
        rows = self._query(
            "SELECT name, basis, checksum, body FROM json_each(?) CROSS JOIN computed "
            "ON name = value AND model = ? JOIN contents ON contents.id = content",
            (to_json(names), model),
        )
        return {name: (basis, body) for name, basis, check, body in rows if _is_intact(body, check)}

    def save_computed(self, model: str, rows: list[tuple[str, str, bytes, bytes]]) -> None:
        with self._database.transaction():
            for name, etag, basis, body in rows:
                if self._query("SELECT 1 FROM resources WHERE name = ? AND etag = ?", (name, etag)):
                    self._put_computed(name, model, basis, body)

    def cached_probes(self) -> list[tuple[str, bytes]]:
        sql = "SELECT model, checksum, body FROM computed JOIN contents ON id = content"
        rows = self._query(sql + " WHERE name = ?", (_PROBE,))
        return [(model, body) for model, check, body in rows if _is_intact(body, check)]

    def cache_probe(self, model: str, body: bytes) -> None:
        if not self.computed(model, [_PROBE]):
            with self._database.transaction():
                self._put_computed(_PROBE, model, b"", body)

    def drop_computed(self, name: str) -> None:
        """Drop a memory's vectors, and keep its notes."""
        self._query("DELETE FROM computed WHERE name = ? AND content != 0", (name,))

    def expires_last(self, name: str, etag: str) -> bool:
        sql = "SELECT basis FROM computed WHERE name = ? AND model = ?"
        return self._query(sql, (name, _EXPIRY)) == [(etag,)]

    def set_expires_last(self, etags: dict[str, str]) -> None:
        self._database.write_unsynced(
            "INSERT INTO computed SELECT name, ?, etag, 0, 0 FROM json_each(?) "
            "CROSS JOIN resources ON name = key WHERE etag = value "
            "ON CONFLICT (name, model) DO UPDATE SET basis = excluded.basis",
            (_EXPIRY, to_json(etags)),
        )

    def _chunks(self, key: bytes | None, kind: str) -> Iterator[bytes]:
        number = 0
        while rows := self._query(f"SELECT body {_NAMED} AND number = ?", (key, kind, number)):
            yield rows[0][0]
            number += 1

    def _put_chunk(self, snapshot: int, number: int, body: bytes) -> None:
        self._query("REPLACE INTO chunks VALUES (?, ?, ?, ?)", (snapshot, number, _PADDING, body))

    def _put_computed(self, name: str, model: str, basis: bytes, body: bytes) -> None:
        self._contents.adding(len(body))
        self._query("DELETE FROM computed WHERE name = ? AND model = ?", (name, model))
        self._query("INSERT INTO contents (body) VALUES (?)", (body,))
        self._query(
            "INSERT INTO computed VALUES (?, ?, ?, ?, last_insert_rowid())",
            (name, model, basis, zlib.crc32(body)),
        )


def _is_intact(body: object, checksum: int) -> bool:
    return isinstance(body, bytes) and zlib.crc32(body) == checksum
