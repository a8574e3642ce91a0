"""`kill -9` during mixed writes from several processes."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from solid_memory import FileMemory, MemoryStore, Scope, View
from tests.guarantees.writer import state_of
from tests.support.doubles import NoteMapping, Wire, WordEmbedder, stored_bytes
from tests.support.files import put, stored
from tests.support.soak import rounds

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
USERS = ("alice", "bob", "carol")


def check_writer(store, log, known, is_atomic):
    """Gives the state now: what was acknowledged, with or without the write under way."""
    pending = {}
    for message in map(json.loads, log.read_text().split("\n")[:-1]):
        assert message == "done" or isinstance(message, dict), message
        known, pending = (known | pending, {}) if message == "done" else (known, message)
    found = state_of(store, log.name)
    landed = {name: new for name, new in pending.items() if found.get(name) == new}
    assert found == {name: value for name, value in (known | landed).items() if value}
    assert not is_atomic or landed in ({}, pending), "a batch is torn"
    return found


def check_index(store):
    """Searches, which come from snapshots and the index, against each document read afresh."""
    memories = store.all()
    # The server leaves an empty document for a create that it had begun.
    skipped = [problem.url for problem in store.problems()]
    assert [stored_bytes(store, url.rpartition("/")[2]) for url in skipped] == [b""] * len(skipped)
    assert sorted([memory.url for memory in memories] + skipped) == sorted(store.list())
    assert not skipped or store.location.startswith("http")
    with MemoryStore(store.location, embedder=None) as unindexed:
        assert [unindexed.get(memory.id) for memory in memories] == memories
    view = View(store, "notes", mapping=NoteMapping())
    for memory in memories:
        stamp = memory.text.split()[0]
        hits = [hit.memory for hit in store.recall(stamp, user=memory.user, limit=None)]
        assert (memory in hits) != memory.is_forgotten
        if memory.key:
            found = view.nearest(WordEmbedder()([stamp]), "m", Scope((memory.user,)))
            assert (memory, pytest.approx(1)) in [(each.memory, each.score) for each in found]


def test_a_kill_loses_no_acknowledged_write_and_tears_nothing(location, tmp_path, request):
    is_pod, chance = location.startswith("http"), random.Random(0)
    logs, known = [tmp_path / user for user in USERS], {user: {} for user in USERS}
    command = [sys.executable, "-m", "tests.guarantees.writer", location, *logs]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=request.config.rootpath, **pipes) as parent:
        for round in range(rounds(3, 40) if is_pod else rounds(12, 200)):
            for log in logs:
                log.write_text("")
            parent.stdin.write(f"{round}\n")
            while not all("done" in (said := log.read_text()) or "failed" in said for log in logs):
                assert parent.poll() is None
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.5 if is_pod else 0.1))
            parent.stdin.write("kill\n")
            assert json.loads(parent.stdout.readline()) == [-9] * 3, [
                log.read_text()[-300:] for log in logs
            ]
            if is_pod:
                time.sleep(0.5)  # The server finishes the requests that it had been sent.
            with MemoryStore(location, embedder=None) as store:
                store.sync()
                for log in logs:
                    known[log.name] = check_writer(store, log, known[log.name], not is_pod)
                check_index(store)
                if is_pod:
                    with MemoryStore(location, client=Wire().client()) as unmirrored:
                        assert unmirrored.all() == store.all()
    assert all(known.values())
    for path in (*tmp_path.rglob("*.sqlite"), *request.getfixturevalue("home").rglob("*.sqlite")):
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_document_that_the_server_emptied_when_its_writer_died_is_put_back(server, opened):
    def die(documents, resource, expect=None):
        server.put(url + resource.name, "")
        raise SystemExit

    url = server.container()
    store = opened(url)
    made = store.forget(store.create("tea").id)
    put(files := FileMemory(store), "a.md", "one")
    for write in (lambda: put(files, "a.md", "two"), lambda: store.update(made.id, text="wine")):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("solid_memory.backends.pod.documents.Documents.put", die)
            patch.setattr(
                "solid_memory.backends.pod.follower.FeedFollower.mark_uncertain", lambda *_: None
            )
            with pytest.raises(SystemExit):
                write()
    assert server.http.get(made.url).content == b""
    later = opened(url)
    assert later.get(made.id) == made
    assert opened(url, client=Wire().client()).all() == [made]
    assert stored(FileMemory(later)) == {"a.md": "one"}
    put(FileMemory(later), "a.md", "six")
    assert stored(files) == {"a.md": "six"}
