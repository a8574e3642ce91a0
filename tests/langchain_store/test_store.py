import asyncio
import dataclasses
import enum
import uuid
from datetime import UTC, datetime

import pytest
from hypothesis import given, strategies as st
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from solid_memory import InvalidInputError
from solid_memory_langchain import SolidStore, from_label, to_label
from tests.support.doubles import WordEmbedder

ALICE = ("memories", "alice")
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["content", "text", "x"]), inner)
    ),
    max_leaves=6,
)


def keys(items):
    return [item.key for item in items]


def indexed(store, embed, **options):
    return SolidStore(store, index={"dims": 256, "embed": embed, "fields": ["text"]}, **options)


def test_items_are_put_overwritten_and_deleted(store, elsewhere):
    writer, reader = SolidStore(store), SolidStore(elsewhere)
    writer.put(ALICE, "/a/../b.md", {"text": "old\0", "n": [1]})
    first = reader.get(ALICE, "/a/../b.md")
    assert (first.namespace, first.value) == (ALICE, {"text": "old\0", "n": [1]})
    writer.put(ALICE, "/a/../b.md", {"name": "A"})
    second = reader.get(ALICE, "/a/../b.md")
    assert (second.value, second.created_at) == ({"name": "A"}, first.created_at)
    assert first.updated_at < second.updated_at <= datetime.now(UTC)
    writer.delete(ALICE, "/a/../b.md")
    assert (reader.get(ALICE, "/a/../b.md"), reader.list_namespaces()) == (None, [])


@given(
    st.text(),
    st.dictionaries(st.sampled_from(["content", "text", "data", "memory", "x"]), json_values),
)
def test_any_key_and_json_value_come_back_whole(tmp_path_factory, key, value):
    folder = tmp_path_factory.mktemp("values")
    with SolidStore(folder) as writer:
        writer.put(ALICE, key, value)
    with SolidStore(folder) as reader:
        assert reader.get(ALICE, key).value == value


def test_a_batch_reads_the_state_before_it_and_the_last_put_wins(quick):
    store = SolidStore(quick)
    ops = [PutOp(ALICE, "k", {"n": 1}), GetOp(ALICE, "k"), PutOp(ALICE, "k", {"n": 2})]
    assert store.batch([*ops, SearchOp(ALICE)]) == [None, None, None, []]
    assert store.get(ALICE, "k").value == {"n": 2}


@pytest.mark.parametrize("query", [None, "even"])
def test_pages_are_stable_and_a_query_drops_nothing(quick, query):
    store = SolidStore(quick)
    store.batch(PutOp(ALICE, str(n), {"text": "odd" if n % 2 else "even"}) for n in range(300))
    pages = [store.search(ALICE, query=query, limit=70, offset=at) for at in range(0, 300, 70)]
    order = [*range(298, -1, -2), *range(299, 0, -2)] if query else range(299, -1, -1)
    assert [int(item.key) for page in pages for item in page] == list(order)


def test_results_are_copies(quick):
    store = SolidStore(quick)
    store.put(ALICE, "k", {"list": [1]})
    store.search(ALICE, filter={"list": [1]})[0].value["list"].append(2)
    assert store.search(ALICE, filter={"list": [1]})[0].value == {"list": [1]}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"content": "tea", "text": "other"}, "tea"),
        ({"kind": "Memory", "content": {"content": "tea"}}, "tea"),
        ({"data": "tea", "memory": "tea"}, "tea"),
        (
            {"name": "A", "likes": ["tea", 2], "home": {"city": None}},
            "home:\n  city: null\nlikes: tea, 2\nname: A",
        ),
    ],
)
def test_a_values_text_is_found_or_rendered(quick, value, text):
    SolidStore(quick).put(ALICE, "k", value)
    [memory] = quick.all()
    assert (memory.text, memory.user) == (text, "alice")
    assert memory.rendered or text not in memory.native


