from datetime import UTC, datetime

import pytest

from solid_memory import InvalidInputError, MemoryData, search_memories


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
