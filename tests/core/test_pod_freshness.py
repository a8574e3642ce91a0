"""What a store on a pod sees, and when."""

import os
import threading
import time

import pytest

from solid_memory import MemoryData, Scope, View
from tests.support.doubles import NoteMapping, Wire, WordEmbedder, files_holding, turtle


@pytest.fixture
def url(server):
    return server.container()


def texts(store):
    return sorted(memory.text for memory in store.search())


def make_old(files):
    then = time.time() - 2 * 3600
    for file in files:
        os.utime(file, (then, then))


def test_a_search_sees_another_machines_write_and_asks_only_the_feed_when_idle(url, opened):
    wire = Wire()
    reader, writer = opened(url, client=wire.client()), opened(url)
    assert texts(reader) == []
    made = writer.create("one")
    for text in ("two", "six"):
        writer.update(made.id, text=text)
        assert texts(reader) == [text]
    wire.requests.clear()
    assert texts(reader) == ["six"]
    assert {str(each.url) for each in wire.requests} == {url + "feed/3", url + "feed/4"}


def test_other_softwares_changes_show_on_get_after_sync_and_after_max_age(server, url, opened):
    server.put(url + "note", turtle("one"))
    patient, eager = opened(url, client=Wire().client()), opened(url, max_age=0)
    assert texts(patient) == texts(eager) == ["one"]

    server.put(url + "note", turtle("two"))
    assert texts(eager) == ["two"]
    assert patient.get("note").text == "two"

    server.put(url + "more", turtle("six"))
    server.http.delete(url + "note").raise_for_status()
    patient.sync()
    assert texts(patient) == texts(eager) == ["six"]


def test_a_mirror_drops_the_text_that_another_machine_erased(url, opened, home):
    mirrored, other = opened(url), opened(url, client=Wire().client())
    made = other.create("zebra")
    assert texts(mirrored) == ["zebra"]
    assert files_holding(b"zebra", home)
    other.delete(made.id)
    mirrored.sync()
    mirrored.close()
    assert files_holding(b"zebra", home) == []


def test_a_reopened_store_fetches_only_what_changed(server, url, opened, monkeypatch):
    opened(url, client=Wire().client()).create_many(MemoryData(str(n)) for n in range(5))
    make_old(server.folder(url).glob("*.ttl"))
    assert len(texts(opened(url))) == 5
    server.put(url + "new", turtle("new"))
    wire = Wire()
    monkeypatch.setattr("httpx.Client._init_transport", lambda *args, **kwargs: wire)
    assert len(texts(opened(url))) == 5
    assert len(wire.requests) == 2, "within max_age it only asks the feed"
    assert len(texts(opened(url, max_age=0))) == 6
    paths = [str(request.url).removeprefix(url) for request in wire.requests]
    assert [path for path in paths if path and "/" not in path] == ["new"]


def test_old_feed_entries_are_trimmed_but_never_the_newest(server, url, opened):
    store = opened(url)
    for n in range(4):
        store.create(str(n))
    feed = server.folder(url) / "feed"
    make_old(feed.iterdir())
    store.sync()
    assert [file.name for file in feed.iterdir()] == ["4$.json"]
    opened(url, client=Wire().client()).create("4")
    assert len(texts(store)) == 5


def test_the_sidecar_of_a_memory_that_other_software_deleted_goes_too(server, url, opened):
    store = opened(url, embedder=WordEmbedder())
    gone, kept = store.create("gone"), store.create("kept")
    server.http.delete(gone.url).raise_for_status()
    vectors = server.folder(url) / "vectors"
    make_old(vectors.iterdir())
    store.sync()
    assert [file.name[:36] for file in vectors.iterdir()] == [kept.id]


def test_an_update_that_a_delete_overtakes_leaves_nothing_on_the_pod(server, url, opened):
    owner = opened(url)
    made = owner.create("old")

    def delete_first(request, send):
        if "If-Match" in request.headers:
            owner.delete(made.id)
        return send(request)

    late = opened(url, client=Wire(delete_first).client(), embedder=WordEmbedder())
    with pytest.raises(LookupError):
        late.update(made.id, text="zebra")
    assert server.http.get(made.url).status_code == 404
    assert list(server.folder(url).glob("vectors/*")) == []


def test_an_erased_memory_that_other_software_writes_back_stays_erased(server, url, opened):
    store = opened(url)
    made = store.create("old")
    store.delete(made.id)
    server.put(made.url, turtle("back"))
    assert opened(url, client=Wire().client()).get(made.id) is None
    assert server.http.get(made.url).status_code == 404


def test_another_app_may_use_a_plain_name_again(server, url, opened):
    store = opened(url)
    server.put(url + "notes", turtle("first"))
    store.delete("notes")
    server.put(url + "notes", turtle("second"))
    store.sync()
    assert store.update("notes", text="third") == store.all()[0]


def test_a_memory_that_is_newer_than_the_feed_comes_with_its_vectors(server, url, opened):
    wire = Wire()
    writer = View(opened(url), "notes", mapping=NoteMapping())
    reader = View(opened(url, client=wire.client()), "notes", mapping=NoteMapping())
    reader.store.sync()
    made = writer.put(("c",), "k", {"note": "first"}, vectors={"m": [1, 0]})

    def overwrite_first(request, send):
        if request.url == made.url:
            wire.around = None
            writer.put(("c",), "k", {"note": "second"}, vectors={"m": [1, 0]})
        return send(request)

    wire.around = overwrite_first
    assert [(r.memory.text, r.score) for r in reader.nearest([1, 0], "m", Scope())] == [
        ("second", 1)
    ]


def test_a_store_in_use_lists_in_the_background(server, url, opened):
    def note_thread(request, send):
        if request.url == url:
            listers.append(threading.current_thread())
        return send(request)

    listers, store = [], opened(url, client=Wire(note_thread).client(), max_age=2)
    assert texts(store) == []
    server.put(url + "note", turtle("one"))
    while not texts(store):
        time.sleep(0.05)
    assert [each is threading.current_thread() for each in listers[:2]] == [True, False]


def test_idle_mirrors_expire_unless_they_are_open(server, opened, home, monkeypatch):
    closed, still_open = opened(server.container()), opened(server.container())
    closed.create("zebra")
    closed.close()
    still_open.create("okapi")
    make_old(path for path in home.rglob("*") if path.is_file())
    monkeypatch.setenv("SOLID_MEMORY_MIRROR_DAYS", "0.05")
    opened(server.container())
    assert files_holding(b"zebra", home) == []
    assert files_holding(b"okapi", home)
