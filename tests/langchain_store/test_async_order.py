"""Calls that are gathered give what they would give one after another."""

import asyncio
import random
import threading

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding

from solid_memory import InvalidInputError, MemoryStore
from solid_memory_langchain import AsyncSolidStore, SolidStore, SolidVectorStore
from tests.support.doubles import WordEmbedder

ALICE, BOB = ("memories", "alice"), ("memories", "bob")
PATIENCE = 20


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario(), PATIENCE))


def random_calls(store):
    async def search(namespace):
        return [(item.key, item.value) for item in await store.asearch(namespace)]

    async def get(namespace, key):
        return getattr(await store.aget(namespace, key), "value", None)

    chance = random.Random(2)
    for n in range(400):
        namespace, key = chance.choice([ALICE, BOB, ("state",)]), chance.choice("abc")
        match chance.randrange(8):
            case 0:
                yield search(namespace)
            case 1:
                yield get(namespace, key)
            case 2:
                yield store.alist_namespaces()
            case 3 | 4:
                yield store.adelete(namespace, key)
            case _:
                yield store.aput(namespace, key, {"text": str(n)})


@pytest.mark.parametrize("kind", [SolidStore, AsyncSolidStore])
def test_gathered_calls_give_the_results_of_awaited_ones(kind):
    async def scenario():
        async with kind(":memory:") as one, kind(":memory:") as other:
            expected = [await call for call in random_calls(one)]
            assert await asyncio.gather(*random_calls(other)) == expected

    run(scenario)


def test_a_bad_put_fails_alone_even_if_a_later_one_has_its_key(store):
    ours = SolidStore(store)
    puts = [("a", 1), ("b", 2), ("c", {"a set"}), ("c", 3), ("d", 4)]

    async def scenario():
        calls = (ours.aput(ALICE, key, {"n": n}) for key, n in puts)
        return await asyncio.gather(*calls, return_exceptions=True)

    assert [isinstance(each, InvalidInputError) for each in run(scenario)] == [0, 0, 1, 0, 0]
    assert [item.value["n"] for item in ours.search(ALICE)] == [4, 3, 2, 1]


def test_a_slow_embedder_holds_up_only_its_own_user(quick):
    gate = threading.Event()

    async def embed(texts):
        if "slow" in texts:
            await asyncio.to_thread(gate.wait, PATIENCE)
        return WordEmbedder()(texts)

    ours = SolidStore(quick, index={"embed": embed, "fields": ["text"]})

    async def scenario():
        hers = asyncio.gather(ours.aput(ALICE, "k", {"text": "slow"}), ours.aget(ALICE, "k"))
        await asyncio.sleep(0)
        await ours.aput(BOB, "k", {"text": "tea"})
        assert await ours.asearch(BOB, query="tea")
        assert not hers.done()
        gate.set()
        assert (await hers)[1].value == {"text": "slow"}

    run(scenario)


def test_an_embedder_may_use_the_store_that_calls_it(quick):
    async def embed(texts):
        await ours.asearch(())
        return WordEmbedder()(texts)

    ours = SolidStore(quick, index={"embed": embed})
    run(lambda: ours.aput(ALICE, "k", {"text": "tea"}))
    assert ours.get(ALICE, "k")


def test_a_foreign_memory_is_in_order_across_its_users_namespaces(quick):
    ours, id = SolidStore(quick), quick.create("0", user="alice").id

    async def scenario():
        for n in range(1, 20):
            put = ours.aput(ALICE, id, {"text": str(n)})
            _, item = await asyncio.gather(put, ours.aget(("alice", "memories"), id))
            assert item.value["text"] == str(n)

    run(scenario)


def test_leaving_the_store_waits_for_its_calls(tmp_path):
    async def scenario():
        async with SolidStore(tmp_path) as ours:
            puts = asyncio.gather(*(ours.aput(ALICE, "k", {"text": str(n)}) for n in range(20)))
            await asyncio.sleep(0)
        await puts

    run(scenario)
    with MemoryStore(tmp_path) as store:
        assert [memory.text for memory in store.all()] == ["19"]


def test_the_vector_store_keeps_the_order_of_its_calls(quick):
    documents = SolidVectorStore(DeterministicFakeEmbedding(size=4), quick)

    async def scenario():
        for _ in range(20):
            _, _, got, found, _, left = await asyncio.gather(
                documents.aadd_texts(["old"], ids=["k"]),
                documents.aadd_documents([Document("new", id="k")]),
                documents.aget_by_ids(["k"]),
                documents.asimilarity_search("new"),
                documents.adelete(["k"]),
                documents.amax_marginal_relevance_search("new"),
            )
            assert (got, found, left) == ([Document("new", id="k")], got, [])

    run(scenario)
