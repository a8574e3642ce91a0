"""The hazards of mem0's own `Memory`, which `SolidMemory` closes."""

import asyncio
from datetime import date

import pytest
from mem0 import Memory
from mem0.exceptions import VectorStoreError

from examples.minilm import keyless_config, keyless_mem0
from solid_memory import InvalidInputError
from solid_memory_mem0 import AsyncSolidMemory, SolidMemory
from tests.support.doubles import Wire, files_holding
from tests.support.mem0 import ALICE, ScriptedLlm, add, texts


def with_history(kind, path, **config):
    return kind.from_config({**keyless_config(**config), "history_db_path": str(path)})


def test_history_reads_as_mem0s_own_on_any_machine(store, elsewhere):
    def told(mem0, reader):
        id = add(mem0, "Lives in Oslo")
        mem0.update(id, "Lives in Rome")
        mem0.update(id, metadata={"sure": True})
        events, memory = reader.history(id), reader.get(id)
        assert events[-1]["updated_at"] == memory["updated_at"]
        assert {each["created_at"] for each in events} == {memory["created_at"]}
        same = ("old_memory", "new_memory", "event", "is_deleted", "role", "actor_id")
        return [(list(each), [each[name] for name in same]) for each in events]

    plain = keyless_mem0(Memory, location=":memory:")
    assert told(keyless_mem0(location=store), keyless_mem0(location=elsewhere)) == told(
        plain, plain
    )


def test_the_owners_edit_shows_in_the_history(quick):
    mem0 = keyless_mem0(location=quick)
    mem0.update(id := add(mem0, "one"), "two")
    quick.update(quick.all()[0].id, text="three")
    assert [each["new_memory"] for each in mem0.history(id)] == ["one", "two", "three"]
    mem0.update(id, "four")
    assert [each["old_memory"] for each in mem0.history(id)] == [None, "one", "two", "three"]


@pytest.mark.parametrize("how", ["delete", "delete_all", "reset", "owner"])
def test_erased_text_is_in_no_file(location, home, tmp_path, request, how):
    pod = [request.getfixturevalue("server").folder(location)] if "://" in location else []
    llm = ScriptedLlm()
    with with_history(SolidMemory, home / "h.db", location=location, allow_public=True) as mem0:
        id = llm.learn(mem0, "I|hides in|zanzibar")["results"][0]["id"]
        mem0.update(id, "I|hides near|zanzibar")
        assert files_holding(b"zanzibar", home, tmp_path, *pod)
        {
            "delete": lambda: mem0.delete(id),
            "delete_all": lambda: mem0.delete_all(**ALICE),
            "reset": mem0.reset,
            "owner": lambda: mem0.store.delete(mem0.store.search(text="|")[0].id),
        }[how]()
        events = [(each["event"], each["old_memory"]) for each in mem0.history(id)]
        assert events == ([] if how == "owner" else [("DELETE", None)])
    assert files_holding(b"zanzibar", home, tmp_path, *pod) == []


def test_what_plain_mem0_left_in_the_file_goes_too(quick, home):
    with with_history(Memory, home / "h.db", location=quick) as plain:
        ScriptedLlm().learn(plain, "Hides in zanzibar")
        kept = ScriptedLlm().learn(plain, "Lives in Rome", user_id="bob")["results"][0]["id"]
        with with_history(SolidMemory, home / "h.db", location=quick) as mem0:
            mem0.delete_all(**ALICE)
        assert plain.history(kept)[0]["new_memory"] == "Lives in Rome"
    assert files_holding(b"zanzibar", home) == []


@pytest.mark.parametrize("how", ["forget", "delete"])
def test_old_messages_do_not_teach_a_removed_fact_again(store, elsewhere, how):
    mem0, llm = keyless_mem0(location=store), ScriptedLlm()
    llm.learn(mem0, "Hides in Zanzibar")
    store.delete(store.create("Unrelated", user="bob").id)
    llm.learn(mem0, "Plays chess")
    assert "We talked of: Hides in Zanzibar" in llm.prompts[-2]
    [memory] = elsewhere.search(text="Zanzibar")
    getattr(elsewhere, how)(memory.id)
    llm.learn(mem0, "Plays go")
    assert "Zanzibar" not in llm.prompts[-2]
    assert mem0.history(memory.key) == []


def test_a_forgotten_text_is_not_reported_as_added(store):
    store.forget(store.create("Lives in Oslo", user="alice").id)
    mem0 = keyless_mem0(location=store)
    assert texts(ScriptedLlm().learn(mem0, "Lives in Oslo", "Plays chess")) == ["Plays chess"]
    assert texts(mem0.add("Lives in Oslo", infer=False, **ALICE)) == []


@pytest.mark.parametrize(
    "ids",
    [
        {},
        {"user_id": "*"},
        {"user_id": " * "},
        {"user_id": ""},
        {"user_id": "", "agent_id": "a"},
        {"agent_id": "*"},
        {"agent_id": "a", "run_id": "*"},
        {"user_id": "*", "agent_id": "a"},
    ],
)
def test_no_wildcard_wipes_everyone(quick, ids):
    mem0 = keyless_mem0(location=quick)
    add(mem0, "kept", user_id="alice", agent_id="a", run_id="r")
    for call in (mem0.delete_all, lambda **ids: mem0.add("x", infer=False, **ids)):
        with pytest.raises(ValueError, match="id"):
            call(**ids)
    assert len(quick.all()) == 1
    mem0.delete_all(user_id="alice", run_id="*")
    assert quick.all() == []


