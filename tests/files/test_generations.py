"""Old generations stay cheap, and no late edit in one is lost."""

import os
import sys
import time

import pytest

from solid_memory import FileMemory, SyncedFolder
from solid_memory.files.folder import retiring, sources
from tests.support.files import held, put, stored, write

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says if a file is open")
NOTES = {"a.md": "one\ntwo\n", "deep/b.md": "other\n"}


@pytest.fixture
def files(quick):
    return FileMemory(quick)


@pytest.fixture
def folder(files, home, monkeypatch):
    monkeypatch.setattr(sources, "_KEPT_WHOLE", 2)
    folder = SyncedFolder(files, home / "notes", "notes")
    write(folder.sync().link, NOTES)
    folder.sync()
    return folder


def pull(files, folder, times):
    for n in range(times):
        put(files, "busy.md", str(n))
        folder.sync()


def test_an_idle_sync_reads_only_the_generations_that_changed(files, folder, home, monkeypatch):
    first = (home / "notes").resolve()
    pull(files, folder, 2)
    time.sleep(0.1)  # A fingerprint is trusted only once the files' times are in the past.
    folder.sync()
    read, scan = [], sources.scan
    monkeypatch.setattr(sources, "scan", lambda root, rules: read.append(root) or scan(root, rules))
    folder.sync()
    assert read == [(home / "notes").resolve()]
    before = (first / "a.md").stat()
    write(first, {"a.md": "ONE\ntwo\n"})
    os.utime(first / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert folder.sync().pushed == [("pushed", "a.md")]


@linux
def test_only_the_latest_generations_keep_their_files(files, folder, home):
    pull(files, folder, 8)
    assert len(list((home / "notes").resolve().parent.rglob("a.md"))) == 3
    assert folder.sync().pushed == []
    assert stored(files) == held(home / "notes") == NOTES | {"busy.md": "7"}


def test_a_write_through_a_file_that_was_opened_long_ago_is_pushed(files, folder, home):
    with (home / "notes/a.md").open("a") as still_open:
        pull(files, folder, 8)
        still_open.write("late\n")
    folder.sync()
    assert stored(files)["a.md"] == "one\ntwo\nlate\n"


@linux
def test_a_shell_in_an_emptied_generation_can_still_write(files, folder, home, monkeypatch):
    monkeypatch.chdir(home / "notes/deep")
    pull(files, folder, 8)
    for name in ("b.md", "c.md"):
        with open(name, "a") as file:
            file.write("late\n")
    [copy] = folder.sync().conflicts
    assert stored(files) == NOTES | {"busy.md": "7", copy: "late\n", "deep/c.md": "late\n"}


@linux
@pytest.mark.parametrize("event", ["crash", "edit"])
def test_emptying_that_is_interrupted_loses_nothing(files, folder, monkeypatch, event):
    def interrupted(root, texts):
        monkeypatch.setattr(sources, "remove_unedited", retiring.remove_unedited)
        if event == "crash":
            retiring.remove_unedited(root, {"deep/b.md": texts["deep/b.md"]})
            raise KeyboardInterrupt
        write(root, {"a.md": "late\n"})
        retiring.remove_unedited(root, texts)

    pull(files, folder, 2)
    monkeypatch.setattr(sources, "remove_unedited", interrupted)
    put(files, "busy.md", "last")
    if event == "crash":
        with pytest.raises(KeyboardInterrupt):
            folder.sync()
    for _ in range(2):
        folder.sync()
    late = {"a.md": "late\n"} if event == "edit" else {}
    assert stored(files) == NOTES | {"busy.md": "last"} | late
