"""Several writers at once."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from solid_memory import NotFoundError, Scope, View
from solid_memory.index.index import Index
from tests.support.doubles import NoteMapping, WordEmbedder

INCREMENT = """
import sys, httpx, solid_memory
location, id, times = sys.argv[1:]
store = solid_memory.MemoryStore(location, allow_public=True, client=httpx.Client(trust_env=False))
done = 0
while done < int(times):
    memory = store.get(id)
    try:
        store.update(id, text=str(int(memory.text) + 1), if_match=memory.etag)
        done += 1
    except solid_memory.ConflictError:
        pass
"""


def together(*calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def in_processes(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    processes = [subprocess.Popen(command) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4


def test_no_increment_is_lost_between_processes(store, location):
    times = 5 if location.startswith("http") else 100
    counter = store.create("0")
    in_processes(INCREMENT, location, counter.id, times)
    assert [memory.text for memory in store.search()] == [str(4 * times)]


def test_processes_can_start_one_store_at_once(location, opened):
    script = (
        "import sys, solid_memory as s; s.MemoryStore(sys.argv[1], allow_public=True).create('x')"
    )
    in_processes(script, location)
    assert len(opened(location).all()) == 4


def test_racing_edits_of_different_fields_are_both_kept(store, elsewhere):
    made = store.create("old")
    together(
        lambda: store.update(made.id, text="new"), lambda: elsewhere.update(made.id, keywords=["k"])
    )
    for each in (store, elsewhere):
        assert [(memory.text, memory.keywords) for memory in each.all()] == [("new", ("k",))]


def test_forgetting_and_erasing_win_against_an_update(store, elsewhere):
    def race(remove):
        made = store.create("old")

        def update():
            with suppress(NotFoundError):
                elsewhere.update(made.id, text="late")

        together(update, lambda: remove(made.id))

    for _ in range(3):
        race(store.forget)
        race(store.delete)
    for each in (store, elsewhere):
        assert (each.search(), len(each.all())) == ([], 3)


def test_racing_puts_of_one_key_leave_one_record_with_its_own_vector(store, elsewhere):
    embed = WordEmbedder()
    views = [View(each, "notes", mapping=NoteMapping()) for each in (store, elsewhere) * 2]

    def put(n):
        vectors = {"words": embed([f"n{n}"])}
        return lambda: views[n].put(("c",), "key", {"note": f"n{n}"}, "alice", vectors)

    together(*map(put, range(4)))
    [memory] = store.all()
    for view in views:
        [record] = view.nearest(embed([memory.text]), "words", Scope(("c",)))
        assert (record.memory, record.score) == (memory, 1)


def test_each_thread_sees_its_own_writes_while_others_write(store, location):
    def work(user):
        for n in range(4 if location.startswith("http") else 50):
            made = store.create(f"fact n{n}", user=user)
            assert [hit.memory for hit in store.recall(f"n{n}", user=user)][:1] == [made]

    together(*(lambda user=user: work(user) for user in "abcd"))


def test_writers_that_race_over_many_keys_never_leave_two_under_one(tmp_path, opened):
    views = [View(opened(tmp_path), "notes", mapping=NoteMapping()) for _ in range(4)]
    for key in map(str, range(300)):
        together(*(partial(view.put, ("c",), key, {"note": "x"}) for view in views))
    assert sorted(int(memory.key) for memory in views[0].store.all()) == list(range(300))


def test_a_record_that_is_overwritten_during_a_search_has_a_score(tmp_path, opened):
    writer, reader = (View(opened(tmp_path), "notes", mapping=NoteMapping()) for _ in range(2))
    writer.put(("c",), "key", {"note": "first"}, vectors={"m": [1, 0]})

    monkeypatch = pytest.MonkeyPatch()

    def overwrite_first(*arguments):
        monkeypatch.undo()
        writer.put(("c",), "key", {"note": "second"}, vectors={"m": [1, 0]})
        return Index.stored_vectors(*arguments)

    monkeypatch.setattr(Index, "stored_vectors", overwrite_first)
    assert [(r.memory.text, r.score) for r in reader.nearest([1, 0], "m", Scope())] == [
        ("second", 1)
    ]
