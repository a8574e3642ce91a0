"""The index's memory is bounded by what it has to hold."""

import gc
import sys
import tracemalloc

import pytest

from solid_memory import MemoryStore, Scope, View
from tests.support.doubles import NoteMapping

ALICE = Scope(user="alice")


def notes(store):
    return View(store, "notes", mapping=NoteMapping())


def allocated(call):
    """Return the bytes that a call leaves allocated, and the most that it had at once."""
    tracemalloc.start()
    try:
        call()
        gc.collect()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@pytest.fixture
def visit(quick, monkeypatch):
    monkeypatch.setattr("solid_memory.index.loaded._MAX_EMPTY", 20)
    monkeypatch.setattr(quick.repository.index._loaded, "_sweep_at", 20)
    return lambda numbers: [quick.search(user=f"visitor {n}") for n in numbers]


def test_users_without_memories_are_not_kept(visit):
    kept, _ = allocated(lambda: visit(range(2000)))
    assert kept < 1_500_000


def test_a_withdrawal_is_counted_though_the_user_was_unloaded(quick, visit):
    before = notes(quick).counters(ALICE)
    visit(range(100))
    quick.delete(quick.create("Soon gone", user="alice").id)
    assert notes(quick).counters(ALICE).withdrawals > before.withdrawals


def test_visitors_leave_the_counters_of_active_users_alone(quick, visit):
    quick.create("Stays", user="alice")
    view, bob = notes(quick), Scope(user="bob")
    before = view.counters(ALICE), view.counters(bob)
    for n in range(100):
        visit([n])
        assert view.counters(bob) == before[1]
    assert view.counters(ALICE) == before[0]


def test_large_values_that_were_only_written_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("solid_memory.index.index._RECENT_BYTES", 500_000)
    with MemoryStore(tmp_path, embedder=None) as store:
        store.create("First")
        kept, _ = allocated(lambda: [store.create(f"{n} " * 50_000).id for n in range(40)])
    assert kept < 1_500_000


def test_a_very_deep_collection_takes_room_in_proportion(quick, monkeypatch):
    deep = ("a",) * 5000
    with monkeypatch.context() as patch:
        # The limit on writes is newer than some stores.
        for module in list(sys.modules.values()):
            if "COLLECTION_LABELS" in getattr(module, "__dict__", ()):
                patch.setattr(module, "COLLECTION_LABELS", len(deep))
        notes(quick).put(deep, "deep", {"note": "x"})
    view = notes(quick)
    view.put(("a", "b"), "shallow", {"note": "x"})
    found = []
    _, most = allocated(lambda: found.extend(view.list(Scope(("a", "a")))))
    assert [record.key for record in found] == ["deep"]
    assert most < 10_000_000
