"""A pod that is restored from a backup while stores have it open."""

import shutil

import pytest

from solid_memory import MemoryData, View
from tests.support.doubles import NoteMapping, Wire


class Pod:
    def __init__(self, server, opened, backup):
        self.url, self._opened, self._backup = server.container(), opened, backup
        self.files = server.folder(self.url)

    def machine(self, wire=None):
        """It has a mirror of its own, and never lists the pod merely because time has passed."""
        return self._opened(self.url, client=(wire or Wire()).client(), max_age=3600)

    def back_up(self):
        shutil.copytree(self.files, self._backup)

    def restore(self):
        shutil.rmtree(self.files)
        shutil.copytree(self._backup, self.files)


@pytest.fixture
def pod(server, opened, tmp_path):
    return Pod(server, opened, tmp_path / "backup")


def texts(store):
    return sorted(memory.text for memory in store.search())


@pytest.mark.parametrize("since", [0, 1, 2, 4])
@pytest.mark.parametrize("first_call", ["search", "forget", "create"])
def test_all_machines_agree_however_far_the_feed_has_grown_again(pod, since, first_call):
    old = pod.machine()
    secret = old.create("secret")
    pod.back_up()
    for n in range(2):
        old.create(f"lost {n}")
    assert len(texts(old)) == 3
    pod.restore()
    new = pod.machine()
    expected = [new.create(f"new {n}").text for n in range(since)] + ["secret"]
    assert texts(new) == expected
    if first_call == "forget":
        expected.remove(old.forget(secret.id).text)
    elif first_call == "create":
        expected.append(old.create("written").text)
    assert texts(new) == texts(old) == expected


def test_an_entry_with_the_same_number_and_names_is_not_taken_for_the_old_one(pod):
    old = pod.machine()
    secret, busy = old.create("secret"), old.create("busy")
    pod.back_up()
    for text in ("one", "two"):
        old.update(busy.id, text=text)
    assert texts(old) == ["secret", "two"]
    pod.restore()
    new = pod.machine()
    new.forget(secret.id)
    new.update(busy.id, text="six")
    assert texts(old) == ["six"]


def test_a_mirror_that_was_closed_meanwhile_notices_too(pod, opened):
    with opened(pod.url, max_age=3600) as old:
        old.create("kept")
        pod.back_up()
        old.create("lost")
        assert len(texts(old)) == 2
    pod.restore()
    pod.machine().create("new")
    assert texts(opened(pod.url, max_age=3600)) == ["kept", "new"]


@pytest.mark.parametrize("first_call", ["get", "search", "replace", "put"])
def test_a_marker_that_the_restore_removed_erases_nothing(pod, first_call):
    old = pod.machine()
    view = View(old, "notes", mapping=NoteMapping())
    made = view.put(("c",), "k", {"note": "back"})
    pod.back_up()
    old.delete(made.id)
    assert texts(old) == []
    pod.restore()
    if first_call == "get":
        assert old.get(made.id) == made
    elif first_call == "replace":
        old.replace(made.id, MemoryData("back"))
    elif first_call == "put":
        view.put(("c",), "k", {"note": "back"})
    assert texts(old) == texts(pod.machine()) == ["back"]


def test_a_write_checks_the_feed_once_and_lists_nothing(pod):
    store = pod.machine(wire := Wire())
    store.create("one")
    wire.requests.clear()
    made = store.create("two")
    asked = {(each.method, str(each.url).removeprefix(pod.url)) for each in wire.requests}
    assert asked == {("GET", "feed/1"), ("PUT", made.id), ("PUT", "feed/2")}