def test_a_group_cannot_replace_the_user(quick):
    mem0 = keyless_mem0(location=quick)
    add(mem0, "Bob's tea", user_id="bob", metadata={"n": 1})
    add(mem0, "Alice's tea", user_id="alice", metadata={"n": 1})
    for group, expected in (({"user_id": "bob"}, []), ({"n": {"gte": 1}}, ["Alice's tea"])):
        assert texts(mem0.search("tea", filters={**ALICE, "AND": [group]})) == expected


def test_foreign_memories_are_found_by_meaning(store):
    store.create("Has a golden retriever", user="alice")
    mem0 = keyless_mem0(location=store)
    add(mem0, "Works as an accountant")
    assert texts(mem0.search("What pet?", filters=ALICE))[0] == "Has a golden retriever"


def test_the_provider_is_solid_unless_another_is_named():
    config = keyless_config(location=":memory:")
    del config["vector_store"]["provider"]
    assert SolidMemory.from_config(config).store.location == ":memory:"
    with pytest.raises(InvalidInputError, match="migrate"):
        SolidMemory.from_config({**config, "vector_store": {"provider": "qdrant"}})


@pytest.mark.parametrize("kind", [Memory, SolidMemory])
def test_an_update_of_the_metadata_keeps_an_edit_that_raced_it(store, elsewhere, kind):
    mem0 = keyless_mem0(kind, location=store)
    id, embed = add(mem0, "Lives in Oslo"), mem0.embedding_model.embed

    def slow(text, *rest):
        elsewhere.update(elsewhere.all()[0].id, text="Lives in Rome")
        return embed(text, *rest)

    mem0.embedding_model.embed = slow
    mem0.update(id, metadata={"sure": True})
    assert (mem0.get(id)["memory"], mem0.get(id)["metadata"]) == ("Lives in Rome", {"sure": True})
    assert store.all()[0].embedding_ref is None


def test_plain_mem0s_history_carries_on_and_a_reset_spares_other_apps(quick, home):
    with with_history(Memory, home / "h.db", location=quick) as plain:
        plain.update(id := add(plain, "one"), "two")
        plain.db.save_messages([{"role": "user", "content": "hi"}], "user_id=bob")
        with with_history(SolidMemory, home / "h.db", location=quick) as mem0:
            mem0.update(id, "three")
            assert [each["new_memory"] for each in mem0.history(id)] == ["one", "two", "three"]
            mem0.reset()
        assert len(plain.db.get_last_messages("user_id=bob")) == 1


def test_metadata_becomes_json_or_an_error_that_says_why(quick):
    mem0, llm = keyless_mem0(location=quick), ScriptedLlm()
    [added] = llm.learn(mem0, "a", metadata={"on": date(2027, 1, 2), "s": {1}}, **ALICE)["results"]
    assert mem0.get(added["id"])["metadata"] == {"on": "2027-01-02", "s": [1]}
    with pytest.raises(VectorStoreError, match="stored as JSON"):
        llm.learn(mem0, "b", metadata={"odd": object()}, **ALICE)


@pytest.mark.parametrize("config", [{"location": "mine"}, {"vector_store": {"location": "mine"}}])
def test_a_misplaced_location_does_not_open_the_default_store(config):
    with pytest.raises(InvalidInputError, match="settings go in"):
        SolidMemory.from_config(config)


def test_a_search_asks_a_pods_change_feed_once(server, opened):
    url, wire = server.container(), Wire()
    store = opened(url, client=wire.client(), max_age=3600)
    mem0, awaited = keyless_mem0(location=store), keyless_mem0(AsyncSolidMemory, location=store)
    ScriptedLlm().learn(mem0, "I|lives in|Oslo")
    for at, search in enumerate(
        (mem0.search, lambda *a, **k: asyncio.run(awaited.search(*a, **k)))
    ):
        opened(url).create(f"Saw Oslo {at} times", user="alice")
        assert f"Saw Oslo {at} times" in texts(search("oslo", filters=ALICE))
        wire.requests.clear()
        assert search("oslo", filters=ALICE)["relations"]
        assert len(wire.requests) == 2, "the feed's next entry, and the last one that was read"


@pytest.mark.parametrize("kind", [Memory, SolidMemory])
def test_a_fleet_refuses_an_agents_filter_that_would_miss_its_users_memories(tmp_path, kind):
    layout = {"location": lambda user: tmp_path / user, "fallback": tmp_path / "_app"}
    writer, reader = keyless_mem0(kind, **layout), keyless_mem0(kind, **layout)
    add(writer, "Is terse", agent_id="solo")
    for user in ("alice", "bob"):
        add(writer, "Has a cat", user_id=user, agent_id="tutor")
        for call in (
            lambda: reader.search("cat", filters={"agent_id": "tutor"}),
            lambda: reader.get_all(filters={"agent_id": "tutor"}),
            lambda: reader.get_all(filters={"agent_id": "*"}),
            lambda: reader.delete_all(agent_id="tutor"),
        ):
            with pytest.raises(InvalidInputError, match="must name one user"):
                call()
    assert texts(ScriptedLlm().learn(writer, "Is patient", agent_id="tutor")) == ["Is patient"]
    assert texts(reader.get_all(filters={"agent_id": "solo"})) == ["Is terse"]
    assert texts(reader.get_all(filters={**ALICE, "agent_id": "tutor"})) == ["Has a cat"]
