import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest
from time_machine import travel

from solid_memory import InvalidInputError
from solid_memory_langchain import AsyncSolidStore, SolidStore
from tests.support.doubles import Wire
from tests.support.solid_server import WebId

ALICE = ("memories", "alice")


@pytest.fixture
def later():
    with travel(datetime.now(UTC)) as clock:
        yield lambda minutes: clock.shift(timedelta(minutes=minutes))


def test_an_expired_item_is_hidden_from_everyone_before_it_is_swept(store, elsewhere, later):
    ours, other = SolidStore(store, ttl={"default_ttl": 5}), SolidStore(elsewhere, app="other")
    ours.put(ALICE, "brief", {"text": "green tea"})
    ours.put(("state",), "lasting", {"n": 1}, ttl=None)
    [foreign] = other.search(ALICE)
    assert ours.list_namespaces() == [ALICE, ("state",)]
    later(6)
    assert (ours.get(ALICE, "brief"), other.get(ALICE, foreign.key)) == (None, None)
    assert ours.search(ALICE) == ours.search(ALICE, query="tea") == other.search(ALICE) == []
    assert ours.list_namespaces() == [("state",)]
    assert store.recall("tea") == []
    assert store.search(text="tea")[0].is_expired
    assert (other.sweep_ttl(), ours.sweep_ttl(), ours.sweep_ttl()) == (0, 1, 0)
    assert [memory.key for memory in elsewhere.all()] == ["lasting"]


@pytest.mark.parametrize("read", [lambda s: s.get(ALICE, "k"), lambda s: s.search(ALICE)[0]])
def test_a_read_gives_the_whole_lifetime_again_and_is_no_update(store, elsewhere, later, read):
    ours, reader = SolidStore(store), SolidStore(elsewhere)
    ours.put(ALICE, "k", {"text": "tea"}, ttl=10)
    updated = ours.get(ALICE, "k", refresh_ttl=False).updated_at
    for minutes in (9, 0.5, 9.9):
        later(minutes)
        assert read(reader).updated_at == updated
    later(11.1)
    assert ours.get(ALICE, "k") is None


def test_reads_that_do_not_refresh(quick, later):
    ours = SolidStore(quick, ttl={"default_ttl": 10, "refresh_on_read": False})
    ours.put(ALICE, "k", {"text": "tea"})
    later(9)
    assert ours.get(ALICE, "k")
    assert SolidStore(quick).search(ALICE, refresh_ttl=False)
    assert SolidStore(quick, app="other").search(ALICE)
    later(2)
    assert ours.get(ALICE, "k") is None


def test_a_hundred_reads_cost_one_write(server, opened):
    wire = Wire()
    ours = SolidStore(opened(server.container(), client=wire.client()), ttl={"default_ttl": 60})
    ours.put(ALICE, "k", {"text": "tea"})
    wire.requests.clear()
    for _ in range(50):
        assert ours.get(ALICE, "k")
        assert ours.search(ALICE)
    written = [each.url.path for each in wire.requests if each.method == "PUT"]
    assert len([path for path in written if "/feed/" not in path]) == 1


def test_an_agent_that_may_only_read_gets_its_answer(server, opened):
    url = server.container(writer="Read Write", reader="Read")
    SolidStore(opened(url, auth=WebId("writer"))).put(ALICE, "k", {"text": "tea"}, ttl=5)
    assert SolidStore(opened(url, auth=WebId("reader"))).get(ALICE, "k").value == {"text": "tea"}


def test_a_put_over_an_expired_item_is_a_new_item(store, later):
    ours = SolidStore(store)
    ours.put(ALICE, "k", {"n": 1}, ttl=1)
    first = ours.get(ALICE, "k", refresh_ttl=False)
    later(2)
    ours.put(ALICE, "k", {"n": 2})
    later(2)
    assert ours.sweep_ttl() == 0
    assert ours.get(ALICE, "k").created_at > first.created_at


def test_a_sweep_keeps_tombstones(store):
    ours = SolidStore(store)
    ours.put(ALICE, "k", {"text": "tea"}, ttl=0)
    store.forget(store.all()[0].id)
    assert ours.sweep_ttl() == 0
    ours.put(ALICE, "k", {"text": "tea"})
    assert ours.search(ALICE) == []


def test_the_sweeper_runs_by_itself_until_it_is_stopped(store):
    with SolidStore(store, ttl={"default_ttl": 0, "sweep_interval_minutes": 0.0005}) as ours:
        ours.setup()
        ours.put(ALICE, "k", {"text": "tea"})
        deadline = time.monotonic() + 30
        while store.all() and time.monotonic() < deadline:
            time.sleep(0.02)
        running = ours.start_ttl_sweeper()
        assert (store.all(), running.done()) == ([], False)
        assert ours.stop_ttl_sweeper()
        assert running.done()


def test_the_async_class_has_the_database_stores_coroutines(store):
    async def scenario():
        async with AsyncSolidStore(store, ttl={"default_ttl": 0}) as ours:
            await ours.setup()
            running = await ours.start_ttl_sweeper()
            await ours.aput(ALICE, "k", {"text": "tea"})
            swept = await ours.sweep_ttl()
            assert await ours.stop_ttl_sweeper()
            await running
            return swept

    assert asyncio.run(scenario()) == 1


@pytest.mark.parametrize("ttl", [-1, float("nan"), float("inf"), "5", True])
def test_a_ttl_that_is_no_time_is_refused(quick, ttl):
    with pytest.raises(InvalidInputError, match="ttl must be"):
        SolidStore(quick).put(ALICE, "k", {}, ttl=ttl)


def test_an_expired_key_is_no_way_back_for_a_forgotten_text(store):
    ours = SolidStore(store)
    ours.put(ALICE, "k", {"text": "Has asthma"}, ttl=0)
    store.forget(store.create("Has asthma", user="alice").id)
    ours.put(ALICE, "k", {"text": "Has asthma"})
    assert ours.search(ALICE) == store.search() == []
