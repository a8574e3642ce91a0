"""After `delete` and `close`, no byte of a marked memory is in the store, a mirror or a cache."""

import random

import numpy as np
import pytest

from solid_memory import FileMemory, MemoryData, MemoryStore
from solid_memory.files.projects import owner_of
from tests.guarantees.apps import KINDS, mem0_with
from tests.support.doubles import files_holding
from tests.support.files import put
from tests.support.mem0 import ScriptedLlm
from tests.support.soak import rounds

MARK = "qzxmark"
# Of unit length, so that the index's copy has the same bytes.
VECTOR = np.array([0.28, 0.96, 0, 0], "<f4")
NEEDLES = (MARK.encode(), VECTOR[:2].tobytes())


def embed(texts):
    return [VECTOR.tolist() if MARK in text else [0, 0, 1, 0] for text in texts]


@pytest.mark.parametrize("seed", range(rounds(1, 12)))
def test_nothing_is_left_of_an_erased_memory(location, home, tmp_path, request, monkeypatch, seed):
    monkeypatch.setattr("solid_memory.index.index._MIN_UNSAVED_FOR_SNAPSHOT", 0)
    chance, is_pod = random.Random(seed), location.startswith("http")
    folders = [home, request.getfixturevalue("server").folder(location) if is_pod else tmp_path]

    def opening(embedder=embed):
        return MemoryStore(location, allow_public=True, embedder=embedder)

    def marked():
        return f"{MARK} {chance.random()} " * chance.choice([1, 1, 400])

    def pad(store):
        count = 1 if is_pod else chance.randrange(100)
        store.create_many(
            MemoryData("other " * chance.randrange(1, 200), user="alice") for _ in range(count)
        )

    with opening() as store:
        for app in (kind(store) for kind in KINDS):
            app.write("alice", text := marked().strip(), MARK)
            [key] = [key for key, found in app.read("alice").items() if found[:20] == text[:20]]
            app.write("alice", marked().strip(), MARK, key)
            pad(store)
        ScriptedLlm().learn(mem0_with(embed, store), f"I|knows|{MARK}")
        store.forget(store.create(marked(), user=MARK, keywords=[MARK]).id)
        FileMemory(store).remember("notes", "alice")
        for _ in range(2):
            put(FileMemory(store), f"{MARK}.md", f"# Title\n\n{marked()}", owner_of("notes"))
    with opening(None) as store:
        store.create(marked(), user="alice")
    with opening() as store:
        assert MARK in store.recall(MARK, user="alice")[0].memory.text
    assert all(files_holding(needle, folders[-1]) for needle in NEEDLES)

    # One that is open elsewhere keeps SQLite's log from being removed.
    with opening() as bystander:
        others = [memory for memory in bystander.all() if memory.text.startswith("other")]
        with opening() as store:
            FileMemory(store).erase("notes")
            doomed = [m.id for m in store.all() if MARK in m.text and not m.derived_from]
            chance.shuffle(doomed)
            store.delete(doomed.pop())
            store.delete_many(doomed)
        assert [files_holding(needle, *folders) for needle in NEEDLES] == [[], []]
        assert bystander.all() == others
    assert [files_holding(needle, *folders) for needle in NEEDLES] == [[], []]
