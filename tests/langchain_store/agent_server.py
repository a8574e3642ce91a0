"""The documented `langgraph.json` under `langgraph dev`. `nox -s agent_server` runs this file."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import httpx
from langgraph_sdk import get_sync_client

from tests.support.solid_server import free_port, wait_for

DOCS = (Path(__file__).parents[2] / "docs/langgraph.md").read_text()
GRAPH = """
from langgraph.graph import START, MessagesState, StateGraph

async def answer(state, *, store):
    found = await store.asearch(("memories", "alice"), query="Where does she live?")
    await store.aput(("memories", "alice"), "k", {"text": "Asks about home"})
    return {"messages": [("ai", found[0].value["text"])]}

graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
"""


def documented(start):
    return re.search(rf"```\w+\n({re.escape(start)}.*?)```", DOCS, re.DOTALL)[1]


def test_the_server_uses_the_store(home, opened):
    store = opened(None)
    store.create("Lives in Oslo", user="alice")
    config = json.loads(documented('{\n  "dependencies"'))
    (home / "langgraph.json").write_text(json.dumps(config))
    (home / "store.py").write_text(documented("# store.py"))
    (home / "agent.py").write_text(GRAPH)
    port, log = free_port(), home / "server.log"
    command = [shutil.which("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    with log.open("wb") as output, httpx.Client(trust_env=False) as http:
        process = subprocess.Popen(command, env=os.environ | quiet, stdout=output, stderr=output)
        try:
            wait_for(http, f"http://127.0.0.1:{port}/ok", process, log)
            client = get_sync_client(url=f"http://127.0.0.1:{port}")
            state = client.runs.wait(None, "agent", input={"messages": []})
            client.store.put_item(["memories", "alice"], "http", {"text": "Takes tea"}, ttl=5)
            items = client.store.search_items(["memories", "alice"])["items"]
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)
    assert state["messages"][-1]["content"] == "Lives in Oslo"
    assert len(items) == 3
    assert [memory.key for memory in store.all()] == [None, "k", "http"]
