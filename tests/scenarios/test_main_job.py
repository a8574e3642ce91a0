"""One memory, shared between real LangGraph and real mem0."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.conversations import differences
from examples.minilm import keyless_mem0
from solid_memory_langchain import SolidStore

EXAMPLE = Path(__file__).parents[2] / "examples/shared_memory.py"
ALICE = ("memories", "alice")

pytestmark = pytest.mark.main_job


def test_the_example_runs_and_leaves_other_memories_alone(store, location):
    mine = store.create("Lives in Oslo", user="alice")
    command = [sys.executable, EXAMPLE, location, "--allow-public"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    diet, home = ["Is vegetarian and allergic to peanuts"], ["Lives in Lisbon, near the river"]
    recalls = [line.split(": ")[1] for line in result.stdout.splitlines() if "recalls:" in line]
    assert recalls == [str(each) for each in (diet, home, [], [], home, home)]
    assert store.all() == [mine]


def test_each_framework_can_correct_and_hide_the_others_memory(store, elsewhere):
    graph, mem0 = SolidStore(store), keyless_mem0(location=elsewhere)
    graph.put(ALICE, "home", {"text": "Lives in Oslo", "sure": True})
    [seen] = mem0.get_all(filters={"user_id": "alice"})["results"]
    mem0.update(seen["id"], "Lives in Lisbon")
    assert graph.get(ALICE, "home").value == {"text": "Lives in Lisbon", "sure": True}

    pet = mem0.add("Has a cat", user_id="alice", infer=False)["results"][0]["id"]
    item = graph.search(ALICE, query="cat")[0]
    graph.put(ALICE, item.key, {"text": "Has a dog"})
    graph.delete(ALICE, item.key)
    assert mem0.get(pet)["memory"] == "Has a dog"

    mem0.delete_all(user_id="alice")
    assert mem0.get_all(filters={"user_id": "alice"})["results"] == []
    assert [item.key for item in graph.search(ALICE)] == ["home"]


def test_conversations_read_back_whole_through_the_other_framework_and_the_cli(location):
    texts = ["Hello", "Hello", ' "quoted"\r\n\ttwo lines ', "中文 😀 \0", "long " * 2000]
    turns = [
        {
            "text": text,
            "created": f"2026-01-0{day}T10:00:00+00:00",
            "generated_by": f"https://chat.example/{day}",
        }
        for day, text in enumerate(texts, 1)
    ]
    conversations = [{"name": "one", "memories": turns}, {"name": "two", "memories": turns[2:]}]
    assert differences(conversations, location, allow_public=True) == []
