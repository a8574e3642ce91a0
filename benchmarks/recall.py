"""Recall beside mem0 and LangGraph's store, all with int8 MiniLM and no LLM.

The file is a JSON list of `{name, memories: [{text, created, generated_by}], questions: [{question,
evidence}]}`, where `evidence` lists positions in `memories`. A question with none has no answer.
"""

import argparse
import json
import logging
import tempfile
import time
import warnings
from contextlib import ExitStack
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks.conversations import write_langgraph, write_mem0
from examples.minilm import keyless_config

# isort: split
from fastembed import SparseTextEmbedding
from langgraph.store.memory import InMemoryStore
from mem0 import Memory

from solid_memory import MemoryData, MemoryStore, Scope, get_plugins
from solid_memory.index import words
from solid_memory.recall import ranking
from solid_memory_langchain import SolidStore

MINILM = get_plugins().find("embedders", "minilm")()


def ours(turns, folder, stack, **options):
    store = stack.enter_context(MemoryStore(folder, **options))
    made = store.create_many(
        MemoryData(
            turn["text"],
            created=datetime.fromisoformat(turn["created"]) if "created" in turn else None,
            generated_by=turn.get("generated_by"),
        )
        for turn in turns
    )
    if options.get("embedder", True):
        store.index(progress=False)
    places = {memory.id: at for at, memory in enumerate(made)}
    return lambda query, k: [places[hit.memory.id] for hit in store.recall(query, limit=k)]


def numbered(turns):
    return [{"text": turn["text"], "at": at} for at, turn in enumerate(turns)]


def plain_fusion(turns, folder, stack):
    """The z-scores of BM25 and of the cosine, added."""
    store = stack.enter_context(SolidStore(folder))
    write_langgraph(store, "u", numbered(turns))
    vectors = np.array(MINILM([turn["text"] for turn in turns]))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    def ask(query, k):
        bm25 = np.zeros(len(turns))
        for record in store.view.recall(query, Scope(), limit=None, keywords_only=True):
            bm25[record.value["at"]] = record.score
        both = (bm25, vectors @ MINILM([query])[0])
        return np.argsort(-sum((each - each.mean()) / (each.std() or 1) for each in both))[:k]

    return ask


def langgraph(turns, folder, stack):
    def embed(texts):
        return np.array(MINILM(list(texts))).tolist()

    store = InMemoryStore(index={"dims": 384, "embed": embed, "fields": ["text"]})
    for turn in numbered(turns):
        write_langgraph(store, "u", [turn])
    return lambda query, k: [item.value["at"] for item in store.search((), query=query, limit=k)]


def mem0(turns, folder, stack, own=slice(None), provider="solid"):
    """`own` are the turns that mem0 writes. LangGraph writes the rest."""
    config = keyless_config(location=folder)
    if provider == "qdrant":
        settings = {"path": f"{folder}/qdrant", "embedding_model_dims": 384}
        config["vector_store"] = {"provider": "qdrant", "config": settings}
    memory = Memory.from_config(config)
    memory.embedding_model.embed = lambda text, *_, **__: MINILM([text])[0].tolist()
    rows = numbered(turns)
    if provider == "qdrant":
        # All that its BM25 "model" holds is a list of stop words, so it gets ours.
        Path(folder, "english.txt").write_text("\n".join(words._STOP_WORDS))
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=folder)
        memory.vector_store._bm25_encoder = encoder
        stack.callback(memory.vector_store.client.close)
    else:
        store = stack.enter_context(memory.vector_store.store)
        write_langgraph(SolidStore(store), "u", [row for row in rows if row not in rows[own]])
        store.index(progress=False)
    write_mem0(memory, "u", rows[own])
    places = {turn["text"]: at for at, turn in enumerate(turns)}

    def ask(query, k):
        found = memory.search(query, filters={"user_id": "u"}, top_k=k)["results"]
        return [places[row["memory"]] for row in found]

    return ask


WAYS = {
    "recall": ours,
    "recall, keywords only": partial(ours, embedder=None),
    "plain score fusion": plain_fusion,
    "LangGraph's InMemoryStore": langgraph,
    "mem0 on Qdrant": partial(mem0, provider="qdrant"),
    "mem0 here, own memories": mem0,
    "mem0 here, half foreign": partial(mem0, own=slice(None, None, 2)),
    "mem0 here, all foreign": partial(mem0, own=slice(0)),
}


def measure(ask, questions, k):
    """Each answerable question's share of its evidence, whether the rest got nothing, and times."""
    shares, silent, times = [], [], []
    for question in questions:
        began = time.perf_counter()
        found = list(ask(question["question"], k))
        times.append(time.perf_counter() - began)
        if question["evidence"]:
            shares.append(mean(at in found for at in question["evidence"]))
        else:
            silent.append(not found)
    return shares, silent, times


def report(name, asks, sets, k):
    results = [measure(ask, each["questions"], k) for ask, each in zip(asks, sets, strict=True)]
    shares, silent, times = (
        [x for each in part for x in each] for part in zip(*results, strict=True)
    )
    by_set = " ".join(f"{100 * mean(each[0]):.1f}" for each in results)
    nothing = f"  nothing for {sum(silent)} of {len(silent)} unanswerable" if silent else ""
    print(f"{name:<28}{100 * mean(shares):5.1f}{1000 * median(times):7.1f} ms  {by_set}{nothing}")


def ablate(sets, stack, k):
    """Each signal left out in turn."""
    MINILM._embed = cache(MINILM._embed)
    asks = [ours(each["memories"], ":memory:", stack) for each in sets]
    report("all signals", asks, sets, k)
    for name, weight in dict(ranking.WEIGHTS).items():
        ranking.WEIGHTS[name] = 0
        report(f"without {name}", asks, sets, k)
        ranking.WEIGHTS[name] = weight


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", type=Path, nargs="?", default=Path(__file__).with_name("facts.json")
    )
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--only", default="", help="the ways whose names hold this")
    parser.add_argument("--standalone", action="store_true", help="drop dates and conversations")
    parser.add_argument("--ablate", action="store_true", help="leave out each signal in turn")
    arguments = parser.parse_args()
    logging.getLogger("mem0").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", UserWarning)
    sets = json.loads(arguments.file.read_bytes())
    for each in sets if arguments.standalone else ():
        each["memories"] = [{"text": turn["text"]} for turn in each["memories"]]
    print(f"{'':<24}recall@{arguments.k}  a query  each set")
    with ExitStack() as stack:
        if arguments.ablate:
            ablate(sets, stack, arguments.k)
            return
        for name, way in WAYS.items():
            if arguments.only in name:
                folders = [stack.enter_context(tempfile.TemporaryDirectory()) for _ in sets]
                asks = [way(s["memories"], f, stack) for s, f in zip(sets, folders, strict=True)]
                report(name, asks, sets, arguments.k)


if __name__ == "__main__":
    main()
