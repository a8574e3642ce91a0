"""The sharing rules, through the class that every adapter is built on."""

import pytest

from solid_memory import (
    ANY_USER,
    OWNER,
    ConflictError,
    Delete,
    DocumentError,
    InvalidInputError,
    LimitError,
    MemoryData,
    NotFoundError,
    Put,
    Scope,
    View,
)
from tests.support.doubles import NoteMapping, stored_bytes, turtle, write_as_other_software

C = ("notes",)
ALICE = Scope(C, "alice")


def view_of(store, app, **options):
    return View(store, "notes", app, mapping=NoteMapping(), **options)


@pytest.fixture
def one(store):
    return view_of(store, "one")


@pytest.fixture
def two(elsewhere):
    return view_of(elsewhere, "two")


def notes(view, scope=ALICE):
    return sorted(record.memory.text for record in view.list(scope))


def put(view, key, text, user="alice", collection=C, **rest):
    view.put(collection, key, {"note": text, **rest}, user)
    record = view.get(collection, key)
    return record and record.memory


def test_own_collections_stay_apart(one):
    put(one, "k", "here")
    put(one, "k", "there", collection=("other",))
    put(one, "k", "under", collection=(*C, "under"))
    assert notes(one) == ["here", "under"]
    assert one.collections() == [C, (*C, "under"), ("other",)]
    other_id = one.get(("other",), "k").memory.id
    assert one.get(C, other_id, "alice") is None


def test_a_call_that_names_one_user_sees_that_users_foreign_memories(store, one, two):
    hers = put(one, "a", "hers")
    his = put(one, "b", "his", user="bob")
    store.create("from the owner", user="alice")
    assert notes(two) == ["from the owner", "hers"]
    found = two.recall("hers his", ALICE)
    assert found[0].value == {"note": "hers", "for": "alice"}
    assert {record.memory.user for record in found} == {"alice"}
    assert notes(two, Scope(C)) == notes(two, Scope(C, "*")) == []
    assert two.get(C, hers.id, "*") is None
    assert two.get(C, hers.id, "alice").key == two.get(C, hers.id, ANY_USER).key == hers.id
    assert two.get(C, his.id, "alice") is two.get(C, hers.id) is two.get(C, "a", "alice") is None
    two.delete(C, his.id, "alice")
    assert notes(two, Scope(C, "bob")) == ["his"]


def test_the_switch_turns_sharing_off_both_ways(store, one):
    alone = view_of(store, "alone", share=False)
    theirs = put(one, "k", "theirs")
    put(alone, "k", "mine")
    assert (notes(one), notes(alone)) == (["theirs"], ["mine"])
    assert alone.get(C, theirs.id, "alice") is None


def test_private_records_stay_with_their_origin(store, one, two):
    store.set_owners(["alice"])
    hidden = [put(one, "a", "app state", user=None), put(one, "b", "scratch", private=True)]
    assert notes(one) == ["app state", "scratch"]
    assert notes(two) == []
    assert [two.get(C, memory.id, ANY_USER) for memory in hidden] == [None, None]


def test_the_owners_memories_go_to_the_owners_labels(store, one, two):
    mine = store.create("mine")
    put(one, "k", "under my other label", user="a@example.org")
    assert notes(two) == []
    assert two.get(C, mine.id, ANY_USER) is None
    store.set_owners(["alice", "a@example.org"])
    assert notes(two) == ["mine", "under my other label"]
    assert two.get(C, mine.id, ANY_USER).value["for"] == "alice"
    assert notes(two, Scope(C, "bob")) == []


def test_a_memory_that_lost_its_labels_is_hidden_and_never_the_owners(store, one, two, caplog):
    store.set_owners(["alice"])
    ids = [put(one, "k", "his", user="bob").id, store.create("his", user="bob").id]
    for id in ids:
        write_as_other_software(store, id, turtle("stripped"))
    two.store.sync()
    for view in (one, two):
        assert notes(view) == notes(view, Scope(C, "bob")) == []
        assert view.get(C, ids[0], ANY_USER) is view.get(C, "k") is None
    assert len(store.problems()) == 2
    assert "hidden from adapters" in caplog.text

    store.update(ids[1], user="bob")
    put(one, "k", "again", user="bob")
    assert notes(two, Scope(C, "bob")) == ["again", "stripped"]


