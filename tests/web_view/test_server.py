"""The guard, bad requests, and `solid-memory view` as a process."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest
from hypothesis import given, strategies as st

from solid_memory import FileMemory, MemoryStore, View, owner_of
from solid_memory_web.history import diff_lines
from tests.support.cli import Cli
from tests.support.doubles import NoteMapping, files_holding, turtle, write_as_other_software
from tests.support.files import put


def choice(memory):
    return f"{memory.etag} {memory.id}"


def test_nothing_is_served_without_the_token_or_to_another_site(http, quick):
    memory, root = quick.create("secret"), http.headers["Origin"]
    for url, headers, status in [
        (root, {}, 403),
        (f"{root}/wrong/", {}, 403),
        (f"{root}/é/static/view.js", {}, 403),
        ("", {"Host": "other.example"}, 421),
        ("", {"Origin": "https://other.example"}, 403),
        ("", {"Origin": "http://127.0.0.1:1"}, 403),
        ("", {"Origin": "null"}, 403),
    ]:
        form = {"only": choice(memory)}
        for answer in (
            http.get(url, headers=headers),
            http.post(f"{url}/forget", data=form, headers=headers),
        ):
            assert (answer.status_code, "secret" in answer.text) == (status, False)
    del http.headers["Origin"]
    assert http.post("forget", data=form).status_code == 403
    assert http.get("forget", params=form).status_code == 405
    assert quick.search() == [memory]

    page = http.get("")
    assert "secret" in page.text
    assert http.base_url.path.strip("/") not in page.text
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert (page.headers["Cache-Control"], page.cookies) == ("no-store", {})


def test_the_browsers_address_works_once(served, quick):
    guard = served(quick)
    ticket = guard.ticket()
    assert httpx.get(ticket, trust_env=False, follow_redirects=True).url == guard.address
    assert httpx.get(ticket, trust_env=False).status_code == 403


@pytest.mark.parametrize(
    ("path", "form", "status", "cause"),
    [
        ("?since=soon", None, 400, "Since must be a date"),
        ("?page=x", None, 400, "Page must be a whole number"),
        ("?page=999", None, 200, "1 memory"),
        ("?since=&until=&q=", None, 200, "1 memory"),
        ("memory?id=missing", None, 404, "no such memory"),
        ("memory?id=../settings/owners", None, 400, "directly in the store"),
        ("forget", {}, 400, "No memory was selected"),
        ("erase", {"only": "stale missing", "confirmed": "1"}, 409, "has changed"),
        ("new", {"text": " ", "tags": "kept"}, 400, 'value="kept"'),
        ("new", {"text": "kept", "user": "*"}, 400, "must be one label"),
        ("new", {"text": "kept", "user": "u" * 2000}, 400, "kept</textarea>"),
    ],
)
def test_odd_requests_get_a_page_that_says_why(http, quick, path, form, status, cause):
    memory = quick.create("a fact")
    answer = http.get(path) if form is None else http.post(path, data=form)
    assert answer.status_code == status
    assert cause in answer.text
    assert quick.all() == [memory]


def test_a_stale_selection_changes_nothing(http, quick):
    one, two = quick.create("one"), quick.create("two")
    quick.update(two.id, text="edited")
    for action in ("forget", "erase"):
        form = {"chosen": [choice(one), choice(two)], "confirmed": "1"}
        assert http.post(action, data=form).status_code == 409
    assert len(quick.search()) == 2


def test_a_refused_edit_cannot_be_resent_over_a_newer_version(http, quick):
    memory = quick.create("original")
    newer = quick.update(memory.id, text="newer")
    answer = http.post(f"memory?id={memory.id}", data={"etag": memory.etag, "text": " "})
    assert f'name="etag" value="{memory.etag}"' in answer.text
    assert quick.all() == [newer]


def test_a_conflict_shows_that_the_user_has_changed(http, quick):
    memory = quick.create("original", user="alice")
    quick.update(memory.id, user="bob")
    form = {"etag": memory.etag, "text": "mine", "user": "alice"}
    assert "User: bob" in http.post(f"memory?id={memory.id}", data=form).text


@pytest.mark.parametrize(("user", "whom"), [("You (owner)", "you"), ("Alice", "Alice")])
def test_adding_says_who_will_see_it(http, user, whom):
    page = http.post("new", data={"text": "a fact", "user": user}, follow_redirects=True)
    assert f"Added. Who sees it: agents that act for {whom}." in page.text


def test_the_page_says_who_sees_a_memory_and_repairs_what_it_can(http, quick):
    view = View(quick, "notes", mapping=NoteMapping())
    state, hidden = view.put((), "k", {"step": 3}), quick.create("hidden", user="alice")
    view.delete((), hidden.id, "alice")
    lost = quick.create("lost", user="bob")
    write_as_other_software(quick, lost.id, turtle("lost"))
    assert "1 document in this store" in http.get("").text

    page = http.get(f"memory?id={state.id}").text
    assert "Only notes/default" in page
    assert "<textarea" not in page
    assert "Agents that act for alice" in http.get(f"memory?id={hidden.id}").text
    assert "No agent" in http.get(f"memory?id={lost.id}").text
    http.post(f"unhide?id={hidden.id}")
    http.post(f"memory?id={lost.id}", data={"etag": quick.get(lost.id).etag, "user": "bob"})
    assert (quick.get(hidden.id).hidden_from, quick.get(lost.id).user) == ((), "bob")


TEXTS = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "@@ -1 +1 @@\n", "-- a\n", "\\"])).map(
    "".join
)


@given(TEXTS, TEXTS)
def test_a_diffs_numbers_lead_to_its_lines(old, new):
    lines = list(diff_lines(old, new))
    assert bool(lines) == (old != new)
    for line in lines:
        assert not line.old or old.split("\n")[line.old - 1] == line.text
        assert not line.new or new.split("\n")[line.new - 1] == line.text


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_erasing_leaves_no_byte_and_a_signal_stops_the_command(home, stop):
    command = [sys.executable, "-m", "solid_memory", "view", "--no-browser"]
    # While this stays open, SQLite tidies nothing by itself.
    with MemoryStore() as agent:
        memory = agent.create("the secret word")
        # A signal that the test run ignores, as under nohup, would be ignored by its child too.
        before = signal.signal(stop, signal.default_int_handler)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            signal.signal(stop, before)
            try:
                address = process.stdout.readline().strip()
                origin = {"Origin": address.rsplit("/", 2)[0]}
                form = {"only": choice(memory), "confirmed": "1"}
                httpx.post(
                    address + "erase", data=form, headers=origin, trust_env=False, timeout=60
                )
                assert files_holding(b"the secret word", home) == []
                process.send_signal(stop)
                assert process.wait(60) == 0
            finally:
                process.kill()


def test_a_port_that_is_taken_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in Cli().error("view", "--port", str(taken.getsockname()[1]))


@pytest.mark.parametrize("way", ["the button", "ticking all"])
def test_erasing_all_of_a_user_takes_what_the_list_does_not_show(http, quick, way):
    files, notes = FileMemory(quick), owner_of("notes")
    put(files, "a.md", "Takes tea\n", notes)
    files.remember(notes, "alice")
    quick.forget(quick.create("Smokes", user="alice").id)
    View(quick, "notes", mapping=NoteMapping()).put(("orders",), "alice", {"note": "Socks"})
    bobs = quick.create("Has a dog", user="bob")
    assert "Erase everything about alice" in http.get("?user=alice").text

    if way == "the button":
        asked = http.post("erase-user?user=alice")
    else:
        asked = http.post("erase?user=alice", data={"all": quick.browse(user="alice").version})
    assert "1 is forgotten" in asked.text
    assert "orders / alice" in asked.text
    partly = http.post("erase-user?user=alice", data={"confirmed": 1})
    assert partly.status_code == 409
    assert "not yet wholly" in partly.text
    assert "solid-memory files erase" in partly.text
    wholly = http.post("erase-user?user=alice", data={"confirmed": 1, "unclaimed": 1})
    put(files, "a.md", "Takes coffee\n", notes)
    assert wholly.status_code == 200
    assert quick.all() == [bobs]
