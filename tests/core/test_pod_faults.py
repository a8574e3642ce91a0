"""A real pod, behind a wire that fails."""

import socket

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


def fail_once(wire, method, part, status):
    def around(request, send):
        if request.method == method and part in request.url.path:
            wire.around = None
            return httpx.Response(status)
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
    made = store.create("x")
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
