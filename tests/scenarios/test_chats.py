"""`add_messages`, `context` and bounded replies, through each framework and the command line."""

import asyncio
import json
import threading
from datetime import UTC, datetime

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from examples.minilm import keyless_mem0
from solid_memory import Fleet, InvalidInputError, MemoryData, MemoryStore, in_timezone
from solid_memory_langchain import SolidStore, memory_tools
from solid_memory_mem0 import AsyncSolidMemory
from tests.mcp_server.test_tools import assistant
from tests.support.cli import Cli

ALICE, NAMESPACE = {"user_id": "alice"}, ("memories", "alice")
CHAT = [("assistant", "Do you have any allergies?"), ("user", "Peanuts")]
FILLER = "The weather stayed dull for most of that week. " * 200
LONG = f"{FILLER}The spare key is under the blue flowerpot. {FILLER}"
TOPICS = ("allerg", "cycl", "tea")


@pytest.fixture
def quick():
    with MemoryStore(":memory:", embedder=None) as store:
        yield store


def embed(texts):
    return [[float(t in text) for t in TOPICS] + [0.01] for text in texts]


def test_a_graph_stores_its_state_at_each_step_and_reads_a_context(quick):
    store = SolidStore(quick)

    def reply(state):
        store.add_messages(NAMESPACE, state["messages"], conversation="thread-1")
        return {"messages": [AIMessage("Do you have any allergies?")]}

    graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile(store=store)
    messages = graph.invoke({"messages": [HumanMessage("Plan my dinner")]})["messages"]
    graph.invoke({"messages": [*messages, HumanMessage("Peanuts")]})
    items = store.search(NAMESPACE)
    assert [item.value["text"] for item in items] == [
        "user: Peanuts",
        "assistant: Do you have any allergies?",
        "user: Plan my dinner",
    ]
    assert "user: Peanuts" in store.context(NAMESPACE, "allergies")
    assert store.context(("memories", "bob"), "allergies") == ""
    assert store.context(NAMESPACE, "allergies", filter={"conversation": "other"}) == ""
    store.put(NAMESPACE, items[1].key, {**items[1].value, "text": "assistant: Edited"})
    store.delete(NAMESPACE, items[0].key)
    assert store.add_messages(NAMESPACE, [*messages, "Peanuts"], conversation="thread-1") == []
    assert [memory.text for memory in quick.all()] == ["user: Plan my dinner", "assistant: Edited"]


@pytest.mark.parametrize("ranking", ["hybrid", "vector"])
@pytest.mark.parametrize("fields", [["$"], ["content"]])
async def test_a_context_by_the_apps_embedder_leaves_out_what_does_not_match(
    quick, ranking, fields
):
    store = SolidStore(quick, index={"embed": embed, "dims": 4, "fields": fields}, ranking=ranking)
    quick.create("Drinks tea", user="alice")
    quick.create("Rides a bicycle", user="alice")
    _, block = await asyncio.gather(
        store.aadd_messages(NAMESPACE, CHAT), store.acontext(NAMESPACE, "allergic")
    )
    assert ("Peanuts" in block, "tea" in block, "bicycle" in block) == (True, False, False)
    assert "bicycle" in store.context(NAMESPACE, "cycling")


def test_two_apps_with_one_conversation_name_do_not_answer_each_other(quick):
    SolidStore(quick, app="a").add_messages(NAMESPACE, CHAT[:1], conversation="1")
    SolidStore(quick, app="b").add_messages(NAMESPACE, [("user", "Lisbon")], conversation="1")
    assert "Lisbon" not in quick.context("allergies", user="alice")


def test_a_fleet_keeps_each_users_turns_in_their_store(tmp_path):
    def location(user):
        return tmp_path / user

    with Fleet(location, fallback=tmp_path / "fallback", embedder=None) as fleet:
        store, mem0 = SolidStore(fleet), keyless_mem0(location=fleet)
        store.add_messages(NAMESPACE, CHAT)
        [added] = mem0.add_messages([("user", "I keep bees")], **ALICE)["results"]
        assert mem0.get(added["id"])["memory"] == "user: I keep bees"
        assert "bees" in store.context(NAMESPACE, "bees")
        assert store.store.search(text=":") == []