@pytest.mark.parametrize(
    ("options", "namespace", "user"),
    [
        ({}, ("alice", "memories"), "alice"),
        ({}, ("memories",), None),
        ({}, ("memories", "acme", "alice"), None),
        ({}, ("memories", "*"), None),
        ({"user": "alice"}, ("memories",), "alice"),
        ({"user": "alice"}, ("memories", "bob"), "bob"),
        ({"user": "alice"}, ("state",), None),
        (
            {"shared": [("memories", "*", "{user}")]},
            ("memories", "acme", "alice"),
            "alice (tenant acme)",
        ),
        ({"shared": [("{user}", "*"), ("*", "{user}")]}, ("alice", "bob"), None),
        ({"shared": lambda namespace: namespace[-1].upper()}, ("x", "al"), "AL"),
        ({"shared": []}, ALICE, None),
    ],
)
def test_the_patterns_decide_with_whom_an_item_is_shared(quick, options, namespace, user):
    SolidStore(quick, **options).put(namespace, "k", {"text": "x"})
    [memory] = quick.all()
    assert (None if memory.private else memory.user) == user


def test_one_person_apps_for_different_people_stay_apart(quick):
    hers, his = SolidStore(quick, user="alice"), SolidStore(quick, user="bob")
    hers.put(("memories",), "k", {"text": "hers"})
    assert (his.search(()), his.get(("memories",), "k")) == ([], None)
    assert SolidStore(quick).search(ALICE)[0].value["text"] == "hers"


def test_only_a_users_own_namespace_shows_foreign_memories(quick):
    foreign = quick.create("tea", user="alice")
    store = SolidStore(quick)
    [item] = store.search(ALICE, query="tea")
    assert (item.key, item.namespace) == (foreign.id, ALICE)
    assert (
        item.value
        == store.get(ALICE, foreign.id).value
        == {
            "kind": "Memory",
            "content": {"content": "tea"},
            **dict.fromkeys(("text", "data", "memory"), "tea"),
        }
    )
    for prefix in ((), ("memories",), ("memories", "*"), ("memories", "bob"), ("alice",)):
        assert store.search(prefix) == []
    assert SolidStore(quick, shared=False).search(ALICE) == []

    store.put(ALICE, foreign.id, {**item.value, "data": "wine"})
    assert [memory.text for memory in quick.all()] == ["wine"]
    with pytest.raises(InvalidInputError, match="only the text"):
        store.put(ALICE, foreign.id, {"age": 30})


def test_scores_are_the_built_in_stores_cosines(store, elsewhere):
    theirs = InMemoryStore(index={"dims": 256, "embed": WordEmbedder(), "fields": ["text"]})
    for each in (indexed(store, WordEmbedder()), theirs):
        each.put(ALICE, "near", {"text": "green tea please"})
        each.put(ALICE, "far", {"text": "a red bicycle and tea"})
        each.put(ALICE, "several", {"text": "x", "tags": ["cat", "green tea"]}, index=["tags[*]"])
        each.put(ALICE, "unindexed", {"text": "green tea"}, index=False)
    embedder = WordEmbedder()
    found = indexed(elsewhere, embedder, ranking="vector").search(ALICE, query="green tea")
    expected = theirs.search(ALICE, query="green tea")
    assert keys(found) == keys(expected) == ["several", "near", "far", "unindexed"]
    assert [item.score for item in found] == pytest.approx([item.score for item in expected])
    assert len(embedder.texts) == 2, "only the query and the probe"


def test_foreign_and_edited_memories_are_embedded_once(quick):
    embedder = WordEmbedder()
    store = indexed(quick, embedder)
    store.put(ALICE, "own", {"text": "green tea"})
    quick.update(quick.all()[0].id, text="red bicycle")
    foreign = quick.create("black tea", user="alice")
    quick.create("his tea", user="bob")
    embedder.texts.clear()
    for _ in range(2):
        found = store.search(ALICE, query="tea")
        assert [(item.key, round(item.score, 2)) for item in found] == [
            (foreign.id, 0.71),
            ("own", 0),
        ]
    assert sorted(embedder.texts) == ["black tea", "red bicycle", "tea", "tea"]


