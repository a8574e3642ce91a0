"""Ranking. `words` has no model, and `quick` and `store` have the real default one."""

import math
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, strategies as st

from solid_memory import LimitError, MemoryData, MemoryStore, Scope, View
from solid_memory.index.passages import passages
from tests.support.doubles import NoteMapping, WordEmbedder

FACTS = ["Has a golden retriever", "Works as an accountant", "Lives in Lisbon", "Plays the cello"]
MAY = datetime(2023, 5, 8, 12, tzinfo=UTC)


@pytest.fixture
def words():
    with MemoryStore(":memory:", embedder=None) as store:
        yield store


@pytest.fixture(params=["words", "quick"])
def either(request):
    return request.getfixturevalue(request.param)


def chat(store, name, turns, start=MAY):
    return store.create_many(
        MemoryData(text, start + timedelta(seconds=at), generated_by=f"https://chat.example/{name}")
        for at, text in enumerate(turns)
    )


def recalled(store, query, **options):
    return [hit.memory.text for hit in store.recall(query, **options)]


def test_keywords_are_scored_by_bm25(words):
    words.create_many(map(MemoryData, ["tea tea wine", "tea", "wine oslo", "oslo lisbon"]))
    weight = math.log(1 + (4 - 2 + 0.5) / (2 + 0.5))

    def bm25(count, length):
        return weight * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / 2))

    first, second = words.recall("tea")
    assert first.signals["keywords"] / second.signals["keywords"] == pytest.approx(
        bm25(1, 1) / bm25(2, 3)
    )


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("She was running late", "When does she run?"),
        ("Works at a CAFÉ", "cafe"),
        ("我喜欢喝绿茶", "绿茶"),
        ("東京に住んでいます", "東京"),
        ("Живёт в Москве", "москве"),
        ("मुझे चाय पसंद है", "चाय"),
        ("我的猫很胖", "猫叫什么"),
        ("서울에서 살아요", "서울"),
        ("ฉันชอบดื่มชาเขียว", "ชาเขียว"),
        ("يُحِبُّ الشَّاي", "الشاي"),
        ("Born in Tromsø, near Łódź", "tromso"),
        ("Ｆｕｌｌ ｗｉｄｔｈ", "width"),
        ("Bought a kayak", "What did she buy?"),
        ("Is a well-known e-mail hater", "email"),
        ("The Who", "the who"),
    ],
)
def test_recall_matches_words_in_their_other_forms(words, text, query):
    words.create_many([MemoryData(text), MemoryData("When does it rain? ERR_7 चार")])
    assert recalled(words, query) == [text]


@pytest.mark.parametrize("query", ["", "?!", "zebra"])
def test_recall_gives_nothing_when_nothing_matches(words, query):
    assert words.recall(query) == []
    words.create("green tea")
    assert words.recall(query) == []


def test_recall_filters_before_it_cuts(words):
    words.create_many(MemoryData("tea", user="alice") for _ in range(700))
    words.create("tea and a great many other words", user="alice", keywords=["rare"])
    words.create("tea", user="bob", keywords=["rare"])
    found = recalled(words, "tea", user="alice", keywords=["rare"], limit=1)
    assert found == ["tea and a great many other words"]
    assert len(words.recall("tea", limit=1000)) == 702


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("ERR_42", "Saw ERR_42."),
        ("err-24", "Saw ERR_24."),
        ("Who is ann@b.example?", "Write to ann@b.example."),
        ("b@ann.example", "Write to b@ann.example."),
        ("v1.12", "Needs v1.12"),
    ],
)
def test_an_identifier_finds_itself_before_its_lookalikes(either, query, text):
    texts = ["Saw ERR_42.", "Saw ERR_24.", "Saw ERR_420", "42 errors", "Needs v1.12", "Needs v12.1"]
    either.create_many(
        map(MemoryData, [*texts, "Write to ann@b.example.", "Write to b@ann.example."])
    )
    assert recalled(either, query)[0] == text


def test_tags_count_as_words(words):
    words.create("Takes it black", keywords=["coffee"])
    assert recalled(words, "coffee") == ["Takes it black"]


def test_meaning_finds_what_keywords_miss(store):
    store.create_many(map(MemoryData, FACTS))
    for query, fact in zip(("Any pets?", "job", "Which city?", "instrument"), FACTS, strict=True):
        assert recalled(store, query)[0] == fact


