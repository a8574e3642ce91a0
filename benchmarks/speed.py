"""Median times of the adapters beside LangGraph's SqliteStore and mem0's local Qdrant.

One user, memories of 16 words, embeddings looked up, the top 10, and a filter that keeps a tenth.
SqliteStore needs a Python that can load SQLite extensions.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

os.environ["MEM0_TELEMETRY"] = "False"

import numpy as np
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore
from mem0.vector_stores.qdrant import Qdrant

from solid_memory import MemoryStore
from solid_memory_langchain import SolidStore
from solid_memory_mem0 import SolidVectorStore

DIMENSIONS, ROUNDS, BATCH = 384, 50, 500
NAMESPACE, USER = ("memories", "alice"), {"user_id": "alice"}


class Workload:
    """`size` memories to load, then spare ones to write and to ask with."""

    def __init__(self, size, seed):
        rng = np.random.default_rng(seed)
        total = size + 3 * ROUNDS
        words = rng.zipf(1.2, (total, 15)) % 20_000
        self.size = size
        self.texts = [" ".join([f"n{n}", *(f"w{w}" for w in row)]) for n, row in enumerate(words)]
        self.matrix = rng.standard_normal((total, DIMENSIONS), np.float32)
        self.matrix /= np.linalg.norm(self.matrix, axis=1, keepdims=True)
        self.ids = [str(uuid.UUID(int=n)) for n in range(total)]
        self._rows = {text: n for n, text in enumerate(self.texts)}

    def embed(self, texts):
        return [self.matrix[self._rows.get(text, 0)].tolist() for text in texts]

    def spare(self, turn, n):
        return self.size + turn * ROUNDS + n

    def check(self, search, name):
        """The nearest ten must be the exact ones, with and without the filter."""
        query = self.spare(2, 0)
        order = np.argsort(-(self.matrix[: self.size] @ self.matrix[query]))
        for topic, wanted in ((None, order), (3, order[order % 10 == 3])):
            if search(query, topic) != [self.ids[n] for n in wanted[:10]]:
                sys.exit(f"{name} gave a wrong top ten")


def timed(call, rounds=ROUNDS):
    times = []
    for n in range(rounds):
        began = time.perf_counter()
        call(n)
        times.append(time.perf_counter() - began)
    return 1000 * median(times)


def measure(work, name, write, get, search, others):
    batches = [range(at, min(at + BATCH, work.size)) for at in range(0, work.size, BATCH)]
    times = {
        "batch write, each": timed(lambda n: write(batches[n]), len(batches)) / len(batches[0])
    }
    work.check(search, name)
    calls = {
        "get": lambda n: get(n * 7919 % work.size),
        **others,
        "search": lambda n: search(work.spare(2, n), None),
        "search with a filter": lambda n: search(work.spare(2, n), n % 10),
        "write": lambda n: write([work.spare(0, n)]),
        "write, then search": lambda n: (write([work.spare(1, n)]), search(work.spare(2, n), None)),
    }
    return times | {operation: timed(call) for operation, call in calls.items()}


def time_langgraph(work, store):
    def write(rows):
        values = {work.ids[n]: {"text": work.texts[n], "topic": n % 10} for n in rows}
        store.batch([PutOp(NAMESPACE, key, value, ["text"]) for key, value in values.items()])

    def search(n, topic):
        where = None if topic is None else {"topic": topic}
        return [item.key for item in store.search(NAMESPACE, query=work.texts[n], filter=where)]

    others = {
        "filter": lambda n: store.search(NAMESPACE, filter={"topic": n % 10}),
        "list_namespaces": lambda n: store.list_namespaces(),
    }
    name = type(store).__name__
    return measure(work, name, write, lambda n: store.get(NAMESPACE, work.ids[n]), search, others)


def time_mem0(work, store):
    def write(rows):
        store.insert(
            vectors=work.embed([work.texts[n] for n in rows]),
            payloads=[{"data": work.texts[n], "topic": n % 10, **USER} for n in rows],
            ids=[work.ids[n] for n in rows],
        )

    def search(n, topic):
        where = USER if topic is None else {**USER, "topic": topic}
        rows = store.search(work.texts[n], work.matrix[n].tolist(), top_k=10, filters=where)
        return [row.id for row in rows if row.payload]

    others = {"list": lambda n: [row.payload for row in store.list(filters=USER, top_k=20)[0]]}
    name = type(store).__name__
    return measure(work, name, write, lambda n: store.get(work.ids[n]).payload, search, others)


def time_core(work, folder, with_model):
    def question(n):
        return " ".join(work.texts[work.spare(2, n)].split()[1:7])

    times, commands = {}, {"--help": [], "search": ["n77 "], "recall --no-model": [question(0)]}
    if with_model:
        commands["recall"] = [question(0)]
        with MemoryStore(folder) as store:
            times["index, each"] = timed(lambda n: store.index(progress=False), 1) / work.size
            times["recall"] = timed(lambda n: store.recall(question(n), user="alice"))
    with MemoryStore(folder, embedder=None) as store:
        ids = [memory.id for memory in store.search(user="alice")]
        times |= {
            "recall by keywords": timed(lambda n: store.recall(question(n), user="alice")),
            "search": timed(lambda n: store.search(text=f"n{n} ", user="alice")),
            "create": timed(lambda n: store.create(work.texts[n], user="alice")),
            "update": timed(lambda n: store.update(ids[n], keywords=["k"])),
            "forget": timed(lambda n: store.forget(ids[n])),
            "delete": timed(lambda n: store.delete(ids[n])),
            "close after deleting": timed(lambda n: store.close(), 1),
        }
    for name, more in commands.items():
        command = [sys.executable, "-m", "solid_memory", "--store", folder, *name.split(), *more]
        times[f"solid-memory {name}"] = timed(
            lambda n, command=command: subprocess.run(command, capture_output=True, check=True), 5
        )
    return times


def report(title, ours, theirs):
    print(f"\n{title:<32}{'ours, ms':>10}" + (f"{'peer, ms':>10}{'ratio':>8}" if theirs else ""))
    for operation, ms in ours.items():
        peer = f"{theirs[operation]:>10.3f}{theirs[operation] / ms:>8.1f}" if theirs else ""
        print(f"{operation:<32}{ms:>10.3f}{peer}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-model", action="store_true", help="embedding takes minutes")
    arguments = parser.parse_args()
    logging.getLogger("mem0").setLevel(logging.ERROR)
    work, peers = Workload(arguments.size, arguments.seed), not arguments.no_peers
    index = {"dims": DIMENSIONS, "embed": work.embed, "fields": ["text"]}
    with tempfile.TemporaryDirectory() as temporary:
        folder, theirs = Path(temporary), None
        if peers:
            with SqliteStore.from_conn_string(str(folder / "peer.db"), index=index) as peer:
                peer.setup()
                theirs = time_langgraph(work, peer)
        with SolidStore(folder / "langgraph", index=index) as store:
            report("LangGraph", time_langgraph(work, store), theirs)
        if peers:
            qdrant = Qdrant("mem0", DIMENSIONS, path=str(folder / "qdrant"), on_disk=True)
            # As in a plain install of mem0, which has no keyword model.
            qdrant._get_bm25_encoder = lambda: None
            theirs = time_mem0(work, qdrant)
            qdrant.client.close()
        rows = SolidVectorStore(location=folder / "mem0")
        with rows.store:
            report("mem0", time_mem0(work, rows), theirs)
        report(
            "Core and command line",
            time_core(work, folder / "langgraph", not arguments.no_model),
            None,
        )


if __name__ == "__main__":
    main()
