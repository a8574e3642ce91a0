"""Today's rules hold for the records that release 0.1 stored."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from solid_memory import MemoryStore, UnclaimedError
from solid_memory_langchain import SolidStore
from tests.guarantees.apps import mem0_with
from tests.support.doubles import WordEmbedder, files_holding
from tests.support.mem0 import texts

MADE = Path(__file__).parents[1] / "fixtures/release-0.1/folder"


@pytest.fixture
def store(location, opened, request, tmp_path):
    if not location.startswith("http"):
        return opened(shutil.copytree(MADE, location))
    copy = shutil.copytree(MADE, tmp_path / "copy") / "memory.sqlite"
    with closing(sqlite3.connect(copy)) as database:
        rows = database.execute("SELECT name, body, media_type FROM documents WHERE etag NOT NULL")
        for name, body, media_type in rows:
            request.getfixturevalue("server").put(location + name, body, media_type)
    return opened(location)


def test_what_is_below_her_namespace_is_hers_although_no_app_has_opened_the_store(store):
    with pytest.raises(UnclaimedError) as raised:
        store.erase_user("alice")
    assert sorted(each.key for each in raised.value.receipt.unclaimed) == ["alice", "theme"]
    left = [memory.key for memory in store.search(text="Stored as")]
    assert sorted(left) == ["alice", "bobs", "theme"]


def test_copies_of_a_forgotten_text_are_hidden(store):
    app = SolidStore(store)
    assert app.search(("memories", "dee")) == []
    assert app.get(("memories", "dee", "health"), "deeper") is None
    store.unforget(next(memory.id for memory in store.all() if memory.is_forgotten))
    assert len(app.search(("memories", "dee"))) == 3


def test_an_agents_memory_is_private_and_stays_so_when_its_payload_changes(store):
    mem0 = mem0_with(WordEmbedder(dimensions=8), store)
    assert texts(mem0.get_all(filters={"user_id": "cy"})) == ["Is anxious"]
    assert SolidStore(store).search(("memories", "cy")) == []
    payload = {"data": "Is anxious", "user_id": "cy", "run_id": "r"}
    mem0.vector_store.update(store.search(user="cy")[0].key, payload=payload)
    assert store.repository.fetch(store.search(user="cy")[0].id).body.count(b'"private"') == 1


def test_the_users_that_a_star_had_merged_come_apart(store):
    shared = [("*", "{user}", "memories")]
    assert SolidStore(store, app="companies", shared=shared).get(("acme", "1", "memories"), "k")
    [item] = SolidStore(store, app="other", shared=shared).search(("acme", "1", "memories"))
    assert item.value["text"] == "Works at acme"
    store.erase_user("1", tenant="acme")
    assert [memory.text for memory in store.search(text="Works")] == ["Works at globex"]


def test_an_index_snapshot_of_that_release_is_deleted_as_it_may_hold_erased_text(tmp_path):
    folder = shutil.copytree(MADE, tmp_path / "store")
    with closing(sqlite3.connect(folder / "memory.sqlite")) as database, database:
        database.execute("INSERT INTO snapshots VALUES (1, x'00', '', 1)")
        database.execute("INSERT INTO chunks VALUES (1, 0, zeroblob(4096), ?)", (b"LEFT BEHIND",))
    MemoryStore(folder).close()
    assert files_holding(b"LEFT BEHIND", folder) == []


def test_a_tenants_user_is_not_passed_over_before_their_app_has_opened_the_store(store):
    with pytest.raises(UnclaimedError, match="acme/1/memories"):
        store.erase_user("1", tenant="acme")
