"""Foreign memories come in the shape of the app's own items, or not at all."""

import asyncio
import json

import pytest
from deepagents.backends import StoreBackend
from langgraph.store.base import PutOp

from solid_memory import MemoryStore, compile_filter
from solid_memory_langchain import SolidStore, memory_tools

ALICE, BOB = ("memories", "alice"), ("memories", "bob")
OSLO = "Lives in Oslo"
FOOD = {"food_preference": "pizza"}
SHAPES = [
    ({"text": "a", "sure": True}, {"text": OSLO, "sure": None}),
    ({"data": "a", "tags": ["x"], "n": 2}, {"data": OSLO, "tags": [], "n": 0}),
    ({"memory": "a", "from": {}}, {"memory": OSLO, "from": {}}),
    ({"content": "a", "kind": "fact"}, {"content": OSLO, "kind": ""}),
    (
        {"kind": "Memory", "content": {"content": "a"}},
        {"kind": "Memory", "content": {"content": OSLO}},
    ),
    (FOOD, None),
    ({"content": {"name": "Al"}}, None),
    ({"kind": "Note", "content": {"content": "a"}}, None),
    ({"content": "a file", "encoding": "utf-8"}, None),
]


@pytest.fixture
def foreign(quick):
    return quick.create(OSLO, user="alice")


def shown(store, id, namespace=ALICE):
    """Return a foreign memory's value, after checking that every way to read it agrees."""
    value = getattr(store.get(namespace, id), "value", None)
    for query in (None, "Oslo"):
        found = {item.key: item.value for item in store.search(namespace, query=query)}
        assert found.get(id) == value
    return value


@pytest.mark.parametrize("where", [ALICE, BOB])
@pytest.mark.parametrize(("own", "expected"), SHAPES)
def test_the_shape_is_that_of_the_stored_items(quick, foreign, where, own, expected):
    SolidStore(quick).put(where, "k", own)
    ours = SolidStore(quick)
    assert shown(ours, foreign.id) == expected
    if expected:
        ours.put(ALICE, foreign.id, json.loads(json.dumps(expected).replace("Oslo", "Rome")))
        assert quick.get(foreign.id).text == "Lives in Rome"


def test_the_shape_follows_what_another_process_stores(store, elsewhere):
    id = store.create(OSLO, user="alice").id
    reader, writer = SolidStore(elsewhere), SolidStore(store)
    assert reader.search(ALICE)[0].value == dict.fromkeys(("text", "data", "memory"), OSLO)
    writer.put(BOB, "k", {"data": "a"})
    assert shown(reader, id) == {"data": OSLO}
    writer.put(ALICE, "k", FOOD)
    assert shown(reader, id) is None
    writer.delete(ALICE, "k")
    assert shown(reader, id) == {"data": OSLO}


def test_only_the_names_that_other_users_items_share_are_borrowed(quick, foreign):
    ours = SolidStore(quick)
    ours.put(("dan", "memories"), "k", {"data": "another pattern"})
    ours.put(BOB, "k", {"text": "a", "friends": {"Eve": 1}})
    ours.put(("memories", "cy"), "k", {"text": "a", "friends": {"Fay": 1}})
    assert shown(ours, foreign.id) == {"text": OSLO, "friends": {}}


def test_the_first_user_of_a_tenant_gets_the_shape_of_the_others(quick):
    pattern = [("{tenant}", "{user}", "memories")]
    hers = ("acme", "alice", "memories")
    SolidStore(quick, app="other", shared=pattern).put(hers, "k", {"text": OSLO})
    ours = SolidStore(quick, shared=pattern)
    ours.put(("globex", "bob", "memories"), "k", {"content": "a"})
    assert [item.value for item in ours.search(hers)] == [{"content": OSLO}]


@pytest.mark.parametrize(("own", "expected"), [SHAPES[0], (FOOD, None)])
def test_a_fleet_knows_the_shape_for_a_new_user(tmp_path, own, expected):
    def worker():
        return SolidStore(lambda user: tmp_path / user, fallback=tmp_path / "_app")

    with worker() as ours, MemoryStore(tmp_path / "alice") as hers:
        ours.put(BOB, "k", own)
        id = hers.create(OSLO, user="alice").id
    with worker() as ours:
        assert shown(ours, id) == expected
        assert not any(word in str(ours.store.all()) for word in ("bob", "pizza"))


