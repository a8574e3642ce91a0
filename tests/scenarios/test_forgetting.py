"""A forget covers the text in every copy, and a write that is withheld changes nothing."""

import asyncio

import pytest

from solid_memory import MemoryStore, View
from solid_memory.repository import erasure
from solid_memory_langchain import SolidStore, memory_tools
from tests.guarantees.apps import mem0_with
from tests.support.doubles import NoteMapping, WordEmbedder, turtle, write_as_other_software
from tests.support.mem0 import ALICE as FILTERS, add, texts

ALICE = ("memories", "alice")


def seen_by_agents(store):
    app, mem0 = SolidStore(store), mem0_with(WordEmbedder(), store)
    return {
        *(item.value["text"] for item in app.search(ALICE) + app.search(("memories",))),
        *(item.value["text"] for item in app.search(ALICE, query="pregnant")),
        *texts(mem0.get_all(filters=FILTERS)),
        *texts(mem0.search("pregnant", filters=FILTERS)),
        *(hit.memory.text for hit in store.recall("pregnant", user="alice")),
    }


def test_overwriting_a_record_with_a_forgotten_text_leaves_it_as_it_was(store):
    store.forget(store.create("Lives in Berlin", user="alice").id)
    app, value = SolidStore(store), {"text": "Lives in Madrid", "allergy": "peanuts"}
    app.put(ALICE, "home", value)
    foreign = store.create("Has a dog", user="alice")
    before = store.all()
    app.put(ALICE, "home", {"text": "Lives in Berlin", "allergy": "none"})
    app.put(ALICE, foreign.id, {"text": "Lives in Berlin"})
    assert app.get(ALICE, "home").value == value
    assert app.get(ALICE, foreign.id)
    assert store.all() == before


def test_mem0_says_that_an_update_to_a_forgotten_text_changed_nothing(quick):
    quick.forget(quick.create("Lives in Berlin", user="alice").id)
    mem0 = mem0_with(WordEmbedder(), quick)
    home = add(mem0, "Lives in Madrid")
    assert "not updated" in mem0.update(home, "User lives in Berlin")["message"]
    assert [each["new_memory"] for each in mem0.history(home)] == ["Lives in Madrid"]


def test_the_forget_tool_forgets_every_copy_and_unforget_brings_them_back(store):
    app, mem0 = SolidStore(store), mem0_with(WordEmbedder(), store)
    app.put(ALICE, "a", {"text": "Is pregnant"})
    app.put((*ALICE, "health"), "b", {"text": "is pregnant."})
    add(mem0, "The user is pregnant")
    bobs = store.create("Is pregnant", user="bob")
    before = seen_by_agents(store)

    assert memory_tools(app, user="alice")[2].invoke({"id": "a"}) == "Forgotten."
    assert store.search() == [bobs]
    add_again = mem0.add("User is pregnant", infer=False, **FILTERS)
    app.put((*ALICE, "deeper", "still"), "c", {"text": "Is pregnant"})
    app.put(("users", "alice"), "d", {"text": "Is pregnant"})
    assert add_again["results"] == []
    assert len(store.all()) == 4

    store.unforget(store.search(text="The user", include_forgotten=True)[0].id)
    assert seen_by_agents(store) == before
    assert len(store.search()) == 4


def test_a_copy_that_arrives_later_by_another_way_is_hidden_too(store):
    store.set_owners(["alice"])
    forgotten = store.forget(store.create("Is pregnant", user="alice").id)
    assert seen_by_agents(store) == set()
    copy = store.create("User is pregnant", user="alice")
    write_as_other_software(store, "note", turtle("is pregnant!"))
    edited = store.create("Is tired", user="alice")
    assert seen_by_agents(store) == {"Is tired"}
    store.update(edited.id, text="Is pregnant")
    assert seen_by_agents(store) == set()
    assert SolidStore(store).get(ALICE, copy.id) is None
    assert mem0_with(WordEmbedder(), store).get(copy.id) is None
    store.unforget(forgotten.id)
    assert seen_by_agents(store) == {"Is pregnant", "User is pregnant", "is pregnant!"}


def test_copies_are_hidden_in_a_search_over_many_users(quick):
    app = SolidStore(quick)
    for n in range(20):
        app.put(("memories", f"u{n}"), "k", {"text": "Is pregnant"})
    quick.create("Is pregnant", user="u7", invalidated_at=quick.all()[0].created)
    users = {item.namespace[1] for item in app.search(("memories",), limit=50)}
    assert users == {f"u{n}" for n in range(20)} - {"u7"}


def test_a_retraction_leaves_copies_be(quick):
    view = View(quick, "notes", mapping=NoteMapping())
    for key in "ab":
        view.put((), key, {"note": "Lives in Oslo"}, "alice")
    view.forget(view.get((), "a"), retract=True)
    assert view.get((), "a") is None
    assert view.get((), "b")


@pytest.mark.parametrize("deletes", ["key", "collection"])
def test_a_delete_that_loses_a_race_with_a_forget_keeps_the_tombstone(
    store, elsewhere, monkeypatch, deletes
):
    view = View(store, "notes", mapping=NoteMapping())
    memory = view.put((), "k", {"note": "A secret"}, "alice")
    new_marker = erasure.new_marker

    def forget_first(memory_id):
        elsewhere.forget(memory.id)
        return new_marker(memory_id)

    monkeypatch.setattr(erasure, "new_marker", forget_first)
    view.delete((), "k") if deletes == "key" else view.reset(keep_forgotten=True)
    assert store.get(memory.id).is_forgotten
    assert view.put((), "again", {"note": "A secret"}, "alice") is None


def test_async_mem0_calls_take_effect_in_order():
    from solid_memory_mem0 import AsyncSolidMemory

    async def run(mem0):
        for n in range(20):
            await asyncio.gather(
                mem0.add(f"Fact {n}", infer=False, **FILTERS), mem0.delete_all(**FILTERS)
            )
            _, listed = await asyncio.gather(
                mem0.add("First", infer=False, **FILTERS), mem0.get_all(filters=FILTERS)
            )
            [id] = [each["id"] for each in listed["results"]]
            *_, last = await asyncio.gather(
                mem0.update(id, "Second"), mem0.update(id, "Third"), mem0.get(id)
            )
            assert last["memory"] == "Third"

    with MemoryStore(":memory:") as store:
        asyncio.run(run(AsyncSolidMemory(mem0_with(WordEmbedder(), store).config)))


def test_mem0s_history_leaves_out_a_forgotten_text(quick):
    mem0 = mem0_with(WordEmbedder(), quick)
    mem0.update(home := add(mem0, "Lives in Berlin"), "Lives in Madrid")
    quick.forget(quick.create("Lives in Berlin", user="alice").id)
    assert "Berlin" not in str(mem0.history(home))
