"""LangGraph and mem0 rank as the core does, and their scores stay on their usual scale."""

import random
from contextlib import ExitStack

import pytest
import time_machine
from langgraph.store.memory import InMemoryStore

from benchmarks.interfaces import INTERFACES, app_model
from solid_memory import InvalidInputError, in_timezone
from solid_memory_langchain import SolidStore
from tests.support.doubles import WordEmbedder

ALICE = ("memories", "alice")
TURNS = [
    {"text": text, "generated_by": "https://chat.example/1", "created": f"2026-03-0{day}T12:00:00Z"}
    for day, text in enumerate(
        [
            "Ann: Hi Bob, which kayak did you buy?",
            "Bob: The red one, and I love it",
            "Ann: I got ERR_4021 from my printer",
            "Bob: I got ERR_4012 from my scanner",
            "Ann: I adopted a golden retriever",
            "Bob: Thanks, Ann! See you soon",
            "Ann: I baked bread",
            "Bob: I baked a cake",
        ],
        1,
    )
]


@pytest.mark.parametrize("name", [name for name in INTERFACES if "Peer" not in name])
def test_every_interface_uses_the_cores_signals(name, tmp_path):
    with ExitStack() as stack:
        ask = INTERFACES[name](TURNS, str(tmp_path), stack)
        assert ask("ERR_4012", 1) == [3]
        assert ask("What did Ann bake?", 1) == [6]
        assert ask("What happened on 5 March 2026?", 1) == [4]
        assert 1 in ask("kayak", 3)


@pytest.mark.parametrize("metric", ["cosine", "l2", "inner_product"])
def test_hybrid_scores_are_the_vector_scores_in_rank_order(quick, metric):
    rng, words = random.Random(1), [f"word{n}" for n in range(30)]
    index = {"dims": 16, "embed": WordEmbedder(dimensions=16), "distance_type": metric}
    hybrid, plain = (SolidStore(quick, index=index, ranking=r) for r in ("hybrid", "vector"))
    for n in range(120):
        hybrid.put(ALICE, str(n), {"text": " ".join(rng.sample(words, 4)), "odd": n % 2})
    hybrid.put(ALICE, "unindexed", {"text": "word1", "odd": 1}, index=False)
    for where in (None, {"odd": 1}):
        ours, theirs = (
            s.search(ALICE, query="word1 word2", filter=where, limit=200) for s in (hybrid, plain)
        )
        assert [item.score for item in ours] == [item.score for item in theirs]
        assert [item.key for item in ours] != [item.key for item in theirs]
        assert {item.key for item in ours} == {item.key for item in theirs}
        assert (ours[-1].key, ours[-1].score) == ("unindexed", None)
        page = hybrid.search(ALICE, query="word1 word2", filter=where, offset=5, limit=5)
        assert [(i.key, i.score) for i in page] == [(i.key, i.score) for i in ours[5:10]]


def test_a_threshold_lets_as_many_through_as_in_langgraphs_own_store(quick):
    index = {"dims": 256, "embed": WordEmbedder(), "fields": ["text"]}
    stores = SolidStore(quick, index=index), InMemoryStore(index=index)
    for store in stores:
        for n, turn in enumerate(TURNS):
            store.put(ALICE, str(n), {"text": turn["text"]})
    ours, theirs = ([item.score for item in s.search(ALICE, query="Ann baked")] for s in stores)
    assert ours == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("ranking", ["vector", "bm25"])
def test_a_ranking_that_cannot_be_had_is_refused(quick, ranking):
    with pytest.raises(InvalidInputError, match="ranking"):
        SolidStore(quick, ranking=ranking)


def test_without_an_index_scores_are_between_0_and_1():
    with SolidStore(":memory:") as store:
        for n, turn in enumerate(TURNS):
            store.put(ALICE, str(n), {"text": turn["text"]})
        scores = [
            i.score for i in store.search(ALICE, query="ERR_4012 from my") if i.score is not None
        ]
    assert scores == sorted(scores, reverse=True)
    assert 1 > scores[0] > 0.5 > scores[-1] > 0


@pytest.mark.parametrize("metric", ["cosine", "l2"])
def test_context_matches_by_meaning_among_a_few_related_memories(quick, metric):
    index = {"embed": app_model(TURNS), "fields": ["text"], "distance_type": metric}
    store = SolidStore(quick, index=index)
    for text in ("Is a strict vegetarian", "Avoids gluten and dairy"):
        store.put(ALICE, text, {"text": text})
        assert text in store.context(ALICE, "what is my diet?")
    assert store.context(ALICE, "quantum chromodynamics lattice") == ""


@pytest.mark.parametrize("name", ["SolidStore, index of text", "SolidMemory", "Plain Memory"])
def test_a_bare_time_phrase_finds_that_days_memories_with_an_apps_embedder(name, tmp_path):
    days = {"Yesterday was rainy": 12, "Had sushi": 11, "Paid invoice 7": 11}
    turns = [{"text": text, "created": f"2026-03-{day}T11:00:00Z"} for text, day in days.items()]
    with ExitStack() as stack, time_machine.travel("2026-03-12T12:00:00Z"), in_timezone("UTC"):
        ask = INTERFACES[name](turns, str(tmp_path), stack)
        assert {*ask("yesterday", 2)} == {1, 2}


def test_mem0s_default_threshold_keeps_every_memory_of_a_named_day(tmp_path):
    texts = ["Paid invoice 7", "Repotted the fern", "Compiler flags changed", "Owes Bob a kayak"]
    turns = [{"text": text, "created": "2026-03-11T11:00:00Z"} for text in texts]
    with ExitStack() as stack, in_timezone("UTC"):
        ask = INTERFACES["SolidMemory"](turns, str(tmp_path), stack)
        assert len(ask("Was war am 11. März 2026?", 10)) == 4
