"""`conversation` and `created_at` in a LangGraph value."""

from datetime import UTC, datetime

import pytest

from solid_memory import MemoryStore, conversation_iri, copy_store, in_timezone
from solid_memory_langchain import SolidStore

ALICE = ("memories", "alice")
MARCH = datetime(2024, 3, 1, 9, tzinfo=UTC)


@pytest.fixture
def core():
    with MemoryStore(":memory:", embedder=None) as store:
        yield store


def test_a_value_sets_the_conversation_and_time_and_reads_back_unchanged(core):
    store, before = SolidStore(core), datetime.now(UTC)
    value = {"text": "Likes tea", "conversation": "trip 1", "created_at": "2024-03-01T10:00"}
    store.put(ALICE, "older", {"text": "Likes jam"})
    with in_timezone("+01:00"):
        store.put(ALICE, "k", value)
    [memory], item = core.search(text="tea"), store.get(ALICE, "k")
    assert memory.generated_by == conversation_iri("trip 1", "langgraph/default")
    assert (item.value, item.created_at, memory.created) == (value, MARCH, MARCH)
    assert item.updated_at >= before
    assert [each.key for each in store.search(ALICE)] == ["k", "older"]


def test_overwriting_moves_the_turn_or_takes_it_out_of_its_conversation(core):
    store, url = SolidStore(core), "https://chat.example/1"
    store.put(ALICE, "k", {"text": "a", "conversation": "x", "created_at": "2999-01-01"})
    assert store.get(ALICE, "k").created_at == store.get(ALICE, "k").updated_at
    store.put(ALICE, "k", {"text": "a", "conversation": url, "created_at": MARCH})
    assert [(m.created, m.generated_by) for m in core.all()] == [(MARCH, url)]
    store.put(ALICE, "k", {"text": "a"})
    assert [(m.created, m.generated_by) for m in core.all()] == [(MARCH, None)]


@pytest.mark.parametrize("time", ["soon", 17, None, ["2024"], "0001-01-01T00:00+05:00"])
@pytest.mark.parametrize("name", [7, " ", {"id": 1}])
def test_invalid_fields_are_ordinary_data(core, name, time):
    store, value = SolidStore(core), {"food": "tea", "conversation": name, "created_at": time}
    store.put(ALICE, "k", value)
    [memory] = core.all()
    assert (memory.generated_by, memory.modified) == (None, None)
    assert "created_at" in memory.text
    assert store.get(ALICE, "k").value == value


def test_the_fields_are_neither_rendered_nor_embedded_but_a_transcript_is(core):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return [[1.0, len(text)] for text in texts]

    store = SolidStore(core, index={"embed": embed, "dims": 2})
    store.put(ALICE, "a", {"food": "tea", "conversation": "trip", "created_at": MARCH})
    assert (core.all()[0].text, embedded[-1]) == ("food: tea", '{"food": "tea"}')
    store.put(ALICE, "b", {"mood": "glad", "conversation": "user: I ski\nassistant: Nice"})
    assert "I ski" in core.all()[1].text


def test_a_rendering_that_was_forgotten_with_the_fields_in_it_stays_barred(core):
    core.forget(core.create("conversation: trip\nfood: tea", user="alice").id)
    SolidStore(core).put(ALICE, "k", {"food": "tea", "conversation": "trip"})
    assert core.search() == []


def test_apps_and_private_namespaces_that_use_one_name_have_separate_conversations(core):
    for app, namespace in [("a", ALICE), ("b", ALICE), ("a", ("x", "1")), ("a", ("x", "2"))]:
        SolidStore(core, app=app).put(namespace, "k", {"text": "hi", "conversation": "1"})
    assert len({memory.generated_by for memory in core.all()}) == 4


@pytest.mark.parametrize("first", ["2020-01-01", "2999-01-01"])
def test_copies_follow_an_item_whose_time_was_moved(opened, first):
    source, target = opened(":memory:"), opened(":memory:")
    store = SolidStore(source)
    for text, created in (("one", first), ("two", "2021-01-01"), ("three", "2998-01-01")):
        store.put(("memories", "alice"), "k", {"text": text, "created_at": created})
        assert copy_store(source, target, progress=False).copied == 1
        assert [memory.text for memory in target.all()] == [text]
    store.delete(("memories", "alice"), "k")
    assert copy_store(source, target, progress=False).erased == 1