def test_anyones_edit_changes_only_the_text_and_shows_in_the_origin(store, one, two):
    made = put(one, "k", "first", mood="calm")
    assert "first" not in made.native
    two.put(C, made.id, {"note": "second", "mood": "wild"}, "alice")
    assert one.get(C, "k").value == {"note": "second", "mood": "calm"}
    store.replace(made.id, MemoryData("third"))
    assert one.get(C, "k").value == {"note": "third", "mood": "calm"}
    assert len(store.all()) == 1


def test_an_origins_put_keeps_created_and_the_owners_tags(store, one):
    first = put(one, "k", "first")
    store.update(first.id, keywords=["checked"])
    second = put(one, "k", "second")
    assert (second.id, second.created, second.keywords) == (first.id, first.created, ("checked",))


def test_rendered_text_cannot_be_edited(store, one, two):
    one.put(C, "k", {"age": 30}, "alice")
    [memory] = store.all()
    with pytest.raises(InvalidInputError, match="structured value"):
        store.update(memory.id, text="x")
    with pytest.raises(InvalidInputError, match="structured value"):
        two.put(C, memory.id, {"note": "x"}, "alice")


def test_deleting_erases_own_records_and_only_hides_foreign_ones(store, one, two):
    made = put(one, "k", "fact")
    two.delete(C, made.id, "alice")
    assert (notes(two), two.get(C, made.id, "alice")) == ([], None)
    assert notes(one) == notes(view_of(store, "three")) == ["fact"]
    store.unhide(made.id)
    assert notes(two) == ["fact"]
    one.delete(C, "k")
    one.delete(C, "k")
    assert (store.all(), one.collections()) == ([], [])


def test_a_key_can_be_used_again_after_each_erasure(store, one, elsewhere):
    same_app = view_of(elsewhere, "one")
    ids = set()
    for view in (one, same_app, one):
        ids.add(put(view, "k", "fact").id)
        assert notes(one) == notes(same_app) == ["fact"]
        view.delete(C, "k")
    assert (len(ids), store.all()) == (3, [])


def test_a_reset_touches_only_its_own_forgotten_ones_included(store, one, two):
    store.forget(put(one, "a", "forgotten").id)
    put(one, "b", "live")
    put(one, "c", "other collection", collection=("other",))
    put(two, "d", "foreign")
    one.reset(C)
    assert [memory.text for memory in store.all()] == ["other collection", "foreign"]


def test_a_forgotten_text_stays_hidden_under_any_key(store, one, two):
    made = put(one, "k", "Lives in Oslo.")
    put(two, "live", "something else")
    store.forget(made.id)
    assert one.get(C, "k") is two.get(C, made.id, "alice") is None
    one.delete(C, "k")
    for view, key in ((one, "k"), (one, "new"), (two, made.id)):
        assert put(view, key, " “lives  in OSLO”") is None
    assert put(two, "live", " “lives  in OSLO”").text == "something else"
    assert notes(one) == notes(two) == ["something else"]
    assert store.get(made.id).is_forgotten
    assert put(one, "his", "Lives in Oslo.", user="bob")


def test_an_adapter_cannot_forget_for_everyone_by_writing_a_forgotten_text(store, one, two):
    store.forget(store.create("secret", user="alice").id)
    made = put(one, "k", "fact")
    two.put(C, made.id, {"note": "secret"}, "alice")
    assert notes(one) == notes(two) == ["fact"]


def test_forgetting_a_record_with_no_user_affects_only_its_collection(store, one):
    store.forget(put(one, "k", "on", user=None).id)
    assert put(one, "again", "on", user=None) is None
    assert put(one, "k", "on", user=None, collection=("other",))


