"""What this machine knows about one synced folder, kept in SQLite.

A source is a folder whose edits are pushed: the agent's own, or a generation. Its bases are the
texts that its files had when they were last staged or pushed.
"""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct

from solid_memory.backends.sqlite.database import Database
from solid_memory.files.wire import Intent, Owner, Snapshot, decode, encode, sha256

T = TypeVar("T")
REMOTE, QUEUED = "seen", "owed"
"""The names under which two more sets of texts are stored, as if they were a source's bases.

`REMOTE` holds the texts of the last snapshot. `QUEUED` holds texts that are waiting to be pushed
after `start_over`.
"""
_VERSION = 1
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE sources (source TEXT PRIMARY KEY, used REAL NOT NULL)",
    "CREATE TABLE bases (source TEXT, path TEXT, hash TEXT NOT NULL, PRIMARY KEY (source, path))",
    "CREATE TABLE texts (hash TEXT PRIMARY KEY, body BLOB NOT NULL)",
)


class FolderConfig(Struct, frozen=True):
    """The settings that a synced folder remembers between runs."""

    folder: str
    owner: Owner
    exclude: list[str]
    route: dict[str, str]
    """The store or server that the command line last used for this folder."""


class Edit(NamedTuple):
    """A change to one file in a source. `base` is None for a new file, `text` for a deleted one."""

    source: str
    path: str
    base: str | None
    text: str | None


class Pending(Struct, frozen=True):
    """A commit that may or may not have been stored, and the edit that it pushes."""

    intent: Intent
    edit: Edit


class State:
    """The database of a synced folder's settings, bases and pending commit."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA, _VERSION)
        self._query = self._database.query

    def config(self) -> FolderConfig | None:
        return self._get("binding", FolderConfig)

    def set_config(self, config: FolderConfig) -> None:
        self._set("binding", config)

    def last_snapshot(self) -> Snapshot | None:
        """Return the newest snapshot whose texts this machine has had."""
        return self._get("seen", Snapshot)

    def save_snapshot(self, snapshot: Snapshot, texts: Mapping[str, str]) -> None:
        with self._database.transaction():
            self._set("seen", snapshot)
            self._set_bases(REMOTE, texts)

    def start_over(self, dropped: Sequence[Edit], queued: Mapping[str, str]) -> None:
        """Forget the store's history, mark the `dropped` edits as pushed, and queue other texts."""
        with self._database.transaction():
            for name in ("seen", "pending"):
                self._set(name, None)
            for edit in dropped:
                self._set_base(edit.source, edit.path, edit.text)
            self._set_bases(REMOTE, {})
            self._set_bases(QUEUED, queued)

    def pending(self) -> Pending | None:
        return self._get("pending", Pending)

    def set_pending(self, pending: Pending | None) -> None:
        self._set("pending", pending)

    def mark_pushed(self, edit: Edit) -> None:
        """Record that the store has an edit, and clear the pending commit."""
        with self._database.transaction():
            self._set_base(edit.source, edit.path, None if edit.source == QUEUED else edit.text)
            self._set("pending", None)
            if edit.source != QUEUED:
                self.touch(edit.source)

    def sources(self) -> dict[str, float]:
        """Return each source with the time that it was last used, oldest source first."""
        return dict(self._query("SELECT source, used FROM sources ORDER BY rowid"))

    def touch(self, source: str) -> None:
        """Record that a source is in use now."""
        self._query(
            "INSERT INTO sources VALUES (?1, ?2) ON CONFLICT (source) DO UPDATE SET used = ?2",
            (source, time.time()),
        )

    def bases(self, source: str) -> dict[str, str]:
        """Return the hash of each of a source's bases, by path."""
        return dict(self._query("SELECT path, hash FROM bases WHERE source = ?", (source,)))

    def text(self, digest: str) -> str:
        """Return the stored text that has this hash."""
        [(body,)] = self._query("SELECT body FROM texts WHERE hash = ?", (digest,))
        return bytes(body).decode()

    def texts(self, source: str) -> dict[str, str]:
        """Return the text of each of a source's bases, by path."""
        return {path: self.text(digest) for path, digest in self.bases(source).items()}

    def set_bases(self, source: str, texts: Mapping[str, str]) -> None:
        with self._database.transaction():
            self._set_bases(source, texts)
            self.touch(source)

    def drop(self, source: str) -> None:
        """Forget a source and its bases."""
        with self._database.transaction():
            self._query("DELETE FROM bases WHERE source = ?", (source,))
            self._query("DELETE FROM sources WHERE source = ?", (source,))

    def fingerprints(self) -> dict[str, str]:
        """Return the fingerprints of the old generations that had no edits when last read."""
        return self._get("fingerprints", dict[str, str]) or {}

    def set_fingerprints(self, fingerprints: dict[str, str]) -> None:
        if fingerprints != self.fingerprints():
            self._set("fingerprints", fingerprints)

    def emptying(self) -> str | None:
        """Return the generation that is being emptied, whose missing files are not edits."""
        return self._get("emptying", str)

    def begin_emptying(self, source: str) -> None:
        self._set("emptying", source)

    def end_emptying(self, source: str, removed: Sequence[str]) -> None:
        with self._database.transaction():
            for path in removed:
                self._set_base(source, path, None)
            self._set("emptying", None)

    def sources_with_files(self) -> set[str]:
        """Return the sources that have any base."""
        return {source for (source,) in self._query("SELECT DISTINCT source FROM bases")}

    def remove_unused_texts(self, *, scrub: bool = False) -> None:
        """Delete the texts that are no longer a base. With `scrub`, erase their bytes too."""
        self._query("DELETE FROM texts WHERE hash NOT IN (SELECT hash FROM bases)")
        if scrub:
            self._database.scrub()

    def close(self) -> None:
        self._database.close()

    def _set_bases(self, source: str, texts: Mapping[str, str]) -> None:
        old = self.bases(source)
        for path in old.keys() | texts.keys():
            if path not in texts or old.get(path) != sha256(texts[path]):
                self._set_base(source, path, texts.get(path))

    def _set_base(self, source: str, path: str, text: str | None) -> None:
        if text is None:
            self._query("DELETE FROM bases WHERE source = ? AND path = ?", (source, path))
            return
        digest = sha256(text)
        self._query("INSERT OR IGNORE INTO texts VALUES (?, ?)", (digest, text.encode()))
        self._query("REPLACE INTO bases VALUES (?, ?, ?)", (source, path, digest))

    def _get(self, name: str, kind: type[T]) -> T | None:
        rows = self._query("SELECT value FROM settings WHERE name = ?", (name,))
        return decode(kind, rows[0][0]) if rows else None

    def _set(self, name: str, value: object) -> None:
        if value is None:
            self._query("DELETE FROM settings WHERE name = ?", (name,))
        else:
            self._query("REPLACE INTO settings VALUES (?, ?)", (name, encode(value)))
