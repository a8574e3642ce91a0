"""What is particular to a folder."""

import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from solid_memory import InvalidInputError, MemoryStore, PluginError, StorageError
from tests.support.doubles import files_holding
from tests.support.leftovers import files_with


def run_sql(folder, statement):
    with closing(sqlite3.connect(folder / "memory.sqlite", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_the_default_location_is_the_environments_or_else_the_data_folder(home, monkeypatch):
    with MemoryStore() as store:
        assert store.location == str(home / "data/solid-memory")
    monkeypatch.setenv("SOLID_MEMORY_STORE", str(home / "chosen"))
    with MemoryStore() as store:
        assert store.location == str(home / "chosen")


def test_a_location_that_cannot_be_a_store_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match="is a file"):
        MemoryStore(tmp_path / "file")
    with pytest.raises(StorageError, match="can't create"):
        MemoryStore(tmp_path / "file/under")
    with pytest.raises(InvalidInputError):
        MemoryStore("")
    for location in ("localhost:3000/m/", "127.0.0.1:3000", "pod.example/alice/memories/"):
        with pytest.raises(InvalidInputError, match="https:// if it is a pod"):
            MemoryStore(location)
    with pytest.raises(PluginError, match="'s3' is not among"):
        MemoryStore("s3://bucket/memories")


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX")
def test_only_the_owner_can_read_the_files(tmp_path, opened):
    opened(tmp_path / "new").create("x")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes.pop("new") == 0o700
    assert modes == {f"memory.sqlite{end}": 0o600 for end in ("", "-wal", "-shm")}


def test_a_file_that_is_not_ours_to_read_is_refused_and_left_alone(tmp_path):
    newer, other, damaged = (tmp_path / name for name in ("newer", "other", "damaged"))
    MemoryStore(newer).close()
    run_sql(newer, "PRAGMA user_version=99")
    other.mkdir()
    run_sql(other, "CREATE TABLE theirs (x)")
    damaged.mkdir()
    (damaged / "memory.sqlite").write_bytes(b"not a database " * 100)
    for folder, cause in (
        (newer, "upgrade"),
        (other, "other program"),
        (damaged, "not a database"),
    ):
        before = (folder / "memory.sqlite").read_bytes()
        with pytest.raises(StorageError, match=cause):
            MemoryStore(folder)
        assert (folder / "memory.sqlite").read_bytes() == before


def test_what_a_killed_process_erased_is_scrubbed_by_the_next(tmp_path):
    script = """if True:
        import os, sys, solid_memory
        store = solid_memory.MemoryStore(sys.argv[1])
        solid_memory.repository.scrubbing._DELAY_SECONDS = 600
        store.delete(store.create("zebra").id)
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert files_holding(b"zebra", tmp_path)
    with MemoryStore(tmp_path):
        assert files_with("zebra", tmp_path) == []


def test_edits_leave_no_rows_behind(tmp_path, opened):
    store = opened(tmp_path, embedder=lambda texts: [[1.0]] * len(texts))
    made = store.create("x")
    before = run_sql(tmp_path, "SELECT count(*) FROM resources")
    for n in range(20):
        store.update(made.id, text=str(n))
    assert run_sql(tmp_path, "SELECT count(*) FROM resources") == before