def test_other_text_under_a_forgotten_key_is_new_and_unforget_loses_neither(store, one):
    old = put(one, "k", "Oslo")
    store.forget(old.id)
    new = put(one, "k", "Lisbon")
    assert new.id != old.id
    assert notes(one) == ["Lisbon"]
    store.unforget(old.id)
    assert {r.key: r.value["note"] for r in one.list(ALICE)} == {"k": "Lisbon", old.id: "Oslo"}
    one.delete(C, old.id)
    assert store.all() == [new]


def test_a_batch_keeps_the_last_operation_on_each_key(one):
    put(one, "gone", "x")
    one.write(
        [
            Put(C, "k", {"note": "first"}),
            Delete(C, "k"),
            Put(C, "k", {"note": "last"}),
            Delete(C, "gone"),
        ]
    )
    assert notes(one) == ["last"]
    with pytest.raises(NotFoundError):
        one.write([Put(C, "gone", {"note": "late"}, existing_only=True)])


def test_vectors_are_stored_by_model_and_stop_counting_after_an_edit(store, one, elsewhere):
    one.put(C, "a", {"note": "a"}, "alice", {"m": [[1, 0], [0, 1]]})
    one.put(C, "b", {"note": "b"}, "alice", {"m": [3, 4]})
    one.put(C, "c", {"note": "c"}, "alice", {"other": [0, 1]})
    one.put(C, "b", {"note": "b", "same": "text"}, "alice")
    reader = view_of(elsewhere, "one")

    def scores():
        return [(r.key, r.score and round(r.score, 3)) for r in reader.nearest([0, 2], "m", ALICE)]

    assert scores() == [("a", 1), ("b", 0.8), ("c", None)]
    store.update(one.get(C, "a").memory.id, text="edited")
    assert scores() == [("b", 0.8), ("a", None), ("c", None)]


def test_one_origins_vectors_never_rank_for_another(one, store):
    one.put(C, "k", {"note": "a"}, "alice", {"m": [1, 0]})
    [seen] = view_of(store, "two").nearest([1, 0], "m", ALICE, embed=lambda records: [[0, 1]])
    assert (seen.score, one.nearest([1, 0], "m", ALICE)[0].score) == (0, 1)


def test_a_late_write_does_not_bring_back_an_erased_foreign_memory(store, two):
    store.create("gone", user="alice")
    [record] = two.list(ALICE)
    store.delete(record.key)
    with pytest.raises(NotFoundError, match="erased"):
        two.put(C, record.key, record.value, "alice")
    assert store.all() == []


def test_a_text_that_other_software_forgot_stays_hidden(store, one):
    tombstone = '; <http://www.w3.org/ns/prov#invalidatedAtTime> "2026-01-01T00:00:00Z"'
    write_as_other_software(store, put(one, "k", "secret").id, turtle("secret", tombstone))
    assert [one.put(C, key, {"note": "secret"}, "alice") for key in ("k", "new")] == [None, None]
    assert notes(one) == []


def test_another_apps_name_is_never_taken_for_an_own_key(store, one):
    store.set_owners(["alice"])
    write_as_other_software(store, "preferences", turtle("theirs"))
    put(one, "preferences", "mine")
    keys = {record.memory.text: record.key for record in one.list(ALICE)}
    assert keys == {"mine": "preferences", "theirs": store.container + "preferences"}
    assert one.get(C, keys["theirs"], "alice").is_foreign


def test_a_damaged_record_or_a_stray_file_hides_no_other(store, one, caplog):
    put(one, "k", "first")
    one.delete(C, "k")
    good, bad = put(one, "k", "good"), put(one, "damaged", "bad", n=1)
    write_as_other_software(store, good.id + ".bak", "a copy", "text/plain")
    write_as_other_software(store, bad.id, stored_bytes(store, bad.id).replace(b":1}", b":"))
    assert put(one, "k", "better").id == good.id
    assert notes(one) == ["better"]
    assert f"{bad.id} is damaged" in caplog.text
    with pytest.raises(DocumentError):
        dict(one.get(C, "damaged").value)


