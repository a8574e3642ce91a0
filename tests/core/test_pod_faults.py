"""A real pod, behind a wire that fails."""

import email.utils
import shutil
import socket
import time

import httpx
import pytest

from solid_memory import (
    AccessError,
    IndeterminateError,
    InvalidInputError,
    MemoryData,
    NotFoundError,
    StorageError,
    View,
)
from tests.support.doubles import NoteMapping, Wire
from tests.support.solid_server import WebId


def fail_once(wire, method, part, status, **headers):
    """For one call, with its retries."""
    left = [4 if status in (429, 503) else 1]

    def around(request, send):
        if request.method == method and part in request.url.path and left[0]:
            left[0] -= 1
            return httpx.Response(status, headers=headers)
        return send(request)

    wire.around = around


def test_an_unreachable_pod_is_an_error(opened):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        store = opened(f"http://127.0.0.1:{unanswered.getsockname()[1]}/m/")
        for call in (store.all, lambda: store.get("x"), lambda: store.create("x")):
            with pytest.raises(StorageError, match="can't reach"):
                call()


def test_a_pod_that_goes_down_gives_no_old_answer_and_drops_no_tombstone(server, opened):
    wire = Wire()
    store = opened(server.container(), client=wire.client())
    made = store.forget(store.create("x").id)
    assert store.all() == [made]
    wire.around = lambda request, send: (
        httpx.Response(503) if request.method == "GET" else send(request)
    )
    for call in (store.all, lambda: store.replace(made.id, MemoryData("revived"))):
        with pytest.raises(StorageError, match="503"):
            call()
    wire.around = None
    assert store.get(made.id) == made


def test_a_lost_reply_is_indeterminate_and_the_write_can_be_repeated(server, opened):
    wire = Wire()
    url = server.container()
    store, other = opened(url, client=wire.client()), opened(url)
    made = store.create("old")
    assert other.all() == [made]

    def lose_reply(request, send):
        response = send(request)
        if request.method == "PUT" and request.url == made.url:
            response.close()
            raise httpx.ReadTimeout("lost")
        return response

    wire.around = lose_reply
    with pytest.raises(IndeterminateError, match=made.id):
        store.forget(made.id)
    wire.around = None
    assert store.forget(made.id).is_forgotten
    assert store.search() == other.search() == []


def test_a_server_without_strong_etags_is_never_overwritten_blindly(server, opened):
    def weaken(request, send):
        response = send(request)
        response.headers["ETag"] = 'W/"weak"'
        return response

    store = opened(server.container(), client=Wire(weaken).client())
    made = store.create("old")
    with pytest.raises(StorageError, match="no strong ETags"):
        store.update(made.id, text="new")
    assert store.get(made.id) == made


def test_a_server_that_answers_every_put_with_201_loses_nothing(server, opened):
    def always_created(request, send):
        response = send(request)
        if request.method == "PUT" and response.is_success:
            response.status_code = 201
        return response

    store = opened(server.container(), client=Wire(always_created).client())
    made = store.create("old")
    assert store.update(made.id, text="new") == store.get(made.id)


@pytest.mark.parametrize(
    ("status", "error"), [(500, StorageError), (401, AccessError), (403, None)]
)
def test_a_failed_read_is_never_taken_for_a_free_key(server, opened, status, error):
    url, wire = server.container(), Wire()
    stores = [opened(url), opened(url, client=wire.client())]
    one, two = (View(store, "notes", mapping=NoteMapping()) for store in stores)
    stores[1].sync()
    fail_once(wire, "GET", one.put(("c",), "k", {"note": "old"}).id, status)
    if error:
        with pytest.raises(error):
            stores[1].all()
    two.put(("c",), "k", {"note": "new"})
    assert [memory.text for memory in stores[0].all()] == ["new"]


def test_a_write_that_an_expired_login_kept_out_of_the_feed_is_announced_later(server, opened):
    url, wire = server.container(), Wire()
    store, other = opened(url, client=wire.client(), auth=WebId("alice")), opened(url)
    made = store.update(store.create("w").id, text="x")
    assert other.search() == [made]
    fail_once(wire, "PUT", "/feed/", 401)
    with pytest.raises(IndeterminateError):
        store.forget(made.id)
    assert store.search() == other.search() == []


def test_a_passing_fault_lets_no_blind_write_drop_a_user(server, opened):
    wire = Wire()
    store = opened(server.container(), client=wire.client())
    made = store.create("old", user="alice")
    fail_once(wire, "GET", made.id, 503)
    with pytest.raises(StorageError):
        store.replace(made.id, MemoryData("new"), assume_not_forgotten=True)
    assert store.get(made.id) == made


@pytest.mark.parametrize("conditional", [False, True])
def test_an_erasure_that_was_cut_short_can_be_repeated(server, opened, conditional):
    wire = Wire()
    url = server.container()
    store = opened(url, client=wire.client(), embedder=lambda texts: [[1.0]] * len(texts))
    made = store.create("x")
    fail_once(wire, *(("PUT", "/erased/") if conditional else ("DELETE", made.id)), 429)
    with pytest.raises(IndeterminateError):
        store.delete(made.id, if_match=made.etag if conditional else None)
    store.delete(made.id, if_match=made.etag if conditional else None)
    assert [path.parent.name for path in server.folder(url).rglob(made.id + "*")] == ["erased"]
    with pytest.raises(NotFoundError):
        opened(url).replace(made.id, MemoryData("late"))


@pytest.mark.parametrize("options", [{"auth": "token"}, {"client": httpx.AsyncClient()}])
def test_the_wrong_kind_of_auth_or_client_is_named(opened, options):
    with pytest.raises(InvalidInputError, match="must be an httpx"):
        opened("https://pod.invalid/m/", **options)


