"""Every word of a long query counts, in any script."""

import math
import random

import pytest

from solid_memory import MemoryData, Scope, View
from tests.support.doubles import NoteMapping


@pytest.mark.parametrize(
    ("letters", "space", "wanted"),
    [
        ("甲乙丙丁戊己庚辛壬癸", "", "熊猫"),
        ("бвгджзклмн", " ", "панда"),
        ("bcfghjklnp", " ", "pandas"),
    ],
)
def test_the_last_word_of_a_long_query_finds_its_memory(opened, letters, space, wanted):
    quick = opened(":memory:", embedder=None)
    rng = random.Random(1)
    words = ["".join(rng.choices(letters, k=6)) for _ in range(8000)]
    quick.create_many(
        MemoryData(text, user="alice", generated_by=f"urn:x:{n // 5}")
        for n, text in enumerate(words[:400])
    )
    quick.create_many([MemoryData(wanted, user="alice"), MemoryData("other", user="alice")])
    hits = quick.recall(space.join([*words, wanted]), user="alice", limit=None)
    assert {hit.memory.text for hit in hits} == {*words[:400], wanted}


def test_many_terms_get_the_plain_bm25_of_what_is_visible(quick):
    rng = random.Random(2)
    texts = [[f"w{rng.randrange(300)}" for _ in range(rng.randint(2, 9))] for _ in range(150)]
    view = View(quick, "notes", mapping=NoteMapping())
    for n, words in enumerate(texts):
        view.put(("seen" if n < 100 else "unseen",), str(n), {"note": " ".join(words)}, f"u{n % 3}")
    seen, query = texts[:100], [f"w{n}" for n in range(0, 12_000, 2)]
    mean = sum(map(len, seen)) / len(seen)

    def bm25(words, term):
        holding, count = sum(term in each for each in seen), words.count(term)
        weight = math.log(1 + (len(seen) - holding + 0.5) / (holding + 0.5))
        return weight * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * len(words) / mean))

    expected = {
        str(n): sum(bm25(words, term) for term in shared)
        for n, words in enumerate(seen)
        if (shared := set(words).intersection(query))
    }
    found = view.recall(" ".join(query), Scope(("seen",)), limit=None, keywords_only=True)
    assert {record.key: record.score for record in found} == pytest.approx(expected, rel=1e-5)
