"""A private SQLite file that threads and processes share."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from solid_memory.backends.protocol import BUSY_SECONDS, BusyError
from solid_memory.errors import StorageError
from solid_memory.forks import CONNECTED, CONNECTION, NO_FORK, WRITING, fork_safe_lock

PAGE_BYTES = 4096
_CHECKPOINT_SECONDS = 0.05
_APPLICATION_ID = int.from_bytes(b"smem")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_UNWRITABLE = "it and its folder must be writable, even to read it"
_ADVICE = {
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_IOERR: "the disk may be full",
}


class DamagedError(StorageError):
    """A database file is corrupt, or is not a database."""


class Database:
    """One SQLite connection behind a lock. With `path=None`, everything is kept in memory.

    A new database is given the statements in `schema`. An existing one must have the format
    `version`.
    """

    def __init__(self, path: Path | None, schema: Sequence[str], version: int) -> None:
        self._path = path
        self._lock = fork_safe_lock(CONNECTION)
        self._writing = fork_safe_lock(WRITING)
        """This is taken before `_lock`, so that a write that waits for a scrub blocks no read."""
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self.closed = False
        self.is_damaged = False
        self.on_damage: Callable[[], None] | None = None
        self.remedy = "restore it from a backup"
        try:
            with NO_FORK:
                if path is not None:
                    _create_private(path)
                CONNECTED.add(self)
        except OSError as error:
            raise StorageError(f"can't create {path}: {error.strerror}") from error
        if path is not None and not os.access(path, os.W_OK):
            # SQLite would leave a read-only log beside it, which then blocks every later write.
            raise StorageError(f"{path} is read-only; {_UNWRITABLE}")
        try:
            self._prepare(schema, version)
        except StorageError:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Run one statement and return its rows. SQLite's errors are raised as `StorageError`."""
        with self._lock:
            try:
                return (self._connection or self._connect()).execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                explained = self._explained(error)
                raise explained from (None if self.is_damaged else error)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run a block in a write transaction, which is rolled back if the block raises."""
        with self._writing, self._lock:
            if self.is_damaged:
                raise self.damaged()
            is_nested = self._connection is not None and self._connection.in_transaction
            try:
                self.query("BEGIN IMMEDIATE")
                yield
                self.query("COMMIT")
            finally:
                if not is_nested and self._connection and self._connection.in_transaction:
                    self._connection.rollback()

    def spill(self) -> None:
        """Move the database from RAM to an unnamed file, which goes however the process ends."""
        with self._lock:
            unnamed = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            (self._connection or self._connect()).backup(unnamed)
            self._disconnect()
            self._connection = unnamed

    def write_unsynced(self, sql: str, parameters: Sequence[object]) -> None:
        """Write something that may be lost in a power cut, without waiting for the disk."""
        with self._writing, self._lock:
            try:
                self.query("PRAGMA synchronous=NORMAL")
                self.query(sql, parameters)
            finally:
                self.query("PRAGMA synchronous=FULL")

    @contextmanager
    def maintenance(self, timeout: float = BUSY_SECONDS) -> Iterator[sqlite3.Connection]:
        """Lend a second connection for slow work, during which this process can still read."""
        with self._writing:
            if self.is_damaged:
                raise self.damaged()
            try:
                with self._lock:
                    first = self._connection or self._connect()
                    # A second connection can't reach a database in RAM, or a file that was removed.
                    if not (self._path and self._inode and self._inode == _inode_of(self._path)):
                        try:
                            yield first
                        finally:
                            first.rollback()
                        return
                # With mode=rw, a file that was removed a moment ago is not created again.
                uri = f"file:{quote(os.fsencode(self._path), safe='')}?mode=rw"
                with closing(sqlite3.connect(uri, isolation_level=None, uri=True)) as second:
                    _configured(second).execute("PRAGMA wal_autocheckpoint=0")
                    second.execute(f"PRAGMA busy_timeout={timeout * 1000:.0f}")
                    yield second
            except sqlite3.Error as error:
                explained = self._explained(error)
                raise explained from (None if self.is_damaged else error)

    def scrub(self) -> None:
        """Rewrite the file, to leave no byte of what was deleted. `secure_delete` misses some."""
        self.query("VACUUM")
        self.empty_log()

    def empty_log(self, patience: float = BUSY_SECONDS) -> None:
        """Empty the write-ahead log, which holds old versions of pages.

        Another process's read or write can block this, so it is retried for `patience` seconds. No
        lock is held between the attempts.
        """
        deadline, pause = time.monotonic() + patience, 0.005
        while True:
            with self.maintenance(_CHECKPOINT_SECONDS) as connection:
                # A passive checkpoint copies most pages, and lets other processes write meanwhile.
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                    return
            if time.monotonic() > deadline:
                raise BusyError(f"{self._path} is kept busy by another process")
            time.sleep(pause := min(2 * pause, 0.25))

    def damaged(self) -> DamagedError:
        """Mark the database as damaged, which stops all writes, and return the error to raise."""
        if self.on_damage and not self.is_damaged:
            self.on_damage()
        self.is_damaged = True
        return DamagedError(
            f"{self._path} is damaged or not a database, so nothing is written to it; {self.remedy}"
        )

    def close(self) -> None:
        """Close the connection for good."""
        with self._writing, self._lock:
            self.closed = True
            self._disconnect()

    def before_fork(self) -> None:
        """Disconnect from a file, so that the parent and the child each open it anew."""
        if self._path is not None:
            self._disconnect()

    def _explained(self, error: sqlite3.Error) -> StorageError:
        """Return the `StorageError` for one of SQLite's errors."""
        code = _code_of(error)
        # Python's own error for a column that is not valid UTF-8 has no code, and quotes the
        # column's text.
        if code in _DAMAGE or (not code and isinstance(error, sqlite3.OperationalError)):
            return self.damaged()
        advice = f"; {_ADVICE[code]}" if code in _ADVICE else ""
        kind = BusyError if code == sqlite3.SQLITE_BUSY else StorageError
        return kind(f"{self._path or 'the database'}: {error}{advice}")

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self.closed:
            raise StorageError("the store is closed")
        self._connection = connection = sqlite3.connect(
            self._path or ":memory:",
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._inode = _inode_of(self._path)
        return _configured(connection)

    def _prepare(self, schema: Sequence[str], version: int) -> None:
        """Create the schema in a new database, and check the format of an existing one."""
        identify = (
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        if self.query(identify) == [(0, 0, 0)]:
            self.query(f"PRAGMA page_size={PAGE_BYTES}")
            self._use_wal()
            with self.transaction():
                if self.query(identify) == [(0, 0, 0)]:
                    self.query(f"PRAGMA application_id={_APPLICATION_ID}")
                    self.query(f"PRAGMA user_version={version}")
                    for statement in schema:
                        self.query(statement)
        [(application, found, _)] = self.query(identify)
        if application != _APPLICATION_ID:
            raise StorageError(f"{self._path} is some other program's database")
        if found != version:
            raise StorageError(
                f"{self._path} has format {found}, and this solid-memory reads {version}"
                + ("; upgrade solid-memory" if found > version else "")
            )

    def _use_wal(self) -> None:
        # SQLite does not wait for this lock when two processes make a store at once.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.query("PRAGMA journal_mode=WAL")
                return
            except StorageError as error:
                if _code_of(error.__cause__) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)


class TemporaryDatabase(Database):
    """A database in an unnamed file, so that nothing is left behind however the process ends."""

    def __init__(self, *schema: str) -> None:
        super().__init__(None, schema, 1)
        self.spill()
        self.query("BEGIN")  # It is never committed.


def _code_of(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _configured(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA secure_delete=ON")
    connection.execute("PRAGMA cache_size=-16000")
    return connection


def _inode_of(path: Path | None) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino if path else None
    return None


def _create_private(path: Path) -> None:
    folder = path.parent
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that already holds other files keeps its permissions.
    if not any(folder.iterdir()):
        with suppress(PermissionError):
            folder.chmod(0o700)
    # O_EXCL avoids opening a file that SQLite has open, as closing it would drop SQLite's locks.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
