import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from mem0 import AsyncMemory, Memory

from examples.minilm import keyless_config
from solid_memory import InvalidInputError, NotFoundError, PluginError
from solid_memory_mem0 import SolidVectorStore, register
from tests.support.mem0 import ALICE, add, texts


def plain(**config):
    return Memory.from_config(keyless_config(**config))


def test_a_memorys_whole_life(store, elsewhere):
    writer, reader = plain(location=store), plain(location=elsewhere)
    id = add(writer, "Has a golden retriever", user_id="alice", metadata={"topic": "home"})
    add(writer, "Works as an accountant")
    add(writer, "Has a poodle", user_id="bob")
    found = reader.search("What pet?", filters=ALICE)["results"][0]
    assert (found["id"], found["metadata"]) == (id, {"topic": "home"})

    writer.update(id, "Has a tabby cat")
    assert reader.get(id)["memory"] == texts(reader.search("feline", filters=ALICE))[0]
    assert reader.get(id)["created_at"] == found["created_at"]
    writer.delete(id)
    assert reader.get(id) is None
    writer.delete_all(user_id="alice")
    assert [memory.text for memory in store.all()] == ["Has a poodle"]
    writer.reset()
    assert store.all() == []


def test_async_memory_works(store):
    async def scenario():
        mem0 = AsyncMemory(plain(location=store).config)
        await mem0.add("Has a poodle", user_id="alice", infer=False)
        found = await mem0.search("dog", filters=ALICE)
        await mem0.reset()
        return found

    assert texts(asyncio.run(scenario())) == ["Has a poodle"]
    assert store.all() == []


def test_inference_sees_foreign_memories_and_cannot_bring_back_a_forgotten_one(store):
    store.create("Is vegetarian", user="alice")
    store.forget(store.create("Lives in Oslo", user="alice").id)
    mem0, prompts = plain(location=store), []

    def scripted(messages, **options):
        prompts.append(messages[-1]["content"])
        facts = ("Is vegetarian", "Lives in Oslo", "Plays chess")
        return json.dumps({"memory": [{"text": fact} for fact in facts]})

    mem0.llm.generate_response = scripted
    mem0.add("Some chat", user_id="alice")
    assert "Is vegetarian" in prompts[0]
    assert "Oslo" not in prompts[0]
    assert sorted(texts(mem0.get_all(filters=ALICE))) == ["Is vegetarian", "Plays chess"]


def test_foreign_memories_rank_among_mem0s_own(store):
    mem0 = plain(location=store)
    add(mem0, "Her favourite food is ramen")
    add(mem0, "Drives an old car")
    store.create("Is allergic to peanuts", user="alice")
    store.create("Collects stamps", user="alice")
    assert texts(mem0.search("Is she allergic to any food?", filters=ALICE))[:2] == [
        "Is allergic to peanuts",
        "Her favourite food is ramen",
    ]
    assert texts(mem0.search("What does she like to eat?", filters=ALICE))[0].endswith("ramen")
    assert texts(mem0.search("peanuts", filters={"user_id": "*"}, threshold=0))[0].endswith("ramen")


def test_the_owners_edit_shows_and_is_still_found(store):
    mem0 = plain(location=store)
    id = add(mem0, "Lives in Oslo")
    before = mem0.get(id)
    [memory] = store.all()
    assert "Oslo" not in memory.native
    assert before["hash"] not in memory.native
    store.update(memory.id, text="Lives in Lisbon")
    after = mem0.get(id)
    assert after["hash"] != before["hash"]
    assert after["updated_at"] > before["updated_at"]
    assert texts(mem0.search("Lisbon", filters=ALICE)) == ["Lives in Lisbon"]


def test_a_runs_end_neither_hides_foreign_memories_nor_shares_its_scratch(store):
    store.create("Takes green tea", user="alice")
    mem0, other = plain(location=store), plain(location=store, app="other")
    run = {"user_id": "alice", "run_id": "r1"}
    add(mem0, "Ordered tea just now", **run)
    assert len(texts(mem0.search("tea", filters=run))) == 2
    assert texts(mem0.get_all(filters=run)) == ["Ordered tea just now"]
    assert texts(other.get_all(filters=ALICE)) == ["Takes green tea"]
    mem0.delete_all(**run)
    assert texts(mem0.get_all(filters=ALICE)) == ["Takes green tea"]


