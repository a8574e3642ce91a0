"""What ranks first, with the default models and no configuration."""

import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine

from solid_memory import MemoryData, MemoryStore, PluginError, in_timezone
from solid_memory.index.languages import CLEARLY_OTHER, ENGLISH, language_of
from solid_memory.recall.embedders import multilingual
from solid_memory.recall.question import read_question

GROUP = json.loads((Path(__file__).parents[2] / "benchmarks/languages.json").read_bytes())[
    "groups"
][1]
FACTS = GROUP["facts"]["en"]
CHAT = "https://chat.example/1"


@pytest.fixture
def store():
    with MemoryStore(":memory:") as opened:
        yield opened


def texts(hits):
    return [hit.memory.text for hit in hits]


@pytest.mark.parametrize(("asked", "stored"), [("de", "de"), ("en", "ja"), ("ru", "en")])
def test_a_paraphrased_question_finds_its_fact_across_languages(store, asked, stored):
    store.create_many(map(MemoryData, GROUP["facts"][stored]))
    pairs = zip(GROUP["questions"][asked], GROUP["facts"][stored], strict=True)
    assert sum(texts(store.recall(query, limit=1)) == [fact] for query, fact in pairs) >= 9


def test_one_memory_in_another_language_is_found_among_english_ones(store):
    store.create_many(map(MemoryData, [*FACTS, "Я коллекционирую старые почтовые марки"]))
    assert texts(store.recall("Does she collect stamps?"))[0].startswith("Я")


