"""The SQLite schema of a replica. In column names, "shelf" means a collection key."""

from solid_memory.backends.sqlite import cache, contents

FORMAT_VERSION = 5

_METADATA = "etag, media_type, partition_key, shelf_key, fault, expires, source, stamp"
HEAD = "(SELECT coalesce(max(seq), 0) FROM resources)"
SCHEMA = (
    # A removed resource keeps a row with no etag, so that other processes learn of it.
    """CREATE TABLE resources (
        seq INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, etag TEXT, media_type TEXT,
        partition_key BLOB, shelf_key BLOB, fault TEXT, expires REAL, source TEXT, stamp TEXT,
        content INTEGER)""",
    *contents.SCHEMA,
    *contents.triggers("resources"),
    """CREATE VIEW documents AS
        SELECT resources.*, partition, shelf, body FROM resources
        LEFT JOIN contents ON id = content""",
    f"""CREATE TRIGGER putting INSTEAD OF INSERT ON documents BEGIN
            INSERT INTO contents VALUES (NULL, new.partition, new.shelf, new.body);
            INSERT INTO resources VALUES (
                {HEAD} + 1, new.name, new.{_METADATA.replace(", ", ", new.")}, last_insert_rowid())
            ON CONFLICT (name) DO UPDATE SET (seq, {_METADATA}, content) = (
                excluded.seq, excluded.{_METADATA.replace(", ", ", excluded.")}, excluded.content);
        END""",
    """CREATE INDEX by_partition ON resources (partition_key, shelf_key, expires)
        WHERE partition_key IS NOT NULL""",
    "CREATE INDEX by_expiry ON resources (expires) WHERE expires IS NOT NULL",
    "CREATE INDEX by_source ON resources (source) WHERE source IS NOT NULL",
    # This records how far a mirror has followed its pod. `MirrorProgress` describes the columns.
    """CREATE TABLE progress AS
        SELECT 0 AS wipes, 0 AS position, 0.0 AS listed, 0.0 AS compared, 0.0 AS checked""",
    "CREATE TABLE unscrubbed (seq INTEGER PRIMARY KEY)",
    *cache.SCHEMA,
    # A commit of file memory is overwritten only to erase it.
    """CREATE TRIGGER blanking AFTER UPDATE OF content ON resources
        WHEN old.name GLOB 'files/*/commits/*' BEGIN
            INSERT INTO unscrubbed VALUES (new.seq);
        END""",
)
