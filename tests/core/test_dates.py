"""The dates that a query names. The phrases and what they mean are model-labelled."""

import asyncio
import json
import random
import time
import unicodedata
import zoneinfo
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import time_machine

from solid_memory import AsyncMemoryStore, CallOrder, InvalidInputError, in_timezone
from solid_memory.model.zones import in_user_zone, user_zone
from solid_memory.recall.dates import named_date
from solid_memory.recall.time_phrases.languages import all_languages

NOW = datetime(2026, 3, 18, 15, tzinfo=UTC)
"""A Wednesday."""
PHRASES = Path(__file__).parents[1] / "fixtures" / "time_phrases.txt"


def sections():
    """Return the lines of the file of phrases, by heading."""
    blocks = [block.strip().splitlines() for block in PHRASES.read_text("utf-8").split("\n# ")[1:]]
    return {heading: lines for heading, *lines in blocks}


SECTIONS = sections()
DATED = {heading: lines for heading, lines in SECTIONS.items() if heading[0].isdigit()}


@pytest.fixture(autouse=True)
def machine_zone():
    """Stop the clock, and return a function that sets the machine's zone, which starts as UTC."""
    with pytest.MonkeyPatch.context() as patch, time_machine.travel(NOW.timestamp(), tick=False):

        def set_zone(name):
            patch.setenv("TZ", name)
            time.tzset()

        set_zone("UTC")
        yield set_zone
    time.tzset()


def in_utc(query):
    """Return the last period that a query names, in the form of a heading of the file."""
    date = named_date(query)
    moments = [datetime.fromtimestamp(each, UTC) for each in date.spans[-1]] if date else []
    return " to ".join(f"{moment:%Y-%m-%dT%H}".removesuffix("T00") for moment in moments)


def queries(lines):
    return [query for line in lines for query in line.split(" | ")]


@pytest.mark.parametrize("period", DATED)
def test_a_phrase_means_its_period(period):
    asked = queries(DATED[period])
    assert {query: in_utc(query) for query in asked if in_utc(query) != period} == {}


def test_what_only_looks_like_a_date_is_not_read():
    assert [query for query in queries(SECTIONS["No date"]) if named_date(query)] == []


def test_a_question_with_no_topic_asks_for_all():
    assert [q for q in queries(SECTIONS["No topic"]) if not named_date(q).asks_for_all] == []


def test_a_question_about_the_past_narrows_its_topic():
    dates = {query: named_date(query) for query in queries(SECTIONS["A topic in the past"])}
    assert [q for q, date in dates.items() if date.asks_for_all or not date.narrows_a_topic] == []


def test_a_plan_does_not_narrow_its_topic():
    dates = {query: named_date(query) for query in queries(SECTIONS["A plan"])}
    assert [q for q, date in dates.items() if date.asks_for_all or date.narrows_a_topic] == []


def test_questions_about_facts_name_no_date_in_any_language():
    path = Path(__file__).parents[2] / "benchmarks" / "languages.json"
    groups = json.loads(path.read_text("utf-8"))["groups"]
    asked = [query for group in groups for each in group["questions"].values() for query in each]
    assert [query for query in asked if named_date(query)] == []


