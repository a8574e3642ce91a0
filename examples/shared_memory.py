"""One memory, shared between a LangGraph app and a mem0 app, and controlled by its owner.

    python examples/shared_memory.py [FOLDER or POD_CONTAINER_URL] [--allow-public]

With no location it uses a temporary folder. It erases what it wrote, and touches nothing else.
"""

import argparse
import logging
import sys
import tempfile
import uuid
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from minilm import keyless_mem0

from solid_memory import MemoryStore, SolidMemoryError
from solid_memory_langchain import SolidStore

DIET = "Is vegetarian and allergic to peanuts"
HOME = "Lives in Lisbon, near the river"


class Turn(TypedDict, total=False):
    user: str
    remember: str
    ask: str
    recalled: list[str]


def agent(turn: Turn, *, store: BaseStore) -> Turn:
    """An ordinary LangGraph node. It knows nothing of solid-memory or mem0."""
    namespace = ("memories", turn["user"])
    if "remember" in turn:
        store.put(namespace, str(uuid.uuid4()), {"text": turn["remember"]})
        return {}
    return {"recalled": [item.value["text"] for item in store.search(namespace, query=turn["ask"])]}


def show(step, found, expected):
    print(f"   {step}: {found}")
    if found != expected:
        sys.exit(f"Expected {expected}")


def main(location, allow_public):
    owner = MemoryStore(location, allow_public=allow_public)
    store = SolidStore(location, allow_public=allow_public)
    graph = StateGraph(Turn).add_node(agent).add_edge(START, "agent").compile(store=store)
    mem0 = keyless_mem0(location=location, allow_public=allow_public)
    alice, bob = (f"{name}-{uuid.uuid4().hex[:6]}" for name in ("alice", "bob"))

    def graph_recalls(user, question):
        return graph.invoke({"user": user, "ask": question})["recalled"]

    def mem0_recalls(user, question):
        return [
            hit["memory"] for hit in mem0.search(question, filters={"user_id": user})["results"]
        ]

    try:
        print(f"1. The LangGraph app stores a fact about {alice}: {DIET!r}")
        graph.invoke({"user": alice, "remember": DIET})

        print("2. The mem0 app is asked about allergies")
        show("mem0 recalls", mem0_recalls(alice, "Is she allergic to anything?"), [DIET])

        print(f"3. The mem0 app adds another, and the graph is asked where she lives: {HOME!r}")
        mem0.add(HOME, user_id=alice, infer=False)
        show("LangGraph recalls", graph_recalls(alice, "Where does she live?")[:1], [HOME])

        print(f"4. Both apps look for the same things about {bob}")
        show("LangGraph recalls", graph_recalls(bob, "Where does he live? Allergies?"), [])
        show("mem0 recalls", mem0_recalls(bob, "Where does he live? Allergies?"), [])

        print("5. The owner forgets the first fact")
        [diet] = owner.search(user=alice, text="peanuts")
        owner.forget(diet.id)
        show("LangGraph recalls", graph_recalls(alice, "Lives where? Allergic?"), [HOME])
        show("mem0 recalls", mem0_recalls(alice, "Lives where? Allergic?"), [HOME])
    finally:
        owner.delete_many(m.id for m in owner.search(user=alice, include_forgotten=True))
        for each in (mem0.vector_store.store, store, owner):
            each.close()
    print("One memory, two frameworks, one owner.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("location", nargs="?", help="a folder or a pod container's URL")
    parser.add_argument("--allow-public", action="store_true", help="for a pod that is open to all")
    arguments = parser.parse_args()
    # mem0 warns that spaCy, which it can do without, is not installed.
    logging.getLogger("mem0").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        try:
            main(arguments.location or folder, arguments.allow_public)
        except SolidMemoryError as error:
            sys.exit(f"Error: {error}")
