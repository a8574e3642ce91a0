"""The index's shortcuts give the answers that reading every memory would."""

import hashlib
import json
import sqlite3
import weakref
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from solid_memory import MemoryData, MemoryStore, Put, Scope, View, compile_filter
from solid_memory.backends.resource import FORGOTTEN, decode
from solid_memory.index.approximate import ApproximateIndex
from solid_memory.model.ids import key_stem
from tests.support.doubles import NoteMapping, WordEmbedder, files_holding

ALICE = Scope(user="alice")


def notes(store):
    return View(store, "notes", mapping=NoteMapping())


def run_sql(folder, sql):
    with closing(sqlite3.connect(folder / "memory.sqlite")) as database, database:
        return database.execute(sql).fetchall()


def no_parsing(monkeypatch):
    def only_forgotten(base, resource):
        assert resource.partition.startswith(FORGOTTEN)
        return decode(base, resource)

    monkeypatch.setattr("solid_memory.index.index.decode", only_forgotten)
    monkeypatch.setattr("solid_memory.index.index.read_sidecar", lambda *_: pytest.fail("parsed"))


@pytest.mark.parametrize("kind", ["spread", "clustered", "spiky", "several each"])
def test_a_large_scan_gives_the_exact_order(quick, kind, monkeypatch):
    if kind in ("clustered", "several each"):  # As larger ones are: in blocks, on several cores.
        monkeypatch.setattr("solid_memory.index.quantised.BLOCK_ELEMENTS", 100_000)
        monkeypatch.setattr("solid_memory.index.quantised._MAX_PACKED", 0)
    rng, view = np.random.default_rng(1), notes(quick)
    vectors = rng.standard_normal((2500, 2 if kind == "several each" else 1, 256))
    if kind == "clustered":
        vectors += 30 * rng.standard_normal(256)
    elif kind == "spiky":
        vectors **= 7
    puts = [
        Put((), str(n), {"note": "x", "n": n % 100}, "alice", {"m": rows} if n % 50 else None)
        for n, rows in enumerate(vectors)
    ]
    view.write(puts)
    view.delete((), "1")
    units = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
    filtered = [({"n": 7}, 5), ({"n": {"$in": [*range(7, 17)]}}, 10), (None, 2499)]
    for turn, (where, limit) in enumerate([(None, 10)] * 6 + filtered * 2):
        query = vectors[turn + 2, 0] + rng.standard_normal(256)
        exact = (units @ query).max(axis=1) / np.linalg.norm(query)
        allowed = [
            n for n in range(2, 2500) if n % 50 and compile_filter(where or {})({"n": n % 100})
        ]
        found = view.nearest(query, "m", Scope(user="alice", where=where), limit=limit)
        scored = [record for record in found if record.score is not None]
        assert len({record.key for record in found}) == limit
        with_text = view.nearest(query, "m", Scope(user="alice", where={"n": 7}), text="other")
        assert [int(r.key) for r in with_text] == sorted(
            range(7, 2500, 100), key=lambda n: -exact[n]
        )[:10]
        best = sorted(exact[allowed], reverse=True)[:limit]
        assert [record.score for record in scored] == pytest.approx(best, abs=2e-6)
        assert [exact[int(record.key)] for record in scored] == pytest.approx(best, abs=2e-6)


