import math
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solid_memory import InvalidInputError, MemoryData, MemoryStore, search_memories
from tests.support.doubles import WordEmbedder


def day(number):
    return datetime(2026, 5, number, tzinfo=UTC)


A, B = "https://a.example/", "https://b.example/"
ITEMS = [
    MemoryData("Green TEA", day(1), keywords=["x", "y"], categories=[A, B], attributed_to=A),
    MemoryData("Straße", day(3), day(9), keywords=["x"], categories=[A], generated_by=B),
    MemoryData("modified only", modified=day(5), user="alice", about=A),
    MemoryData("timeless tea"),
    MemoryData("forgotten tea", day(1), invalidated_at=day(2), keywords=["x"]),
]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"text": "", "keywords": [], "user": None}, [0, 1, 2, 3]),
        ({"text": "tEa"}, [0, 3]),
        ({"text": "STRASSE"}, [1]),
        ({"keywords": ["x"]}, [0, 1]),
        ({"keywords": ["x", "y"]}, [0]),
        ({"keywords": ["X"]}, []),
        ({"categories": [A, B]}, [0]),
        ({"categories": ["urn:unsafe"]}, []),
        ({"attributed_to": "HTTPS://A.example"}, [0]),
        ({"attributed_to": "javascript:x"}, []),
        ({"generated_by": B}, [1]),
        ({"about": A, "user": "alice"}, [2]),
        ({"since": day(3)}, [1, 2]),
        ({"until": day(3)}, [0, 1]),
        ({"since": day(6)}, []),
        ({"include_forgotten": True, "text": "tea", "keywords": ["x"]}, [0, 4]),
    ],
)
def test_filters(query, expected):
    items = list(ITEMS)
    assert search_memories(items, **query) == [ITEMS[at] for at in expected]
    assert items == ITEMS


@pytest.mark.parametrize("query", [{"usr": "a"}, {"keywords": "x"}, {"since": "May"}, {"user": ""}])
def test_a_bad_filter_is_an_error_even_in_an_empty_store(quick, query):
    with pytest.raises(InvalidInputError):
        quick.search(**query)
    with pytest.raises(InvalidInputError):
        quick.recall("x", **query)


def recalled(store, query, **options):
    return [hit.memory.text for hit in store.recall(query, **options)]


def test_recall_scores_are_bm25(quick):
    quick.create_many(map(MemoryData, ["tea tea wine", "tea", "wine oslo", "oslo lisbon"]))
    weight = math.log(1 + (4 - 2 + 0.5) / (2 + 0.5))

    def bm25(count, length):
        return weight * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / 2))

    assert [hit.score for hit in quick.recall("tea")] == pytest.approx([bm25(1, 1), bm25(2, 3)])


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("She was running late", "When does she run?"),
        ("Works at a CAFÉ", "cafe"),
        ("我喜欢喝绿茶", "绿茶"),
        ("東京に住んでいます", "東京"),
        ("Живёт в Москве", "москве"),
        ("मुझे चाय पसंद है", "चाय"),
        ("Saw ERR_42 twice", "err_42"),
        ("The Who", "the who"),
    ],
)
def test_recall_matches_words_in_their_other_forms(quick, text, query):
    quick.create_many([MemoryData(text), MemoryData("When does it rain? ERR_7 चार")])
    assert recalled(quick, query) == [text]


@pytest.mark.parametrize("query", ["", "?!", "zebra"])
def test_recall_gives_nothing_when_nothing_matches(quick, query):
    assert quick.recall(query) == []
    quick.create("green tea")
    assert quick.recall(query) == []


def test_recall_filters_before_it_cuts(quick):
    quick.create_many(MemoryData("tea", user="alice") for _ in range(700))
    quick.create("tea and a great many other words", user="alice", keywords=["rare"])
    quick.create("tea", user="bob", keywords=["rare"])
    found = recalled(quick, "tea", user="alice", keywords=["rare"], limit=1)
    assert found == ["tea and a great many other words"]
    assert len(quick.recall("tea", limit=1000)) == 702


def test_an_embedder_finds_what_keywords_miss():
    def embed(texts):
        return [[1, 0] if "tea" in text or "drink" in text else [0, 1] for text in texts]

    with MemoryStore(":memory:", embedder=embed) as store:
        store.create_many([MemoryData("green tea"), MemoryData("a red bicycle")])
        assert recalled(store, "favourite drink") == ["green tea"]


@given(st.randoms(use_true_random=False), st.booleans())
def test_an_index_that_lived_through_edits_answers_as_a_fresh_one(tmp_path_factory, rng, vectors):
    folder = tmp_path_factory.mktemp("edits")
    embedder = WordEmbedder() if vectors else None

    def text():
        return " ".join(rng.choices(["tea", "wine", "oslo", "cat"], k=rng.randint(1, 4)))

    with MemoryStore(folder, embedder=embedder) as store:
        made = store.create_many(MemoryData(text()) for _ in range(6))
        for memory in rng.sample(made, 4):
            store.recall("tea")
            rng.choice([store.forget, store.delete, lambda id: store.update(id, text=text())])(
                memory.id
            )
        with MemoryStore(folder, embedder=embedder) as fresh:
            scores = [dict(each.recall("tea cat")) for each in (store, fresh)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_answers_survive_the_compaction_of_dead_slots():
    with MemoryStore(":memory:", embedder=WordEmbedder()) as store:
        made = store.create_many(MemoryData(f"note n{n}") for n in range(1000))
        assert recalled(store, "n999", limit=1) == ["note n999"]
        store.delete_many(memory.id for memory in made[:900])
        store.create("note late")
        assert [recalled(store, q, limit=1) for q in ("n950", "late")] == [
            ["note n950"],
            ["note late"],
        ]
        assert len(store.recall("note", limit=999)) == 101
