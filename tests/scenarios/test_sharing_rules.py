"""Each sharing rule, from each framework to each other."""

import itertools
import uuid

import pytest
from langgraph.store.base import ensure_embeddings
from mem0 import Memory

from examples.minilm import keyless_mem0
from solid_memory_langchain import SolidStore, SolidVectorStore
from tests.support.doubles import WordEmbedder, turtle, write_as_other_software


class LangGraph:
    def __init__(self, store, **options):
        self.store = SolidStore(store, **options)

    def write(self, text, user="alice", key=None):
        self.store.put(self._namespace(user), key or str(uuid.uuid4()), {"text": text})

    def sees(self, user="alice"):
        return {item.value["text"]: item.key for item in self.store.search(self._namespace(user))}

    def get(self, key):
        item = self.store.get(self._namespace("alice"), key)
        return item and item.value["text"]

    def delete(self, key):
        self.store.delete(self._namespace("alice"), key)

    def reset(self):
        self.store.view.reset()

    def _namespace(self, user):
        return ("memories", user) if user else ("state",)


class Mem0:
    def __init__(self, store, **options):
        self.memory = keyless_mem0(Memory, location=store, **options)
        self.delete, self.reset = self.memory.delete, self.memory.reset

    def write(self, text, user="alice", key=None):
        if key and self.get(key):
            self.memory.update(key, text)
        else:
            self.memory.add(text, infer=False, **self._ids(user))

    def sees(self, user="alice"):
        found = self.memory.get_all(filters=self._ids(user))["results"]
        return {each["memory"]: each["id"] for each in found}

    def get(self, key):
        return (self.memory.get(key) or {}).get("memory")

    def _ids(self, user):
        return {"user_id": user} if user else {"agent_id": "bot"}


class Documents:
    def __init__(self, store, **options):
        embeddings = ensure_embeddings(WordEmbedder())
        self.of = lambda user="alice": SolidVectorStore(embeddings, store, user=user, **options)
        self.reset = self.of().delete_collection

    def write(self, text, user="alice", key=None):
        self.of(user).add_texts([text], ids=[key])

    def sees(self, user="alice"):
        return {each.page_content: each.id for each in self.of(user).similarity_search("x", 99)}

    def get(self, key):
        return next((each.page_content for each in self.of().get_by_ids([key])), None)

    def delete(self, key):
        self.of().delete([key])


@pytest.fixture(
    params=itertools.permutations([LangGraph, Mem0, Documents], 2),
    ids=lambda pair: "-".join(kind.__name__ for kind in pair),
)
def kinds(request):
    return request.param


@pytest.fixture
def origin(kinds, store):
    app = kinds[0](store)
    app.write("tea")
    return app


@pytest.fixture
def other(kinds, elsewhere):
    return kinds[1](elsewhere)


def test_who_sees_what(kinds, store, origin, other):
    origin.write("his", user="bob")
    origin.write("state", user=None)
    kinds[0](store, app="closed", shared=False).write("unshared")
    store.create("the owner's")
    assert [list(other.sees(user)) for user in ("alice", "bob", "*", None)] == [
        *(["tea"], ["his"], [], [])
    ]
    assert other.get(other.sees()["tea"]) == "tea"
    assert [other.get(store.search(text=text)[0].id) for text in ("state", "unshared")] == [
        None
    ] * 2
    assert kinds[1](store, shared=False).sees() == {}
    store.set_owners(["alice"])
    assert (sorted(other.sees()), list(other.sees("bob"))) == (["tea", "the owner's"], ["his"])


def test_a_memory_that_lost_its_labels_is_no_ones(store, elsewhere, origin, other):
    store.set_owners(["alice"])
    write_as_other_software(store, store.all()[0].id, turtle("tea"))
    elsewhere.sync()
    assert origin.sees() == other.sees() == {}
    assert len(store.problems()) == 1


def test_a_foreign_edit_shows_in_the_origin_under_its_own_key(store, origin, other):
    key = origin.sees()["tea"]
    other.write("wine", key=other.sees()["tea"])
    assert origin.sees() == {"wine": key}
    assert store.all()[0].embedding_ref is None


def test_only_the_origins_delete_or_reset_erases(store, origin, other):
    origin.write("wine")
    other.delete(other.sees()["tea"])
    other.write("own")
    store.forget(store.search(text="own")[0].id)
    other.reset()
    assert (list(other.sees()), sorted(origin.sees())) == (["wine"], ["tea", "wine"])
    origin.delete(origin.sees()["wine"])
    assert [memory.text for memory in store.all()] == ["tea"]


def test_nothing_revives_a_forgotten_memory(store, origin, other):
    keys = {app: app.sees()["tea"] for app in (origin, other)}
    store.forget(store.all()[0].id)
    for app, key in keys.items():
        app.write("Tea.", key=key)
        app.write("tea")
        assert (app.sees(), app.get(key)) == ({}, None)
    origin.write("wine", key=keys[origin])
    assert list(other.sees()) == ["wine"]


def test_erasing_takes_everything_and_leaves_a_marker(store, origin, other):
    [memory], key = store.all(), other.sees()["tea"]
    store.delete(memory.id)
    assert (origin.sees(), other.sees(), other.get(key)) == ({}, {}, None)
    names = store.repository.resources.names("")
    assert [name for name in names if memory.id in name] == [f"erased/{memory.id}"]
