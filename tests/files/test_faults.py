"""Racing machines, crashes and lost replies lose no edit and repeat none."""

import itertools
import os
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest

from solid_memory import FileClient, FileMemory, MemoryStore, StorageError, SyncedFolder
from tests.support.doubles import Wire
from tests.support.files import OWNER, held, put, serving, stored, write

APPEND = """
import sys, solid_memory as s
location, token, name, times = sys.argv[1:]
store = None if token else s.MemoryStore(location, allow_public=True)
remote = s.FileMemory(store) if store else s.FileClient(location, token)
folder = s.SyncedFolder(remote, name, "notes")
folder.sync()
for number in range(int(times)):
    with open(name + "/MEMORY.md", "a") as file:
        file.write(f"{name}-{number}\\n")
    folder.sync()
"""
KILL = """
import os, signal, sys
from solid_memory import FileMemory, MemoryStore, SyncedFolder
from solid_memory.backends.sqlite.database import Database

def sync_until(step, place):
    left = [step]
    def count(*_):
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)
    def query(self, sql, *rest, real=Database.query):
        if sql.startswith(("COMMIT", "REPLACE INTO settings", "DELETE FROM settings")):
            count()
        return real(self, sql, *rest)
    Database.query = query
    steps = ("os.rename", "os.symlink", "tempfile.mkdtemp")
    sys.addaudithook(lambda event, _: event in steps and count())
    SyncedFolder(FileMemory(MemoryStore(place + "/store")), place + "/own").sync(adopt=True)

for line in sys.stdin:
    step, place = line.split()
    if not (child := os.fork()):
        sync_until(int(step), place)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def race(files, location, token, times):
    put(files, "MEMORY.md", "start\n")
    commands = [[sys.executable, "-c", APPEND, location, token, n, str(times)] for n in "abcdefgh"]
    assert [process.wait() for process in [*map(subprocess.Popen, commands)]] == [0] * 8
    [text] = stored(files).values()
    lines = [f"{name}-{number}" for name in "abcdefgh" for number in range(times)]
    assert sorted(text.split()) == [*lines, "start"]


def test_eight_machines_append_to_one_file(store, location):
    times = 2 if location.startswith("http") else 8
    race(files := FileMemory(store), location, "", times)
    assert len(list(files.log(OWNER))) == 1 + 8 * times


def test_eight_machines_race_through_the_server(tmp_path):
    with serving(tmp_path) as served, FileClient(served.url, served.token) as client:
        race(client, served.url, served.token, 3)


def diverge(remote, own):
    """Leave a folder with a merge, a conflict, a deletion and a new file to push."""
    write(own, {"merge.md": "a\nb\n", "clash.md": "old\n", "gone.md": "x"})
    SyncedFolder(remote, own, "notes").sync()
    put(remote, "merge.md", "A\nb\n")
    put(remote, "clash.md", "theirs\n")
    (own / "gone.md").unlink()
    write(own, {"merge.md": "a\nb\nours\n", "clash.md": "ours\n", "new.md": "new"})


def check_recovery(remote, own):
    # Another machine undoes the edit if it arrived, so that a second push of it would be detected.
    had_arrived = "ours" in stored(remote)["merge.md"]
    put(remote, "merge.md", "A\nB\n")
    done = SyncedFolder(remote, own).sync(adopt=True)
    [copy] = done.conflicts
    merged = "A\nB\n" if had_arrived else "A\nB\nours\n"
    expected = {"merge.md": merged, "clash.md": "theirs\n", copy: "ours\n", "new.md": "new"}
    assert held(own) == stored(remote) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_kill_at_each_step_of_a_sync(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILL], **pipes) as victim:
        for step in itertools.count(1):
            with MemoryStore(home / str(step) / "store") as store:
                files, own = FileMemory(store), home / str(step) / "own"
                diverge(files, own)
                print(step, own.parent, file=victim.stdin, flush=True)
                status = int(victim.stdout.readline())
                check_recovery(files, own)
                assert len(list(files.log(OWNER))) == 10
            if status != -signal.SIGKILL:
                break
    assert (status, step > 20) == (0, True)


@pytest.mark.parametrize("through", ["file server", pytest.param("pod", marks=pytest.mark.pod)])
def test_a_dropped_reply_at_each_step_of_a_sync(through, request, home, tmp_path, opened):
    def drop_from(step):
        """The reply to one request is lost, and then the network is gone."""
        count = itertools.count(1)

        def around(request, send):
            if (through == "pod" and request.method == "GET") or (at := next(count)) < step:
                return send(request)
            if at == step:
                send(request).close()
            raise httpx.ReadTimeout("no reply")

        return Wire(around).client()

    def remotes():
        if through == "pod":
            location = request.getfixturevalue("server").container()
            return lambda http=None: FileMemory(opened(location, client=http))
        FileMemory(opened(str(tmp_path / "served"))).erase(OWNER)
        return lambda http=None: FileClient(served.url, served.token, client=http)

    with serving(tmp_path) as served:
        put(FileMemory(opened(str(tmp_path / "served"))), "first", "")
        # On a pod a commit is three writes, so failing every second one still covers all three.
        for step in itertools.count(1, 2 if through == "pod" else 1):
            connect, own, done = remotes(), home / str(step), None
            diverge(remote := connect(), own)
            with drop_from(step) as http, suppress(StorageError):
                done = SyncedFolder(connect(http), own).sync()
            check_recovery(remote, own)
            if done:
                break
    assert step > 5