def test_filters_see_the_values_that_are_shown(quick):
    for n in range(70):
        quick.create(f"fact {n}", user="alice")
    ours = SolidStore(quick)
    filters = [
        *({name: "fact 3"} for name in ("text", "data", "content", "content.content")),
        {"content": {"content": "fact 3"}},
        {"kind": "Memory"},
        {"n": 1},
        {"n": {"$lt": 1}, "data": {"$contains": "6"}},
        {"sure": {"$exists": True}},
        {"$or": [{"sure": True}, {"content": "fact 4"}]},
        {"$not": {"text": {"$exists": True}}},
        {"created_at": {"$gt": "2020-01-01"}},
    ]
    for own in (None, {"content": "a", "n": 1, "created_at": "2019"}, *(s[0] for s in SHAPES)):
        ours.batch([PutOp(ALICE, "k", own)])
        for query in (None, "fact"):
            items = ours.search(ALICE, query=query, limit=100)
            for where in filters:
                found = ours.search(ALICE, query=query, filter=where, limit=100)
                passes = compile_filter(where)
                assert {i.key for i in found} == {i.key for i in items if passes(i.value)}, where


def test_memories_that_are_not_shown_take_no_place_on_a_page(quick):
    ours = SolidStore(quick)
    for n in range(4):
        ours.put(ALICE, str(n), FOOD)
        quick.create(f"fact {n}", user="alice")
    pages = [ours.search(ALICE, limit=2, offset=at) for at in (0, 2, 4)]
    assert [[item.key for item in page] for page in pages] == [["3", "2"], ["1", "0"], []]


def test_a_shape_that_the_app_gives_is_always_used(quick, foreign):
    ours = SolidStore(quick, foreign=lambda memory: {"food_preference": memory.text})
    ours.put(ALICE, "k", FOOD)
    assert shown(ours, foreign.id) == {"food_preference": OSLO}


def test_the_tools_reach_memories_that_are_not_shown(quick, foreign):
    ours = SolidStore(quick)
    ours.put(ALICE, "k", FOOD)
    _, recall, forget = memory_tools(ours, user="alice")
    assert json.loads(recall.invoke({"query": "Oslo"}))[0]["id"] == foreign.id
    asyncio.run(forget.ainvoke({"id": foreign.id}))
    assert quick.get(foreign.id).is_forgotten


@pytest.mark.parametrize("beside", [None, {"text": "a note"}, {"content": "a note"}])
@pytest.mark.parametrize("paths", [[], ["/a.md"]])
def test_deepagents_takes_no_foreign_memory_for_a_file(quick, foreign, paths, beside):
    ours = SolidStore(quick)
    files = StoreBackend(store=ours, namespace=lambda _: ALICE)
    for path in paths:
        files.write(path, "Oslo is cold")
        ours.batch([PutOp(ALICE, "k", beside)])
    found = [
        files.ls("/").entries,
        files.glob("*.md").matches,
        files.grep("Oslo").matches,
        asyncio.run(files.als("/")).entries,
        asyncio.run(files.aglob("*.md")).matches,
        asyncio.run(files.agrep("Oslo")).matches,
    ]
    assert [[each["path"] for each in entries] for entries in found] == [paths] * 6
    assert not any("content" in item.value for item in ours.search(ALICE) if item.key == foreign.id)


def test_a_borrowed_shape_has_none_of_the_names_inside_another_users_fields(quick):
    app = SolidStore(quick)
    app.put(("memories", "alice"), "k", {"text": "Is ill", "conditions": {"asthma": "2019"}})
    quick.create("Takes tea", user="bob")
    quick.create(OSLO, user="alice")
    assert app.search(BOB) == []
    assert app.search(ALICE)[0].value == {"text": OSLO, "conditions": {"asthma": ""}}
