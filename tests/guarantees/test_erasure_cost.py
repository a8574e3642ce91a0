"""Erasing from a folder store leaves no byte, and seldom rewrites the rest of the file."""

import random
import re
import sqlite3
from contextlib import closing

import pytest

from solid_memory import Delete, MemoryData, MemoryStore, Put, Scope, View
from tests.support.doubles import NoteMapping
from tests.support.soak import rounds


def rewrites(folder):
    """SQLite counts each VACUUM as a change of the schema."""
    with closing(sqlite3.connect(folder / "memory.sqlite")) as database:
        return database.execute("PRAGMA schema_version").fetchone()[0]


def marks_in(folder):
    data = b"".join(path.read_bytes() for path in folder.iterdir())
    return {int(number) for number in re.findall(rb"qzx(\d+)xzq", data)}


@pytest.mark.parametrize("seed", range(rounds(1, 20)))
@pytest.mark.parametrize("is_large", [True, False])
def test_only_the_living_remain_after_many_changes(tmp_path, monkeypatch, seed, is_large):
    monkeypatch.setattr("solid_memory.index.index._MIN_UNSAVED_FOR_SNAPSHOT", 0)
    chance, living = random.Random(seed), set()

    def place(n):
        return (f"qzx{n}xzq",), "key"

    def put(n):
        text = f"qzx{n}xzq " + "filler " * chance.choice([0, 0, 3, 10, 30, 90, 900])
        return Put(*place(n), {"note": text}, f"qzx{n}xzq" if n % 2 else "alice", {"m": [1, n]})

    with MemoryStore(tmp_path, embedder=None) as store:
        store.create_many([MemoryData("ballast " * 50_000, user="bob")] * 40 * is_large)
    before = rewrites(tmp_path)
    for start in range(0, 1200, 300):
        with MemoryStore(tmp_path, embedder=None) as store:
            view = View(store, "notes", mapping=NoteMapping())
            living.update(new := range(start, start + 300))
            view.write(map(put, new))
            view.nearest([1, 0], "m", Scope(user="alice"))
            view.write(map(put, chance.sample(sorted(living), 150)))
            living.difference_update(doomed := chance.sample(sorted(living), 220))
            view.write(Delete(*place(n)) for n in doomed)
        # A mark that straddles two pages is not found, but each has several copies.
        assert marks_in(tmp_path) == living
    assert (rewrites(tmp_path) == before) == is_large


def test_the_room_of_old_versions_is_used_again(tmp_path):
    with MemoryStore(tmp_path) as store:
        made = store.create("x")
        for n in range(200):
            store.update(made.id, text=f"{n} " * 20_000)
    assert (tmp_path / "memory.sqlite").stat().st_size < 1_000_000


def test_another_programs_vacuum_hides_no_copy(tmp_path):
    with MemoryStore(tmp_path) as store:
        made = store.create_many(MemoryData(f"qzx{n}xzq") for n in range(300))
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as database:
        database.executescript("PRAGMA secure_delete=OFF; VACUUM")
    with MemoryStore(tmp_path) as store:
        store.delete_many(memory.id for memory in made[:10])
    assert marks_in(tmp_path) == set(range(10, 300))
