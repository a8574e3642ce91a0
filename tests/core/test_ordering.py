"""Async calls take effect in the order in which they were made."""

import asyncio
import os
import random
import threading
from functools import partial

import pytest

from solid_memory import AsyncMemoryStore, CallOrder, NotFoundError

PATIENCE = 20


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario(), PATIENCE))


async def started(call):
    task = asyncio.ensure_future(call)
    await asyncio.sleep(0)
    return task


def test_calls_that_conflict_never_overlap_or_overtake():
    chance, order, events = random.Random(1), CallOrder(), []

    def paths():
        depths = chance.choices([0, 1, 2, 3], [1, 4, 8, 8], k=chance.randrange(3))
        return [tuple(chance.choices("abc", k=depth)) for depth in depths]

    def overlap(some, others):
        return any(a[: len(b)] == b or b[: len(a)] == a for a in some for b in others)

    async def call(n, reads, writes):
        if n % 2:
            note = partial(events.extend, [("start", n), ("end", n)])
            await order.run(note, reads=reads, writes=writes)
            return
        async with order.turn(reads=reads, writes=writes):
            events.append(("start", n))
            await asyncio.sleep(0.001)
            events.append(("end", n))

    calls = [(n, paths(), paths()) for n in range(300)]

    async def scenario():
        tasks = [await started(call(*each)) for each in calls]
        for task in tasks[::7]:
            task.cancel()
        await asyncio.wait(tasks)
        await order.run(int, writes=[()])

    run(scenario)
    at = {event: index for index, event in enumerate(events)}
    assert all(("end", n) in at for n in range(300) if n % 7)
    ran = [each for each in calls if ("end", each[0]) in at]
    for index, (first, reads, writes) in enumerate(ran):
        for second, later_reads, later_writes in ran[index + 1 :]:
            if overlap(writes, later_reads + later_writes) or overlap(reads, later_writes):
                assert at["end", first] < at["start", second]


def test_a_cancelled_call_keeps_its_turn_only_if_it_has_started():
    order, log, running, gate = CallOrder(), [], threading.Event(), threading.Event()

    def slow():
        running.set()
        gate.wait(PATIENCE)
        log.append("slow")

    async def scenario():
        first = await started(order.run(slow, writes=[("a",)]))
        waiting = await started(order.run(partial(log.append, "never"), writes=[()]))
        running.wait(PATIENCE)
        for task in (first, waiting):
            task.cancel()
        await asyncio.wait([first, waiting])
        last = await started(order.run(partial(log.append, "last"), reads=[("a",)]))
        await order.run(partial(log.append, "unrelated"), writes=[("b",)])
        gate.set()
        await last

    run(scenario)
    assert log == ["unrelated", "slow", "last"]


def test_waiting_writes_share_a_call_and_fail_alone():
    order, batches, gate = CallOrder(), [], threading.Event()

    def invert(numbers):
        batches.append(numbers)
        return [1 / each for each in numbers]

    async def scenario():
        calls = [order.run(partial(gate.wait, PATIENCE), writes=[()])]
        calls += [order.run_batched(invert, n, writes=[("a",)]) for n in (1, 0, 2)]
        calls += [order.run(int, reads=[("a",)]), order.run_batched(invert, 4, writes=[("a",)])]
        tasks = [await started(each) for each in calls]
        gate.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    _, one, error, half, _, quarter = run(scenario)
    assert (one, type(error), half, quarter) == (1, ZeroDivisionError, 0.5, 0.25)
    assert batches == [[1, 0, 2], [1], [0], [2], [4]]


def test_a_call_within_a_turn_does_not_wait_for_its_caller():
    order = CallOrder()

    async def scenario():
        async with order.turn(writes=[()]), order.turn(writes=[()]):
            return await order.run(int, writes=[()])

    assert run(scenario) == 0


def test_the_order_outlasts_an_event_loop():
    order, log, gate = CallOrder(), [], threading.Event()
    loop = asyncio.new_event_loop()
    calls = [partial(gate.wait, PATIENCE), partial(log.append, "first loop")]
    tasks = [loop.run_until_complete(started(order.run(each, writes=[()]))) for each in calls]

    async def scenario():
        task = await started(order.run(partial(log.append, "second loop"), writes=[()]))
        gate.set()
        await task

    run(scenario)
    loop.run_until_complete(asyncio.wait(tasks))
    loop.close()
    assert log == ["first loop", "second loop"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_calls():
    order, gate, loop = CallOrder(), threading.Event(), asyncio.new_event_loop()
    task = loop.run_until_complete(started(order.run(partial(gate.wait, PATIENCE), writes=[()])))
    if (child := os.fork()) == 0:
        status = 1
        try:
            status = run(partial(order.run, int, writes=[()]))
        finally:
            os._exit(status)
    gate.set()
    loop.run_until_complete(task)
    loop.close()
    assert os.waitpid(child, 0)[1] == 0


def test_the_async_store_keeps_the_order_of_its_calls(tmp_path):
    async def scenario():
        store = AsyncMemoryStore(tmp_path)
        for _ in range(20):
            memory = await store.create("first", user="alice")
            before, _, _, found, _, missing, _, left = await asyncio.gather(
                store.get(memory.id),
                store.update(memory.id, text="second"),
                store.update(id=memory.url, text="third"),
                store.search(user="alice"),
                store.delete(memory.url),
                store.update(memory.id, text="fourth"),
                store.create("his", user="bob"),
                store.search(user="alice"),
                return_exceptions=True,
            )
            assert (before.text, found[0].text, left) == ("first", "third", [])
            assert isinstance(missing, NotFoundError)
        calls = store.create("last", user="bob"), store.all(), store.close()
        return (await asyncio.gather(*calls))[1]

    assert len(run(scenario)) == 21
