"""What an import has read so far, kept out of RAM."""

from collections.abc import Iterable, Iterator

from solid_memory.backends.sqlite.database import TemporaryDatabase
from solid_memory.model.data import text_hash


def digest(*parts: object) -> bytes:
    return text_hash(ascii(parts))[:12]


class ImportIndex(TemporaryDatabase):
    def __init__(self) -> None:
        super().__init__(
            "CREATE TABLE seen (digest BLOB PRIMARY KEY, value) WITHOUT ROWID",
            "CREATE TABLE tags (name TEXT, tag TEXT, UNIQUE (name, tag))",
            "CREATE TABLE superseded (copy TEXT PRIMARY KEY, original TEXT)",
        )

    def get(self, key: bytes) -> bytes | None:
        rows = self.query("SELECT value FROM seen WHERE digest = ?", (key,))
        return rows[0][0] if rows else None

    def put(self, key: bytes, value: bytes) -> None:
        self.query("REPLACE INTO seen VALUES (?, ?)", (key, value))

    def supersede(self, copy: str, original: str) -> None:
        self.query("REPLACE INTO superseded VALUES (?, ?)", (copy, original))

    def superseded(self) -> list[tuple[str, str]]:
        return self.query("SELECT * FROM superseded")

    def add_tags(self, name: str, tags: Iterable[str]) -> None:
        for tag in tags:
            self.query("INSERT OR IGNORE INTO tags VALUES (?, ?)", (name, tag))

    def tags(self) -> Iterator[tuple[str, list[str]]]:
        """Each memory's, in the order in which they came."""
        name = ""
        while name := self.query("SELECT min(name) FROM tags WHERE name > ?", (name,))[0][0]:
            rows = self.query("SELECT tag FROM tags WHERE name = ? ORDER BY rowid", (name,))
            yield name, [tag for (tag,) in rows]
