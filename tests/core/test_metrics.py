"""Ranking by Euclidean distance or inner product gives what a plain calculation would."""

import numpy as np
import pytest

from solid_memory import MemoryStore, Put, View
from solid_memory.index.selection import Selection
from solid_memory.recall.embedding import own_model
from tests.support.doubles import NoteMapping


def notes(store):
    return View(store, "notes", mapping=NoteMapping())


def ranked(store, query, metric):
    with store.repository.locked_index() as index:
        selection = Selection(index, sorted(index.catalog().partitions))
        found = selection.nearest(
            own_model(notes(store).origin, "m"), np.float32([query]), None, metric
        )
        return [(memory.text, score) for memory, score in found]


def write(store, vectors):
    notes(store).write(
        Put((), str(n), {"note": str(n)}, f"user{n % 20 == 0}", {"m": rows})
        for n, rows in enumerate(vectors)
    )


@pytest.mark.parametrize("metric", ["l2", "inner_product"])
@pytest.mark.parametrize(("each", "centre"), [(1, 0), (2, 0), (1, 30)])
def test_the_order_is_exact_before_and_after_a_snapshot(
    tmp_path, monkeypatch, metric, each, centre
):
    monkeypatch.setattr("solid_memory.index.vectors._LARGE", 1000)
    rng = np.random.default_rng(5)
    vectors = np.float32(rng.normal(size=(1200, each, 16)) * rng.random((1200, each, 1)) + centre)
    vectors[3] = 0
    with MemoryStore(tmp_path, embedder=None) as store:
        write(store, vectors)
        store.create("No vector")
    for gone in range(3):
        with MemoryStore(tmp_path, embedder=None) as store:
            for query in np.float64([*vectors[2:7, 0]]):
                exact = (
                    -np.linalg.norm(vectors - query, axis=2) if metric == "l2" else vectors @ query
                )
                exact = exact.max(axis=1)
                *found, last = ranked(store, query, metric)
                scores = [score for _, score in found]
                assert last == ("No vector", None)
                assert scores == sorted(scores, reverse=True)
                assert sorted(int(text) for text, _ in found) == [*range(1200 - gone)]
                expected = [exact[int(text)] for text, _ in found]
                assert scores == pytest.approx(expected, rel=1e-6, abs=2e-5)
            notes(store).delete((), str(1199 - gone))


def test_very_long_and_very_short_vectors_keep_their_length(quick):
    write(quick, [[1e30, 0], [1e-30, 0], [0, 0]])
    assert ranked(quick, [1, 0], "inner_product") == [
        ("0", pytest.approx(1e30)),
        ("1", pytest.approx(1e-30, abs=0, rel=1e-6)),
        ("2", 0),
    ]
    assert ranked(quick, [1e30, 0], "l2")[0] == ("0", 0)
