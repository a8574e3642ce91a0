"""Paging, filtering and counting for the owner, and forgetting in bulk."""

import copy
import pickle
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings, strategies as st

from solid_memory import InvalidInputError, MemoryData, MemoryStore, NotFoundError, Put, View
from solid_memory.model.users import OWNER
from tests.support.doubles import NoteMapping, WordEmbedder, turtle, write_as_other_software

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
DAYS = st.sampled_from([0, 1, 40, 400]).map(lambda days: START + timedelta(days))
TAGS = st.lists(st.sampled_from("xyz"), max_size=2)
TEXTS = st.sampled_from(["Tea", "green TEA", "Straße"])
DATA = st.builds(
    MemoryData, TEXTS, created=DAYS, keywords=TAGS, user=st.sampled_from([None, "alice", "bob"])
)
FILTERS = st.fixed_dictionaries(
    {},
    optional={
        "text": st.sampled_from(["tea", "STRASSE"]),
        "keywords": TAGS,
        "user": st.sampled_from(["alice", "nobody"]),
        "since": DAYS,
        "until": DAYS,
    },
)
CHANGES = st.tuples(st.sampled_from(["forget", "unforget", "delete", "update"]), st.integers(0, 99))


def texts(page):
    return [memory.text for memory in page.memories]


@settings(max_examples=60)
@given(st.lists(DATA, min_size=6, max_size=20), st.lists(CHANGES, max_size=5), FILTERS)
def test_pages_and_counts_agree_with_search_after_any_change(data, changes, filters):
    with MemoryStore(":memory:", embedder=None) as store:
        store.create_many(data)
        for action, at in changes:
            store.browse(**filters)
            target = (every := store.all())[at % len(every)].id
            fields = {"text": "iced tea", "keywords": ["x"]} if action == "update" else {}
            getattr(store, action)(target, **fields)
        expected, page = store.search(**filters), store.browse(limit=None, **filters)
        paged = [
            m
            for at in range(0, 21, 3)
            for m in store.browse(limit=3, offset=at, **filters).memories
        ]

        assert paged == page.memories
        assert sorted(paged, key=lambda m: (m.created, m.id)) == expected
        assert [m.created for m in paged] == [m.created for m in reversed(expected)]
        assert page.total == len(expected) == sum(sum(p.counts.values()) for p in page.timeline)
        assert page.keywords == Counter(tag for m in expected for tag in m.keywords)
        anyones = store.search(**filters | {"user": None})
        assert page.users == Counter(m.user or OWNER for m in anyones)
        assert page.forgotten == sum(m.is_forgotten for m in store.all())
        assert page.remembered == len(store.search())


def test_another_machines_writes_show_at_once(store, elsewhere):
    first = store.create("first")
    before = store.browse()
    assert store.browse().version == before.version
    elsewhere.update(first.id, text="edited")
    assert store.browse().version != before.version
    elsewhere.create("second", user="alice")
    write_as_other_software(store, "broken", "<a> <b> <c>.")
    write_as_other_software(store, "undated", turtle("undated"))
    assert texts(store.browse()) == ["second", "edited", "undated"]
    assert texts(store.browse(until=datetime.now(UTC))) == ["second", "edited"]
    elsewhere.delete(first.id)
    assert texts(store.browse()) == ["second", "undated"]


def test_frameworks_conversations_and_the_owner_are_filters(quick):
    view = View(quick, "notes", mapping=NoteMapping())
    view.put((), "a", {"note": "for the owner"}, OWNER)
    view.put((), "b", {"note": "app state"})
    quick.create("by hand", generated_by="https://chat.example/1")
    assert texts(quick.browse(user=OWNER)) == ["by hand", "for the owner"]
    assert texts(quick.browse(user="")) == ["app state"]
    assert texts(quick.browse(generated_by="https://chat.example/1")) == ["by hand"]
    page = quick.browse(framework="")
    assert (texts(page), [*page.frameworks.items()]) == (["by hand"], [("notes", 2), ("", 1)])
    quick.create("by label", user="alice")
    assert quick.browse().users[OWNER] == 2
    quick.set_owners(["alice"])
    assert quick.browse().users == {OWNER: 3, "alice": 1, "": 1}
    assert texts(quick.browse("label", user=OWNER)) == ["by label"]


