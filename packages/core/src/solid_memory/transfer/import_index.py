"""What an import has read so far, kept in a temporary database so that memory use is bounded."""

from collections.abc import Iterable, Iterator

from solid_memory.backends.sqlite.database import TemporaryDatabase
from solid_memory.model.data import text_hash


def digest(*parts: object) -> bytes:
    """Return a short hash of some values, for use as a key in the index."""
    return text_hash(ascii(parts))[:12]


class ImportIndex(TemporaryDatabase):
    """Remembers the records read so far, their extra tags, and the plain copies to replace."""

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
        """Record that a memory from a backup replaces its plain copy in the target."""
        self.query("REPLACE INTO superseded VALUES (?, ?)", (copy, original))

    def superseded(self) -> list[tuple[str, str]]:
        """Return the id of each plain copy to replace, with the id of its replacement."""
        return self.query("SELECT * FROM superseded")

    def add_tags(self, name: str, tags: Iterable[str]) -> None:
        for tag in tags:
            self.query("INSERT OR IGNORE INTO tags VALUES (?, ?)", (name, tag))

    def tags(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each memory's id and its extra tags, in the order in which they were read."""
        name = ""
        while name := self.query("SELECT min(name) FROM tags WHERE name > ?", (name,))[0][0]:
            rows = self.query("SELECT tag FROM tags WHERE name = ? ORDER BY rowid", (name,))
            yield name, [tag for (tag,) in rows]
