"""Mirrors that can't be deleted, as on Windows while any process has one open."""

import json
import os
from pathlib import Path

import pytest

from solid_memory import StorageError, make_resource
from solid_memory.backends.mirror.files import OtherMirrors, open_mirror
from solid_memory.private import write_private
from solid_memory.solid.login.saved import login_file
from tests.support.cli import Cli
from tests.support.doubles import files_holding, turtle

POD, WEBID = "https://pod.invalid/", "https://pod.invalid/card#me"


def mirror_of(home, container, text, identity=WEBID):
    replica = open_mirror(POD + container, identity)
    replica.put(make_resource(POD + container, "note", turtle(text).encode(), "text/turtle"))
    replica.close()
    [path] = [path for path in home.rglob("*.sqlite") if text.encode() in path.read_bytes()]
    return path


@pytest.fixture
def in_use(monkeypatch):
    """The paths that the system refuses to unlink."""
    paths, unlink = set(), Path.unlink

    def refusing(path, **options):
        if path in paths:
            raise PermissionError(13, "in use by another process", str(path))
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", refusing)
    return paths


@pytest.fixture
def logged_in():
    saved = {"issuer": POD, "webid": WEBID, "origins": [], "client": ["id", "secret"]}
    write_private(login_file(), json.dumps(saved | {"key": {}, "tokens": ["", 0]}))


def test_logging_out_empties_the_mirrors_that_it_cannot_delete(home, in_use, logged_in):
    in_use.update([mirror_of(home, "a/", "zebra one"), mirror_of(home, "b/", "zebra two")])
    assert f"Logged {WEBID} out" in Cli()("logout")
    assert files_holding(b"zebra", home) == []


def test_logging_out_names_a_mirror_that_it_can_neither_empty_nor_delete(home, in_use, logged_in):
    in_use.add(stuck := mirror_of(home, "a/", "zebra"))
    mirror_of(home, "b/", "okapi")
    stuck.write_bytes(b"zebra" * 5000)
    assert f"may remain in {stuck}," in Cli().error("logout")
    assert files_holding(b"okapi", home) == []
    assert not login_file().exists()


def test_erasing_clears_the_other_mirrors_and_names_the_one_that_it_cannot(home, in_use):
    in_use.add(stuck := mirror_of(home, "a/", "zebra"))
    mirror_of(home, "a/", "okapi", identity="another")
    stuck.write_bytes(b"zebra" * 5000)
    with pytest.raises(StorageError, match=stuck.name):
        OtherMirrors(POD + "a/", None).erase(["note"])
    assert files_holding(b"okapi", home) == []


def test_a_mirror_that_is_found_damaged_goes_once_it_is_closed(home, in_use):
    in_use.add(path := mirror_of(home, "a/", "zebra"))
    path.write_bytes(path.read_bytes().replace(b"zebra", b"cobra"))
    replica = open_mirror(POD + "a/", WEBID)
    with pytest.raises(StorageError, match="is rebuilt"):
        replica.get("note")
    in_use.clear()
    replica.close()
    assert not path.exists()


def test_a_mirror_in_use_keeps_no_other_from_expiring(home, in_use):
    paths = [mirror_of(home, f"{n}/", f"zebra {n}") for n in range(4)]
    in_use.add(first := next(home.rglob("*.sqlite")))
    for path in home.rglob("*"):
        os.utime(path, (0, 0))
    open_mirror(POD + "new/", WEBID).close()
    assert [path for path in paths if path.exists()] == [first]


def test_erasing_removes_the_mirror_of_another_release(home):
    path = mirror_of(home, "a/", "zebra")
    path.rename(path.with_name(path.name.rpartition("-")[0] + "-99.sqlite"))
    OtherMirrors(POD + "a/", None).erase(["note"])
    assert list(home.rglob("*.sqlite")) == []
