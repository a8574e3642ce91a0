"""What this machine knows about one synced folder.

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
SEEN, OWED = "seen", "owed"
"""Two sets of texts that are kept like a source's bases."""
_VERSION = 1
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE sources (source TEXT PRIMARY KEY, used REAL NOT NULL)",
    "CREATE TABLE bases (source TEXT, path TEXT, hash TEXT NOT NULL, PRIMARY KEY (source, path))",
    "CREATE TABLE texts (hash TEXT PRIMARY KEY, body BLOB NOT NULL)",
)


class Binding(Struct, frozen=True):
    folder: str
    owner: Owner
    exclude: list[str]
    route: dict[str, str]
    """How the command line reached the store."""


class Edit(NamedTuple):
    source: str
    path: str
    base: str | None
    text: str | None


class Pending(Struct, frozen=True):
    """A commit that may or may not have been stored, and the edit that it settles."""

    intent: Intent
    edit: Edit


class State:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA, _VERSION)
        self._query = self._database.query

    def binding(self) -> Binding | None:
        return self._get("binding", Binding)

    def bind(self, binding: Binding) -> None:
        self._set("binding", binding)

    def seen(self) -> Snapshot | None:
        """The newest snapshot whose texts this machine has had."""
        return self._get("seen", Snapshot)

    def see(self, snapshot: Snapshot, texts: Mapping[str, str]) -> None:
        with self._database.transaction():
            self._set("seen", snapshot)
            self._set_bases(SEEN, texts)

    def start_over(self, settled: Sequence[Edit], owed: Mapping[str, str]) -> None:
        """Forget the store's history. `owed` is pushed in place of some edits."""
        with self._database.transaction():
            for name in ("seen", "pending"):
                self._set(name, None)
            for edit in settled:
                self._set_base(edit.source, edit.path, edit.text)
            self._set_bases(SEEN, {})
            self._set_bases(OWED, owed)

    def pending(self) -> Pending | None:
        return self._get("pending", Pending)

    def hold(self, pending: Pending | None) -> None:
        self._set("pending", pending)

    def settle(self, edit: Edit) -> None:
        with self._database.transaction():
            self._set_base(edit.source, edit.path, None if edit.source == OWED else edit.text)
            self._set("pending", None)
            if edit.source != OWED:
                self.touch(edit.source)

    def sources(self) -> dict[str, float]:
        """With when each was last in use, oldest source first."""
        return dict(self._query("SELECT source, used FROM sources ORDER BY rowid"))

    def touch(self, source: str) -> None:
        self._query(
            "INSERT INTO sources VALUES (?1, ?2) ON CONFLICT (source) DO UPDATE SET used = ?2",
            (source, time.time()),
        )

    def bases(self, source: str) -> dict[str, str]:
        """The hash of each."""
        return dict(self._query("SELECT path, hash FROM bases WHERE source = ?", (source,)))

    def text(self, digest: str) -> str:
        [(body,)] = self._query("SELECT body FROM texts WHERE hash = ?", (digest,))
        return bytes(body).decode()

    def texts(self, source: str) -> dict[str, str]:
        return {path: self.text(digest) for path, digest in self.bases(source).items()}

    def set_bases(self, source: str, texts: Mapping[str, str]) -> None:
        with self._database.transaction():
            self._set_bases(source, texts)
            self.touch(source)

    def drop(self, source: str) -> None:
        with self._database.transaction():
            self._query("DELETE FROM bases WHERE source = ?", (source,))
            self._query("DELETE FROM sources WHERE source = ?", (source,))

    def fingerprints(self) -> dict[str, str]:
        """Return those of the old generations that had no edit when they were last read."""
        return self._get("fingerprints", dict[str, str]) or {}

    def set_fingerprints(self, fingerprints: dict[str, str]) -> None:
        if fingerprints != self.fingerprints():
            self._set("fingerprints", fingerprints)

    def emptying(self) -> str | None:
        """Return the generation whose missing files were removed by us, and not by an edit."""
        return self._get("emptying", str)

    def begin_emptying(self, source: str) -> None:
        self._set("emptying", source)

    def end_emptying(self, source: str, removed: Sequence[str]) -> None:
        with self._database.transaction():
            for path in removed:
                self._set_base(source, path, None)
            self._set("emptying", None)

    def filled(self) -> set[str]:
        """Return the sources that have any base."""
        return {source for (source,) in self._query("SELECT DISTINCT source FROM bases")}

    def tidy(self, *, scrub: bool = False) -> None:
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
