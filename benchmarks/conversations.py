"""Carry conversations across the frameworks, and check that they read back whole.

The file is a JSON list of `{name, memories: [{text, created, generated_by}], questions: [{question,
evidence}]}`, where `evidence` lists positions in `memories`.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from langgraph.store.base import PutOp

from examples.minilm import keyless_mem0
from solid_memory_langchain import SolidStore


def write_langgraph(store, user, turns):
    store.batch(PutOp(("memories", user), str(uuid.uuid4()), turn) for turn in turns)


def write_mem0(mem0, user, turns):
    for turn in turns:
        metadata = {name: value for name, value in turn.items() if name != "text"}
        mem0.add(turn["text"], user_id=user, metadata=metadata, infer=False)


def differences(conversations, location, *, allow_public=False):
    """Write each conversation through each framework, and name every reader that gets it wrong."""

    def graph_store():
        return SolidStore(location, allow_public=allow_public)

    def mem0_memory():
        return keyless_mem0(location=location, allow_public=allow_public)

    with graph_store() as graph, mem0_memory() as mem0:
        for each in conversations:
            write_langgraph(graph, f"langgraph-{each['name']}", each["memories"])
            write_mem0(mem0, f"mem0-{each['name']}", each["memories"])

    wrong = []
    with graph_store() as graph, mem0_memory() as mem0:
        for each in conversations:
            for writer in ("langgraph", "mem0"):
                user, turns = f"{writer}-{each['name']}", each["memories"]
                items = graph.search(("memories", user), limit=len(turns) + 1)[::-1]
                rows = mem0.get_all(filters={"user_id": user}, top_k=len(turns) + 1)["results"][
                    ::-1
                ]
                command = ["--store", location, "list", "--user", user, "--json"]
                listed = subprocess.check_output([sys.executable, "-m", "solid_memory", *command])
                read = {
                    "LangGraph": [item.value["text"] for item in items],
                    "mem0": [row["memory"] for row in rows],
                    "the CLI": [memory["text"] for memory in json.loads(listed)],
                }
                texts = [turn["text"] for turn in turns]
                wrong += [f"{user} through {name}" for name, got in read.items() if got != texts]
                own = [item.value for item in items]
                if writer == "mem0":
                    own = [{"text": row["memory"], **row["metadata"]} for row in rows]
                if own != turns:
                    wrong.append(f"{user}: its other fields")
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--location", help="an empty store; default: a temporary folder")
    parser.add_argument("--allow-public", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("mem0").setLevel(logging.ERROR)
    conversations = json.loads(arguments.file.read_bytes())
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        location = arguments.location or folder
        wrong = differences(conversations, location, allow_public=arguments.allow_public)
    turns = sum(len(each["memories"]) for each in conversations)
    print(f"{turns:,} turns, written through each framework, in {time.monotonic() - began:.0f} s")
    if wrong:
        sys.exit("Not read back whole: " + "; ".join(wrong))
    print("All read back whole and in order through LangGraph, mem0 and the CLI.")


if __name__ == "__main__":
    main()