def losing(nth):
    """Loses the reply to the nth write, and calls `meanwhile` then."""

    def around(request, send):
        response = send(request)
        around.writes += request.method in ("PUT", "DELETE")
        if request.method in ("PUT", "DELETE") and around.writes == nth:
            response.close()
            around.meanwhile()
            raise httpx.ReadError("lost")
        return response

    around.writes, around.meanwhile = 0, lambda: None
    return around


@pytest.mark.parametrize("nth", range(1, 15))
def test_whichever_reply_is_lost_nothing_is_doubled_or_in_conflict(server, opened, nth):
    url, fault = server.container(), losing(nth)
    store = opened(url, client=Wire(fault).client(), embedder=lambda texts: [[1.0]] * len(texts))
    other = opened(url)
    other.sync()
    made = store.create("old")
    assert other.all() == [made]
    made = store.update(made.id, text="new", if_match=made.etag)
    assert other.all() == [made]
    store.delete(made.id, if_match=made.etag)
    assert (other.all(), list(server.folder(url).glob("vectors/*"))) == ([], [])
    assert fault.writes > nth


def test_a_lost_reply_and_then_anothers_edit_is_unknown_and_no_conflict(server, opened):
    url, wire = server.container(), Wire()
    store, other = opened(url, client=wire.client()), opened(url)
    made = store.update(store.create("older").id, text="old")
    wire.around = losing(1)
    wire.around.meanwhile = lambda: other.update(made.id, keywords=["k"])
    with pytest.raises(IndeterminateError):
        store.update(made.id, text="new", if_match=made.etag)
    assert [(memory.text, memory.keywords) for memory in store.all()] == [("new", ("k",))]


def test_a_create_that_failed_can_be_repeated(server, opened):
    def lose_all(request, send):
        send(request).close()
        raise httpx.ReadError("lost")

    wire, data = Wire(), [MemoryData(text) for text in ("a", "b", "b")]
    store = opened(server.container(), client=wire.client())
    store.set_owners([])
    wire.around = lose_all
    with pytest.raises(IndeterminateError):
        store.create_many(data)
    wire.around = None
    assert set(store.create_many(data)) == set(store.all())
    store.create("a")
    assert sorted(memory.text for memory in store.all()) == ["a", "a", "b", "b"]


def test_retries_wait_as_asked_and_are_bounded(server, opened, monkeypatch):
    wire, waits, answers = Wire(), [], []
    store = opened(server.container(), client=wire.client())
    made = store.create("x")
    monkeypatch.setattr("solid_memory.solid.http.time.sleep", waits.append)
    wire.around = lambda request, send: answers.pop() if answers else send(request)
    later = email.utils.formatdate(time.time() + 20, usegmt=True)
    answers += [
        httpx.Response(code, headers={"Retry-After": h}) for code, h in ((503, later), (429, "7"))
    ]
    assert store.get(made.id) == made
    assert waits == [7, pytest.approx(19, abs=5)]
    answers += [httpx.Response(503)] * 9
    with pytest.raises(StorageError, match="503"):
        store.get(made.id)
    assert len(answers) == 5
    answers[:] = [httpx.Response(429, headers={"Retry-After": "3600"})]
    with pytest.raises(StorageError, match="wait of 3600 s"):
        store.get(made.id)


def test_a_server_that_ignores_if_match_is_never_overwritten_blindly(server, opened):
    def ignore(request, send):
        request.headers.pop("If-Match", None)
        return send(request)

    store = opened(server.container(), client=Wire(ignore).client())
    made = store.create("old")
    with pytest.raises(StorageError, match="ignores If-Match"):
        store.update(made.id, text="new")
    assert store.get(made.id) == made


def test_offline_reads_are_asked_for_and_marked(server, opened, caplog, monkeypatch):
    url, auth, wire = server.container(), WebId("alice"), Wire()
    auth.webid = auth.iri
    monkeypatch.setattr("solid_memory.backends.pod.backend._OFFLINE_SECONDS", 0)
    store = opened(url, auth=auth, client=wire.client(), offline=True)
    made = store.create("tea")
    wire.around = down = lambda request, send: httpx.Response(503)
    with pytest.raises(StorageError):
        store.all()  # It has never had all of the store.
    wire.around = None
    assert (store.all(), store.as_of) == ([made], None)
    wire.around = down
    assert store.all() == [store.get(made.id)] == [made]
    assert store.as_of is not None
    assert caplog.text.count("its mirror as of") == 1
    for call in (
        store.sync,
        lambda: store.unforget(made.id),
        lambda: View(store, "notes", mapping=NoteMapping()).delete(("c",), "unknown here"),
        lambda: store.forget(made.id),
        opened(url, auth=auth, client=wire.client()).all,
    ):
        with pytest.raises(StorageError):
            call()
    wire.around = None
    assert (store.all(), store.as_of) == ([made], None)


def test_a_repeated_forget_is_announced(server, opened):
    url, wire = server.container(), Wire()
    store, other = opened(url, client=wire.client()), opened(url)
    made = store.update(store.create("w").id, text="x")
    assert other.search() == [made]
    wire.around = lambda request, send: (
        httpx.Response(503) if "/feed/" in request.url.path else send(request)
    )
    with pytest.raises(IndeterminateError):
        store.forget(made.id)
    wire.around = None
    store.forget(made.id)
    assert other.search() == []


def test_a_proxys_404_is_no_empty_store_but_the_pods_own_is(server, opened):
    url, wire = server.container(), Wire()
    store = opened(url, client=wire.client(), max_age=0)
    store.create("x")
    wire.around = lambda request, send: httpx.Response(404)
    with pytest.raises(StorageError, match="not as a pod"):
        store.all()
    wire.around = None
    shutil.rmtree(server.folder(url))
    assert store.all() == []
