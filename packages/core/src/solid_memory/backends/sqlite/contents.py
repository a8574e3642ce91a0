"""The table that holds users' bytes, laid out so that erasing a row need not rewrite the file.

When SQLite moves a row between pages it leaves a copy behind, even with `secure_delete`. It moves
no rows in a table that is only appended to, or overwritten at the same length. So a row that is
replaced or removed is overwritten with zeros in place. Once such rows fill a quarter of the file,
rows are deleted instead, to reuse their space. The next erasure then has to rewrite the whole file.
"""

import hashlib
from functools import lru_cache

from solid_memory.backends.sqlite.database import PAGE_BYTES, Database

SCHEMA = (
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, partition, shelf, body)",
    # The first page is copied when it overflows, and another program's VACUUM leaves that copy.
    f"INSERT INTO contents (body) VALUES (zeroblob({PAGE_BYTES - 46}))",
    # `made_good` is the value of `deletions` at the last rewrite. While `deletions` is higher, rows
    # may have moved, and old rows are deleted instead of zeroed. So adding one to `deletions` is
    # what starts the reuse of space.
    "CREATE TABLE waste AS SELECT 0 AS zeros, 0 AS deletions, 0 AS made_good",
)
_MOVED = "deletions > made_good"
_LIMIT_WASTE = f"""UPDATE waste SET deletions = deletions + 1 WHERE NOT {_MOVED}
    AND 4 * zeros > (SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)"""
_ROW_BYTES = 40
_BYTES_BETWEEN_CHECKS = 1 << 18


def _zeros(column: str) -> str:
    return f"{column} = zeroblob(length(CAST({column} AS BLOB)))"


def triggers(table: str) -> tuple[str, ...]:
    """Return the triggers that zero or delete a table's content when its row lets go of it.

    The table's column `content` must hold the id of a row in `contents` that nothing else uses.
    """
    release = f"""WHEN old.content IS NOT NULL BEGIN
        UPDATE waste SET deletions = deletions + ({_MOVED}), zeros = zeros + {_ROW_BYTES}
            + coalesce((SELECT length(body) FROM contents WHERE id = old.content), 0);
        DELETE FROM contents WHERE id = old.content AND (SELECT {_MOVED} FROM waste);
        UPDATE contents SET {_zeros("partition")}, {_zeros("shelf")}, {_zeros("body")}
            WHERE id = old.content;
    END"""
    return (
        f"CREATE TRIGGER {table}_replaced AFTER UPDATE OF content ON {table} {release}",
        f"CREATE TRIGGER {table}_deleted AFTER DELETE ON {table} {release}",
    )


@lru_cache(maxsize=4096)
def digest(label: str | None) -> bytes | None:
    """Return the hash that stands for a partition or collection key outside `contents`.

    The rows of other tables do move and leave copies, so they must not hold the label itself.
    """
    return None if label is None else hashlib.sha256(label.encode()).digest()[:16]


class ContentsTable:
    """Limits the wasted space in the `contents` table, and scrubs it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._query = database.query
        self._unchecked = _BYTES_BETWEEN_CHECKS

    def adding(self, size: int) -> None:
        """Count a row that is about to be added, and periodically check the wasted space."""
        self._unchecked += size + _ROW_BYTES
        if self._unchecked > _BYTES_BETWEEN_CHECKS:
            self._unchecked = 0
            self._query(_LIMIT_WASTE)

    def scrub(self, patience: float) -> None:
        """Remove every leftover byte of the rows that were replaced or removed."""
        with self._database.maintenance(patience) as connection:
            run = connection.execute
            run("BEGIN IMMEDIATE")
            run(_LIMIT_WASTE)
            if run(f"SELECT 1 FROM waste WHERE {_MOVED}").fetchall():
                run("DELETE FROM contents WHERE typeof(partition) = 'blob'")
                run("UPDATE waste SET deletions = deletions + 1")
                [(deletions,)] = run("SELECT deletions FROM waste").fetchall()
                run("COMMIT")
                run("VACUUM")
                # This must follow at once, because any write in between would need another rewrite.
                run("UPDATE waste SET zeros = 0, made_good = max(made_good, ?)", (deletions,))
            else:
                run("COMMIT")
        self._database.empty_log(patience)
