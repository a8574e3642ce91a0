import pytest
from mem0 import Memory

from examples.minilm import keyless_mem0
from solid_memory_mem0 import SolidMemory
from tests.support.doubles import files_holding
from tests.support.mem0 import ALICE, ScriptedLlm

pytestmark = pytest.mark.usefixtures("names")
FACTS = ("Lives in Oslo", "Met Eva in Oslo")


def links(mem0, filters=ALICE):
    rows = mem0.entity_store.list(filters=filters)[0]
    return {
        row.payload["data"]: sorted(
            mem0.get(id)["memory"] for id in row.payload["linked_memory_ids"]
        )
        for row in rows
    }


@pytest.mark.parametrize("kind", [Memory, SolidMemory])
def test_entities_last_boost_a_search_and_are_no_memories(store, elsewhere, kind):
    writer = keyless_mem0(kind, location=store)
    for fact in FACTS:
        ScriptedLlm().learn(writer, fact)
    ScriptedLlm().learn(writer, "Likes Oslo", user_id="bob")
    reader = keyless_mem0(kind, location=elsewhere)
    assert links(reader) == {"Oslo": [*FACTS], "Eva": [FACTS[1]]}
    best = reader.search("Who is Eva?", filters=ALICE, explain=True)["results"][0]
    assert (best["memory"], best["score_details"]["entity_boost"]) == (FACTS[1], pytest.approx(0.5))
    assert len(store.list()) == len(store.all()) == 3


def test_entities_follow_their_memory_whoever_changes_it(store, elsewhere):
    mem0 = keyless_mem0(Memory, location=store)
    home, _ = ScriptedLlm().learn(mem0, *FACTS)["results"]
    mem0.update(home["id"], "Lives in Rome")
    assert links(mem0) == {"Rome": ["Lives in Rome"], "Oslo": [FACTS[1]], "Eva": [FACTS[1]]}
    [met] = elsewhere.search(text="Eva")
    elsewhere.forget(met.id)
    assert list(links(mem0)) == ["Rome"]
    elsewhere.unforget(met.id)
    assert len(links(mem0)) == 3
    elsewhere.update(met.id, text="Met someone")
    assert elsewhere.repository.resources.names(f"annexes/{met.id}") == []
    keyless_mem0(Memory, location=elsewhere).delete(home["id"])
    assert links(mem0) == {}


def test_an_erased_memorys_entities_are_in_no_file(location, opened, home, tmp_path, request):
    pod = [request.getfixturevalue("server").folder(location)] if "://" in location else []
    store = opened(location)
    ScriptedLlm().learn(keyless_mem0(Memory, location=store), "Hides in Zanzibar", "Is in Oslo")
    store.delete(store.search(text="Zanzibar")[0].id)
    store.close()
    assert files_holding(b"Zanzibar", home, tmp_path, *pod) == []


def test_two_writers_lose_no_link(store, elsewhere):
    one, two = keyless_mem0(Memory, location=store), keyless_mem0(Memory, location=elsewhere)
    ScriptedLlm().learn(one, FACTS[0])
    late = one.add("Left that city", infer=False, **ALICE)["results"][0]["id"]
    [row] = one.entity_store.list(filters=ALICE)[0]
    ScriptedLlm().learn(two, "Loves Oslo")
    one.entity_store.search("Oslo", [0.0], filters=ALICE)
    row.payload["linked_memory_ids"].append(late)
    one.entity_store.update(row.id, None, row.payload)
    assert links(two) == {"Oslo": ["Left that city", FACTS[0], "Loves Oslo"]}


def test_rows_can_be_changed_deleted_and_reset(names):
    mem0 = keyless_mem0(Memory, location=":memory:")
    ScriptedLlm().learn(mem0, *FACTS)
    rows = mem0.entity_store
    by_name = {row.payload["data"]: row for row in rows.list(ALICE)[0]}
    oslo = by_name["Oslo"]
    rows.update(oslo.id, payload={**oslo.payload, "data": "OSLO"})
    rows.delete(by_name["Eva"].id)
    assert (links(mem0), rows.get(by_name["Eva"].id)) == ({"OSLO": [*FACTS]}, None)
    rows.reset()
    assert (links(mem0), len(mem0.get_all(filters=ALICE)["results"])) == ({}, 2)
