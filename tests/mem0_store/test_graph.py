import asyncio

import pytest
from mem0 import Memory
from mem0.exceptions import LLMError

from examples.minilm import keyless_config, keyless_mem0
from solid_memory import InvalidInputError
from solid_memory_langchain import SolidStore
from solid_memory_mem0 import AsyncSolidMemory, SolidGraphStore, SolidMemory
from tests.support.doubles import stored_bytes, write_as_other_software
from tests.support.mem0 import ALICE, ScriptedLlm, add, texts

OSLO, LISBON, CAT = "I|lives in|Oslo", "I|lives in|Lisbon", "I|has a pet|Tom  Cat"


@pytest.fixture
def llm():
    return ScriptedLlm()


@pytest.fixture
def mem0(store):
    return keyless_mem0(location=store)


def targets(mem0, filters=ALICE):
    return sorted(each["target"] for each in mem0.get_all(filters=filters)["relations"])


def relation(target, relationship="lives_in"):
    return [{"source": "alice", "relationship": relationship, "target": target}]


def test_add_search_and_get_all_give_relations_in_mem0_1s_shapes(mem0, llm, elsewhere):
    reply = llm.learn(mem0, OSLO, CAT, "Likes rain")
    assert len(reply["results"]) == 3
    assert len(llm.prompts) == 2, "one call for the facts, and one for all their relations"
    assert reply["relations"] == {
        "deleted_entities": [],
        "added_entities": [relation("oslo"), relation("tom_cat", "has_a_pet")],
    }
    llm.learn(mem0, "I|lives in|Rome", user_id="bob")
    reader = keyless_mem0(location=elsewhere)
    assert targets(reader) == ["oslo", "tom_cat"]
    assert reader.search("Any animals?", filters=ALICE, top_k=1)["relations"] == [
        {"source": "alice", "relationship": "has_a_pet", "destination": "tom_cat"}
    ]


def test_relations_are_rdf_statements_that_join_within_one_user(store, mem0, llm):
    llm.learn(mem0, "I|has a sister|Eva", "EVA|works at|Acme")
    llm.learn(mem0, "Eva|works at|Initech", user_id="bob")
    query = """SELECT ?employer ?text {
        ?sister rdf:predicate/rdfs:label "has_a_sister"; rdf:object ?eva.
        ?job a mem:MemoryItem; rdf:subject ?eva; rdf:object/rdfs:label ?employer;
            prov:wasDerivedFrom/schema:text ?text }"""
    assert [tuple(map(str, row)) for row in store.graph().query(query)] == [
        ("acme", "EVA|works at|Acme")
    ]


def test_relations_are_private_to_their_app(store, mem0, llm):
    llm.learn(mem0, OSLO)
    other = keyless_mem0(location=store, app="other")
    assert (texts(other.get_all(filters=ALICE)), targets(other)) == ([OSLO], [])
    assert len(SolidStore(store).search(("memories", "alice"))) == 1
    assert [hit.memory.text for hit in store.recall("Oslo")] == [OSLO]
    assert mem0.get(store.search(text="alice lives")[0].id) is None


def test_a_contradicted_relation_is_tombstoned_and_can_become_true_again(store, mem0, llm):
    llm.learn(mem0, OSLO, CAT)
    assert llm.learn(mem0, LISBON)["relations"]["deleted_entities"] == [relation("oslo")]
    assert targets(mem0) == ["lisbon", "tom_cat"]
    assert [m.text for m in store.all() if m.is_forgotten] == ["alice lives in oslo"]
    llm.learn(mem0, OSLO + "!")
    assert llm.learn(mem0, OSLO + "!!")["relations"]["deleted_entities"] == []
    assert targets(mem0) == ["oslo", "tom_cat"]


def test_a_relation_that_the_owner_forgot_stays_forgotten(store, mem0, llm):
    llm.learn(mem0, OSLO)
    store.forget(store.search(text="alice lives")[0].id)
    assert llm.learn(mem0, OSLO + "!")["relations"]["added_entities"] == []
    assert targets(mem0) == []


