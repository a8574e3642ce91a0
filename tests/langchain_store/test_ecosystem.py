"""The libraries that apps build on a LangGraph store, with another app's memory in their way."""

import asyncio
import json
import re
from dataclasses import dataclass

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langmem import (
    create_manage_memory_tool,
    create_memory_store_manager,
    create_search_memory_tool,
)
from pydantic import BaseModel

from solid_memory import InvalidInputError
from solid_memory_langchain import SolidStore, memory_tools
from tests.support.chat import ScriptedChat
from tests.support.doubles import WordEmbedder

ALICE = ("memories", "alice")
HELLO = {"messages": [{"role": "user", "content": "Where do I live?"}]}


@dataclass
class Context:
    user_id: str


@pytest.fixture
def foreign(store):
    return store.create("Lives in Oslo", user="alice")


@pytest.fixture
def ours(store, foreign):
    return SolidStore(store)


def texts(store):
    return sorted(memory.text for memory in store.search())


def tool_replies(state):
    return [message.content for message in state["messages"] if message.type == "tool"]


@pytest.mark.parametrize("field", ["data", "text", "memory"])
def test_a_compiled_graph_from_the_guides(ours, field):
    async def answer(state: MessagesState, runtime: Runtime[Context]):
        namespace = ("memories", runtime.context.user_id)
        found = await runtime.store.asearch(namespace, query=state["messages"][-1].content)
        await runtime.store.aput(namespace, "k", {field: "Asks about home"})
        return {"messages": [("ai", "; ".join(item.value[field] for item in found))]}

    builder = StateGraph(MessagesState, context_schema=Context)
    graph = builder.add_node(answer).add_edge(START, "answer").compile(store=ours)
    replies = [asyncio.run(graph.ainvoke(HELLO, context=Context("alice"))) for _ in range(2)]
    assert replies[1]["messages"][-1].content == "Lives in Oslo; Asks about home"


def test_langmems_tools(store, ours, foreign):
    manage = create_manage_memory_tool(ALICE, store=ours)
    search = create_search_memory_tool(ALICE, store=ours)
    manage.invoke({"content": "Takes green tea"})
    home, tea = json.loads(search.invoke({"query": "Where does she live?"}))
    assert tea["value"] == {"content": "Takes green tea"}
    manage.invoke({"action": "update", "id": home["key"], "content": "Lives in Lisbon"})
    manage.invoke({"action": "delete", "id": tea["key"]})
    assert [(memory.id, memory.text) for memory in store.all()] == [(foreign.id, "Lives in Lisbon")]


def test_langmems_manager_adds_and_corrects(store, ours):
    def correct(messages):
        [id] = {*re.findall(r"\b[0-9a-f]{32}\b", str(messages))}
        patch = {"op": "replace", "path": "/content", "value": "Lives in Lisbon"}
        return {
            "PatchDoc": {"json_doc_id": id, "planned_edits": "moved", "patches": [patch]},
            "Memory": {"content": "Takes green tea"},
        }

    manager = create_memory_store_manager(
        ScriptedChat(steps=[correct]), namespace=ALICE, store=ours
    )
    manager.invoke(HELLO)
    assert texts(store) == ["Lives in Lisbon", "Takes green tea"]
    assert manager.search(query="Lisbon")[0].value.content == "Lives in Lisbon"


def test_langmems_manager_with_a_schema_of_its_own(store, ours):
    class Triple(BaseModel):
        """A fact."""

        subject: str
        object: str

    model = ScriptedChat(steps=[{"Triple": {"subject": "alice", "object": "tea"}}])
    manager = create_memory_store_manager(model, schemas=[Triple], namespace=ALICE, store=ours)
    manager.invoke(HELLO)
    assert manager.search(query="tea")[0].value == Triple(subject="alice", object="tea")
    assert len(texts(store)) == 2


def test_deepagents_files(store, ours):
    files = StoreBackend(store=ours, namespace=lambda _: ALICE)
    names = [f"/memories/{n:03}.md" for n in range(105)]
    files.upload_files([(name, b"Oslo is cold") for name in names[1:]])
    model = ScriptedChat(
        steps=[
            {"write_file": {"file_path": names[0], "content": "Oslo is dear"}},
            {"grep": {"pattern": "dear"}},
        ]
    )
    state = create_deep_agent(model, backend=files, store=ours).invoke(HELLO)
    assert names[0] in tool_replies(state)[-1]
    assert [entry["path"] for entry in files.ls("/memories").entries] == names
    assert (
        len(files.glob("**/*.md").matches) == len(asyncio.run(files.agrep("Oslo")).matches) == 105
    )
    store.update(store.search(text="dear")[0].id, text="Oslo is fine")
    assert files.read(names[0]).file_data["content"] == "Oslo is fine"


def test_an_agent_remembers_recalls_and_forgets(store, ours, foreign):
    store.create("Lives in Rome", user="bob")
    steps = [
        {"remember": {"text": "Takes green tea"}},
        {"remember": {"text": "Takes green tea"}},
        {"recall": {"query": "Where does she live?"}},
        lambda messages: {"forget": {"id": json.loads(messages[-1].content)[0]["id"]}},
        {"remember": {"text": "lives in Oslo."}},
        {"forget": {"id": store.search(user="bob")[0].id}},
    ]
    agent = create_agent(ScriptedChat(steps=steps), memory_tools(ours), context_schema=Context)
    replies = tool_replies(agent.invoke(HELLO, context=Context("alice")))
    assert [each["text"] for each in json.loads(replies.pop(2))] == ["Lives in Oslo"]
    assert [reply.split()[0] for reply in replies] == [
        *("Remembered", "Already", "Forgotten.", "Not", "There")
    ]
    assert store.get(foreign.id).is_forgotten
    assert texts(store) == ["Lives in Rome", "Takes green tea"]


def test_the_tools_take_their_user_from_the_app_and_never_the_model(quick):
    remember, *rest = memory_tools(SolidStore(quick))
    assert [list(tool.args) for tool in (remember, *rest)] == [["text"], ["query", "limit"], ["id"]]
    remember.invoke({"text": "a"}, {"configurable": {"user_id": "a.b@example.com"}})
    memory_tools(SolidStore(quick), user="bob")[0].invoke({"text": "b"})
    asyncio.run(memory_tools(SolidStore(quick, user="cy"))[0].ainvoke({"text": "c"}))
    assert [memory.user for memory in quick.all()] == ["a.b@example.com", "bob", "cy"]
    for config in ({}, {"configurable": {"user_id": "*"}}):
        with pytest.raises(InvalidInputError, match="need one user"):
            remember.invoke({"text": "x"}, config)


@pytest.mark.parametrize("namespace", [("notes",), ("{user_id}",), ("{org}", "{user}"), "{user}"])
def test_the_tools_refuse_a_namespace_that_users_would_share(quick, namespace):
    with pytest.raises(InvalidInputError, match="namespace"):
        memory_tools(SolidStore(quick), namespace=namespace)


def test_the_tools_work_with_an_embedder_that_is_only_async(quick):
    async def embed(texts):
        return WordEmbedder()(texts)

    remember, recall, _ = memory_tools(SolidStore(quick, index={"embed": embed}), user="José")
    asyncio.run(remember.ainvoke({"text": "Takes tea"}))
    assert "Takes tea" in recall.invoke({"query": "tea"})
    assert quick.all()[0].collection == ("memories", "José")
