from datetime import UTC, datetime

import httpx
import pytest

from examples.minilm import keyless_mem0
from solid_memory import MemoryData, copy_store, hookimpl
from solid_memory_langchain import SolidStore
from solid_memory_letta import LettaError
from tests.support.doubles import write_as_other_software
from tests.support.letta_agent import Agent

pytestmark = pytest.mark.letta
PULLED, PUSHED = ("pulled", "passage"), ("pushed", "passage")


def is_listing(request):
    return request.method == "GET" and request.url.path.endswith("/archival-memory")


def is_addition(request):
    return request.method == "POST" and request.url.path.endswith(("/passages", "/batch"))


def test_a_fact_from_mem0_comes_back_from_the_agents_archival_search(letta, store, elsewhere):
    mem0, agent = keyless_mem0(location=store), Agent(letta, store)
    mem0.add("Is allergic to peanuts", user_id="alice", infer=False)
    mem0.add("Is allergic to dust", user_id="bob", infer=False)
    mem0.add("Is allergic to this run", user_id="alice", run_id="1", infer=False)
    agent.sync()
    found = agent.use("archival_memory_search", query="allergic")
    assert "Is allergic to peanuts" in found
    assert agent.texts() == ["Is allergic to peanuts"]

    agent.note("Had a cold in May")
    assert agent.sync(elsewhere) == [PULLED]
    assert agent.sync() == []
    found = mem0.search("cold", filters={"user_id": "alice"})["results"]
    assert [hit["memory"] for hit in found].count("Had a cold in May") == 1
    assert len(store.search(text="peanuts")) == 1


def test_1000_passages_sync_whole_and_a_second_sync_writes_nothing(agent):
    agent.note("own 0")
    own, foreign = [f"own {n}" for n in range(1000)], [f"foreign {n}" for n in range(260)]
    agent.client.archives.passages.with_raw_response.create_many(
        agent.passages()[0]["archive_id"], passages=[{"text": text} for text in own[1:]]
    )
    agent.store.create_many(MemoryData(text, user="alice") for text in foreign)
    assert agent.sync() == [PULLED] * 1000 + [PUSHED] * 260
    stored = [memory.text for memory in agent.store.search(user="alice")]
    assert sorted(set(stored) - {agent.memory().text}) == agent.texts() == sorted(own + foreign)
    assert len(stored) == 1261
    agent.assert_idle()


def test_an_edit_replaces_the_passage_and_keeps_its_time_tags_and_metadata(agent):
    agent.note("Plays chess")
    archive, then = agent.passages()[0]["archive_id"], datetime(2020, 5, 1, tzinfo=UTC)
    agent.client.archives.passages.create(
        archive, text="Had a cold", tags=["health"], metadata={"by": 1}, created_at=then.isoformat()
    )
    cat = agent.store.create("Has a cat", user="alice")
    agent.sync()
    [cold] = agent.store.search(keywords=["health"], until=then)

    agent.store.update(cold.id, text="Had the flu")
    agent.store.update(cat.id, text="Has a\0 dog </value>")
    assert agent.sync() == [PUSHED, PUSHED]
    assert agent.texts() == ["Had the flu", "Has a dog </value>", "Plays chess"]
    flu = agent.passages()[0]
    assert (flu["tags"], flu["metadata"]["by"]) == (["health"], 1)
    assert datetime.fromisoformat(flu["created_at"]) == then
    agent.assert_idle()


def test_a_passage_missing_from_two_listings_is_forgotten_or_if_foreign_hidden(agent):
    agent.note("Had a cold in May")
    cat = agent.store.create("Has a cat", user="alice")
    agent.sync()
    [cold] = agent.store.search(text="cold")
    for text in agent.texts():
        agent.delete(text)
    assert agent.sync() == []
    assert agent.sync() == [("forgotten", "passage"), ("hidden", "passage")]
    assert agent.store.get(cold.id).is_forgotten
    assert SolidStore(agent.store).get(("memories", "alice"), cat.id) is not None
    agent.assert_idle()

    agent.note("Had a cold in May")
    agent.store.unhide(cat.id)
    assert agent.sync() == [PULLED, PUSHED]


@pytest.mark.parametrize(("kept", "pages"), [(0, 0), (2, 1), (1, 99)])
def test_a_short_or_empty_listing_deletes_and_duplicates_nothing(agent, kept, pages):
    def short(request):
        if is_listing(request):
            is_cut = "after" in request.url.params and pages == 1
            page = [] if is_cut else httpx.get(request.url, trust_env=False).json()[:kept]
            return httpx.Response(200, json=page)
        return None

    for n in range(2):
        agent.note(f"own {n}")
        agent.store.create(f"foreign {n}", user="alice")
    agent.sync()
    before = agent.texts(), agent.store.search()
    agent.wire.before = short
    for _ in range(3):
        assert agent.sync() == ([] if pages > 1 else [("refused", "archive")])
    assert (agent.texts(), agent.store.search()) == before


def test_a_passage_deleted_under_the_listing_does_not_end_it(agent):
    def delete_the_cursor(request):
        if is_listing(request) and "after" not in request.url.params:
            agent.wire.before = lambda request: None
            first = httpx.get(request.url, trust_env=False).json()[:2]
            agent.delete(first[0]["text"])
            return httpx.Response(200, json=first)
        return None

    for n in range(4):
        agent.note(f"own {n}")
    agent.wire.before = delete_the_cursor
    assert agent.sync() == [PULLED] * 3


