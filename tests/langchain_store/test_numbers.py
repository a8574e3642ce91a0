"""Integers at the limit of what can be stored, and the scores of each distance type."""

import pytest
from langgraph.store.base import GetOp, PutOp

from solid_memory import InvalidInputError
from solid_memory_langchain import SolidStore
from tests.support.doubles import WordEmbedder

ALICE = ("memories", "alice")


@pytest.mark.parametrize("index", [None, {"embed": WordEmbedder()}])
@pytest.mark.parametrize("n", [10**5000, 10**4300, -(10**4299)], ids=["huge", "high", "low"])
def test_an_integer_that_could_not_be_read_back_is_refused(quick, index, n):
    store = SolidStore(quick, index=index)
    for value in ({"n": n}, {"text": "a", "deep": [{"n": n}]}, {n: 1}):
        with pytest.raises(InvalidInputError, match="4,300"):
            store.put(ALICE, "k", value)
        with pytest.raises(InvalidInputError, match="4,300"):
            store.search(ALICE, filter=value)
    for op in (PutOp(ALICE, n, {}), GetOp(ALICE, n), PutOp(ALICE, "k", {"a set": {n}})):
        with pytest.raises(InvalidInputError):
            store.batch([op])
    assert quick.all() == []


def test_the_longest_integers_come_back(quick):
    store, value = SolidStore(quick), {"high": 10**4300 - 1, "low": 1 - 10**4299}
    store.put(ALICE, "k", value)
    assert store.search(ALICE, filter=value)[0].value == value


@pytest.mark.parametrize(
    ("distance", "scores"),
    [
        ("cosine", {"along": 1, "long": 0.8, "near": 0.6}),
        ("l2", {"near": -(0.8**0.5), "along": -3, "long": -(85**0.5)}),
        ("inner_product", {"long": 8, "along": 4, "near": 0.6}),
    ],
)
def test_scores_follow_the_distance_type(store, elsewhere, distance, scores):
    vectors = {"along": [4, 0], "long": [8, 6], "near": [0.6, 0.8]}
    index = {
        "embed": lambda texts: [vectors.get(text, [1, 0]) for text in texts],
        "fields": ["text"],
        "distance_type": distance,
    }
    for text in ("along", "long"):
        SolidStore(store, index=index).put(ALICE, text, {"text": text})
    store.create("near", user="alice")
    found = SolidStore(elsewhere, index=index).search(ALICE, query="query")
    assert [item.value["text"] for item in found] == list(scores)
    assert [item.score for item in found] == pytest.approx(list(scores.values()), rel=1e-5)


def test_an_unknown_distance_type_is_refused(quick):
    with pytest.raises(InvalidInputError, match="distance_type must be"):
        SolidStore(quick, index={"embed": WordEmbedder(), "distance_type": "hamming"})