def test_a_memory_is_shared_until_it_expires(store):
    mem0, other = plain(location=store), plain(location=store, app="other")
    today = datetime.now(UTC).date()
    old = add(mem0, "An old coupon", user_id="alice", expiration_date=today - timedelta(days=1))
    add(mem0, "A coupon", user_id="alice", expiration_date=today + timedelta(days=1))
    assert texts(mem0.get_all(filters=ALICE)) == ["A coupon"]
    assert len(texts(mem0.search("coupon", filters=ALICE, show_expired=True))) == 2
    assert texts(other.search("coupon", filters=ALICE, show_expired=True)) == ["A coupon"]
    assert other.get(store.search(text="old")[0].id) is None
    mem0.update(old, expiration_date=None)
    assert len(texts(other.get_all(filters=ALICE))) == 2


def test_a_collection_may_be_named_like_an_entity_collection(store):
    add(plain(location=store, collection_name="legal_entities"), "kept")
    assert [memory.text for memory in store.all()] == ["kept"]


def test_moved_private_names_give_the_versions_that_work(monkeypatch):
    monkeypatch.delattr("mem0.utils.factory.VectorStoreFactory.provider_to_class")
    with pytest.raises(PluginError, match=r"works with 2\.2"):
        register()


PAYLOADS = {
    "a": {"user_id": "u", "n": 1, "tags": ["x", "y"], "m": {"k": "Tea"}, "at": "2026-01-02"},
    "b": {"user_id": "u", "n": 2, "tags": ["y"]},
    "c": {"user_id": "v"},
}


@pytest.fixture
def rows(store):
    rows = SolidVectorStore(location=store)
    payloads = [{"data": f"note {key}", **payload} for key, payload in PAYLOADS.items()]
    rows.insert([[1, 0], [1, 1], [0, 1]], payloads, list(PAYLOADS))
    return rows


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (None, "abc"),
        ({"user_id": "u"}, "ab"),
        ({"user_id": "*"}, "abc"),
        ({"user_id": ["u", "v"]}, "abc"),
        ({"user_id": {"eq": "v"}}, "c"),
        ({"user_id": "u", "AND": [{"user_id": "v"}]}, ""),
        ({"n": "*"}, "ab"),
        ({"n": {"ne": 1}}, "b"),
        ({"n": {"nin": [2]}}, "a"),
        ({"n": {"gte": 1, "lt": 2}}, "a"),
        ({"tags": "x"}, "a"),
        ({"tags": {"ne": "x"}}, "b"),
        ({"m.k": {"icontains": "tea"}}, "a"),
        ({"at": {"gt": "2026-01-01T23:00:00Z"}}, "a"),
        ({"OR": [{"n": 2}, {"user_id": "v"}]}, "bc"),
        ({"$not": [{"n": 1}, {"user_id": "v"}]}, "b"),
    ],
)
def test_filters_apply_to_listing_and_both_searches(rows, filters, expected):
    for found in (
        rows.list(filters)[0],
        rows.search("", [1, 0], filters=filters),
        rows.keyword_search("note", filters=filters),
    ):
        assert "".join(sorted(row.id for row in found)) == expected


def test_the_vector_store_contract(rows):
    assert [(row.id, round(row.score, 2)) for row in rows.search("", [1, 0], 2)] == [
        ("a", 1),
        ("b", 0.71),
    ]
    assert [row.id for row in rows.search("", [1, 0], 1, {"user_id": "v"})] == ["c"]
    batch = rows.search_batch(["", ""], [[1, 0], [0, 1]])
    assert [[row.id for row in found] for found in batch] == [["a"], ["c"]]
    rows.get("a").payload["n"] = 9
    rows.update("a", payload={**rows.get("a").payload, "new": True})
    rows.update("c", vector=[2, 0])
    assert [row.score for row in rows.search("", [1, 0], 2)] == [1, 1]
    assert rows.get("a").payload == {"data": "note a", "new": True, **PAYLOADS["a"]}
    assert (rows.list({"user_id": "nobody"}), rows.list_cols()) == ([[]], ["mem0"])
    with pytest.raises(NotFoundError):
        rows.update("missing", [1, 0], {"data": "x"})
    with pytest.raises(InvalidInputError, match="no filter operator 'like'"):
        rows.list({"n": {"like": 1}})
