"""Access control and faults on a pod."""

import socket
from datetime import UTC, datetime

import httpx
import pytest

from solid_memory import (
    AccessError,
    IndeterminateError,
    MemoryData,
    StorageError,
    parse_memory,
)
from tests.support.doubles import Wire, files_holding
from tests.support.solid_server import WebId

OWNER = "Read Write"


def test_injected_auth_opens_a_private_container_to_its_holder_alone(server, opened, home):
    url = server.container(alice=OWNER)
    made = opened(url, auth=WebId("alice"), allow_public=False).create("zebra")
    by_client = opened(url, client=Wire().client(auth=WebId("alice")), allow_public=False)
    assert by_client.update(made.id, keywords=["k"]).text == "zebra"
    for stranger in (opened(url), opened(url, auth=WebId("mallory"))):
        with pytest.raises(AccessError):
            stranger.all()
        with pytest.raises(AccessError):
            stranger.get(made.id)
        with pytest.raises(AccessError):
            stranger.create("x")
    assert files_holding(b"zebra", home) == []


@pytest.mark.parametrize("modes", [{}, {"alice": OWNER, "public": "Read"}])
def test_nothing_is_written_where_the_public_can_read_it(server, opened, modes):
    url = server.container(**modes)
    careful = opened(url, auth=WebId("alice"), allow_public=False)
    with pytest.raises(AccessError, match="anyone can read"):
        careful.create("zebra")
    assert files_holding(b"zebra", server.folder(url)) == []

    made = opened(url, auth=WebId("alice")).create("zebra")
    careful.forget(made.id)
    careful.delete(made.id)
    assert careful.all() == []


def test_withdrawn_access_is_an_error_and_not_an_old_answer(server, opened):
    url = server.container(alice=OWNER, guest="Read")
    made = opened(url, auth=WebId("alice")).create("x")
    guest = opened(url, auth=WebId("guest"))
    assert guest.all() == [made]
    with pytest.raises(AccessError):
        guest.forget(made.id)
    with pytest.raises(AccessError):
        guest.delete(made.id)
    server.grant(url, alice=OWNER)
    with pytest.raises(AccessError):
        guest.recall("x")


def test_a_write_only_agent_must_vouch_that_a_memory_is_not_forgotten(server, opened):
    url = server.container(alice=OWNER, writer="Write")
    owner = opened(url, auth=WebId("alice"), max_age=0)
    writer = opened(url, auth=WebId("writer"), allow_public=False)
    made = writer.create("first")
    assert owner.all() == [made]

    with pytest.raises(AccessError):
        writer.replace(made.id, MemoryData("second"))
    with pytest.raises(AccessError):
        writer.forget(made.id)
    writer.replace(made.id, MemoryData("second", created=made.created), assume_not_forgotten=True)
    assert [(m.text, m.created) for m in owner.all()] == [("second", made.created)]

    writer.replace(made.id, MemoryData("third", invalidated_at=datetime.now(UTC)))
    assert owner.get(made.id).is_forgotten
    writer.delete(made.id)
    assert owner.all() == []


def test_a_member_that_we_may_not_read_hides_no_other(server, opened):
    url = server.container(alice=OWNER)
    writer = opened(url, auth=WebId("alice"))
    locked, open_one = writer.create("locked"), writer.create("open")
    server.grant(locked.url)
    reader = opened(url, auth=WebId("alice"))
    assert reader.all() == [open_one]
    assert [problem.url for problem in reader.problems()] == [locked.url]
    server.grant(locked.url, alice=OWNER)
    reader.sync()
    assert reader.all() == [locked, open_one]


def test_the_pod_holds_plain_turtle_and_only_memories_at_the_top(server, opened):
    url = server.container()
    store = opened(url, embedder=lambda texts: [[1.0]] * len(texts))
    store.set_owners(["me"])
    store.delete(store.create("gone").id)
    made = store.create("tea", keywords=["k"])
    assert [path.name for path in server.folder(url).glob("*.*")] == [made.id + "$.ttl"]
    found = parse_memory(made.url, server.http.get(made.url).content)
    assert (found.text, found.embedding_ref) == ("tea", made.embedding_ref)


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