def test_what_either_side_refuses_is_reported_and_tried_again(agent, plugin, opened):
    class NoPasswords:
        @hookimpl
        def solid_memory_write_policies(self):
            return {"no": lambda write: "a password" if "password" in write.memory.text else None}

    for text in ("Her password is long", "Plays chess"):
        agent.note(text)
    for text in ("Has a cat", "Has a secret", "Has a dog"):
        agent.store.create(text, user="alice")
    plugin(NoPasswords())
    agent.server.model.refuses = "secret"
    done = agent.sync(opened(agent.store.location))
    assert done == [PULLED, PUSHED, PUSHED, *[("refused", "passage")] * 2]
    assert not any(word in repr(agent.report) for word in ("secret", "is long"))

    agent.server.model.refuses = None
    assert agent.sync() == [PULLED, PUSHED]
    assert len(agent.texts()) == 5


def test_nothing_echoes_after_a_crash_or_when_two_machines_push_at_once(agent, opened):
    def die(request):
        if is_addition(request):
            raise httpx.ReadError("cut")

    def race(request):
        if is_addition(request):
            agent.wire.before = lambda request: None
            agent.sync(opened(agent.store.location))

    agent.store.create("Has a cat", user="alice")
    agent.wire.after = die
    with pytest.raises(LettaError):
        agent.sync()
    agent.wire.after = lambda request: None
    assert agent.sync() == []

    agent.store.create("Has a dog", user="alice")
    agent.wire.before = race
    agent.sync()
    assert agent.sync() == [("removed", "passage")]
    assert agent.texts() == ["Has a cat", "Has a dog"]
    assert len(agent.store.search(text="Has a")) == 2
    agent.assert_idle()


def test_a_passage_stays_if_its_memory_is_damaged_or_the_store_is_another(agent, quick):
    agent.note("Had a cold in May")
    agent.store.create("Has a cat", user="alice")
    agent.sync()
    write_as_other_software(agent.store, agent.store.search(text="cold")[0].id, "not Turtle")
    assert agent.sync() == [("refused", "passage")]
    assert agent.sync(quick).count(PULLED) == 1
    assert agent.texts() == ["Had a cold in May", "Has a cat"]


def test_an_archive_of_two_users_is_given_no_ones_memories(agent, new_agent):
    agent.note("Had a cold in May")
    agent.store.create("Has a cat", user="alice")
    agent.store.create("Has a dog", user="bob")
    agent.sync()
    bobs = new_agent(user="bob")
    agent.client.agents.archives.attach(agent.passages()[0]["archive_id"], agent_id=bobs.id)
    bobs.sync()
    agent.sync()
    assert bobs.texts() == ["Had a cold in May"]

    agent.erase_state(settings_too=True)
    agent.sync()
    assert bobs.texts() == ["Had a cold in May"]
    assert agent.store.search(text="cold")[0].private


def test_erasing_a_user_reaches_what_an_archive_held_before_another_joined(agent, new_agent):
    agent.note("Had a cold in May")
    agent.sync()
    bobs = new_agent(user="bob")
    agent.client.agents.archives.attach(agent.passages()[0]["archive_id"], agent_id=bobs.id)
    bobs.note("Plays chess")
    bobs.sync()
    agent.erase_state(settings_too=True)
    agent.sync(shared=True)
    labels = {m.text: (m.user, m.private) for m in agent.store.all() if m.text in agent.texts()}
    assert labels == {"Had a cold in May": ("alice", True), "Plays chess": (None, True)}

    agent.sync(user="ann", was="alice")
    agent.store.delete_many([each.id for each in agent.store.search(user="ann")])
    bobs.sync()
    assert bobs.texts() == ["Plays chess"]


def test_an_archive_is_shared_only_once_all_its_agents_are_the_users(agent, new_agent):
    agent.note("Had a cold in May")
    other = new_agent(memory_blocks=[])
    agent.client.agents.archives.attach(agent.passages()[0]["archive_id"], agent_id=other.id)
    agent.store.create("Has a cat", user="alice")
    assert agent.sync() == [("refused", "archive")]
    assert other.id in agent.report.refused[0].reason
    assert other.texts() == ["Had a cold in May"]
    assert other.sync() == [PULLED, PUSHED]


def test_a_copy_of_the_store_makes_no_twin_of_a_memory_that_it_lacks(agent, quick):
    copy_store(agent.store, quick)
    cat = agent.store.create("Has a cat", user="alice")
    assert (agent.sync(), agent.sync(quick), agent.texts()) == ([PUSHED], [], ["Has a cat"])
    copy_store(quick, agent.store)
    agent.store.delete(cat.id)
    agent.sync()
    assert (agent.texts(), agent.store.search(text="cat")) == ([], [])


def test_an_idle_sync_needs_five_requests(agent):
    agent.store.create_many(MemoryData(f"Has {n} cats", user="alice") for n in range(3))
    agent.sync()
    agent.wire.requests = 0
    agent.assert_idle()
    assert agent.wire.requests == 5


def test_agents_of_different_apps_learn_from_each_other(agent, new_agent):
    agent.note("Had a cold in May")
    agent.sync()
    same, other = new_agent(memory_blocks=[]), new_agent(memory_blocks=[])
    same.sync()
    other.sync(app="travel")
    assert (same.texts(), other.texts()) == ([], ["Had a cold in May", agent.block().value])
