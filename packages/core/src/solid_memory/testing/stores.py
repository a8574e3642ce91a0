"""Tests of the product's guarantees, through `MemoryStore` and `FileMemory` on top of a backend."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from solid_memory.errors import ConflictError, NotFoundError
from solid_memory.files.memory import FileMemory
from solid_memory.files.projects import owner_of
from solid_memory.files.wire import Intent, Receipt
from solid_memory.store.memory_store import MemoryStore
from solid_memory.testing.handles import BackendFixtures, OpenStore, race

PROJECT, PATH = "notes", "MEMORY.md"


class StoreChecks(BackendFixtures):
    """The tests of `BackendSuite` that use the backend through a store."""

    def test_a_search_sees_what_another_store_did(self, open_store: OpenStore) -> None:
        writer, reader = open_store(), open_store()
        assert _recalled(reader) == []
        memory = writer.create("Takes green tea", user="alice")
        assert _recalled(reader) == ["Takes green tea"]
        writer.update(memory.id, text="Takes mint tea")
        assert _recalled(reader) == ["Takes mint tea"]
        writer.forget(memory.id)
        assert _recalled(reader) == []

    def test_a_store_opens_again_as_it_was(self, open_store: OpenStore) -> None:
        with open_store() as store:
            store.set_owners(["alice"])
            store.create("Takes 緑茶", user="alice", keywords=["drink"])
            store.forget(store.create("Lives in Oslo").id)
            memories = store.all()
        again = open_store()
        assert (len(memories), again.all(), again.owners()) == (2, memories, ("alice",))
        assert again.problems() == []

    def test_racing_updates_of_different_fields_all_count(self, open_store: OpenStore) -> None:
        store = open_store()
        id = store.create("Takes green tea").id
        about = "https://example.org/tea"
        race(
            [
                partial(store.update, id, text="Takes mint tea"),
                partial(open_store().update, id, keywords=["drink"]),
                partial(open_store().update, id, about=about),
            ]
        )
        assert [(m.text, m.keywords, m.about) for m in store.all()] == [
            ("Takes mint tea", ("drink",), about)
        ]

    def test_an_erased_memory_stays_away(self, open_store: OpenStore) -> None:
        eraser, late = open_store(), open_store()
        memory = eraser.create("Takes green tea", user="alice")
        assert late.get(memory.id) == memory
        eraser.delete(memory.id)
        with pytest.raises(NotFoundError):
            late.update(memory.id, text="Takes mint tea")
        assert late.all() == open_store().all() == []

    def test_erased_text_is_in_no_file(
        self, open_store: OpenStore, folders: Sequence[Path]
    ) -> None:
        if not folders:
            pytest.skip("the suite has no folders")

        def holding() -> list[Path]:
            paths = (path for folder in folders for path in folder.rglob("*"))
            return [path for path in paths if path.is_file() and b"Zanzibar" in path.read_bytes()]

        with open_store() as store:
            memory = store.create("Hides in Zanzibar", user="alice")
            files = FileMemory(store)
            files.commit(_intent(files, "Sails to Zanzibar"))
        assert holding(), "folders must name where the text is kept"
        with open_store() as store:
            store.delete(memory.id)
            FileMemory(store).erase(PROJECT)
        assert holding() == []

    def test_files_keep_their_history(self, open_store: OpenStore) -> None:
        with open_store() as store:
            files = FileMemory(store)
            receipt = files.commit(first := _intent(files, "one\r\n"))
            files.commit(_intent(files, "two\n"))
        again = FileMemory(open_store())
        assert again.projects() == [PROJECT]
        assert [each.file.text for each in again.log(PROJECT)] == ["two\n", "one\r\n"]
        assert again.commit(first) == receipt

    def test_of_racing_file_commits_one_wins(self, open_store: OpenStore) -> None:
        handles = [FileMemory(open_store()) for _ in range(3)]
        handles[0].commit(_intent(handles[0], "first"))
        intents = [_intent(files, f"by {at}") for at, files in enumerate(handles)]
        receipts = race([partial(_commit, *pair) for pair in zip(handles, intents, strict=True)])
        won = [intent.text for intent, done in zip(intents, receipts, strict=True) if done]
        assert len(won) == 1
        for files in handles:
            assert [each.file.text for each in files.log(PROJECT)] == [*won, "first"]


def _recalled(store: MemoryStore) -> list[str]:
    return [hit.memory.text for hit in store.recall("tea", user="alice")]


def _intent(files: FileMemory, text: str) -> Intent:
    now = files.read(PROJECT)
    snapshot, file = (now.revision, now.files[PATH].revision) if now else (None, None)
    key = text.encode().hex()
    return Intent(owner_of(PROJECT), PATH, text, snapshot, file, key, "test", "test")


def _commit(files: FileMemory, intent: Intent) -> Receipt | None:
    with suppress(ConflictError):
        return files.commit(intent)
    return None