def test_a_put_can_be_conditional(store, one):
    made = put(one, "k", "first")
    edited = store.update(made.id, text="the owner's")
    with pytest.raises(ConflictError):
        one.write([Put(C, "k", {"note": "late"}, if_match=made.etag)])
    [stored] = one.write([Put(C, "k", {"note": "second"}, if_match=edited.etag)])
    assert store.all() == [stored]


@pytest.fixture
def quick(quick):
    return view_of(quick, "one")


def nested(depth):
    return {"n": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("value", "vector", "error"),
    [
        ({"x": float("nan")}, [1], InvalidInputError),
        ({"x": {1, 2}}, [1], InvalidInputError),
        ({"x": "\ud800"}, [1], InvalidInputError),
        (nested(200), [1], LimitError),
        ({}, [float("inf")], InvalidInputError),
        ({}, [[1], [1, 2]], InvalidInputError),
        ({}, "vector", InvalidInputError),
    ],
)
def test_a_bad_record_stops_its_whole_batch(quick, value, vector, error):
    bad = Put(C, "bad", {"note": "x", **value}, vectors={"m": vector})
    with pytest.raises(error):
        quick.write([Put(C, "good", {"note": "x"}), bad])
    assert quick.store.all() == []


RECORDS = {
    "a": {"n": 1, "s": "Tea", "in": {"x": 1, "y": 2}, "l": [1, 2], "t": "2026-01-01T12:00+02:00"},
    "b": {"n": True, "s": "wine", "in.x": 5, "big": 2**70 + 1, "t": "2026-01-01T11:00Z"},
    "c": {"n": "1", "s": None},
}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"n": 1}, "a"),
        ({"n": 1.0}, "a"),
        ({"n": True}, "b"),
        ({"n": {"$ne": 1}}, "bc"),
        ({"n": {"$gte": 0, "$lt": 2}}, "a"),
        ({"n": {"$gt": "0"}}, "c"),
        ({"s": None, "missing": None}, "c"),
        ({"s": {"$exists": True}, "l": {"$exists": False}}, "bc"),
        ({"in": {"x": 1}}, "a"),
        ({"in": {"$eq": {"x": 1}}}, ""),
        ({"in.x": {"$gt": 0}}, "ab"),
        ({"l": [1, 2]}, "a"),
        ({"l": [True, 2]}, ""),
        ({"l": {"$some": 2}}, "a"),
        ({"big": 2**70 + 1}, "b"),
        ({"big": 2**70}, ""),
        ({"t": {"$lt": "2026-01-01T10:30:00Z"}}, "a"),
        ({"s": {"$in": ["Tea", None]}}, "ac"),
        ({"s": {"$nin": ["Tea"]}}, "bc"),
        ({"s": {"$contains": "tea"}}, ""),
        ({"s": {"$icontains": "tea"}}, "a"),
        ({"$or": [{"n": 1}, {"s": "wine"}], "$not": {"n": True}}, "a"),
    ],
)
def test_json_filters(quick, where, expected):
    quick.write(Put(C, key, {"note": key, **value}) for key, value in RECORDS.items())
    assert "".join(notes(quick, Scope(C, where=where))) == expected


@pytest.mark.parametrize("where", [{"n": {"$regex": "x"}}, {"$or": {}}, {"n": {"$gt": None}}])
def test_a_filter_that_cannot_be_evaluated_is_an_error(quick, where):
    with pytest.raises(InvalidInputError):
        quick.list(Scope(C, where=where))


@pytest.mark.parametrize("label", ["*", " ", "(owner)"])
def test_a_scope_held_to_a_label_that_names_no_one_is_empty(quick, label):
    quick.write([Put((), "a", {"note": "x"}, "alice"), Put((), "b", {"note": "y"}, OWNER)])
    assert quick.list(Scope(user=label, only_user=True)) == []