def test_english_memories_never_load_the_multilingual_model():
    program = """if True:
        from solid_memory import MemoryData, MemoryStore
        from solid_memory.recall.embedders.multilingual import load_multilingual
        texts = ["Loves café au lait", "Met José de la Cruz", "Lives in Los Angeles 🌴", "im tired"]
        with MemoryStore(":memory:") as store:
            store.create_many(map(MemoryData, texts))
            assert store.index(progress=False) == 4
            assert store.recall("Where is home?")
        assert load_multilingual.cache_info().misses == 0
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_without_the_multilingual_model_keywords_still_work(monkeypatch, caplog):
    def offline():
        raise PluginError("it can't be downloaded")

    monkeypatch.setattr(multilingual, "load_multilingual", offline)
    with MemoryStore(":memory:") as store:
        store.create_many(map(MemoryData, ["Я живу в Москве", "Has a golden retriever"]))
        assert texts(store.recall("Москве"))[0] == "Я живу в Москве"
        assert texts(store.recall("Any pets?"))[0] == "Has a golden retriever"
    assert caplog.text.count("Only English is ranked by meaning") == 1


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Enjoys crème brûlée", ENGLISH),
        ("Visited Rio de Janeiro", ENGLISH),
        ("Run `du -sh` in /var/lib/der/und", ENGLISH),
        ("The word for Japanese is 日本語, she says", ENGLISH),
        ("Universidad de los Andes", ENGLISH),
        ("el = document.getElementById('el')", ENGLISH),
        ("α = 0.05, β = 0.2", ENGLISH),
        ("Call Дмитрий about the invoice", ENGLISH),
        ("", ENGLISH),
        ("Ich habe zwei Katzen", CLEARLY_OTHER),
        ("¿Dónde vive mi hermana?", CLEARLY_OTHER),
        ("喜欢绿茶", CLEARLY_OTHER),
    ],
)
def test_names_code_and_borrowed_words_are_no_sign_of_another_language(text, language):
    assert language_of(text) == language


def test_a_fact_beats_small_talk(store):
    chatter = ["Thanks! I'll let you know", "user: I know, right?", "Take care of yourself!"]
    health = ["Has asthma", "Was diagnosed with type 2 diabetes"]
    store.create_many(MemoryData(text, generated_by=CHAT) for text in chatter * 20)
    store.create_many(map(MemoryData, [*health, "Works as an accountant"]))
    assert {*texts(store.recall("what do my agents know about my health?"))[:2]} == {*health}


def test_long_replies_do_not_crowd_out_what_the_user_said(opened):
    store = opened(":memory:", embedder=None)
    advice = "For the database schema, consider an index. " + "There are trade-offs to weigh. " * 20
    store.create_many(MemoryData(f"assistant: {n}. {advice * 2}") for n in range(15))
    said = store.create("user: I went with a star schema for the database, after a long week")
    assert store.recall("Which database schema did I pick?")[0].memory == said
    assert "assistant" not in store.recall("Which schema did you suggest?")[-1].signals


def test_a_memory_that_the_best_match_names_moves_up(opened):
    store = opened(":memory:", embedder=None)
    pinch = store.create("The Kayanos pinch when running")
    store.create_many(MemoryData(f"Went running on day {n}") for n in range(30))
    shoes = store.create("My running shoes are Kayanos")
    assert [hit.memory for hit in store.recall("running shoes", limit=2)] == [shoes, pinch]


def test_a_narrower_search_keeps_every_match_of_a_wider_one(store):
    rng = random.Random(3)
    facts = [*FACTS, *FACTS, "Has asthma", "Studies heart disease", "Uses an inhaler"]
    store.create_many(
        MemoryData(text, user=rng.choice(["alice", "bob"]), keywords=[rng.choice("ab")])
        for text in facts
    )
    seen = 0
    for query in ["disease", "music", "outdoor exercise", *GROUP["questions"]["en"]]:
        wide = [hit.memory for hit in store.recall(query, limit=None)]
        seen += len(wide)
        for filters in ({"user": "alice"}, {"user": "bob"}, {"keywords": ["a"]}):
            narrow = {hit.memory.id for hit in store.recall(query, limit=None, **filters)}
            passing = {memory.id for memory in store.search(**filters)}
            assert {memory.id for memory in wide} & passing <= narrow, (query, filters)
    assert seen > 30


def test_a_day_is_the_users_day(opened):
    store = opened(":memory:", embedder=None)
    late_on_the_9th = datetime(2026, 3, 10, 3, tzinfo=UTC)
    store.create("Dinner was pasta", created=late_on_the_9th)
    store.create("Dinner was sushi", created=late_on_the_9th + timedelta(1))
    assert texts(store.recall("dinner on 10 March 2026", timezone="UTC"))[0] == "Dinner was pasta"
    with in_timezone("America/Los_Angeles"):
        assert texts(store.recall("dinner on 10 March 2026"))[0] == "Dinner was sushi"


@time_machine.travel(datetime(2026, 3, 12, 12, tzinfo=UTC))
def test_a_time_phrase_is_not_matched_as_a_word(opened):
    store = opened(":memory:", embedder=None)
    store.create("Felt better than yesterday")
    store.create("Went swimming", created=datetime(2026, 3, 11, 12, tzinfo=UTC))
    for query in ("yesterday", "Was habe ich gestern gemacht?"):
        assert texts(store.recall(query, timezone="UTC")) == ["Went swimming"]


def test_a_result_says_when_embedding_is_still_going_on(store, monkeypatch):
    monkeypatch.setattr("solid_memory.recall.backlog.MAX_WAIT_SECONDS", 0)
    monkeypatch.setattr("solid_memory.recall.backlog.Backlog._run", lambda *_: None)
    store.create_many(map(MemoryData, FACTS))
    assert store.recall("Any pets?").pending == store.browse("Any pets?").pending == len(FACTS)
    store.index(progress=False)
    assert store.recall("Any pets?").pending == 0


@pytest.mark.parametrize(
    "query", ["hay fever", "jest config", "mit license", "favorite ai tools?", "qui"]
)
def test_an_english_query_with_one_foreign_looking_word_is_english(query):
    assert read_question(query).is_english


@pytest.mark.parametrize("text", ["I have a hearing problem", "Model: Toyota Corolla"])
def test_a_fact_is_not_taken_for_small_talk_or_an_assistants_turn(opened, text):
    store = opened(":memory:", embedder=None)
    store.create(text)
    assert min(store.recall(text)[0].signals.values()) > 0