def test_async_calls_work_with_an_embedder_that_is_only_async(quick):
    async def embed(texts):
        return await asyncio.to_thread(WordEmbedder(), texts)

    async def scenario():
        store = indexed(quick, embed)
        await asyncio.gather(*(store.aput(ALICE, str(n), {"text": f"n{n}"}) for n in range(40)))
        return await store.asearch(ALICE, query="n7", limit=1)

    assert keys(asyncio.run(scenario())) == ["7"]


def test_dates_and_the_like_come_back_as_from_sqlite(quick):
    when, colour = datetime(2026, 5, 1, 9, 30, 0, 120, UTC), enum.Enum("Colour", {"red": "r"})
    visit = dataclasses.make_dataclass("Visit", ["day"])(when.date())
    value = {"when": when, "more": (when.replace(tzinfo=None), when.time(), uuid.uuid4(), visit)}
    store = SolidStore(quick, index={"embed": WordEmbedder()})
    with SqliteStore.from_conn_string(":memory:") as theirs:
        for each in (store, theirs):
            each.put(ALICE, "k", {**value, "colour": colour.red})
        assert store.get(ALICE, "k").value == theirs.get(ALICE, "k").value
    assert store.get(ALICE, "k").value["when"] == "2026-05-01T09:30:00.000120+00:00"
    assert keys(store.search(ALICE, filter={"when": {"$gte": when}})) == ["k"]
    assert keys(store.search(ALICE, filter={"when": {"$gt": when}})) == []


@pytest.mark.parametrize("setting", ["fields", "text_fields"])
def test_a_search_ranks_by_the_fields_that_are_set_now(quick, setting):
    def opened(field):
        return SolidStore(quick, index={"embed": WordEmbedder(), setting: [field]})

    opened("a").put(ALICE, "stored", {"a": "tea", "b": "bicycle"})
    SolidStore(quick).put(ALICE, "cached", {"a": "bicycle", "b": "tea"})
    for field, best in (("a", "stored"), ("b", "cached"), ("a", "stored")):
        found = opened(field).search(ALICE, query="tea")
        assert (found[0].key, [each.score for each in found]) == (best, [1, 0])


def test_a_fleet_finds_whose_store_a_short_prefix_is_in(tmp_path):
    def worker(**options):
        return SolidStore(lambda user: tmp_path / user, fallback=tmp_path / "_app", **options)

    with worker() as writer, worker() as reader:
        writer.put(("alice", "memories"), "hers", {"text": "tea"})
        writer.put(("settings",), "state", {"dark": True})
        assert keys(reader.search(("alice",))) == ["hers"]
        assert reader.list_namespaces(prefix=("alice", "*")) == [("alice", "memories")]
        assert keys(reader.search(("settings",))) == ["state"]
        writer.put(("alice", "drafts"), "no one's", {"text": "x"})
        with pytest.raises(InvalidInputError, match="longer prefix"):
            reader.search(("alice",))
    with worker(
        shared=lambda where: where[1] if where[1:] and "people" in where else None
    ) as store:
        for user in ("alice", "bob"):
            store.put(("people", user), "k", {"text": "tea"})
        with pytest.raises(InvalidInputError, match="must name one user"):
            store.search(("people",))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_app", "alice", "bob"]


def test_misuse_is_a_clear_error(quick):
    store = SolidStore(quick)
    with pytest.raises(InvalidInputError, match="JSON"):
        store.put(ALICE, "k", {"tags": {"a set"}})
    with pytest.raises(InvalidNamespaceError):
        store.batch([PutOp(("a.b",), "k", {})])
    with pytest.raises(InvalidInputError, match="ttl"):
        store.batch([PutOp(ALICE, "k", {}, ttl=-5)])
    with pytest.raises(InvalidInputError, match="list of tuples"):
        SolidStore(quick, shared=("memories", "{user}"))
    with pytest.raises(InvalidInputError, match="set user="):
        SolidStore(quick, shared=[("memories",)])
    with pytest.raises(InvalidInputError, match="already open"):
        SolidStore(quick, agent="https://bot.example/")
    assert quick.all() == []