def test_the_forgotten_go_by_when_they_were_forgotten(quick):
    old, new, _ = (quick.create(text) for text in ("old", "new", "kept"))
    quick.forget(new.id, at=START)
    quick.forget(old.id, at=START + timedelta(2))
    assert texts(quick.browse(forgotten=True)) == ["old", "new"]
    assert texts(quick.browse(forgotten=True, until=START)) == ["new"]
    assert [p.counts for p in quick.browse(forgotten=True).timeline] == [{"": 1}, {}, {"": 1}]


def test_repeats_of_a_forgotten_text_are_those_about_the_same_person(quick):
    def repeats():
        return sorted(texts(quick.browse(repeats=True)))

    view, first = View(quick, "notes", mapping=NoteMapping()), quick.create("Smokes")
    for text, user in (
        ("smokes.", OWNER),
        ("SMOKES", "alice"),
        ("smokes", "bob"),
        ("Smokes!", None),
    ):
        view.put((), text, {"note": text}, user)
    view.forget(view.get((), "smokes"), retract=True)
    quick.create("Smokes", user="bob")
    assert repeats() == []
    quick.update(first.id, invalidated_at=first.created)  # Unlike forget, this leaves the copies.
    assert repeats() == ["smokes."]
    quick.set_owners(["alice"])
    assert repeats() == ["SMOKES", "smokes."]
    quick.unforget(first.id)
    assert repeats() == []


def test_the_owner_is_still_the_owner_in_a_copied_configuration():
    assert copy.deepcopy({"user": OWNER})["user"] is OWNER
    assert pickle.loads(pickle.dumps(OWNER)) is OWNER


def test_a_query_ranks_as_recall_does_among_what_passes(opened):
    store = opened(":memory:", embedder=WordEmbedder())
    store.create_many(MemoryData(t, user="alice") for t in ("green tea", "tea or milk", "cycling"))
    store.forget(store.create("black tea").id)
    View(store, "notes", mapping=NoteMapping()).put((), "k", {"note": "mint tea"}, "bob")
    ranked = [hit.memory.text for hit in store.recall("green tea")]
    assert texts(store.browse("green tea")) == ranked
    assert texts(store.browse("green tea", offset=1, limit=1)) == ranked[1:2]
    assert texts(store.browse("tea", framework="notes")) == ["mint tea"]
    assert texts(store.browse("tea", forgotten=True, user=OWNER)) == ["black tea"]


@pytest.mark.parametrize(
    ("days", "first", "last"),
    [
        (30, date(2026, 3, 2), date(2026, 3, 2)),
        (200, date(2026, 3, 2), date(2026, 3, 8)),
        (900, date(2026, 3, 1), date(2026, 3, 31)),
        (9000, date(2026, 1, 1), date(2026, 12, 31)),
        (90_000, date(2026, 1, 1), date(2029, 12, 31)),
    ],
)
def test_the_timeline_has_a_few_dozen_periods_in_local_time(quick, days, first, last):
    moments = (START, START + timedelta(days), datetime.min.replace(tzinfo=UTC))
    quick.create_many(MemoryData("x", created=moment) for moment in moments)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        periods = quick.browse().timeline
    time.tzset()
    assert periods[0] == (first, last, {"": 1})
    assert periods[-1].counts == {"": 1}
    assert 20 < len(periods) <= 62


def test_browsing_stays_right_when_most_of_the_store_has_gone(quick):
    made = quick.create_many(MemoryData(f"fact {n}") for n in range(1200))
    assert quick.browse(text="fact 119").total == 11
    quick.delete_many(memory.id for memory in made[:-2])
    for _ in range(2):
        assert texts(quick.browse(text="fact 119")) == ["fact 1199", "fact 1198"]


@pytest.mark.parametrize("bad", [{"tag": "x"}, {"offset": -1}, {"keywords": "x"}, {"user": 3}])
def test_bad_filters_are_refused(quick, bad):
    with pytest.raises(InvalidInputError):
        quick.browse(**bad)


def test_many_are_forgotten_and_restored_with_what_was_drawn_from_them(store):
    view = View(store, "notes", mapping=NoteMapping())
    source, early = view.put((), "k", {"note": "source"}, "alice"), store.create("early")
    [derived] = view.write([Put((), "d", {"note": "derived"}, "alice", derived_from=source)])
    store.forget(early.id, at=START)
    with pytest.raises(NotFoundError):
        store.forget_many([source.id, "missing"])
    assert len(store.search()) == 2

    store.forget_many([derived.id, source.id, early.id])
    assert store.search() == []
    assert store.get(early.id).invalidated_at == START
    store.unforget_many([source.id])
    assert [memory.text for memory in store.search()] == ["source", "derived"]
