"""The rest of the product at several sizes: recall, opening, the command line, the owner's tools.

The default model embeds the queries. The memories' vectors are random, as embedding takes minutes.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx
from mcp import Client

from benchmarks.workload import Workload, clocked, timed
from solid_memory import MemoryData, MemoryStore, copy_store, export_memories, import_memories
from solid_memory_mcp import MemoryServer

ROUNDS, USER = 30, "alice"
COMMAND = [sys.executable, "-m", "solid_memory", "--store"]
OPEN_AND_ANSWER = """
import sys
from solid_memory import MemoryStore
assert MemoryStore(sys.argv[1]).recall(sys.argv[2], user="alice")
print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0])
"""


def question(work, n):
    return " ".join(work.texts[work.size + n].split()[1:7])


def fill(work, folder):
    with (
        patch("solid_memory.recall.embedders.onnx.load_minilm", lambda: work.embed),
        MemoryStore(folder) as store,
    ):
        store.create_many(MemoryData(text, user=USER) for text in work.texts[: work.size])
        store.index(progress=False)
        store.recall(question(work, 0), user=USER)


def commands(work, folder):
    def run(*line):
        return subprocess.run(line, capture_output=True, check=True, text=True).stdout

    lines = {"--help": [], "search": ["n77 "], "recall": [question(work, 0)]}
    times = {
        f"solid-memory {name}": timed(lambda _, rest=(name, *more): run(*COMMAND, folder, *rest), 5)
        for name, more in lines.items()
    }
    opened = [
        clocked(run, sys.executable, "-c", OPEN_AND_ANSWER, folder, question(work, n))
        for n in range(3)
    ]
    times["start, open and recall"] = median(took for took, _ in opened)
    return times | {"  its peak memory, MB": max(int(peak) for _, peak in opened) / 1024}


def reading(work, folder):
    with MemoryStore(folder) as store, MemoryStore(folder, embedder=None) as plain:
        for each in (store, plain):
            assert each.recall(work.texts[7], user=USER)[0].memory.text == work.texts[7]
        assert [memory.text for memory in plain.search(text="n7 ")] == [work.texts[7]]
        return {
            "recall": timed(lambda n: store.recall(question(work, n), user=USER), 3 * ROUNDS),
            "recall by keywords": timed(
                lambda n: plain.recall(question(work, n), user=USER), ROUNDS
            ),
            "search for a substring": timed(
                lambda n: plain.search(text=f"n{n} ", user=USER), ROUNDS
            ),
        }


async def mcp_calls(work, folder):
    calls = {
        "recall": lambda n: {"query": question(work, n)},
        "remember": lambda n: {"text": f"Fact {n}"},
    }
    times = {}
    with MemoryStore(folder) as store:
        async with Client(MemoryServer(store, user=USER, app="bench")) as client:
            for tool, arguments in calls.items():
                took = []
                for n in range(ROUNDS):
                    began = time.perf_counter()
                    assert not (await client.call_tool(tool, arguments(n))).is_error
                    took.append(1000 * (time.perf_counter() - began))
                times[f"MCP {tool}"] = median(took)
    return times


def pages(work, folder):
    line = [*COMMAND, folder, "view", "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for said in server.stdout for word in said.split() if "://" in word)
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as http:

                def get(**query):
                    return http.get("", params=query).raise_for_status()

                return {
                    "web: the first page, once": clocked(get)[0],
                    "web: a page": timed(lambda n: get(page=1 + n % 2), ROUNDS),
                    "web: a recall": timed(lambda n: get(q=question(work, n)), ROUNDS),
                }
        finally:
            server.terminate()


def moving(work, folder):
    backup = folder.with_name("backup.jsonl")
    with MemoryStore(folder) as store, MemoryStore(folder.with_name("restored")) as restored:
        calls = {
            "export": lambda: export_memories(store, backup, progress=False),
            "import": lambda: import_memories(restored, backup, progress=False),
            "copy": lambda: copy_store(store, folder.with_name("copied"), progress=False),
        }
        times = {f"{name}, each": clocked(call)[0] / work.size for name, call in calls.items()}
        assert len(restored.list()) == len(store.list())
    return times


def changing(work, folder):
    with MemoryStore(folder, embedder=None) as store:
        ids = [memory.id for memory in store.search(user=USER)]
        return {
            "create": timed(lambda n: store.create(work.texts[n], user=USER), ROUNDS),
            "update": timed(lambda n: store.update(ids[n], keywords=["k"]), ROUNDS),
            "forget": timed(lambda n: store.forget(ids[n]), ROUNDS),
            "delete": timed(lambda n: store.delete(ids[n]), ROUNDS),
            "close after deleting, once": clocked(store.close)[0],
        }


PARTS = {
    "commands": commands,
    "reading": reading,
    "mcp": lambda work, folder: asyncio.run(mcp_calls(work, folder)),
    "web": pages,
    "moving": moving,
    "changing": changing,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    given, columns = parser.parse_args(), []
    for size in given.sizes:
        with tempfile.TemporaryDirectory() as root:
            fill(work := Workload(size, seed=given.seed), folder := Path(root, "store"))
            found = (PARTS[part](work, folder) for part in given.parts)
            columns.append({name: took for times in found for name, took in times.items()})
    print(f"{'Milliseconds':<30}" + "".join(f"{size:>12,}" for size in given.sizes))
    for name in columns[0]:
        print(f"{name:<30}" + "".join(f"{column[name]:>12.2f}" for column in columns))


if __name__ == "__main__":
    main()