def test_a_relation_goes_with_the_last_memory_that_states_it(mem0, llm, elsewhere):
    first, _ = llm.learn(mem0, CAT, CAT + "!")["results"]
    mem0.delete(first["id"])
    assert targets(mem0) == ["tom_cat"]
    elsewhere.delete(elsewhere.search(text="|")[0].id)
    assert (targets(mem0), elsewhere.all()) == ([], [])


def test_relations_follow_the_owners_forget_unforget_and_edit(mem0, llm, elsewhere):
    llm.learn(mem0, OSLO)
    [source] = elsewhere.search(text="|")
    elsewhere.forget(source.id)
    assert (targets(mem0), [m.is_forgotten for m in elsewhere.all()]) == ([], [True, True])
    elsewhere.unforget(source.id)
    elsewhere.update(source.id, keywords=["home"])
    assert targets(mem0) == ["oslo"]
    elsewhere.update(source.id, text="Has moved")
    assert (targets(mem0), len(elsewhere.all())) == ([], 1)


@pytest.mark.parametrize("change", ["forget", "edit"])
def test_relations_follow_other_softwares_changes(store, mem0, llm, change):
    llm.learn(mem0, OSLO)
    [source] = store.search(text="|")
    body = stored_bytes(store, source.id)
    if change == "forget":
        body += b"<#it> <http://www.w3.org/ns/prov#invalidatedAtTime> 1."
    else:
        body = body.replace(b"Oslo", b"Rome")
    write_as_other_software(store, source.id, body)
    assert (targets(mem0), store.search(text="oslo")) == ([], [])


def test_relations_go_when_other_software_deletes_their_memory(server, opened, llm):
    store = opened(server.container())
    llm.learn(keyless_mem0(location=store), OSLO)
    server.http.delete(store.search(text="|")[0].url).raise_for_status()
    store.sync()
    assert store.all() == []


def test_a_memory_that_is_erased_while_the_llm_runs_leaves_no_relation(mem0, llm, elsewhere):
    answer = llm.generate_response

    def slow(messages, **options):
        elsewhere.delete_many([memory.id for memory in elsewhere.all()])
        return answer(messages)

    llm.generate_response = slow
    assert llm.learn(mem0, OSLO)["relations"]["added_entities"] == []
    assert elsewhere.all() == []


def test_an_update_draws_the_relations_again(mem0, llm):
    [added] = llm.learn(mem0, CAT)["results"]
    mem0.update(added["id"], metadata={"a": 1})
    assert len(llm.prompts) == 2
    mem0.update(added["id"], "I|has a pet|Rex")
    assert targets(mem0) == ["rex"]


def test_infer_false_calls_no_llm_unless_the_graph_was_asked_for(quick, llm):
    for setting, expected in ((None, []), ({"custom_prompt": "Only homes."}, ["oslo"])):
        mem0 = SolidMemory.from_config({**keyless_config(location=quick), "graph_store": setting})
        mem0.llm = llm
        add(mem0, OSLO)
        assert (targets(mem0), len(llm.prompts)) == (expected, len(expected))
    off = SolidMemory.from_config({**keyless_config(location=quick), "graph_store": False})
    assert "relations" not in off.get_all(filters=ALICE)
    with pytest.raises(ValueError, match="provider"):
        SolidMemory.from_config({**keyless_config(), "graph_store": {"provider": "neo4j"}})


@pytest.mark.parametrize("answer", ["Sorry, no.", "[]", '{"relations": 3}', None, OSError("Oslo")])
def test_a_failed_extraction_loses_no_memory(quick, llm, answer, caplog):
    mem0, facts = keyless_mem0(location=quick), llm.generate_response

    def failing(messages, **options):
        if "knowledge graph about" not in messages[0]["content"]:
            return facts(messages)
        if isinstance(answer, Exception):
            raise answer
        return answer

    llm.generate_response = failing
    reply = llm.learn(mem0, OSLO)
    assert (texts(reply), "LLM" in reply["relations"]["error"]) == ([OSLO], True)
    assert "not their relations" in caplog.text
    assert "Oslo" not in caplog.text
    with pytest.raises(LLMError):
        mem0.graph.add(OSLO, ALICE)


