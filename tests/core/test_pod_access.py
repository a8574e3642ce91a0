"""Access control on a pod."""

from datetime import UTC, datetime

import pytest

from solid_memory import (
    AccessError,
    MemoryData,
    View,
    parse_memory,
)
from tests.support.doubles import NoteMapping, Wire, files_holding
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


def test_a_put_after_a_write_only_agents_erasure_is_kept(server, opened):
    url = server.container(alice=OWNER, writer="Write")
    store = opened(url, auth=WebId("alice"))
    view = View(store, "notes", mapping=NoteMapping())
    opened(url, auth=WebId("writer")).delete(view.put(("c",), "k", {"note": "old"}).id)
    assert view.get(("c",), "k") is None
    view.put(("c",), "k", {"note": "new"})
    store.sync()
    assert [memory.text for memory in store.all()] == ["new"]


def test_erasing_reaches_every_identitys_mirror_on_this_machine(server, opened, home):
    url, auth = server.container(), WebId("alice")
    auth.identity = auth.iri
    with opened(url, auth=auth) as hers:
        made = hers.create("zebra")
    assert files_holding(b"zebra", home)
    with opened(url) as anonymous:
        anonymous.delete(made.id)
    assert files_holding(b"zebra", home) == []


def test_no_max_age_turns_the_privacy_check_or_the_first_sync_off(server, opened):
    url = server.container()
    with pytest.raises(AccessError, match="anyone can read"):
        opened(url, max_age=float("inf"), allow_public=False).create("x")
    opened(url).create("one")
    late = opened(url, max_age=float("inf"), client=Wire().client())
    late.create("two")
    assert len(late.all()) == 2


def test_a_container_for_all_who_are_logged_in_counts_as_public(server, opened):
    url = server.container(alice=OWNER)
    rules = server.http.get(url + ".acl", auth=WebId("admin")).text
    everyone = (
        "<#all> a acl:Authorization; acl:agentClass acl:AuthenticatedAgent; acl:mode acl:Read"
    )
    server.put(url + ".acl", f"{rules}\n{everyone}; acl:default <{url}>.")
    with pytest.raises(AccessError, match="logged in can read"):
        opened(url, auth=WebId("admin"), allow_public=False).create("x")
