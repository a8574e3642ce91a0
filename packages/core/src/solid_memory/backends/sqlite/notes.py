"""Small facts that a replica keeps about itself, in rows of `computed` that have no content."""

from solid_memory.backends.sqlite.database import Database

_GET = "SELECT basis, checksum FROM computed WHERE name = ? AND model = ?"
_SET = """INSERT INTO computed VALUES (?1, ?2, ?3, ?4, 0)
    ON CONFLICT (name, model) DO UPDATE SET basis = ?3, checksum = ?4"""
_FEED = ("notes/", "feed")
_PRUNED = ("notes/", "pruned")


class Notes:
    """Reads and writes a replica's facts about the change feed and about pruned rows."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._query = database.query

    def feed_entry_hash(self, position: int) -> str | None:
        """Return the hash that the change feed's entry had at a position, if that is known."""
        rows = self._query(_GET, _FEED)
        return rows[0][0] or None if rows and rows[0][1] == position else None

    def set_feed_entry_hash(self, position: int, entry_hash: str | None) -> None:
        """Record the hash of the change feed's entry at a position."""
        self._query(_SET, (*_FEED, entry_hash or "", position))

    def pruned_until(self) -> int:
        """Return the change up to which the rows of removed memories may have been deleted."""
        rows = self._query(_GET, _PRUNED)
        return int(rows[0][1]) if rows else 0

    def set_pruned_until(self, seq: int) -> None:
        """Record that the rows of removed memories have been deleted up to this change."""
        self._query(_SET, (*_PRUNED, "", max(seq, self.pruned_until())))