def test_the_graph_store_alone(store, llm):
    plain = Memory.from_config(keyless_config(location=store))
    plain.llm, run = llm, {**ALICE, "run_id": "r"}
    graph = SolidGraphStore(plain, threshold=0.8)
    for text, filters in (
        *[("I|visited|New York City", ALICE)] * 2,
        ("I|likes|New York", ALICE),
        ("I|rents|Flat 12", ALICE),
        ("I|owns|Flat 21", ALICE),
        (OSLO, run),
        (LISBON, run),
        (CAT, {"agent_id": "a"}),
    ):
        graph.add(text, filters)
    graph.delete("I|owns|Flat 21", ALICE)
    assert [each["target"] for each in graph.get_all(ALICE)] == [
        *("lisbon", "flat_12", "new_york_city", "new_york_city")
    ]
    graph.delete_all(run)
    assert len(store.all()) == 4
    with pytest.raises(InvalidInputError, match="everyone"):
        graph.delete_all({"user_id": "*"})
    graph.delete_all(ALICE)
    assert [memory.text for memory in store.all()] == ["user has a pet tom cat"]
    graph.reset()
    assert store.all() == []


def test_the_async_twin(store, llm):
    async def scenario():
        async with keyless_mem0(AsyncSolidMemory, location=store) as mem0:
            added = await llm.learn(mem0, OSLO)
            assert added["relations"]["added_entities"] == [relation("oslo")]
            await mem0.update(id := added["results"][0]["id"], LISBON)
            assert [each["event"] for each in await mem0.history(id)] == ["ADD", "UPDATE"]
            found = await mem0.search("home", filters=ALICE)
            assert found["relations"][0]["destination"] == "lisbon"
            with pytest.raises(InvalidInputError):
                await mem0.delete_all(user_id="*")
            await llm.learn(mem0, CAT, user_id="bob")
            await mem0.delete_all("alice")
            assert await mem0.get_all(filters=ALICE) == {"results": [], "relations": []}
            assert len(store.all()) == 2
            await mem0.reset()

    asyncio.run(scenario())
    assert store.all() == []


def test_no_update_or_delete_all_brings_a_forgotten_relation_back(store, mem0, llm):
    [added] = llm.learn(mem0, OSLO)["results"]
    store.forget(store.search(text="alice lives")[0].id)
    mem0.update(added["id"], OSLO + "!")
    assert targets(mem0) == []
    store.forget(store.search(text="|")[0].id)
    mem0.delete_all(**ALICE)
    llm.learn(mem0, OSLO + "!!")
    assert targets(mem0) == []


def test_another_apps_update_does_not_take_the_relations_over(quick, llm):
    llm.learn(keyless_mem0(location=quick), OSLO)
    other = keyless_mem0(location=quick, app="other")
    other.llm = llm
    other.update(quick.search(text="|")[0].id, LISBON)
    assert [memory.text for memory in quick.all()] == [LISBON]


def test_an_agents_own_facts_neither_read_nor_retract_its_users(quick, llm):
    mem0 = keyless_mem0(location=quick)
    llm.learn(mem0, OSLO, user_id="alice", agent_id="z")
    llm.learn(mem0, LISBON, agent_id="z")
    assert ("oslo" in llm.prompts[-1], targets(mem0)) == (False, ["oslo"])


def test_a_runs_end_leaves_the_same_relation_of_the_user(quick, llm):
    mem0 = keyless_mem0(location=quick)
    mem0.llm = llm
    for filters in ({**ALICE, "run_id": "r"}, ALICE):
        mem0.graph.add(CAT, filters)
    mem0.delete_all(run_id="r")
    assert targets(mem0) == ["tom_cat"]


@pytest.mark.parametrize(
    "more", [{"AND": [{"user_id": "bob"}]}, {"NOT": [ALICE]}, {"org": 2}, {"org": {"gt": 1}}]
)
def test_a_relation_passes_a_filter_only_if_its_memory_does(quick, llm, more):
    mem0, filters = keyless_mem0(location=quick), {"agent_id": "z", **more}
    llm.learn(mem0, "I|has|asthma", user_id="alice", agent_id="z", metadata={"org": 1})
    llm.learn(mem0, "I|has|a cat", user_id="bob", agent_id="z", metadata={"org": 2})
    assert targets(mem0, filters) == ["a_cat"]
    assert [each["source"] for each in mem0.search("has", filters=filters)["relations"]] == ["bob"]
