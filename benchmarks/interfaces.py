"""Each way to search, as a function that stores some turns and returns a function to ask with.

The second function takes a query and a count, and returns the positions of the turns that it found.
"""

import json
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.conversations import write_langgraph, write_mem0
from examples.minilm import keyless_config

# isort: split
from anyio.from_thread import start_blocking_portal
from fastembed import SparseTextEmbedding
from langgraph.store.memory import InMemoryStore
from mcp import Client
from mem0 import Memory

from solid_memory import MemoryData, MemoryStore, get_plugins
from solid_memory.index import stop_words
from solid_memory.index.languages import language_of
from solid_memory_langchain import SolidStore, memory_tools
from solid_memory_mcp import MemoryServer
from solid_memory_mem0 import SolidMemory

WHERE = ("memories", "u")


def app_model(turns):
    """Return the model that the core would choose, so that an app has the same information."""
    name = "multilingual" if language_of(turns[0]["text"]) else "minilm"
    model = get_plugins().find("embedders", name)()
    return lambda texts: np.array(model(list(texts))).tolist()


def values(turns):
    names = {"text": "text", "generated_by": "conversation", "created": "created_at"}
    return [{new: turn[old] for old, new in names.items() if old in turn} for turn in turns]


def filled(turns, folder, stack, **options):
    """Return a store that holds the turns, and the position of each id."""
    store = stack.enter_context(MemoryStore(folder, **options))
    made = store.create_many(
        MemoryData(
            turn["text"],
            created=datetime.fromisoformat(turn["created"]) if "created" in turn else None,
            generated_by=turn.get("generated_by"),
            user="u",
        )
        for turn in turns
    )
    if options.get("embedder", True):
        store.index(progress=False)
    return store, {memory.id: at for at, memory in enumerate(made)}


def core(turns, folder, stack, **options):
    store, places = filled(turns, folder, stack, **options)
    return lambda query, k: [places[hit.memory.id] for hit in store.recall(query, limit=k)]


def web_view(turns, folder, stack):
    store, places = filled(turns, folder, stack)
    return lambda query, k: [places[each.id] for each in store.browse(query, limit=k).memories]


def mcp(turns, folder, stack):
    store, places = filled(turns, folder, stack)
    portal = stack.enter_context(start_blocking_portal())
    connecting = portal.wrap_async_context_manager(Client(MemoryServer(store, user="u")))
    client = stack.enter_context(connecting)

    def ask(query, k):
        reply = portal.call(client.call_tool, "recall", {"query": query, "limit": k})
        return [places[each["id"]] for each in reply.structured_content["memories"]]

    return ask


def langgraph(turns, folder, stack, kind=SolidStore, fields=None, by_tool=False, **options):
    if fields:
        options["index"] = {"dims": 384, "embed": app_model(turns), "fields": fields}
    store = (
        kind(**options) if kind is InMemoryStore else stack.enter_context(kind(folder, **options))
    )
    for at, value in enumerate(values(turns)):
        store.put(WHERE, str(at), value)
    if not fields:
        store.store.index(progress=False)
    if not by_tool:
        return lambda query, k: [
            int(item.key) for item in store.search(WHERE, query=query, limit=k)
        ]
    [tool] = [each for each in memory_tools(store, user="u") if each.name == "recall"]

    def ask(query, k):
        found = json.loads(tool.invoke({"query": query, "limit": k}))
        return [int(each["id"]) for each in found if "id" in each]

    return ask


def mem0(turns, folder, stack, kind=SolidMemory, provider="solid", is_foreign=False):
    config, embed = keyless_config(location=folder), app_model(turns)
    if provider == "qdrant":
        settings = {"path": f"{folder}/qdrant", "embedding_model_dims": 384}
        config["vector_store"] = {"provider": "qdrant", "config": settings}
    memory = kind.from_config(config)
    memory.embedding_model.embed = lambda text, *_, **__: embed([text])[0]
    memory.embedding_model.embed_batch = lambda texts, *_, **__: embed(texts)
    if provider == "qdrant":
        # All that its BM25 "model" holds is a list of stop words, so it gets ours.
        Path(folder, "english.txt").write_text("\n".join(stop_words.ENGLISH))
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=folder)
        memory.vector_store._bm25_encoder = encoder
        stack.callback(memory.vector_store.client.close)
    else:
        store = stack.enter_context(memory.vector_store.store)
    if is_foreign:
        write_langgraph(SolidStore(store), "u", values(turns))
        store.index(progress=False)
    else:
        write_mem0(memory, "u", [{**value, "at": at} for at, value in enumerate(values(turns))])
    places = {turn["text"]: at for at, turn in enumerate(turns)}

    def ask(query, k):
        found = memory.search(query, filters={"user_id": "u"}, top_k=k)["results"]
        return [places[row["memory"]] if is_foreign else row["metadata"]["at"] for row in found]

    return ask


INTERFACES = {
    "MemoryStore.recall": core,
    "MemoryStore.recall, no model": partial(core, embedder=None),
    "SolidStore": langgraph,
    "SolidStore, index of text": partial(langgraph, fields=["text"]),
    "SolidStore, index of $": partial(langgraph, fields=["$"]),
    "LangGraph recall tool": partial(langgraph, by_tool=True),
    "SolidMemory": mem0,
    "MCP recall tool": mcp,
    "Web view": web_view,
    "Plain Memory": partial(mem0, kind=Memory),
    "Plain Memory, all foreign": partial(mem0, kind=Memory, is_foreign=True),
    "Peer: InMemoryStore": partial(langgraph, kind=InMemoryStore, fields=["text"]),
    "Peer: mem0 on Qdrant": partial(mem0, kind=Memory, provider="qdrant"),
}