@given(st.text(min_size=1) | st.from_regex(r"[.~27E0\x00]{1,6}", fullmatch=True))
def test_any_user_id_has_a_label_that_leads_back_to_it(user):
    InMemoryStore().put(("memories", to_label(user)), "k", {})
    assert from_label(to_label(user)) == user


@pytest.mark.parametrize("label", ["alice", "a~b", "100%", "a~2eb", "~FF", "Zoë B", "auth0|1"])
def test_an_id_that_is_fit_for_a_label_stays_as_it_is(label):
    assert from_label(label) == to_label(label) == label


def test_a_label_shares_with_the_user_that_it_stands_for(store):
    store.create("tea", user="a.b@example.com")
    [item] = SolidStore(store).search(("memories", to_label("a.b@example.com")))
    assert item.value["text"] == "tea"


def test_the_foreign_shape_can_be_overridden_and_written_back(store):
    foreign = store.create("tea", user="alice", keywords=["drink"])
    ours = SolidStore(store, foreign=lambda m: {"fact": {"says": m.text}, "content": m.keywords[0]})
    [item] = ours.search(ALICE, filter={"content": "drink"})
    assert item.value == {"fact": {"says": "tea"}, "content": "drink"}
    ours.put(ALICE, item.key, {**item.value, "fact": {"says": "wine"}})
    assert store.get(foreign.id).text == "wine"


def test_an_app_that_shares_nothing_is_told_once(quick, caplog):
    quiet = SolidStore(quick, app="a", shared=False), SolidStore(quick, app="b")
    quiet[1].put(ALICE, "k", {})
    for each in (*quiet, SolidStore(quick, app="b")):
        each.put(("state",), "k", {})
    assert caplog.messages == []
    store = SolidStore(quick)
    for key in "ab":
        store.put(("users", "alice"), key, {"text": "tea"})
    [message] = caplog.messages
    assert "('users', 'alice')" in message
    assert "shared=" in message


def test_an_edited_item_is_embedded_by_the_fields_that_its_put_named(store):
    embedder = WordEmbedder()
    ours = indexed(store, embedder)
    ours.put(ALICE, "k", {"text": "tea", "title": "drinks"}, index=["title"])
    store.update(store.all()[0].id, text="wine")
    assert ours.search(ALICE, query="drinks")[0].score == pytest.approx(1)


def test_an_app_can_share_and_be_shown_nothing(quick):
    foreign, ours = quick.create("tea", user="alice"), SolidStore(quick, foreign=False)
    ours.put(ALICE, "k", {"text": "wine"})
    assert (keys(ours.search(ALICE)), ours.get(ALICE, foreign.id)) == (["k"], None)
    assert len(SolidStore(quick, app="other").search(ALICE)) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"ttl": {"default_ttl_minutes": 1}},
        {"ttl": 5},
        {"index": len},
        {"path": "x"},
    ],
)
def test_a_mistyped_setting_is_refused(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        SolidStore(":memory:", **options)


def test_a_puts_vectors_replace_those_that_a_reader_computed(tmp_path):
    value = {"text": "tea", "title": "drinks"}
    with SolidStore(tmp_path) as plain:
        plain.put(ALICE, "k", value)
    with indexed(tmp_path, WordEmbedder()) as ours:
        assert ours.search(ALICE, query="drinks")[0].score == 0
    with SolidStore(tmp_path, index={"embed": WordEmbedder(), "fields": ["title"]}) as ours:
        ours.put(ALICE, "k", value)
        assert ours.search(ALICE, query="drinks")[0].score == pytest.approx(1)