def test_mem0_stores_turns_without_its_llm_and_gives_a_context(quick):
    mem0 = keyless_mem0(location=quick)
    mem0.llm = None
    added = mem0.add_messages(CHAT, **ALICE, conversation="c", metadata={"app": "x"})["results"]
    assert mem0.get(added[1]["id"])["metadata"] == {"app": "x", "conversation": "c"}
    mem0.update(added[1]["id"], "user: Walnuts")
    mem0.add("Owns a red tractor", infer=False, **ALICE)
    mem0.add("Has hay fever allergies", infer=False, **ALICE, expiration_date="2020-01-01")
    block = mem0.context("allergies", filters=ALICE)
    assert ("Walnuts" in block, "tractor" in block, "hay" in block) == (True, False, False)
    mem0.delete(added[0]["id"])
    assert mem0.add_messages(CHAT, **ALICE, conversation="c") == {"results": []}
    assert len(mem0.add_messages(CHAT, **ALICE, run_id="r", conversation="c")["results"]) == 2
    with pytest.raises(InvalidInputError, match="user_id"):
        mem0.context("allergies")


async def test_async_mem0_keeps_the_calls_in_order(quick):
    mem0 = keyless_mem0(AsyncSolidMemory, location=quick)
    _, block = await asyncio.gather(
        mem0.add_messages(CHAT, **ALICE), mem0.context("allergies", filters=ALICE)
    )
    assert "Peanuts" in block


def test_mem0_metadata_gives_the_conversation_and_the_time(quick):
    mem0, metadata = keyless_mem0(location=quick), {"conversation": "c"}
    with in_timezone("-08:00"):
        for text in ("one", "two"):
            dated = {**metadata, "created_at": "2024-03-01T20:00"}
            mem0.add(text, infer=False, metadata=dated, **ALICE)
    one, two = quick.all()
    assert one.created == datetime(2024, 3, 2, 4, tzinfo=UTC)
    assert one.generated_by == two.generated_by is not None
    assert mem0.get(one.key)["created_at"] == "2024-03-01T20:00"


def test_langgraphs_recall_tool_bounds_each_text_and_the_reply(quick):
    created = datetime(2024, 3, 1, 23, tzinfo=UTC)
    quick.create_many(MemoryData(f"{i} {LONG}", created, user="alice") for i in range(50))
    recall = memory_tools(SolidStore(quick), user="alice")[1]
    with in_timezone("+02:00"):
        reply = recall.invoke({"query": "spare key", "limit": 50})
    *shown, last = json.loads(reply)
    assert len(reply) < 25_000
    assert all("flowerpot" in each["text"] and each["date"] == "2024-03-02" for each in shown)
    assert "More memories match" in last["note"]


async def test_mcp_gives_a_context_and_the_matching_passage(quick):
    quick.create(LONG, created=datetime(2024, 3, 1, 23, tzinfo=UTC))
    async with assistant(quick) as one:
        reply = await one("recall", query="spare key", timezone="UTC")
        [shown] = reply["memories"]
        assert "flowerpot" in shown["text"]
        assert (shown["version"], shown["next_offset"], "note" in reply) == (None, 0, False)
        block = (await one("context", query="spare key", timezone="+02:00"))["result"]
        assert "[2024-03-02] […] " in block
        assert "time zone" in await one.error("context", timezone="Mars")
        saved = await one("remember", text="Takes tea", conversation="our chat")
        assert ".invalid/" in (await one("get", id=saved["id"]))["conversation"]


def test_the_command_line_prints_a_context(tmp_path):
    cli = Cli("--store", str(tmp_path))
    cli("add", "Takes green tea", "--user", "alice")
    block = cli("context", "which", "tea?", "--user", "alice", "--no-model")
    assert block.endswith("] Takes green tea\n</memories>\n")
    assert cli("context", "--user", "bob") == cli("context", "--max-tokens", "5") == ""


async def test_each_interface_says_that_embedding_is_still_going_on(tmp_path, monkeypatch):
    monkeypatch.setattr("solid_memory.recall.backlog.MAX_WAIT_SECONDS", 0.05)
    may_finish = threading.Event()

    def slow(texts):
        if len(texts) > 10:
            may_finish.wait(0.5)
        return embed(texts)

    with MemoryStore(tmp_path, embedder=None) as writer:
        writer.create_many(MemoryData(f"Takes tea {i}", user="alice") for i in range(3000))
    note = "better matches may be missing"
    with MemoryStore(tmp_path, embedder=slow) as store:
        monkeypatch.setattr("solid_memory.cli.reading.open_store", lambda: store)
        try:
            assert note in store.context("tea", user="alice")
            assert note in memory_tools(SolidStore(store), user="alice")[1].invoke({"query": "tea"})
            assert note in Cli().run("recall", "tea").stderr
            async with assistant(store, user="alice") as one:
                assert note in (await one("recall", query="tea"))["note"]
        finally:
            may_finish.set()
        store.index(progress=False)
        assert note not in store.context("tea", user="alice")
