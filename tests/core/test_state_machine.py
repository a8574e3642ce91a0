"""The store against a plain dict, through two handles that must always agree."""

import dataclasses
import itertools

import httpx
import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from solid_memory import ConflictError, MemoryData, MemoryStore, NotFoundError, search_memories

WORDS = ["tea", "wine", "lisbon", "oslo"]
texts = st.lists(st.sampled_from(WORDS), max_size=3).map(" ".join) | st.text(max_size=6)
users = st.sampled_from([None, "alice", "bob"])
tags = st.lists(st.sampled_from("abc"), unique=True, max_size=2).map(tuple)
handles = st.sampled_from([0, 1])
conditions = st.sampled_from(["none", "current", "stale"])


@dataclasses.dataclass
class Expected:
    text: str
    user: str | None
    keywords: tuple
    created: object
    is_forgotten: bool = False

    @classmethod
    def of(cls, memory):
        return cls(*(getattr(memory, field.name) for field in dataclasses.fields(cls)))


class Machine(RuleBasedStateMachine):
    ids = Bundle("ids")

    def __init__(self, location, client):
        super().__init__()
        self.open = lambda handle: MemoryStore(
            location, embedder=None, allow_public=True, client=client if handle else None
        )
        self.stores = [self.open(0), self.open(1)]
        self.model = {}
        self.numbers = itertools.count()

    def unique(self, text):
        """A forget covers every copy of a text, which other tests check, so this makes none."""
        return f"{next(self.numbers)} {text}"

    def teardown(self):
        for store in self.stores:
            store.close()

    def change(self, handle, id, condition, write, **effect):
        store = self.stores[handle]
        if id not in self.model:
            with pytest.raises(NotFoundError):
                write(store, None)
        elif condition == "stale":
            with pytest.raises(ConflictError):
                write(store, "stale")
        else:
            etag = self.stores[1 - handle].get(id).etag if condition == "current" else None
            self.model[id] = dataclasses.replace(self.model[id], **effect)
            assert Expected.of(write(store, etag)) == self.model[id]

    @rule(
        target=ids,
        handle=handles,
        rows=st.lists(st.tuples(texts, users, tags), min_size=1, max_size=3),
    )
    def create(self, handle, rows):
        rows = [(self.unique(text), *rest) for text, *rest in rows]
        made = self.stores[handle].create_many(
            MemoryData(text, user=user, keywords=keywords) for text, user, keywords in rows
        )
        for memory, row in zip(made, rows, strict=True):
            self.model[memory.id] = Expected(*row, memory.created)
        return multiple(*(memory.id for memory in made))

    @rule(handle=handles, id=ids, condition=conditions, text=texts)
    def update(self, handle, id, condition, text):
        text = self.unique(text)

        def write(store, etag):
            return store.update(id, text=text, if_match=etag)

        self.change(handle, id, condition, write, text=text)

    @rule(handle=handles, id=ids, condition=conditions, text=texts, keywords=tags)
    def replace(self, handle, id, condition, text, keywords):
        text = self.unique(text)

        def write(store, etag):
            return store.replace(id, MemoryData(text, keywords=keywords), if_match=etag)

        self.change(handle, id, condition, write, text=text, keywords=keywords)

    @rule(handle=handles, id=ids, condition=conditions, forget=st.booleans())
    def forget_or_unforget(self, handle, id, condition, forget):
        def write(store, etag):
            return (store.forget if forget else store.unforget)(id, if_match=etag)

        self.change(handle, id, condition, write, is_forgotten=forget)

    @rule(handle=handles, id=ids)
    def delete(self, handle, id):
        self.stores[handle].delete(id)
        self.model.pop(id, None)

    @rule(handle=handles)
    def reopen(self, handle):
        self.stores[handle].close()
        self.stores[handle] = self.open(handle)

    @rule(handle=handles, id=ids)
    def get(self, handle, id):
        memory = self.stores[handle].get(id)
        assert (memory and Expected.of(memory)) == self.model.get(id)

    @rule(handle=handles, word=st.sampled_from(WORDS), user=users, keywords=tags, all=st.booleans())
    def search_and_recall(self, handle, word, user, keywords, all):
        store = self.stores[handle]
        filters = {"user": user, "keywords": keywords, "include_forgotten": all}
        expected = {
            id
            for id, each in self.model.items()
            if word in each.text
            and user in (None, each.user)
            and set(keywords) <= set(each.keywords)
            and (all or not each.is_forgotten)
        }
        found = store.search(text=word, **filters)
        assert {memory.id for memory in found} == expected
        assert found == search_memories(store.all(), text=word, **filters)
        assert {hit.memory.id for hit in store.recall(word, limit=999, **filters)} == expected

    @invariant()
    def both_handles_hold_the_dict(self):
        for store in self.stores:
            assert {memory.id: Expected.of(memory) for memory in store.all()} == self.model


def test_the_store_behaves_like_a_dict(location):
    runs = itertools.count()
    examples = 12 if location.startswith("http") else 100
    with httpx.Client(trust_env=False, timeout=60) as client:
        run_state_machine_as_test(
            lambda: Machine(f"{location.rstrip('/')}/{next(runs)}/", client),
            settings=settings(max_examples=examples, stateful_step_count=30),
        )
    assert next(runs) >= examples
