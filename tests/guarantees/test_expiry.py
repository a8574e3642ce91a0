"""Expired records leave nothing behind, and no stale copy of one comes back alive."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from time_machine import travel

from solid_memory import copy_store
from solid_memory_langchain import SolidStore

ALICE = ("memories", "alice")


@pytest.fixture
def later():
    with travel(datetime.now(UTC)) as clock:
        yield lambda minutes: clock.shift(timedelta(minutes=minutes))


def markers(store):
    return store.repository.resources.names("erased/")


def churn(store, later, start, count):
    ours = SolidStore(store)
    for n in range(start, start + count):
        ours.put(ALICE, str(n), {"text": "tea"}, ttl=1)
    later(2)
    assert ours.sweep_ttl() >= count
    store.repository.scrub()


def test_a_sweep_leaves_no_marker_and_the_key_can_be_used_again(store, elsewhere, later):
    ours, other = SolidStore(store), SolidStore(elsewhere)
    for n in range(2):
        ours.put(ALICE, "k", {"text": "first"}, ttl=1)
        ours.put(ALICE, "k", {"text": f"second {n}"}, ttl=1)
        later(0.5)
        assert ours.get(ALICE, "k")  # This renews it.
        ours.put(ALICE, "k", {"text": f"third {n}"}, ttl=2)
        assert [each.value for each in other.search(ALICE, refresh_ttl=False)] == [
            {"text": f"third {n}"}
        ]
        later(3)
        assert ours.sweep_ttl() == 1
    assert (elsewhere.all(), markers(store)) == ([], [])


@pytest.mark.parametrize("ttls", [(None, 1), (60, 1), (60, 1, 2), (None, 1, 2), (1,), (1, 2)])
def test_a_stale_copy_of_a_swept_record_is_never_shown(quick, tmp_path, opened, later, ttls):
    ours, backup = SolidStore(quick), opened(tmp_path)
    for at, ttl in enumerate(ttls):
        ours.put(ALICE, "k", {"text": f"tea {at}"}, ttl=ttl)
        if at == 0:
            copy_store(quick, backup)
    later(3)
    assert ours.sweep_ttl() == 1
    copy_store(backup, quick)
    assert (ours.search(ALICE), ours.get(ALICE, "k"), quick.recall("tea")) == ([], None, [])


def test_a_record_that_is_deleted_before_it_expires_stays_away(quick, tmp_path, opened):
    ours, backup = SolidStore(quick), opened(tmp_path)
    ours.put(ALICE, "k", {"text": "tea"}, ttl=60)
    copy_store(quick, backup)
    ours.delete(ALICE, "k")
    assert copy_store(backup, quick).withheld == 1


def test_the_rows_of_swept_records_do_not_pile_up(tmp_path, opened, later, monkeypatch):
    monkeypatch.setattr("solid_memory.backends.sqlite.replica._CHANGES_KEPT", 10)
    store = opened(tmp_path, embedder=None)
    for start in range(0, 200, 20):
        churn(store, later, start, 20)
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM resources").fetchone()[0] <= 10


def test_a_store_that_was_idle_misses_no_removal(tmp_path, opened, later, monkeypatch):
    monkeypatch.setattr("solid_memory.backends.sqlite.replica._CHANGES_KEPT", 10)
    store, idle = opened(tmp_path, embedder=None), opened(tmp_path, embedder=None)
    kept = store.create("kept", user="alice")
    SolidStore(store).put(ALICE, "early", {"text": "tea"}, ttl=1)
    assert len(idle.all()) == idle.browse().total == 2
    for start in (0, 20):
        churn(store, later, start, 20)
    assert (idle.all(), idle.browse().total) == ([kept], 1)


def test_a_put_over_an_expired_record_leaves_no_marker(quick, later):
    for n in range(3):
        SolidStore(quick).put(ALICE, "k", {"n": n}, ttl=1)
        later(2)
    assert markers(quick) == []


def test_a_key_that_is_used_again_after_a_sweep_is_no_clash(quick, tmp_path, opened, later):
    ours, backup = SolidStore(quick), opened(tmp_path)
    ours.put(ALICE, "k", {"text": "old"}, ttl=1)
    copy_store(quick, backup)
    later(2)
    ours.sweep_ttl()
    ours.put(ALICE, "k", {"text": "new"})
    assert copy_store(backup, quick).clashing == copy_store(quick, backup).clashing == 0
    assert [each.text for each in quick.all() + backup.all()] == ["new", "new"]
