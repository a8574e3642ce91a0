"""Erased bytes leave the disk while the store is open, and a store that is dropped is closed."""

import gc
import os
import shutil
import sqlite3
import threading
import weakref
from contextlib import closing

import pytest

from solid_memory import DeniedError, FileMemory, MemoryData, MemoryStore, StorageError
from solid_memory.files.projects import owner_of
from tests.support.doubles import Wire, WordEmbedder
from tests.support.files import put
from tests.support.leftovers import eventually, files_with
from tests.support.soak import run_child
from tests.support.solid_server import WebId


@pytest.fixture
def no_background(monkeypatch):
    monkeypatch.setattr("solid_memory.repository.scrubbing._DELAY_SECONDS", 600)


def identity(name):
    auth = WebId(name)
    auth.webid = auth.iri
    return auth


def scrubbers():
    return [thread for thread in threading.enumerate() if thread.name == "solid-memory-scrub"]


def snapshots(folder):
    with closing(sqlite3.connect(folder / "memory.sqlite")) as database:
        return database.execute("SELECT count(*) FROM snapshots").fetchone()[0]


def test_a_deleted_text_goes_without_another_call(store, tmp_path, home):
    folder = home if store.location.startswith("http") else tmp_path
    for _ in range(2):
        made = store.create("zebra")
        assert files_with("zebra", folder)
        store.delete(made.id)
        eventually(lambda: not files_with("zebra", folder))
        eventually(lambda: not scrubbers())


def test_erased_files_go_without_another_call(tmp_path, opened):
    files = FileMemory(opened(tmp_path))
    put(files, "a.md", "zebra", owner_of("notes"))
    files.erase("notes")
    eventually(lambda: not files_with("zebra", tmp_path))


@pytest.mark.parametrize("has_searched", [True, False])
def test_a_snapshot_goes_with_the_text_and_is_made_again_at_close(tmp_path, opened, has_searched):
    with MemoryStore(tmp_path, embedder=WordEmbedder(dimensions=8)) as store:
        store.create_many(MemoryData(f"fact {n}", user="alice") for n in range(1100))
        made = store.create("zebra", user="alice")
        store.recall("fact", user="alice")
    assert snapshots(tmp_path) == 2
    store = opened(tmp_path, embedder=WordEmbedder(dimensions=8))
    if has_searched:
        store.recall("fact", user="alice")
    store.delete(made.id)
    eventually(lambda: not files_with("zebra", tmp_path))
    store.close()
    assert snapshots(tmp_path) == 1 + has_searched
    assert files_with("zebra", tmp_path) == []
    assert len(opened(tmp_path).search(user="alice")) == 1100


def test_another_programs_read_delays_a_scrub_and_no_call(tmp_path, opened, no_background):
    store = opened(tmp_path)
    made = store.create("zebra")
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM resources").fetchall()
        store.delete(made.id)
        with pytest.raises(StorageError, match="erased text may remain"):
            store.repository.resources.scrub(0)
        (scrub := threading.Thread(target=store.repository.scrub)).start()
        for n in range(20):
            assert store.create(str(n)) in store.search()
        assert scrub.is_alive()
    scrub.join()
    assert files_with("zebra", tmp_path) == []


def test_a_scrub_that_was_kept_waiting_is_tried_again(tmp_path, opened, monkeypatch):
    monkeypatch.setattr("solid_memory.repository.scrubbing.BRIEF_SECONDS", 0)
    first = opened(tmp_path)
    made = first.create("zebra")
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM resources").fetchall()
        first.delete(made.id)
        assert opened(tmp_path).all() == []
        assert files_with("zebra", tmp_path)
    eventually(lambda: not files_with("zebra", tmp_path))


def test_a_folder_that_was_removed_is_not_made_again(tmp_path, opened, caplog):
    store = opened(tmp_path / "store")
    store.delete(store.create("zebra").id)
    shutil.rmtree(tmp_path / "store")
    eventually(lambda: not scrubbers())
    store.close()
    assert (list(tmp_path.iterdir()), caplog.text) == ([], "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_scrubs_although_its_parent_was_about_to(tmp_path):
    script = """
        import os, sys, threading
        from solid_memory import MemoryStore
        store = MemoryStore(sys.argv[1], embedder=None)
        store.delete(store.create("okapi").id)
        if os.fork() == 0:
            store.delete(store.create("zebra").id)
            [scrubber] = [each for each in threading.enumerate() if each.daemon]
            scrubber.join()
            print("scrubbed", flush=True)
        os._exit(0)
    """
    assert "scrubbed" in run_child(script, tmp_path)
    assert files_with("zebra", tmp_path) == files_with("okapi", tmp_path) == []


@pytest.mark.parametrize("read", ["search", "get", "sync"])
def test_a_read_that_learns_of_an_erasure_clears_every_mirror(
    server, opened, home, no_background, read
):
    url = server.container()
    far = opened(url, client=Wire().client())
    made = far.create("zebra")
    reader, idle = (opened(url, auth=identity(name)) for name in ("alice", "bob"))
    assert reader.all() == idle.all() == [made]
    idle.close()
    far.repository._backend._scrubber._others.erase = lambda *names, **options: None
    far.delete(made.id)
    assert not getattr(reader, read)(*[made.id] * (read == "get"))
    assert files_with("zebra", home) == []


@pytest.mark.parametrize("when", ["asked", "soon", "next opening"])
def test_an_erasure_reaches_the_other_identities_mirrors(server, opened, home, request, when):
    if when != "soon":
        request.getfixturevalue("no_background")
    url = server.container(alice="Read Write", bob="Read Write")
    other, store = (opened(url, auth=identity(name)) for name in ("alice", "bob"))
    made = other.create("zebra")
    store.delete(made.id)
    if when == "soon":
        eventually(lambda: not files_with("zebra", home))
    elif when == "asked":
        store.repository.scrub()
    else:
        opened(url, auth=identity("bob"))
    assert files_with("zebra", home) == []


def test_a_guest_who_loses_access_empties_no_other_mirror(server, opened, home):
    url = server.container(alice="Read Write", bob="Read")
    owner, guest = (opened(url, auth=identity(name)) for name in ("alice", "bob"))
    assert [owner.create("zebra")] == guest.all()
    owner.close()
    server.grant(url, alice="Read Write")
    with pytest.raises(DeniedError):
        guest.all()
    guest.close()
    assert len(files_with("zebra", home)) == 1


def test_a_store_that_is_collected_inside_anothers_write_is_closed_afterwards(tmp_path, opened):
    writer, dropped = opened(tmp_path), MemoryStore(tmp_path)
    dropped.delete(dropped.create("zebra").id)
    dropped.cycle, replica = dropped, dropped.repository.resources
    with writer.repository.resources.transaction():
        gone = weakref.ref(dropped)
        del dropped
        gc.collect()
        assert gone() is None
    eventually(lambda: replica.is_unusable)
    assert files_with("zebra", tmp_path) == []


@pytest.mark.parametrize("ending", ["pass", "del store"])
def test_a_store_that_was_never_closed_is_closed_at_exit(tmp_path, ending):
    script = f"""
        import sys
        from solid_memory import MemoryStore
        store = MemoryStore(sys.argv[1], embedder=None)
        store.delete(store.create("zebra").id)
        {ending}
    """
    run_child(script, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["memory.sqlite"]
    assert files_with("zebra", tmp_path) == []