@pytest.mark.parametrize(
    "query", ["quantum chromodynamics", "xqzvk blorptan", "火山爆发", " ", "🙂"]
)
def test_a_query_about_something_else_gets_nothing(quick, query):
    quick.create_many(map(MemoryData, [*FACTS, "我喜欢喝绿茶"]))
    assert quick.recall(query) == []


def test_a_model_that_finds_everything_alike_still_tells_them_apart():
    def alike(texts):
        return [[*row, 2 * math.hypot(*row)] for row in WordEmbedder(0, 9973)(texts)]

    with MemoryStore(":memory:", embedder=alike) as store:
        store.create_many(map(MemoryData, FACTS))
        assert (recalled(store, "some other long query"), recalled(store, "cello")) == (
            [],
            FACTS[3:],
        )


def test_an_answer_is_found_by_the_question_before_it(either):
    chat(either, "a", ["Ann: Which kayak did you choose?", "Bo: I took the red one."])
    chat(either, "b", ["Bo: I took the blue one.", "Ann: Good night."])
    either.create_many(map(MemoryData, FACTS))
    found = recalled(either, "kayak")
    assert sorted(found[:2]) == ["Ann: Which kayak did you choose?", "Bo: I took the red one."]


def test_a_forgotten_turn_lends_nothing(words):
    asked, _ = chat(words, "a", ["Ann: Which kayak?", "Bo: The red one."])
    words.forget(asked.id)
    assert words.recall("kayak") == []


@pytest.mark.parametrize("form", ["{}: {}", "[{}] {}", "**{}**: {}", "{} says {}"])
def test_the_speaker_that_a_query_names_comes_first(either, form):
    said = [("Ann", "Bo, hiking, hiking!"), ("Bo", "we went hiking in the hills one day")]
    said += [(who, f"note {n}") for who in ("Ann", "Bo") for n in range(3)]
    either.create_many(MemoryData(form.format(*each)) for each in said)
    assert "hills" in recalled(either, "Where was Bo hiking?")[0]


@pytest.mark.parametrize(
    "date",
    [
        *("on 8 May 2023", "on May 8th, 2023", "on 2023-05-08", "on 8.5.2023", "on the 8th of may"),
        *("in May", "in May 2023", "in 2023", "on 6 May 2023"),
    ],
)
def test_a_date_in_the_query_picks_the_memory_made_then(words, date):
    for text, days in (("Ate soup", -200), ("Ate some rice", 0), ("Ate fish", 300)):
        words.create(text, created=MAY + timedelta(days))
    assert recalled(words, f"What did she eat {date}?")[0] == "Ate some rice"


def test_dates_that_are_relative_named_in_the_text_or_no_dates(words):
    words.create("Ate some rice", created=datetime.now(UTC) - timedelta(1))
    words.create("Ate soup", created=MAY)
    words.create("The wedding was in May 2023")
    assert recalled(words, "What did she eat yesterday?")[0] == "Ate some rice"
    assert recalled(words, "the wedding in May 2023")[0].startswith("The wedding")
    for query in ("What may she eat?", "eat 2023 grapes", "eat on 2023-13-45", "eat today"):
        assert [hit for hit in words.recall(query) if "date" in hit.signals] == []


def test_a_hit_explains_its_score(quick):
    chat(
        quick, "a", [f"{who}: I rowed last week, take {n}" for n in "123" for who in ("Ann", "Bo")]
    )
    memory, score = hit = quick.recall("When did Bo row in May 2023?")[0]
    assert memory.text.startswith("Bo")
    assert {"keywords", "meaning", "date", "time words"} <= hit.signals.keys()
    assert sum(hit.signals.values()) == pytest.approx(score)


def test_a_fact_at_the_end_of_twenty_pages_is_found(quick, words):
    filler = " ".join(f"Item {n} of the agenda was noted and deferred." for n in range(1300))
    for store, query in (
        (words, "spare key"),
        (quick, "How do I get in if I am locked out of home?"),
    ):
        long = store.create(f"{filler}\n\nThe spare house key is hidden under the flowerpot.")
        store.create_many(map(MemoryData, [*FACTS, "Has a spare room", "Sings off key"]))
        if store is quick:
            store.index()
        assert store.recall(query)[0].memory == long


@given(st.text("ab .!\n。猫", max_size=400), st.integers(8, 40))
def test_passages_lose_nothing_and_stay_small(text, size):
    found = passages(text, size)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert max(len(each.strip()) for each in found) <= 2 * size


def test_a_query_past_the_limit_is_refused(words):
    with pytest.raises(LimitError, match="query"):
        words.recall("a " * 1_000_001)