@pytest.mark.parametrize("kind", ["spread", "spiky", "many zeros"])
def test_a_huge_set_is_searched_approximately_if_that_is_safe(quick, monkeypatch, kind):
    monkeypatch.setattr("solid_memory.index.vectors._HUGE", 1000)
    monkeypatch.setattr("solid_memory.index.approximate.SHORTLIST_SIZE", 400)
    rng, view = np.random.default_rng(4), notes(quick)
    vectors = rng.standard_normal((4001, 64)) ** (7 if kind == "spiky" else 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    if kind == "many zeros":
        vectors[3000:4000] = 0
    view.write(Put((), str(n), {"note": "x"}, "alice", {"m": vectors[n]}) for n in range(4000))
    quick.create("Has no vector", user="alice")
    searched, shortlist = [], ApproximateIndex.shortlist
    monkeypatch.setattr(
        ApproximateIndex,
        "shortlist",
        lambda *given: searched.append(shortlist(*given)) or searched[-1],
    )

    def found(query, limit=10):
        return [record.key for record in view.nearest(query, "m", ALICE, limit=limit)]

    shares = [
        np.isin(np.argsort(-vectors[:-1] @ query)[:10].astype(str), found(query)).mean()
        for query in rng.standard_normal((100, 64))
    ]
    assert np.mean(shares) >= (0.99 if kind == "spread" else 1)
    assert (searched.count(None) < 20) == (kind == "spread")
    view.put((), "new", {"note": "x"}, "alice", {"m": vectors[-1]})
    view.delete((), "7")
    assert (found(vectors[-1])[0], "7" in found(vectors[7])) == ("new", False)
    assert len(set(everything := found(vectors[0], None))) == len(everything) == 4001


def test_recall_is_the_same_by_estimates():
    rng = np.random.default_rng(2)
    texts = [" ".join(f"w{w}" for w in row) for row in rng.zipf(1.3, (3020, 8)) % 900]
    answers = []
    for most in (10**12, 1):
        with (
            pytest.MonkeyPatch.context() as patch,
            MemoryStore(":memory:", embedder=WordEmbedder()) as store,
        ):
            patch.setattr("solid_memory.index.vectors._VERY_LARGE", most)
            store.create_many(MemoryData(text) for text in texts[:3000])
            first, *again = (store.recall(texts[0], limit=600) for _ in range(4))
            assert again == [first] * 3
            answers.append(
                [{hit.memory.text for hit in store.recall(text)} for text in texts[3000:]]
            )
    shared = sum(len(one & other) for one, other in zip(*answers, strict=True))
    assert shared >= 0.99 * sum(map(len, answers[0])) > 100


SCALARS = st.sampled_from([0, 1, 1.0, True, "a", "1", None])
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.fixed_dictionaries({"b": SCALARS})
TESTS = st.recursive(
    VALUES
    | st.builds(lambda name, value: {name: value}, st.sampled_from(["$eq", "$ne"]), VALUES)
    | st.fixed_dictionaries({"$in": st.lists(SCALARS, max_size=3)}),
    lambda inner: st.builds(lambda n, test: {n: test}, st.sampled_from(["$some", "$not"]), inner),
)
FILTERS = st.recursive(
    st.dictionaries(st.sampled_from(["a", "b", "a.b", "for"]), TESTS, min_size=1),
    lambda inner: st.builds(
        lambda name, parts: {name: parts},
        st.sampled_from(["$and", "$or"]),
        st.lists(inner, max_size=2),
    ),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def varied():
    values = [0, 1, 1.0, True, "a", "1", None, [], [1], ["a", 0], {"b": 1}]
    with MemoryStore(":memory:") as store:
        pairs = [{"note": "x", "a": a, "b": b} for a in values for b in values] + [{"note": "x"}]
        notes(store).write(Put((), str(n), value, "alice") for n, value in enumerate(pairs))
        store.create("Foreign", user="alice")
        yield notes(store)


@settings(max_examples=200)
@given(FILTERS)
def test_a_filter_finds_the_same_by_its_index(varied, where):
    varied.put((), "0", {"note": "x", "a": len(str(where)) % 2}, "alice")
    expected = [r.key for r in varied.list(ALICE) if compile_filter(where)(r.value)]
    assert [record.key for record in varied.list(Scope(user="alice", where=where))] == expected


@given(st.lists(st.text()))
def test_a_keys_id_is_the_documented_hash(parts):
    text = json.dumps(parts, ensure_ascii=False, separators=(",", ":"))
    stem = key_stem(*parts).replace("-", "")
    assert stem[:12] + stem[13:16] + stem[17:] == hashlib.sha256(text.encode()).hexdigest()[:22]


@pytest.fixture
def large(tmp_path):
    """A store that is large enough to keep snapshots of its index and its vectors."""
    vectors = np.random.default_rng(3).standard_normal((1201, 8), np.float32)
    vectors[-1] = 8**-0.5
    with MemoryStore(tmp_path, embedder=None) as store:
        texts = [f"note n{n}" for n in range(1200)] + ["zebra stripes"]
        made = notes(store).write(
            Put(("zoo",) if "zebra" in text else (), str(n), {"note": text}, "alice", {"m": vector})
            for n, (text, vector) in enumerate(zip(texts, vectors, strict=True))
        )
        store.recall("note", user="alice")
        assert nearest(store) == "zebra stripes"
    assert run_sql(tmp_path, "SELECT count(*) FROM snapshots") == [(2,)]
    return made


def nearest(store):
    return notes(store).nearest([1] * 8, "m", ALICE, limit=1)[0].memory.text


def test_a_snapshot_is_caught_up_with_later_writes(tmp_path, opened, large):
    with MemoryStore(tmp_path) as writer:
        large[0] = writer.update(large[0].id, text="edited")
        writer.forget(large[1].id)
        large[1] = writer.unforget(large[1].id)
        large[2] = writer.forget(large[2].id)
        large[-1] = writer.update(large[-1].id, text="horse")
        large.append(writer.create("added", user="alice"))
    store = opened(tmp_path, embedder=None)
    assert store.all() == large
    words = ("n0", "edited", "n1", "n2", "added", "n7")
    found = [[hit.memory for hit in store.recall(word)] for word in words]
    assert found == [[], [large[0]], [large[1]], [], [large[-1]], [large[7]]]
    assert nearest(store).startswith("note")


def test_opening_parses_nothing_even_after_a_forget(tmp_path, opened, large, monkeypatch):
    with MemoryStore(tmp_path) as writer:
        writer.forget(large[0].id)
    no_parsing(monkeypatch)
    store = opened(tmp_path, embedder=None)
    assert (store.search(), nearest(store)) == (large[1:], "zebra stripes")


@pytest.mark.parametrize("damage", ["replace(body, 'zebra', 'horse')", "substr(body, 1, 99)", "''"])
def test_a_damaged_snapshot_is_rebuilt(tmp_path, opened, large, damage):
    run_sql(tmp_path, f"UPDATE chunks SET body = CAST({damage} AS BLOB)")
    store = opened(tmp_path)
    assert (store.all(), nearest(store)) == (large, "zebra stripes")


@pytest.mark.parametrize("forgotten_first", [False, True])
def test_no_snapshot_keeps_an_erased_memory(tmp_path, opened, large, monkeypatch, forgotten_first):
    traces = (b"zebra", b"zoo", np.float32(8**-0.5).tobytes() * 4)
    assert all(files_holding(trace, tmp_path) for trace in traces)
    with MemoryStore(tmp_path, embedder=None) as reader:
        reader.create_many(MemoryData("more", user="alice") for _ in range(1200))
        assert reader.recall("zebra")
        with MemoryStore(tmp_path) as owner:
            if forgotten_first:
                owner.forget(large[-1].id)
            owner.delete(large[-1].id)
        assert not any(files_holding(trace, tmp_path) for trace in traces)
    assert not any(files_holding(trace, tmp_path) for trace in traces)
    no_parsing(monkeypatch)
    assert nearest(opened(tmp_path)).startswith("note")


def test_a_damaged_vector_that_a_reader_computed_is_computed_again(tmp_path):
    def found():
        with MemoryStore(tmp_path, embedder=None) as store:
            view = notes(store)
            return view.nearest([1, 0], "m", ALICE, embed=lambda asked: [[1, 0]] * len(asked))

    with MemoryStore(tmp_path) as store:
        store.create("x", user="alice")
    assert found()[0].score == 1
    flipped = np.array([0, 1], "<f4").tobytes().hex()
    sql = f"UPDATE contents SET body = x'{flipped}' WHERE id IN (SELECT content FROM computed)"
    assert len(run_sql(tmp_path, sql + " RETURNING id")) == 1
    assert found()[0].score == 1


def test_a_damaged_sidecar_gives_no_score(tmp_path, opened):
    with MemoryStore(tmp_path) as store:
        notes(store).put((), "key", {"note": "x"}, "alice", {"m": [3, 4]})
    path, (whole, damaged) = tmp_path / "memory.sqlite", np.array([[3, 4], [3, 5]], "<f4")
    path.write_bytes(path.read_bytes().replace(whole.tobytes(), damaged.tobytes()))
    assert [each.score for each in notes(opened(tmp_path)).nearest([1, 0], "m", ALICE)] == [None]


def test_an_idle_user_gives_way_and_misses_nothing(tmp_path, opened, large, monkeypatch):
    monkeypatch.setattr("solid_memory.index.index._UNLOAD_ABOVE", 1000)
    store, other = opened(tmp_path, embedder=None), opened(tmp_path, embedder=None)
    before = notes(store).counters(ALICE)
    alices = weakref.ref(store.repository.index._loaded.partitions["user alice"])
    store.recall("anything", user="bob")
    assert alices() is not None
    monkeypatch.setattr("solid_memory.index.index._IDLE_SECONDS", 0)
    store.recall("anything", user="carol")
    assert alices() is None
    other.delete(large[-1].id)
    large[0] = other.update(large[0].id, text="edited")
    assert store.search(user="alice") == large[:-1]
    assert nearest(store).startswith("note")
    assert notes(store).counters(ALICE).withdrawals > before.withdrawals