@pytest.mark.parametrize(
    ("query", "words", "rest", "is_exact"),
    [
        ("dinner on 10 March with the team", "10 March", "dinner with the team", True),
        ("What did I eat during May 2023?", "May 2023", "What did I eat?", True),
        ("Where was I in May?", "May", "Where was I?", False),
        ("Yesterday, what did I buy?", "Yesterday", "what did I buy?", False),
        ("notes from yesterday's meeting", "yesterday", "notes meeting", False),
        ("Who did I look after yesterday?", "yesterday", "Who did I look after?", False),
        ("runs in the past week", "the past week", "runs", False),
        ("runs since 3 March", "since 3 March", "runs", False),
        ("my trip in May last year", "May", "my trip", False),
        ("yesterday", "yesterday", "", False),
        ("Großes Essen am 10. März in Köln", "10. März", "Großes Essen in Köln", True),
        ("¿Qué comí el 10 de marzo?", "10 de marzo", "¿Qué comí?", True),
        ("10 Mart'ta İzmir'de ne yedim?", "10 Mart", "İzmir'de ne yedim?", True),
        ("ماذا قرأتُ مؤخرًا؟", "مؤخرًا", "ماذا قرأتُ؟", False),
        ("मैंने 10 मार्च को क्या खाया?", "10 मार्च", "मैंने क्या खाया?", True),
        ("我在2026年3月10日吃了什么？", "2026年3月10日", "我吃了什么？", True),
        ("３月１０日に何を食べた？", "３月１０日", "何を食べた？", True),
        ("지난주에 뭐 먹었어?", "지난주", "뭐 먹었어?", False),
    ],
)
def test_the_phrase_is_cut_out_with_its_preposition(query, words, rest, is_exact):
    date = named_date(query)
    assert (date.words, date.rest, date.is_exact) == (words, rest, is_exact)


def test_only_a_phrase_that_counts_from_today_is_relative():
    asked = ("yesterday", "last May", "in May last year", "in May", "8 May", "since 2020")
    assert [named_date(query).is_relative for query in asked] == [True] * 3 + [False] * 3


def test_a_date_with_no_year_is_in_every_recent_year_that_has_it():
    years = [time.gmtime(start).tm_year for start, _ in named_date("on 29 February").spans]
    assert years == [2008, 2012, 2016, 2020, 2024]


@pytest.mark.parametrize(
    ("now", "query", "period"),
    [
        ("2026-03-31", "a month ago", "2026-02-13 to 2026-03-16"),
        ("2026-01-01", "last month", "2025-12-01 to 2026-01-01"),
        ("2026-01-01", "last week", "2025-12-22 to 2025-12-29"),
        ("2026-03-15", "last weekend", "2026-03-07 to 2026-03-09"),
        ("2026-03-16", "last weekend", "2026-03-14 to 2026-03-16"),
        ("2026-03-12", "last Thursday", "2026-03-05 to 2026-03-06"),
        ("2024-02-29", "the past year", "2023-02-28 to 2024-03-01"),
    ],
)
def test_the_edges_of_the_calendar(now, query, period):
    with time_machine.travel(datetime.fromisoformat(f"{now}T12:00Z").timestamp()):
        assert in_utc(query) == period


def test_days_are_those_of_the_machine_by_default(machine_zone):
    machine_zone("Pacific/Auckland")
    assert in_utc("yesterday") == "2026-03-17T11 to 2026-03-18T11"
    machine_zone("America/Los_Angeles")
    assert in_utc("dinner on 10 January 2026") == "2026-01-10T08 to 2026-01-11T08"
    assert in_utc("dinner on 8 March 2026") == "2026-03-08T08 to 2026-03-09T07"


@pytest.mark.parametrize(
    ("zone", "query", "period"),
    [
        ("Pacific/Auckland", "today", "2026-03-18T11 to 2026-03-19T11"),
        ("Europe/Berlin", "26 October 2025", "2025-10-25T22 to 2025-10-26T23"),
        ("America/Santiago", "7 September 2025", "2025-09-07T04 to 2025-09-08T03"),
        ("Pacific/Apia", "30 December 2011", ""),
        ("-08:00", "yesterday", "2026-03-17T08 to 2026-03-18T08"),
        ("UTC+2", "yesterday", "2026-03-16T22 to 2026-03-17T22"),
        ("UTC", "yesterday", "2026-03-17 to 2026-03-18"),
        (timezone(timedelta(hours=1)), "yesterday", "2026-03-16T23 to 2026-03-17T23"),
        (None, "yesterday", "2026-03-17T15 to 2026-03-18T15"),
    ],
)
def test_a_caller_can_give_the_zone(machine_zone, zone, query, period):
    machine_zone("Asia/Tokyo")
    with in_timezone(zone):
        assert in_utc(query) == period


