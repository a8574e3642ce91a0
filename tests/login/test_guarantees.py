"""The guarantees, behind a real login."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from solid_memory import NotFoundError
from tests.support.doubles import turtle

pytestmark = pytest.mark.login
INCREMENT = """
import sys, solid_memory
store, id, done = solid_memory.MemoryStore(sys.argv[1]), sys.argv[2], 0
while done < 5:
    memory = store.get(id)
    try:
        store.update(id, text=str(int(memory.text) + 1), if_match=memory.etag)
        done += 1
    except solid_memory.ConflictError:
        pass
"""


def test_four_machines_lose_no_increment(alice, url, as_, home):
    store = as_(alice, url)
    command = [sys.executable, "-c", INCREMENT, url, store.create("0").id]
    machines = [
        subprocess.Popen(
            command, env=os.environ | alice.environment() | {"XDG_CACHE_HOME": f"{home}/{n}"}
        )
        for n in range(4)
    ]
    assert [machine.wait() for machine in machines] == [0] * 4
    assert [memory.text for memory in store.search()] == ["20"]


@pytest.mark.parametrize("how", ["forget", "delete"])
def test_a_removal_wins_against_an_update(alice, url, as_, how):
    one, two = as_(alice, url), as_(alice, url)

    def update(id):
        with suppress(NotFoundError):
            two.update(id, text="late")

    with ThreadPoolExecutor() as threads:
        for _ in range(4):
            id = one.create("old").id
            for call in [threads.submit(each, id) for each in (update, getattr(one, how))]:
                call.result()
    assert one.search() == two.search() == as_(alice, url).search() == []


def test_another_apps_changes_show_within_max_age(alice, url, as_):
    store = as_(alice, url, max_age=0.5)
    store.set_owners([])

    def later():
        time.sleep(0.5)
        return [memory.text for memory in store.search()]

    forgotten = '; <http://www.w3.org/ns/prov#invalidatedAtTime> "2027-01-01T00:00:00Z"'
    with alice.http() as http:
        for text, more, seen in (
            ("one", "", ["one"]),
            ("two", "", ["two"]),
            ("two", forgotten, []),
        ):
            store.search()
            http.put(url + "note", content=turtle(text, more)).raise_for_status()
            assert later() == seen
        http.put(url + "note", content=turtle("six")).raise_for_status()
        assert store.get("note").text == "six"
        http.delete(url + "note").raise_for_status()
        assert later() == store.all() == []