@given(st.randoms(use_true_random=False), st.booleans())
def test_an_index_that_lived_through_edits_answers_as_a_fresh_one(tmp_path_factory, rng, vectors):
    folder = tmp_path_factory.mktemp("edits")
    embedder = WordEmbedder() if vectors else None

    def text():
        return " ".join(rng.choices(["tea", "wine", "oslo", "cat"], k=rng.choice([1, 2, 4, 500])))

    def turn():
        return MemoryData(
            text(), generated_by=rng.choice([None, "https://a.example/", "https://b.example/"])
        )

    with MemoryStore(folder, embedder=embedder) as store:
        made = store.create_many(turn() for _ in range(8))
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
        store.create("A long one. " * 200 + "ending")
        made = chat(store, "a", [f"note n{n}" for n in range(1000)])
        assert recalled(store, "n999", limit=1) == ["note n999"]
        store.delete_many(memory.id for memory in made[:900])
        store.create("note late")
        assert [recalled(store, q, limit=1) for q in ("n950", "late")] == [
            ["note n950"],
            ["note late"],
        ]
        assert len(store.recall("note", limit=999)) == 101
        assert recalled(store, "ending")[0].startswith("A long one")


def test_what_a_filter_leaves_out_does_not_hide_what_it_lets_in(quick):
    quick.create(FACTS[0], keywords=["x"])
    quick.create("animals", keywords=["y"])
    assert recalled(quick, "animals", keywords=["x"]) == FACTS[:1]


def test_turns_of_one_moment_keep_their_order(words):
    turns = [f"Ann: note {n}" for n in range(30)]
    turns[9] = "Bo: Which kayak?"
    words.create_many(MemoryData(text, MAY, generated_by="https://chat.example/") for text in turns)
    assert set(recalled(words, "kayak")) == set(turns[7:12])


def test_a_turn_that_an_app_cannot_see_holds_no_place(words):
    made = chat(words, "a", ["Ann: Which kayak?", "Ann: Hm", "Ann: Well", "Bo: The red one."])
    words.set_owners(["me"])
    view = View(words, "notes", mapping=NoteMapping())
    for memory in made[1:3]:
        view.delete((), memory.id, "me")
    assert {record.memory for record in view.recall("kayak", Scope((), "me"))} == {*made[::3]}


def test_a_date_alone_matches_only_a_question_about_that_time(words):
    words.create("Booked a trip to Rome", created=MAY)
    words.create("May switch bank, said so yesterday", created=MAY - timedelta(99))
    assert recalled(words, "quantum chromodynamics in 2023") == []
    for query in ("What happened on 8 May 2023?", "Which trip was booked in May?"):
        assert recalled(words, query)[0] == "Booked a trip to Rome"
    assert words.recall("What happened yesterday?") == []


def test_a_script_that_the_model_cannot_read_is_ranked_by_its_words(quick):
    chinese = "服务器昨天晚上重新启动的时候又出现了这个错误 ERR_42"
    quick.create_many(map(MemoryData, (chinese, "Error code 404 on the site", *FACTS)))
    assert recalled(quick, "ERR_42")[0] == chinese


def test_an_identifier_comes_first_however_unlike_the_rest_its_memory_is(quick):
    quick.create_many(MemoryData(f"Order ORD-50{n:02} shipped") for n in range(40))
    made = quick.create("The blender from ORD-5077 arrived broken, and the customer wants a refund")
    assert (
        quick.recall("ORD-5077")[0].memory == quick.recall("Is ord-5077 shipped?")[0].memory == made
    )


def test_a_named_speaker_does_not_bury_facts_that_no_one_speaks(quick):
    chat(
        quick, "a", [f"{who}: Thanks, I will order it tonight" for who in ("user", "assistant") * 4]
    )
    quick.create_many(map(MemoryData, ["Drives a Toyota Corolla", *FACTS]))
    assert recalled(quick, "What car does the user have?")[0] == "Drives a Toyota Corolla"


def test_questions_with_no_topic(words):
    words.create("Prefers window seats on flights", created=MAY - timedelta(99))
    words.create("Likes jazz", created=MAY)
    words.create("Has a cold")
    assert recalled(words, "What did I tell you today?") == ["Has a cold"]
    assert len(words.recall("What do you know about me?")) == 3
    assert [hit.signals.get("date") for hit in words.recall("Book a flight to jazz in May")] == [
        None
    ] * 2