def test_a_zone_lasts_until_its_block_ends():
    with in_timezone("+05:30"):
        with in_timezone("Asia/Tokyo"), in_timezone(None):
            assert in_user_zone(NOW).isoformat() == "2026-03-19T00:00:00+09:00"
        assert in_user_zone(NOW).isoformat() == "2026-03-18T20:30:00+05:30"
        assert in_user_zone(datetime.max.replace(tzinfo=UTC)).year == 9999
    assert user_zone() is None


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "", "+24:00", "../UTC", "a\0", 2])
def test_a_zone_that_does_not_exist_is_refused(zone):
    cause = "type int" if zone == 2 else "no time zone called"
    with pytest.raises(InvalidInputError, match=cause), in_timezone(zone):
        pass


def test_a_system_with_no_zone_database_is_told_how_to_get_one(monkeypatch):
    def missing(name):
        raise zoneinfo.ZoneInfoNotFoundError(name)

    monkeypatch.setattr(zoneinfo, "ZoneInfo", missing)
    with pytest.raises(InvalidInputError, match="pip install tzdata"), in_timezone("Europe/Berlin"):
        pass


async def test_each_async_call_has_the_zone_of_its_caller():
    order, zones = CallOrder(), ["Asia/Tokyo", "Europe/Berlin", "America/Lima"]

    async def ask(zone):
        with in_timezone(zone):
            return await order.run(user_zone, writes=[()])

    assert await asyncio.gather(*map(ask, zones)) == [*map(ZoneInfo, zones)]
    order.close()


async def test_dinner_is_on_the_day_that_the_user_had_it(tmp_path):
    async with AsyncMemoryStore(tmp_path / "store", embedder=None) as store:
        await store.create("Dinner was soup", created=datetime(2026, 3, 10, 3, tzinfo=UTC))
        await store.create("Dinner was rice", created=datetime(2026, 3, 11, 3, tzinfo=UTC))
        for zone, dish in (("UTC", "soup"), ("-08:00", "rice")):
            with in_timezone(zone):
                assert dish in (await store.recall("dinner on 10 March"))[0].memory.text


def test_a_date_is_found_at_the_end_of_a_long_query():
    assert in_utc("may be one day " * 7000 + "on 10 March 2026") == "2026-03-10 to 2026-03-11"


def test_every_template_has_a_pattern_that_compiles():
    for language in all_languages():
        tables = language.phrases, language.past_phrases, language.shared_phrases
        templates = [template for table in tables for template in language.templates(table)]
        for template in templates + language.false_friend_templates + language.relation_templates:
            assert all(template.cues)
            assert not template._pattern.search("")


def test_any_mix_of_phrases_gives_ordered_spans_and_a_shorter_rest():
    chance = random.Random(18)
    asked = [query for lines in SECTIONS.values() for query in queries(lines)]
    zones = ["UTC", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati", "-11:00"]
    found = 0
    for _ in range(5000):
        first = chance.randrange(len(asked))
        words = " ".join([*asked[first : first + 4], "0 31 999 ß \ufffc"]).split()
        start = chance.randrange(len(words))
        words = words[start : start + 8]
        words.insert(chance.randrange(len(words)), chance.choice(asked))
        query = chance.choice([" ", " ", "", "-"]).join(words)
        query = unicodedata.normalize(chance.choice(["NFC", "NFD"]), query)
        now = NOW.timestamp() + chance.uniform(-4e8, 4e8)
        with time_machine.travel(now), in_timezone(chance.choice(zones)):
            date = named_date(query)
        if date:
            found += 1
            assert date.spans == sorted(date.spans), query
            assert all(start < end for start, end in date.spans), query
            assert date.words, query
            assert date.words in query, query
            assert len(date.rest) < len(query), query
    assert found > 1000
